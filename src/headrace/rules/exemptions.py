"""Findings that a project has accepted, in each of the places where it can say so."""

import csv
import io
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from headrace.core.errors import ProjectError
from headrace.core.files import read_text
from headrace.core.nodes import Member, Resource, Seed
from headrace.core.values import as_list
from headrace.project.project import FILE as PROJECT_FILE
from headrace.project.settings import FILE
from headrace.rules.catalog import Catalog
from headrace.rules.conventions import PACKAGE, like
from headrace.rules.places import properties_file
from headrace.rules.project import Project, plain_name
from headrace.rules.rule import Finding, Rule, name_of
from headrace.rules.settings import ExemptionEntry

_EXCEPTIONS = f"{PACKAGE}_exceptions"
# Version 2's names for columns that version 1 has.
_RENAMED = {
    "model_type": "child_model_type",
    "source_relation": "source_db_location",
    "parent_count": "join_count",
    "contract_enforced": "is_contract_enforced",
    "is_described_model": "is_described",
    "change_properties_yml_directory_to": "change_test_directory_to",
}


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
    is_used: bool = False


def exemptions(
    project: Project, catalog: Catalog, entries: list[ExemptionEntry]
) -> Iterator[Exemption]:
    yield from _from_settings(project, catalog, entries)
    yield from _from_exclude_vars(project, catalog)
    yield from _from_seed(project, catalog)
    yield from _from_exceptions_var(project, catalog)
    yield from _from_meta(project, catalog)


def _is_named(resource: Resource | None, glob: str, column: str | None = None) -> bool:
    if resource is None:
        return glob == "*"
    names = [resource.name, name_of(resource), resource.unique_id, resource.original_file_path]
    names += [f"{name}.{column}" for name in names[:2]] if column and "." in glob else ()
    return any(fnmatchcase(name, glob) for name in names)


def _from_settings(
    project: Project, catalog: Catalog, entries: list[ExemptionEntry]
) -> Iterator[Exemption]:
    today = project.runtime.invocation.started_at.date()

    def make(index: int, entry: ExemptionEntry, glob: str) -> Exemption:
        def matches(found: Finding) -> bool:
            column, related = entry.column, entry.related
            return (
                _is_named(found.subject, glob, found.column)
                and (column is None or fnmatchcase((found.column or "").lower(), column.lower()))
                and (related is None or any(_is_named(each, related) for each in found.related))
            )

        text = " ".join(f"'{each}'" for each in (glob, entry.column, entry.related) if each)
        expired = entry.expires if entry.expires and entry.expires < today else None
        name, keys = catalog.named(entry.rule, FILE).name, ("check", "exemptions", f"#{index}")
        return Exemption(name, text, matches, FILE, keys, expired=expired)

    for index, entry in enumerate(entries):
        if not entry.reason.strip():
            message = f"The exemption from {entry.rule} needs a reason."
            raise ProjectError(message, file=FILE, near=["exemptions", entry.rule])
        yield from (make(index, entry, glob) for glob in as_list(entry.match))


def _var_keys(project: Project, name: str) -> tuple[str, ...]:
    scoped = project.runtime.workspace.root.settings.vars.get(PACKAGE)
    return (
        ("vars", PACKAGE, name) if isinstance(scoped, dict) and name in scoped else ("vars", name)
    )


def _from_exclude_vars(project: Project, catalog: Catalog) -> Iterator[Exemption]:
    def make(rule: Rule, glob: str, keys: tuple[str, ...]) -> Exemption:
        def matches(found: Finding) -> bool:
            return _is_named(found.subject, glob, found.column)

        return Exemption(rule.name, f"'{glob}'", matches, PROJECT_FILE, (*keys, glob))

    for name in map(str, project.conventions.variables):
        stem, keys = name.removesuffix("_exclude"), _var_keys(project, name)
        # Outside the package's own vars, a name that ends this way may be anyone's.
        if stem != name and (PACKAGE in keys or catalog.find(stem)):
            rule = catalog.named(stem, PROJECT_FILE)
            yield from (make(rule, g, keys) for g in project.conventions.var(name, list[str], []))


def _row(rule: Rule, finding: Finding) -> dict[str, Any]:
    return dict(zip(rule.columns, finding.row, strict=False))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _from_seed(project: Project, catalog: Catalog) -> Iterator[Exemption]:
    def make(rule: Rule, column: str, pattern: str, file: str, line: int) -> Exemption:
        def matches(found: Finding) -> object:
            own = {"resource_name": found.subject and name_of(found.subject)}
            value = (_row(rule, found) or own | {"column_name": found.column}).get(column)
            return value is not None and like(pattern).match(_text(value))

        known = list(rule.columns) or ["resource_name", "column_name"]
        if column not in known:
            message, hint = f"{rule.name} has no column '{column}'.", f"It has {', '.join(known)}."
            raise ProjectError(message, file=file, line=line, hint=hint)
        return Exemption(rule.name, f"{column} '{pattern}'", matches, file, line=line)

    for seed in project.manifest.by_ref.get(_EXCEPTIONS, ()):
        if not isinstance(seed, Seed) or seed.package_name == PACKAGE:
            continue
        file, wanted = project.manifest.file_of(seed), ("fct_name", "column_name", "id_to_exclude")
        text = io.StringIO(read_text(os.path.join(project.root, file), file), newline="")
        rows = csv.DictReader(text, delimiter=seed.config["delimiter"])
        try:
            rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or wanted]
            if not set(wanted) <= set(rows.fieldnames):
                raise csv.Error(f"it needs the columns {', '.join(wanted)}")
            for row in rows:
                name, column, pattern = ((row[key] or "").strip() for key in wanted)
                if name:
                    rule = catalog.named(name, file, rows.line_num)
                    yield make(rule, column.lower(), pattern, file, rows.line_num)
        except csv.Error as error:
            message = f"Cannot read the exceptions: {error}."
            raise ProjectError(message, file=file, line=rows.line_num) from None


def _values(rule: Rule, finding: Finding, column: str) -> list[Any]:
    """What version 2 of the package has in a column of a finding. With no column: its names."""
    subject, row = finding.subject, _row(rule, finding)
    if subject is None:
        return []
    is_group = not isinstance(subject, Member) or rule.name == "duplicate_sources"
    own = [subject, *(finding.related if is_group else ())]
    if column in ("", "name", "unique_id"):
        return [name_of(r) for r in own if column != "unique_id"] + [r.unique_id for r in own]
    if (name := column if column in row else _RENAMED.get(column)) in row:
        return as_list(row[name])
    every = [subject, *finding.related]
    others: dict[str, list[Any]] = {
        "original_file_path": [subject.original_file_path],
        "source_name": [name_of(r) for r in every if r.resource_type == "source"],
        "parent_unique_id": [r.unique_id for r in finding.related],
        "access": [getattr(subject, "access", None)],
        "current_properties_yml_file_path": [r.original_file_path for r in finding.related],
    }
    for kind in ("source", "model"):
        parents = getattr(subject, "parents", ())
        names = (key.split(".", 2)[2] for key in parents if key.startswith(f"{kind}."))
        others[f"{kind}_parents"] = list(names)
    return others.get(column, [])


def _from_exceptions_var(project: Project, catalog: Catalog) -> Iterator[Exemption]:
    runtime, file, keys = project.runtime, PROJECT_FILE, _var_keys(project, _EXCEPTIONS)
    macros = runtime.macros.packages[project.name]
    if unsupported := macros.get(f"default__{PACKAGE}_exception_sql"):
        raise ProjectError(
            "Exceptions written as a SQL condition are not supported.",
            file=unsupported.origin[0],
            line=unsupported.origin[1],
            hint=f"Remove the macro, and list the rules in `meta.{PACKAGE}.exceptions`.",
        )
    if macro := macros.get(f"default__{_EXCEPTIONS}"):
        from headrace.compile.scope import RunScope

        file, given = macro.origin[0], RunScope(runtime, None).bind(macro)() or {}
    else:
        given = project.conventions.var(_EXCEPTIONS, dict[str, Any], {})
    if not isinstance(given, dict):
        raise ProjectError("The exceptions must map rules to lists.", file=file, near=[_EXCEPTIONS])

    def make(name: str, entry: Any) -> Exemption:
        rule, wanted = catalog.named(name, file), entry if isinstance(entry, dict) else {"": entry}

        def matches(found: Finding) -> bool:
            return bool(wanted) and all(
                value_matches(_values(rule, found, str(column)), patterns)
                for column, patterns in wanted.items()
            )

        text = ", ".join(f"{column} '{pattern}'".strip() for column, pattern in wanted.items())
        return Exemption(rule.name, text, matches, file, (*keys, name, str(entry)))

    def value_matches(values: list[Any], patterns: Any) -> bool:
        texts = [_text(value) for value in values if value is not None]
        return any(like(_text(each)).match(text) for each in as_list(patterns) for text in texts)

    for name, entries in given.items():
        catalog.named(name, file)
        yield from (make(name, entry) for entry in as_list(entries))


def _listed_in(meta: Any) -> list[str]:
    found: list[str] = []
    for section, key in (("headrace", "exempt"), (PACKAGE, "exceptions")):
        own = meta.get(section) if isinstance(meta, dict) else None
        names = own.get(key) if isinstance(own, dict) else None
        found += map(str, names if isinstance(names, dict) else as_list(names))
    return found


def _from_meta(project: Project, catalog: Catalog) -> Iterator[Exemption]:
    """Nodes may inherit an entry from their folder or source, so only one of them need use it."""
    groups: dict[tuple[str, str], list[Resource]] = {}
    inherited = _in_project(project)
    for member in project.members.values():
        if meta := getattr(member, "meta", None):
            for name in _listed_in(meta):
                own = _listed_in(getattr(member, "source_meta", None)) + inherited
                groups.setdefault((name, "" if name in own else member.unique_id), []).append(
                    member
                )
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
        if column is not None and plain_name(found.column) != plain_name(column):
            return False
        own = [found.subject] if isinstance(found.subject, Member) else found.related
        return found.subject is not None and any(each.unique_id in keys for each in own)

    file = properties_file(project.manifest, first)
    text = f"'{name_of(first)}{f'.{column}' if column else ''}'"
    place = ("columns", column) if column else ()
    return Exemption(catalog.named(name, file).name, text, matches, keys=place, holder=first)
