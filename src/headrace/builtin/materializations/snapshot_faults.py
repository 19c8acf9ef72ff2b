"""What a snapshot refuses or warns of, whether Headrace or a plugin writes its SQL."""

from collections.abc import Container, Iterable
from typing import NoReturn

from headrace.context.scope import NodeScope
from headrace.core.errors import Refusal
from headrace.core.values import plural
from headrace.warehouses.relation import bare

WIDEN = "Widen the snapshot table's column with ALTER TABLE, or cast the value."


def refuse_own_columns(given: Iterable[str], meta: Iterable[str]) -> None:
    own = set(map(bare, meta))
    if taken := [name for name in given if name.lower() in own]:
        raise Refusal(
            f"The query gives a column '{taken[0]}', which the snapshot needs for its own use.",
            hint="Leave it out or rename it, or set snapshot_meta_column_names.",
        )


def refuse_new_key(keys: Iterable[str], added: Container[str]) -> None:
    if new := [key for key in keys if bare(key) in added]:
        raise Refusal(
            f"The history has no column {new[0]}, so no stored row would match the new key.",
            near=["unique_key"],
            hint="Add the column to the snapshot table, and fill it in.",
        )


def refuse_rival_rows(key: str) -> NoReturn:
    raise Refusal(
        f"The query gives different rows for one key: {key}. The history is unchanged.",
        near=["unique_key"],
        hint="Keep one row for each key, or add the columns that tell them apart.",
    )


def refuse_other_forever(column: str, end: object) -> NoReturn:
    """No deletion ends a version far in the future; an earlier dbt_valid_to_current does."""
    raise Refusal(
        f"The history has versions whose {column} is {end}, but dbt_valid_to_current does not say "
        "that these are current.",
        near=["dbt_valid_to_current"],
        hint="Set dbt_valid_to_current to that value, or update the stored rows.",
    )


def warn_of_empty_source(scope: NodeScope) -> None:
    message = "The query gave no rows, so every row is recorded as deleted."
    scope.warn(message, "SnapshotSourceEmpty", "hard_deletes")


def warn_of_moved_starts(scope: NodeScope, rows: int, seen_at: str) -> None:
    message = (
        f"In {plural(rows, 'row')}, {seen_at} is not later than the history before it, so the new "
        "version starts at the time of this run."
    )
    scope.warn(message, "SnapshotTimestampWarning", "updated_at")


def warn_of_still_clock(scope: NodeScope, rows: int, seen_at: str) -> None:
    message = (
        f"{plural(rows, 'row')} changed while {seen_at} did not move forward, so the timestamp "
        "strategy does not record the change."
    )
    scope.warn(message, "SnapshotTimestampWarning", "updated_at")
