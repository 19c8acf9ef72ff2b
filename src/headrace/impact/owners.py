"""Whom to tell of a change or a finding, and in what order."""

from typing import Protocol

from headrace.core.manifest import Manifest
from headrace.core.nodes import Config, Member
from headrace.core.values import as_list

_MATURITIES = ("high", "medium", "low", None)


class _Ranked(Protocol):
    name: str
    maturity: str | None


def by_maturity(exposure: _Ranked) -> tuple[int, str]:
    return _MATURITIES.index(exposure.maturity), exposure.name


def owner_values(owner: Config, key: str) -> list[str]:
    """An owner's names or email addresses. Either may be one value or a list."""
    values = (str(value).strip() for value in as_list(owner.get(key)))
    return [value for value in values if value]


def owner_text(owner: Config) -> str:
    names, emails = (", ".join(owner_values(owner, key)) for key in ("name", "email"))
    return f"{names} ({emails})" if names and emails else names or emails


def group_owner(manifest: Manifest, member: Member) -> str | None:
    name = getattr(member, "group", None)
    group = name and next((g for g in manifest.groups.values() if g.name == name), None)
    return owner_text(group.owner) if group else None
