"""Checks that stop a build from changing stored data without a word."""

from collections.abc import Iterable

from headrace.context.scope import NodeScope
from headrace.core.errors import Refusal
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation


def by_name(columns: Iterable[Column]) -> dict[str, Column]:
    return {column.name.lower(): column for column in columns}


def repeated_key(scope: NodeScope, rows: object, keys: list[str]) -> str | None:
    """A key that several rows share, as text for a message."""
    listed, query = ", ".join(keys), scope.connection.query
    if len(keys) == 1 and scope.runtime.host is None:
        # Keys that only rise cannot repeat. That is far cheaper to see than grouping them, and
        # rows in any other order end the search at once.
        pairs = f"select ({listed}) as here, lag(({listed})) over () as previous from {rows}"
        if not query(
            f"select 1 from ({pairs}) as k where here is null or here <= previous limit 1"
        ):
            return None
    found = query(f"select {listed} from {rows} group by {listed} having count(*) > 1 limit 1")
    return f"({listed}) = ({', '.join(map(str, found[0]))})" if found else None


def same_key(scope: NodeScope, left: str, right: str, rows: object, key: str) -> str:
    """SQL for two keys being equal. One side is `key` in `rows`."""

    def has_nulls() -> bool:
        return bool(scope.connection.query(f"select 1 from {rows} where ({key}) is null limit 1"))

    return scope.dialect.same(left, right, has_nulls if scope.execute else lambda: True)


def refuse_loss(
    scope: NodeScope, rows: Relation, have: Iterable[Column], into: Iterable[Column], hint: str
) -> None:
    """Refuse if a value in `rows` would change on its way into the column of the same name."""
    targets = by_name(into)
    for column in have:
        if target := targets.get(column.name.lower()):
            refuse_change(scope, rows, column, target, hint)


def refuse_change(
    scope: NodeScope, rows: Relation, column: Column, target: Column, hint: str
) -> None:
    if target.dtype == column.dtype:
        return
    value = scope.connection.first_loss(rows, column, target.dtype)
    if value is not None:
        raise Refusal(
            f"The column '{target.name}' gets the {column.dtype} value {value}, which "
            f"{target.dtype} cannot hold exactly. Nothing was changed.",
            near=[target.name],
            hint=hint,
        )
