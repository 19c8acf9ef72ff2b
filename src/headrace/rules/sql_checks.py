"""A project's SQL checks: queries over its metadata, whose every row is a finding."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec

from headrace.compile.scope import RunScope
from headrace.context.runtime import Runtime
from headrace.core.errors import CompileError, Failure, ProjectError, suggestion
from headrace.core.files import read_text
from headrace.core.nodes import Resource
from headrace.core.values import as_list
from headrace.project.project import read_mapping
from headrace.rules.metadata import TABLES
from headrace.rules.project import Project
from headrace.rules.rule import Finding, Rule, name_of
from headrace.rules.settings import checked_severity, config_in, levels

_COMMENT = re.compile(r"\s*((?:--.*\n)+)")
_LOCKED = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "lock_configuration": True,
}
_CONFIGS = ("severity", "enabled", "selection_filter_on")
_NAMING = ("name", "resource_name", "model_name", "model")


class _Database:
    """In memory, and closed to files and the network. It holds the tables that have been named."""

    def __init__(self) -> None:
        self._loaded: set[str] = set()

    @cached_property
    def _connection(self) -> Any:
        import duckdb

        return duckdb.connect(":memory:", config=dict(_LOCKED))

    def query(self, project: Project, sql: str, file: str) -> list[dict[str, Any]]:
        import duckdb

        connection = self._connection
        for name in TABLES.keys() & set(re.findall(r"\w+", sql.lower())) - self._loaded:
            table = TABLES[name]
            data = msgspec.json.encode(table.records(project), enc_hook=str).decode()
            shape = msgspec.json.encode([table.types]).decode()
            rows = f"select unnest(from_json(?, '{shape}')) as each"
            connection.execute(
                f'create table "{name}" as select unnest(each) from ({rows})', [data]
            )
            self._loaded.add(name)
        try:
            statements = connection.extract_statements(sql)
            if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
                raise ProjectError("A check must be one SELECT.", file=file, line=1)
            result = connection.execute(sql)
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
        except duckdb.Error as error:
            cause, _, place = str(error).partition("\n\nLINE ")
            near = [place.partition(": ")[2].partition("\n")[0].strip(". ")[:30]]
            raise ProjectError(cause.strip(), file=file, near=near) from None


def sql_rules(runtime: Runtime, files: list[str]) -> Iterator[Rule]:
    root, database = runtime.workspace.root.root, _Database()
    described: dict[str, dict[str, Any]] = {}
    for file in files:
        if file.endswith((".yml", ".yaml")):
            entries = as_list(read_mapping(os.path.join(root, file), file).get("checks"))
            described |= {str(e.get("name")): e for e in entries if isinstance(e, dict)}
    for file in files:
        if file.endswith(".sql"):
            name = file.rpartition("/")[2].removesuffix(".sql")
            yield _rule(runtime, database, file, name, described.get(name, {}))


def _info_schema(name: str) -> str:
    if name not in TABLES:
        hint = suggestion(name, TABLES) or f"The tables are {', '.join(TABLES)}."
        raise CompileError(f"There is no metadata table named '{name}'.", hint=hint)
    return f'"{name}"'


def _rule(
    runtime: Runtime, database: _Database, file: str, name: str, entry: dict[str, Any]
) -> Rule:
    root = runtime.workspace.root
    source, called = read_text(os.path.join(root.root, file), file), dict[str, Any]()
    scope = RunScope(runtime, None)
    scope.values |= {
        "info_schema": _info_schema,
        "config": lambda **given: called.update(given) or "",
    }
    try:
        sql = scope.text(source, (file, 1))
        own = scope.deep(entry.get("config"))
    except Failure as failure:
        raise failure.at(file) from None
    path = (root.name, *file.split("/")[1:-1], name)
    given = [*levels(root.rendered.get("checks"), path), *levels(own, ()), called]
    severity, enabled, filtered = (config_in(given, key) for key in _CONFIGS)
    comment = _COMMENT.match(source)
    text = entry.get("description") or (comment and re.sub(r"(?m)^--+ ?", "", comment[1]).strip())

    def check(project: Project) -> Iterator[Finding]:
        resources: dict[str, Resource] = {**project.manifest.macros, **project.manifest.members}
        by_name = {
            name_of(each): each
            for each in project.of_type("model", "seed", "snapshot", "source", "exposure")
        }
        for row in database.query(project, sql, file):
            ids = [row.get(key) for key in ("unique_id", *as_list(filtered))]
            ids += [row[key] for key in sorted(row) if key.endswith("_unique_id")]
            found = [resources[key] for key in map(str, ids) if key in resources]
            found += [by_name[str(row[key])] for key in _NAMING if str(row.get(key)) in by_name]
            yield _finding(rule, row, found)

    summary = str(text or name.replace("_", " ").capitalize() + ".")
    rule = Rule(name, check, summary, file=file, by_default=str(enabled).lower() != "false")
    rule.severity = checked_severity(severity or "error", file)
    return rule


def _finding(rule: Rule, row: dict[str, Any], resources: list[Resource]) -> Finding:
    subject = resources[0] if resources else None
    message, hint, column = row.pop("message", None), row.pop("hint", None), row.get("column_name")
    own = (name_of(subject), subject.unique_id) if subject else ()
    cells = {key: value for key, value in row.items() if value not in own}
    details = ", ".join(f"{key}={value}" for key, value in cells.items())
    lead = f"'{own[0]}': " if own else ""
    # Counts change from run to run, and are no part of which finding this is.
    part = ", ".join(str(v) for v in cells.values() if isinstance(v, str) or not subject)
    return Finding(
        subject,
        str(message or f"{lead}{rule.summary}" + f" ({details})" * bool(details)),
        str(hint or f"See {rule.file}."),
        None if column is None else str(column),
        [part] if part else (),
        resources[1:],
    )
