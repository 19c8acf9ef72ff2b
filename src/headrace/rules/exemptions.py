"""Findings that a project has accepted, in headrace.yml or in `meta`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from headrace.core.errors import ProjectError
from headrace.core.nodes import Member, Resource
from headrace.core.values import as_list
from headrace.lineage import bare_name
from headrace.project.settings import FILE
from headrace.rules.catalog import Catalog
from headrace.rules.conventions import PACKAGE
from headrace.rules.places import properties_file
from headrace.rules.project import Project
from headrace.rules.rule import Finding, name_of
from headrace.rules.settings import ExemptionEntry


class Exemption(Struct):
    rule: str
    text: str
    matches: Callable[[Finding], object]
    # Where it is written: in a file, or in the `meta` of its holder.
    file: str | None = None
    keys: Sequence[str] | None = None
    line: int | None = None
    holder: Resource | None = None
    expired: date | None = None
    # If known: it matches only findings whose subject has one of these names, or that are related
    # to a resource with one of these unique ids.
    names: Collection[str] | None = None
    is_used: bool = False


class ExemptionIndex:
    """One rule's exemptions. A project may have one for each model, so few are tried in turn."""

    def __init__(self, exemptions: Iterable[Exemption]) -> None:
        self._patterns: list[Exemption] = []
        self._by_name: dict[str, list[Exemption]] = {}
        for exemption in exemptions:
            if exemption.names is None:
                self._patterns.append(exemption)
            for name in exemption.names or ():
                self._by_name.setdefault(name, []).append(exemption)

    def matching(self, finding: Finding) -> list[Exemption]:
        candidates = list(self._patterns)
        if self._by_name and finding.subject:
            names = _names(finding.subject, finding.column)
            for name in {*names, *(each.unique_id for each in finding.related)}:
                candidates += self._by_name.get(name, ())
        return [exemption for exemption in candidates if exemption.matches(finding)]


def _names(resource: Resource, column: str | None) -> list[str]:
    short = [resource.name, name_of(resource)]
    with_column = [f"{name}.{column}" for name in short] if column else []
    return [*short, resource.unique_id, resource.original_file_path, *with_column]


def is_named(resource: Resource | None, glob: str, column: str | None = None) -> bool:
    if resource is None:
        return glob == "*"
    return any(
        fnmatchcase(name, glob) for name in _names(resource, column if "." in glob else None)
    )


def literal_names(glob: str) -> list[str] | None:
    """The one name that a glob with no wildcard can match."""
    return [glob] if set(glob).isdisjoint("*?[") else None


def from_settings(
    project: Project, catalog: Catalog, entries: list[ExemptionEntry]
) -> Iterator[Exemption]:
    today = project.runtime.invocation.started_at.date()

    def make(index: int, entry: ExemptionEntry, glob: str) -> Exemption:
        def matches(found: Finding) -> bool:
            column, related = entry.column, entry.related
            return (
                is_named(found.subject, glob, found.column)
                and (column is None or fnmatchcase((found.column or "").lower(), column.lower()))
                and (related is None or any(is_named(each, related) for each in found.related))
            )

        text = " ".join(f"'{each}'" for each in (glob, entry.column, entry.related) if each)
        expired = entry.expires if entry.expires and entry.expires < today else None
        name, keys = catalog.named(entry.rule, FILE).name, ("check", "exemptions", f"#{index}")
        return Exemption(
            name, text, matches, FILE, keys, expired=expired, names=literal_names(glob)
        )

    for index, entry in enumerate(entries):
        if not entry.reason.strip():
            message = f"The exemption from {entry.rule} needs a reason."
            raise ProjectError(message, file=FILE, near=["exemptions", entry.rule])
        yield from (make(index, entry, glob) for glob in as_list(entry.match))


def _listed_in(meta: Any) -> list[str]:
    found: list[str] = []
    for section, key in (("headrace", "exempt"), (PACKAGE, "exceptions")):
        own = meta.get(section) if isinstance(meta, dict) else None
        names = own.get(key) if isinstance(own, dict) else None
        found += map(str, names if isinstance(names, dict) else as_list(names))
    return found


def from_meta(project: Project, catalog: Catalog) -> Iterator[Exemption]:
    """Nodes may inherit an entry from their folder or source, so only one of them need use it."""
    groups: dict[tuple[str, str], list[Resource]] = {}
    inherited = _in_project(project)
    for member in project.members.values():
        if meta := getattr(member, "meta", None):
            for name in _listed_in(meta):
                own = _listed_in(getattr(member, "source_meta", None)) + inherited
                holder = "" if name in own else member.unique_id
                groups.setdefault((name, holder), []).append(member)
        for column in getattr(member, "columns", {}).values():
            for name in _listed_in(column.meta) if column.meta else ():
                yield _held(project, catalog, name, [member], column.name)
    for (name, _), holders in groups.items():
        yield _held(project, catalog, name, holders, None)


def _in_project(project: Project) -> list[str]:
    """The rules that any `meta` in dbt_project.yml lists."""
    found, pending = [], [project.runtime.workspace.root.rendered]
    for tree in pending:
        found += _listed_in(tree)
        pending += [value for value in tree.values() if isinstance(value, dict)]
    return found


def _held(
    project: Project, catalog: Catalog, name: str, holders: list[Resource], column: str | None
) -> Exemption:
    first, keys = holders[0], {holder.unique_id for holder in holders}

    def matches(found: Finding) -> bool:
        if column is not None and bare_name(found.column) != bare_name(column):
            return False
        own = [found.subject] if isinstance(found.subject, Member) else found.related
        return found.subject is not None and any(each.unique_id in keys for each in own)

    file = properties_file(project.manifest, first)
    text = f"'{name_of(first)}{f'.{column}' if column else ''}'"
    place = ("columns", column) if column else ()
    rule = catalog.named(name, file).name
    return Exemption(rule, text, matches, keys=place, holder=first, names=keys)
