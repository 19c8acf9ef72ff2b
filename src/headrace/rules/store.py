"""--store: findings as tables in the warehouse, under dbt_project_evaluator's names."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from headrace.compile.scope import RunScope
from headrace.core.errors import Refusal
from headrace.rules.conventions import PACKAGE
from headrace.rules.engine import Run
from headrace.rules.project import Coverage
from headrace.rules.report import tallies
from headrace.rules.rule import Rule, name_of
from headrace.warehouses.relation import literal

SUMMARY = "fct_evaluator_summary"
_ROWS_AT_ONCE = 500
_PERCENT = "decimal(9, 4)"
_OWN = {"resource_name": "text", "column_name": "text"}
_ADDED = {
    **dict.fromkeys(("unique_id", "severity", "message", "file"), "text"),
    "line": "integer",
    "is_baselined": "boolean",
}


class _Table(NamedTuple):
    name: str
    columns: dict[str, str]
    rows: Sequence[Sequence[Any]]


def store(run: Run, is_partial: bool) -> int:
    """Replace the tables of the rules that ran, all or none. Gives the number of tables.

    When only some rules ran, the summary keeps its rows for the others.
    """
    runtime = run.project.runtime
    database, quoting = runtime.workspace.target["database"], runtime.workspace.quoting
    summary = [(t.rule, t.category, t.severity, t.count) for t in tallies(run, run.found)]
    kinds = {"rule": "text", "category": "text", "severity": "text", "count": "integer"}
    tables = [*(_table(run, rule) for rule in run.rules.values()), _Table(SUMMARY, kinds, summary)]
    relations = [
        runtime.dialect.relation(database, PACKAGE, t.name, "table", quoting) for t in tables
    ]
    taken = {relation.key for relation in relations}
    for node in runtime.manifest.nodes.values():
        if node.relation_name and runtime.workspace.own_relation(node).key in taken:
            raise Refusal(
                f"--store would replace {node.relation_name}, which '{node.name}' builds.",
                file=runtime.manifest.file_of(node),
                hint="Remove the package, or give its models another schema.",
            )
    connection = runtime.warehouse.connection
    existing = [connection.find(relation) for relation in relations]
    scope = RunScope(runtime, None)
    text_type = str(scope.call("type_string"))
    # Some warehouses read a backslash in a string as an escape, and some of those know no other.
    has_escapes = len(connection.query(r"select '\\' as probe")[0][0]) == 1
    quote = runtime.dialect.quote
    connection.begin()
    try:
        scope.call("create_schema", relations[0])
        for table, relation, old in zip(tables, relations, existing, strict=True):
            if old and table.name == SUMMARY and is_partial:
                names = ", ".join(map(literal, run.rules))
                connection.execute(f"delete from {relation} where {quote('rule')} in ({names})")
            else:
                if old:
                    connection.execute(f"drop {old.type} {relation}")
                columns = ", ".join(
                    f"{quote(name)} {kind.replace('text', text_type)}"
                    for name, kind in table.columns.items()
                )
                connection.execute(f"create table {relation} ({columns})")
            for values in _batches(table.rows, has_escapes):
                connection.execute(f"insert into {relation} values {values}")
        connection.commit()
    finally:
        connection.rollback()
    return len(tables)


def _table(run: Run, rule: Rule) -> _Table:
    project, name = run.project, f"fct_{rule.name.removeprefix('fct_')}"
    if rule.name == "documentation_coverage":
        return _coverage(run, "documentation", "documented", project.documentation_coverage, {})
    if rule.name == "test_coverage":
        tests = sum(len(project.tests(model)) for model in project.models)
        ratio = round(tests / max(len(project.models), 1), 4)
        more = {"total_tests": tests, "test_to_model_ratio": ratio}
        return _coverage(run, "test", "tested", project.test_coverage, more)
    rows = []
    for found in run.found:
        if found.rule is rule:
            finding, subject = found.finding, found.finding.subject
            own = finding.row if rule.columns else (subject and name_of(subject), finding.column)
            about = (subject and subject.unique_id, found.severity, finding.message)
            rows.append((*own, *about, *run.places.of(finding), run.is_accepted(found)))
    return _Table(name, (rule.columns or _OWN) | _ADDED, rows)


def _coverage(run: Run, noun: str, verb: str, coverage: Coverage, more: dict[str, Any]) -> _Table:
    """One row, whether or not the target is met."""
    row = {"total_models": coverage.models, f"{verb}_models": coverage.covered}
    values: dict[str, Any] = row | {f"{noun}_coverage_pct": coverage.percent}
    values |= {f"{layer}_{noun}_coverage_pct": n for layer, n in coverage.by_layer.items()} | more
    kinds = {name: "integer" if type(n) is int else _PERCENT for name, n in values.items()}
    now = run.project.runtime.invocation.started_at.strftime("%Y-%m-%d %H:%M:%S")
    columns = {"measured_at": "timestamp"} | kinds
    return _Table(f"fct_{noun}_coverage", columns, [(now, *values.values())])


def _batches(rows: Sequence[Sequence[Any]], has_escapes: bool) -> Iterator[str]:
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        batch = rows[start : start + _ROWS_AT_ONCE]
        yield ", ".join(
            f"({', '.join(_sql(value, has_escapes) for value in row)})" for row in batch
        )


def _sql(value: Any, has_escapes: bool) -> str:
    if value is None or isinstance(value, (bool, int, float)):
        return "null" if value is None else str(value).lower()
    text = ", ".join(value) if isinstance(value, list) else str(value)
    if has_escapes:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
    return literal(text)
