"""What a snapshot's config means: its column names, its ids, and when a row has changed."""

from collections.abc import Mapping
from typing import Any

from headrace.builtin.materializations.steps import query_of
from headrace.builtin.registry import dispatched, macro
from headrace.context.scope import NodeScope
from headrace.core.values import as_list
from headrace.warehouses.column import Column

_META = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


@dispatched
def snapshot_hash_arguments(scope: NodeScope, args: Any) -> str:
    # concat() reads NULL as empty text, so these are the ids that dbt makes.
    return "md5(concat(" + ", '|', ".join(f"cast({each} as varchar)" for each in args) + "))"


@macro
def get_snapshot_table_column_names(scope: NodeScope) -> dict[str, str]:
    renamed = scope.settings.get("snapshot_meta_column_names") or {}
    return {name: renamed.get(name) or name for name in _META}


@macro
def snapshot_timestamp_strategy(
    scope: NodeScope, node: Any, old: str, new: str, config: Any = None, exists: bool = True
) -> dict[str, Any]:
    """For a project's own strategy to build on."""
    before = f"{old}.{get_snapshot_table_column_names(scope)['dbt_updated_at']}"
    return _strategy(scope, is_newer(before, f"{new}.{scope.settings['updated_at']}"))


@macro
def snapshot_check_strategy(
    scope: NodeScope, node: Any, old: str, new: str, config: Any = None, exists: bool = True
) -> dict[str, Any]:
    """For a project's own strategy to build on."""
    names = [c.quoted for c in checked_columns(scope, f"(\n{query_of(scope)}\n) as rows")]
    tests = [f"{old}.{name} is distinct from {new}.{name}" for name in names]
    return _strategy(scope, f"({' or '.join(tests)})")


def _strategy(scope: NodeScope, row_changed: str) -> dict[str, Any]:
    key, deletes = scope.settings["unique_key"], hard_deletes(scope.settings)
    updated_at = scope.settings["updated_at"] or scope.call("snapshot_get_time")
    return {
        "unique_key": key,
        "updated_at": updated_at,
        "row_changed": row_changed,
        "scd_id": scope.call("snapshot_hash_arguments", [*as_list(key), updated_at]),
        "hard_deletes": deletes,
        "invalidate_hard_deletes": deletes == "invalidate",
    }


def is_newer(before: str, now: str) -> str:
    return f"coalesce({before} < {now}, {before} is null and {now} is not null)"


def checked_columns(scope: NodeScope, rows: object) -> list[Column]:
    wanted = scope.settings["check_cols"]
    picks = "*" if wanted == "all" else ", ".join(as_list(wanted))
    return scope.connection.describe(f"select {picks} from {rows}")


def hard_deletes(config: Mapping[str, Any]) -> str:
    invalidates = str(config.get("invalidate_hard_deletes")).lower() in ("true", "1")
    return str(config.get("hard_deletes") or ("invalidate" if invalidates else "ignore")).lower()
