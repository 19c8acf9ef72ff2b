"""Checks that stop a build from changing stored data without a word."""

from collections.abc import Iterable

from headrace.context.scope import NodeScope
from headrace.core.errors import Refusal
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation


def by_name(columns: Iterable[Column]) -> dict[str, Column]:
    return {column.name.lower(): column for column in columns}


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
