"""Unit tests, with the plugin writing the fixtures and the query that gives both sets of rows."""

from collections import Counter
from typing import Any

from msgspec.structs import replace

from headrace.bridge.building import cleanup_of, drop_on_failure
from headrace.bridge.macros import Function, around
from headrace.compile.scope import RunScope
from headrace.context.scope import NodeScope
from headrace.core.resources import UnitTest
from headrace.core.sql import without_terminator
from headrace.run.query_comment import query_comment
from headrace.run.unit_tests import difference, named_columns, refuse_rounding, unbuilt
from headrace.warehouses.column import Column

_EXPECTED = "plugin:expected"


def fixture_sql(scope: NodeScope, relation: Any, rows: list[dict[str, Any]], label: str) -> str:
    if scope.connection.find(relation) is None:
        raise unbuilt(label, relation)
    own = RunScope(scope.runtime, scope.node)
    own.values |= {"this": relation, "defer_relation": None, _EXPECTED: (rows, label)}
    return str(own.call("get_fixture_sql", rows, None))


@around()
def get_columns_for_unit_tests(scope: NodeScope, theirs: Function, relation: Any) -> Any:
    rows, label = scope.values.get(_EXPECTED, ([], None))
    if label is None:
        drop_on_failure(scope, relation)
    columns = theirs(relation)
    named_columns(rows, columns, label or "The model")
    if label is None:
        whole = [Column(c.name, "integer") for c in columns if _is_whole(scope, c.data_type)]
        refuse_rounding(rows, whole)
    return columns


def _is_whole(scope: NodeScope, dtype: str) -> bool:
    name, sizes = scope.dialect.types.parse(dtype)
    return name.endswith(("int", "integer")) or (name == "decimal" and sizes[1:] == (0,))


def compare(scope: NodeScope, test: UnitTest, actual: str) -> str | None:
    is_sql = test.expect.format == "sql"
    given: list[dict[str, Any]] = [] if is_sql else list(test.expect.rows or [])
    rows = [{str(name).lower(): value for name, value in row.items()} for row in given]
    names = dict.fromkeys(name for row in rows for name in row)
    config = {
        "expected_rows": [{name: row.get(name) for name in names} for row in rows],
        "expected_sql": without_terminator(str(test.expect.rows)) if is_sql else None,
        "contract": {"enforced": False},
    }
    # None of the model's own settings, such as its partitions, apply to the working table.
    # On a versioned model, the id ends in the version.
    name = test.unique_id.split(".", 3)[-1].replace(".", "_")
    place = {"original_file_path": test.original_file_path, "path": f"{name}.sql"}
    node = replace(scope.node, alias=name, unique_id=test.unique_id, config=config, **place)
    own = RunScope(scope.runtime, node)
    own.values |= {"sql": actual, "compiled_code": actual, _EXPECTED: (rows, None)}
    own.connection.comment = query_comment(own)
    with cleanup_of(own):
        own.call(own.macros.materialization("unit").name)
    table = own.statements["main"].table
    sides: Counter[tuple[Any, ...]] = Counter()
    for *cells, side in table.rows:
        sides[tuple(cells)] += 1 if side == "actual" else -1
    return difference(table.column_names[:-1], sorted(sides.items(), key=str))
