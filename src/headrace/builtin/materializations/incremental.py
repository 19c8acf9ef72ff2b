"""Incremental models: stage the new rows, reconcile the columns, apply a strategy."""

from contextlib import nullcontext
from typing import Any

from headrace.builtin.materializations.guards import by_name, refuse_loss
from headrace.builtin.materializations.steps import (
    altering,
    building,
    has_contract,
    main,
    query_of,
    replace,
    staged,
    widen_text,
)
from headrace.builtin.registry import macro
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError, Refusal, suggestion
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation

MODES = ("ignore", "fail", "append_new_columns", "sync_all_columns")


@macro
def materialization_incremental_default(scope: NodeScope) -> dict[str, Any]:
    config = scope.settings
    adapter = scope.member("adapter")
    strategy = adapter.get_incremental_strategy_macro(None, config["incremental_strategy"])
    mode = incremental_validate_on_schema_change(scope, config["on_schema_change"])
    with building(scope, "table") as this:
        existing = scope.connection.find(this)
        query = query_of(scope)
        if existing is None or not existing.is_table or scope.call("should_full_refresh"):
            replace(scope, this, query)
        else:
            if has_contract(scope):
                scope.call("get_assert_columns_equivalent", query)
            with staged(scope, query) as rows:
                widen_text(scope, rows, this)
                columns = scope.call("process_schema_changes", mode, rows, this)
                stored = scope.connection.columns(this)
                check_new_rows(scope, rows, scope.connection.columns(rows), stored)
                predicates = config.get("predicates") or config.get("incremental_predicates")
                arguments = {
                    "target_relation": this,
                    "temp_relation": rows,
                    "unique_key": config["unique_key"],
                    "dest_columns": columns or stored,
                    "incremental_predicates": predicates,
                }
                sql = str(strategy(arguments))
                # A dry run can still give rows (a count of 0), or make stored ones look deleted.
                if scope.invocation.flags.empty:
                    scope.statements["main"] = Statement(Response("rows left as they are"))
                else:
                    main(scope, sql)
    return {"relations": [this]}


def check_new_rows(scope: NodeScope, rows: Any, new: list[Column], stored: list[Column]) -> None:
    """Refuse rows that would lose a column or a value on their way into the table."""
    given = scope.settings["on_schema_change"]
    if given and given not in MODES and (lost := diff_columns(scope, new, stored)):
        raise Refusal(
            f"The new column '{lost[0].name}' would be left out, because on_schema_change is not "
            "valid.",
            near=["on_schema_change"],
        )
    hint = "Cast it in the model, or rebuild the table with --full-refresh."
    refuse_loss(scope, rows, new, stored, hint)


def check_retyping(scope: NodeScope, table: Any, stored: list[Column], new: list[Column]) -> None:
    hint = "Cast it to the stored type, or rebuild the table with --full-refresh."
    refuse_loss(scope, table, stored, new, hint)


def limited_mode(scope: NodeScope, on_schema_change: str) -> str:
    """Columns can depend on the data, so a run on part of it must not drop any."""
    flags = scope.invocation.flags
    is_risky = on_schema_change == "sync_all_columns" and (flags.empty or flags.sample)
    return "append_new_columns" if is_risky else on_schema_change


@macro
def incremental_validate_on_schema_change(
    scope: NodeScope, on_schema_change: Any, default: str = "ignore"
) -> str:
    if on_schema_change and on_schema_change not in MODES:
        message = f"on_schema_change cannot be '{on_schema_change}', so '{default}' is used."
        hint = suggestion(on_schema_change, MODES) or f"Use one of {', '.join(MODES)}."
        scope.warn(f"{message} {hint}", "InvalidOnSchemaChange", "on_schema_change")
        return default
    return str(on_schema_change or default)


@macro
def diff_columns(scope: NodeScope, source_columns: Any, target_columns: Any) -> list[Column]:
    present = by_name(target_columns)
    return [column for column in source_columns if column.name.lower() not in present]


@macro
def process_schema_changes(
    scope: NodeScope, on_schema_change: str, source_relation: Relation, target_relation: Relation
) -> list[Column]:
    """Bring the table's columns into line, and return those to write (none means all)."""
    if on_schema_change == "ignore":
        return []
    new, old = map(scope.connection.columns, (source_relation, target_relation))
    added, removed = diff_columns(scope, new, old), diff_columns(scope, old, new)
    stored = by_name(old)
    retyped = [c for c in new if stored.get(c.name.lower(), c).dtype != c.dtype]
    if on_schema_change == "fail" and (added or removed or retyped):
        changes = {"new": added, "missing": removed, "of another type": retyped}
        listed = [f"{k}: {', '.join(c.name for c in v)}" for k, v in changes.items() if v]
        raise CompileError(
            f"The model's columns differ from the table's ({'; '.join(listed)}), and "
            "on_schema_change is 'fail'.",
            hint="Rebuild it with --full-refresh, or choose another on_schema_change.",
        )
    if limited_mode(scope, on_schema_change) == "sync_all_columns":
        check_retyping(scope, target_relation, old, retyped)
        with altering(scope, target_relation) if retyped or removed else nullcontext():
            for column in retyped:
                scope.call("alter_column_type", target_relation, column.name, column.dtype)
            if added or removed:
                scope.call("alter_relation_add_remove_columns", target_relation, added, removed)
    elif added:
        scope.call("alter_relation_add_remove_columns", target_relation, added, None)
    return new
