"""Exemptions in dbt_project_evaluator's forms: `_exclude` vars, a seed, and a var or macro."""

import csv
import io
import os
from collections.abc import Iterator
from typing import Any

from headrace.core.errors import ProjectError
from headrace.core.files import read_text
from headrace.core.nodes import Member, Seed
from headrace.core.values import as_list
from headrace.project.project import FILE as PROJECT_FILE
from headrace.rules.catalog import Catalog
from headrace.rules.conventions import PACKAGE, like
from headrace.rules.exemptions import Exemption, is_named, literal_names
from headrace.rules.project import Project
from headrace.rules.rule import Finding, Rule, name_of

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


def from_evaluator(project: Project, catalog: Catalog) -> Iterator[Exemption]:
    yield from _from_exclude_vars(project, catalog)
    yield from _from_seed(project, catalog)
    yield from _from_exceptions_var(project, catalog)


def _var_keys(project: Project, name: str) -> tuple[str, ...]:
    scoped = project.runtime.workspace.root.settings.vars.get(PACKAGE)
    return (
        ("vars", PACKAGE, name) if isinstance(scoped, dict) and name in scoped else ("vars", name)
    )


def _from_exclude_vars(project: Project, catalog: Catalog) -> Iterator[Exemption]:
    def make(rule: Rule, glob: str, keys: tuple[str, ...]) -> Exemption:
        def matches(found: Finding) -> bool:
            return is_named(found.subject, glob, found.column)

        place, names = (*keys, glob), literal_names(glob)
        return Exemption(rule.name, f"'{glob}'", matches, PROJECT_FILE, place, names=names)

    for name in map(str, project.conventions.variables):
        stem, keys = name.removesuffix("_exclude"), _var_keys(project, name)
        # Outside the package's own vars, a name that ends this way may be anyone's.
        if stem != name and (PACKAGE in keys or catalog.find(stem)):
            rule = catalog.named(stem, PROJECT_FILE)
            yield from (make(rule, g, keys) for g in project.conventions.var(name, list[str], []))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _from_seed(project: Project, catalog: Catalog) -> Iterator[Exemption]:
    def make(rule: Rule, column: str, pattern: str, file: str, line: int) -> Exemption:
        def matches(found: Finding) -> object:
            own = {"resource_name": found.subject and name_of(found.subject)}
            value = (rule.details(found) or own | {"column_name": found.column}).get(column)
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
    subject, row = finding.subject, rule.details(finding)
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
