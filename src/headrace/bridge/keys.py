"""What is wrong with a batch's unique keys, in SQL that every warehouse takes."""

from typing import Any, NamedTuple

from headrace.builtin.materializations.guards import by_name
from headrace.context.scope import NodeScope
from headrace.warehouses.relation import bare


class Faults(NamedTuple):
    repeats: bool
    nulls: bool
    no_rows: bool


def ask(scope: NodeScope, sql: str, header: bool) -> list[tuple[Any, ...]]:
    """`header` is for a query that holds the node's own, which may need its sql_header."""
    text = scope.settings.get("sql_header") if header else None
    return scope.connection.query(f"{text}\n{sql}" if text else sql)


def key_faults(scope: NodeScope, rows: object, keys: list[str], header: bool = False) -> Faults:
    null = " or ".join(f"({key}) is null" for key in keys)
    ((most, nulls),) = ask(
        scope,
        "select max(dbt_rows) as dbt_most, max(dbt_null) as dbt_nulls from (\n"
        f"select count(*) as dbt_rows, max(case when {null} then 1 else 0 end) as dbt_null\n"
        f"from {rows} group by {', '.join(keys)}\n) as dbt_keys",
        header,
    )
    return Faults((most or 0) > 1, bool(nulls), most is None)


def never_null(scope: NodeScope, keys: list[str], table: Any) -> str:
    """One expression for the keys that `=` can compare, so that NULL matches NULL."""
    stored, parts = by_name(scope.connection.columns(table)), []
    for key in keys:
        # In the table's own type, a value has the same text on both sides.
        column = stored.get(bare(key))
        parts += [f"cast({key} as {column.dtype})" if column else key, f"(({key}) is null)"]
    return str(scope.call("snapshot_hash_arguments", parts)).strip()
