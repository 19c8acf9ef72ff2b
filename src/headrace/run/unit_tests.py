"""Run a model's SQL over fixtures, and compare its rows with those expected."""

import math
import re
from collections.abc import Sequence
from typing import Any

from headrace.compile.compiler import cte, prepend, render
from headrace.compile.scope import RunScope
from headrace.context.macros import BUILT_IN
from headrace.context.runtime import Runtime
from headrace.core.errors import CompileError, Diagnostic, suggestion
from headrace.core.files import read_text
from headrace.core.nodes import Code, Member, Node, Ref, Seed
from headrace.core.resources import Fixture, Given, Source, UnitTest
from headrace.core.results import Result
from headrace.core.sql import without_terminator
from headrace.core.text_table import text_table
from headrace.parse.unit_tests import csv_rows
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation, literal

_SHOWN_ROWS = 20
_FRACTION = re.compile(r"\s*-?\d*\.\d*[1-9]0*\s*$")


class _Finder(RunScope):
    """Evaluates the `input` of a fixture to the member that it names."""

    def find(self, name: str) -> Any:
        return self.subject if name == "this" else self.member(name)

    def resolve_ref(self, ref: Ref) -> Any:
        return self.find_node(ref)

    def resolve_source(self, source: str, table: str) -> Any:
        return self.runtime.manifest.find_source(source, table, self.package)


class _Mocked(RunScope):
    """A model's scope in which every input is a fixture."""

    fixtures: dict[str, Relation]

    def _fixture(self, member: Member | None, call: str) -> Relation:
        if member is None or member.unique_id not in self.fixtures:
            raise CompileError(
                f"The unit test gives no rows for {call}.", hint="Add it to `given`."
            )
        return self.fixtures[member.unique_id]

    def resolve_ref(self, ref: Ref) -> Any:
        return self._fixture(self.find_node(ref), f"ref('{ref.name}')")

    def resolve_source(self, source: str, table: str) -> Any:
        found = self.runtime.manifest.find_source(source, table, self.package)
        return self._fixture(found, f"source('{source}', '{table}')")


def run_unit_test(runtime: Runtime, test: UnitTest) -> Result:
    model = runtime.manifest.nodes[test.parents[0]]
    assert isinstance(model, Code)
    if model.language != "sql":
        raise CompileError("Only SQL models can have unit tests.")
    scope, finder = _Mocked(runtime, model), _Finder(runtime, model)
    scope.fixtures, ctes = {}, []
    for given in test.given:
        member = finder.native(f"{{{{ {given.input} }}}}")
        if not isinstance(member, (Node, Source)):
            raise CompileError(f"The input {given.input} names nothing.", near=[test.name])
        name = (
            member.label_in_logs.replace(".", "__") if isinstance(member, Source) else member.alias
        )
        relation = runtime.workspace.cte_relation(name)
        scope.fixtures[member.unique_id] = relation
        ctes.append(cte(member.unique_id, str(relation), _input_sql(finder, given, member)))
        if member is model:
            scope.values["this"] = relation
    _apply_overrides(scope, test.overrides or {})
    actual = without_terminator(prepend(ctes, render(scope, model)))
    host = scope.host
    table = host.compare(scope, test, actual) if host else _compare(scope, actual, test.expect)
    if table is None:
        return Result(test, "pass", None, 0)
    message = f"The model's rows differ from those expected.\n{table}"
    diagnostic = Diagnostic(message, "Failure", runtime.manifest.file_of(test), near=(test.name,))
    return Result(test, "fail", message, 1, diagnostic=diagnostic)


def _apply_overrides(scope: RunScope, overrides: dict[str, Any]) -> None:
    scope.variables = {**scope.variables, **overrides.get("vars", {})}
    scope.env = {**scope.env, **overrides.get("env_vars", {})}
    macros = scope.macros
    for name, value in ({"is_incremental": False} | overrides.get("macros", {})).items():
        package, _, macro = name.rpartition(".")
        tables = [macros.of_package(package)] if package else [macros.visible(scope.package)]
        found = [table[macro] for table in (*tables, macros.of_package(BUILT_IN)) if macro in table]
        for definition in found[:1] if package else found:
            scope.override(definition, value)
        if not found:
            is_value = not callable(scope.lookup(name))
            scope.values[name] = value if is_value else lambda *a, value=value, **k: value


def _input_sql(scope: RunScope, given: Given, member: Node | Source) -> str:
    if given.format == "sql":
        return str(given.rows)
    rows = given.rows
    if rows is None and isinstance(member, Seed):
        file = scope.runtime.manifest.file_of(member)
        rows = csv_rows(read_text(f"{scope.invocation.root}/{file}", file))
    if isinstance(member, Source):
        relation = scope.dialect.source_relation(member)
    else:
        relation = scope.relation_of(member)
    if scope.host:
        return scope.host.fixture_sql(scope, relation, rows or [], given.input)
    columns = scope.member("adapter").get_columns_in_relation(relation)
    if not columns:
        raise unbuilt(given.input, relation)
    return _rows_sql(rows or [], columns, given.input)


def unbuilt(label: str, relation: object) -> CompileError:
    return CompileError(
        f"The column types of {label} are unknown, because {relation} does not exist.",
        hint="Build it first (--empty is enough), or give the input with `format: sql`.",
    )


def named_columns(rows: list[dict[str, Any]], columns: list[Column], label: str) -> list[Column]:
    """The columns that the rows mention."""
    known = {column.name.lower(): column for column in columns}
    names = dict.fromkeys(str(name).lower() for row in rows for name in row)
    for name in names:
        if name not in known:
            hint = suggestion(name, known) or f"Its columns are {', '.join(known)}."
            raise CompileError(f"{label} has no column named '{name}'.", near=[name], hint=hint)
    return [known[name] for name in names]


def _rows_sql(rows: list[dict[str, Any]], columns: list[Column], label: str) -> str:
    named_columns(rows, columns, label)
    selects = []
    for row in rows or [{}]:
        values = {str(name).lower(): value for name, value in row.items()}
        cells = [f"cast({_value(values.get(c.name.lower()))} as {c.dtype})" for c in columns]
        selects.append(f"({', '.join(cells)})")
    names, listed = ", ".join(column.quoted for column in columns), ",\n".join(selects)
    only = "" if rows else " where false"
    return f"select * from (values\n{listed}\n) as fixture({names}){only}"


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {_value(v)}" for k, v in value.items()) + "}"
    if value is None:
        return "null"
    is_bare = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return str(value) if is_bare else literal(str(value))


def refuse_rounding(rows: list[dict[str, Any]], columns: list[Column]) -> None:
    """An expected 2.6 must not pass because the model's integer column turns it into 3."""
    whole = {column.name.lower(): column for column in columns if column.is_integer()}
    for row in rows:
        for name, value in row.items():
            if (column := whole.get(str(name).lower())) and _FRACTION.match(str(value)):
                raise CompileError(
                    f"The test expects {value} in '{name}', but the model gives {column.dtype}.",
                    near=[value],
                )


def _compare(scope: RunScope, actual: str, expect: Fixture) -> str | None:
    describe = scope.connection.describe
    columns = describe(actual)
    if expect.format == "sql":
        expected = without_terminator(str(expect.rows))
        columns = named_columns([{c.name: None for c in describe(expected)}], columns, "The model")
    else:
        columns = named_columns(expect.rows or [], columns, "The model") or columns
        refuse_rounding(expect.rows or [], columns)
        expected = _rows_sql(expect.rows or [], columns, "The model")
    names = ", ".join(column.quoted for column in columns)
    rows = scope.connection.query(
        f"select sum(dbt_side), {names} from (\n"
        f"select 1 as dbt_side, {names} from (\n{actual}\n) as actual\nunion all\n"
        f"select -1, {names} from (\n{expected}\n) as expected\n"
        f") as sides group by {names} having sum(dbt_side) != 0 "
        f"order by {names} limit {_SHOWN_ROWS}"
    )
    return difference([column.name for column in columns], [(row[1:], row[0]) for row in rows])


def difference(names: Sequence[str], surplus: list[tuple[tuple[Any, ...], int]]) -> str | None:
    """A table of the rows that differ, each with how many more of it the model gave."""
    shown = [
        (f"{abs(count)} {'unexpected' if count > 0 else 'missing'}", *map(_shown, cells))
        for cells, count in surplus
        if count
    ]
    return text_table(["rows", *names], shown[:_SHOWN_ROWS]) if shown else None


def _shown(value: Any) -> str:
    return "null" if value is None else str(value)
