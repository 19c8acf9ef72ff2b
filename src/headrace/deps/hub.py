"""The package hub's API: one JSON document a package, at api/v1/OWNER/NAME.json."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from headrace import DBT_VERSION
from headrace.core.errors import suggestion
from headrace.core.invocation import Invocation
from headrace.deps.declared import Entry, PackageError
from headrace.deps.download import Damaged, NotFound, download
from headrace.deps.versions import Version, parse_bound, parse_version, range_texts

_DEFAULT_URL = "https://hub.getdbt.com/"


class _Downloads(Struct):
    tarball: str


class Release(Struct):
    name: str
    downloads: _Downloads
    packages: list[dict[str, Any]] | None = None
    require_dbt_version: Any = None

    @property
    def suits_engine(self) -> bool:
        engine = parse_version(DBT_VERSION)
        bounds = map(parse_bound, range_texts(self.require_dbt_version or []))
        return all(bound.allows(engine) for bound in bounds if bound and engine)


class Listing(Struct):
    name: str
    versions: dict[str, Release]
    namespace: str = ""
    redirectnamespace: str | None = None
    redirectname: str | None = None

    @property
    def new_name(self) -> str | None:
        if not (self.redirectnamespace or self.redirectname):
            return None
        return f"{self.redirectnamespace or self.namespace}/{self.redirectname or self.name}"

    def ordered(self) -> list[tuple[Version, str]]:
        return sorted((version, text) for text in self.versions if (version := parse_version(text)))

    def newest_final(self) -> tuple[Version, str] | None:
        usable = [p for p in self.ordered() if p[0].is_final and self.versions[p[1]].suits_engine]
        return usable[-1] if usable else None

    def choose(self, entries: list[Entry], check_engine: bool) -> str:
        """The newest version that every entry allows."""
        bounds = [bound for entry in entries for bound in entry.bounds]
        early = any(entry.fields.get("install_prerelease") for entry in entries) or any(
            not bound.version.is_final for bound in bounds
        )
        allowed = [pair for pair in self.ordered() if all(b.allows(pair[0]) for b in bounds)]
        released = [text for version, text in allowed if early or version.is_final]
        usable = [text for text in released if not check_engine or self.versions[text].suits_engine]
        if usable:
            return usable[-1]
        if released:
            needs = ", ".join(range_texts(self.versions[released[-1]].require_dbt_version))
            hint = (
                f"{released[-1]} needs dbt {needs}, and Headrace follows dbt {DBT_VERSION}. "
                "--no-version-check installs it anyway."
            )
        elif allowed:
            hint = f"{allowed[-1][1]} is a prerelease: set `install_prerelease: true` to use it."
        else:
            hint = f"The newest versions are {_joined(text for _, text in self.ordered()[-8:])}."
        asked = "".join(f"\n{entry.asker} asks for {_joined(entry.range)}" for entry in entries)
        first = entries[0]
        message = f"No version of {first.label} fits.{asked}"
        raise PackageError(message, file=first.file, near=[first.address], hint=hint)


def fetch_listing(invocation: Invocation, entry: Entry) -> Listing:
    try:
        return msgspec.json.decode(_get(invocation, entry.address), type=Listing)
    except NotFound:
        hint = suggestion(entry.address, _index(invocation))
        raise PackageError(f"The hub has no package {entry.label}.", hint=hint) from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise Damaged(f"The hub's answer about {entry.label} cannot be read: {error}") from None


def _index(invocation: Invocation) -> list[str]:
    try:
        return msgspec.json.decode(_get(invocation, "index"), type=list[str])
    except (PackageError, msgspec.DecodeError):
        return []


def _get(invocation: Invocation, name: str) -> bytes:
    hub = invocation.env.get("DBT_PACKAGE_HUB_URL") or _DEFAULT_URL
    return b"".join(download(invocation, f"{hub.rstrip('/')}/api/v1/{name}.json"))


def _joined(texts: Iterable[str]) -> str:
    return ", ".join(texts) or "none"
