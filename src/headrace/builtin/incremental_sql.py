"""The SQL of each incremental strategy. In a key, NULL matches NULL."""

from typing import Any

from headrace.builtin.materializations.guards import repeated_key, same_key
from headrace.builtin.merge_clauses import SOURCE, when_clauses
from headrace.builtin.registry import dispatched, macro
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError, Refusal
from headrace.core.values import as_list
from headrace.warehouses.relation import bare, quote

DEST = "DBT_INTERNAL_DEST"


@macro
def get_quoted_csv(scope: NodeScope, column_names: Any) -> str:
    return ", ".join(map(quote, column_names))


@macro
def get_seed_column_quoted_csv(scope: NodeScope, model: Any, column_names: Any) -> str:
    unquoted = model["config"].get("quote_columns") is False
    return ", ".join(column_names) if unquoted else get_quoted_csv(scope, column_names)


@macro
def get_insert_into_sql(
    scope: NodeScope, target_relation: Any, temp_relation: Any, dest_columns: Any
) -> str:
    names = get_quoted_csv(scope, [column.name for column in dest_columns])
    return f"insert into {target_relation} ({names})\nselect {names} from {temp_relation}"


@dispatched
def get_delete_insert_merge_sql(
    scope: NodeScope,
    target: Any,
    source: Any,
    unique_key: Any,
    dest_columns: Any,
    incremental_predicates: Any = None,
) -> str:
    insert = get_insert_into_sql(scope, target, source, dest_columns)
    if not unique_key:
        return insert
    keys = list(enumerate(as_list(unique_key)))
    predicates = [f"({predicate})" for predicate in as_list(incremental_predicates)]
    mentioned = " ".join(predicates).upper()
    alias = next((f" as {a}" for a in (DEST, "DBT_INCREMENTAL_TARGET") if a in mentioned), "")
    # Only the keys are visible from the batch, so a bare column name means the stored table's.
    picks = ", ".join(f"({key}) as dbt_key_{number}" for number, key in keys)
    matches = [same_key(scope, f"({key})", f"dbt_key_{n}", source, key) for n, key in keys]
    return (
        f"delete from {target}{alias}\nusing (select {picks} from {source}) as batch\n"
        f"where {' and '.join(matches + predicates)};\n{insert}"
    )


@dispatched
def get_merge_update_columns(
    scope: NodeScope, merge_update_columns: Any, merge_exclude_columns: Any, dest_columns: Any
) -> list[str]:
    if merge_update_columns and merge_exclude_columns:
        raise CompileError("Give merge_update_columns or merge_exclude_columns, not both.")
    if merge_update_columns:
        return as_list(merge_update_columns)
    excluded = set(map(bare, as_list(merge_exclude_columns)))
    return [column.quoted for column in dest_columns if column.name.lower() not in excluded]


def _merge_keys(scope: NodeScope, unique_key: Any) -> list[str]:
    return as_list(scope.settings.get("merge_on_using_columns") or unique_key)


def _merge_condition(scope: NodeScope, source: Any, unique_key: Any, predicates: Any) -> str:
    keys = _merge_keys(scope, unique_key)
    matches = [
        same_key(scope, f"{SOURCE}.{key}", f"{DEST}.{key}", f"{source} as {SOURCE}", key)
        for key in keys
    ] or ["false"]
    return " and ".join(matches + [f"({predicate})" for predicate in as_list(predicates)])


@dispatched
def get_merge_sql(
    scope: NodeScope,
    target: Any,
    source: Any,
    unique_key: Any,
    dest_columns: Any,
    incremental_predicates: Any = None,
) -> str:
    return (
        f"merge into {target} as {DEST}\nusing {source} as {SOURCE}\n"
        f"on {_merge_condition(scope, source, unique_key, incremental_predicates)}\n"
        f"{when_clauses(scope, dest_columns)}"
    )


def refuse_ambiguous_merge(scope: NodeScope, arguments: dict[str, Any]) -> None:
    """A merge keeps just one of several rows that match a stored row, and does not say which."""
    keys = _merge_keys(scope, arguments["unique_key"])
    if not keys:
        return
    staged = arguments["temp_relation"]
    repeated = repeated_key(scope, staged, keys)
    if not repeated:
        return
    condition = _merge_condition(scope, staged, keys, arguments["incremental_predicates"])
    matching = (
        f"(select distinct * from {staged} as {SOURCE} where exists (select 1 from "
        f"{arguments['target_relation']} as {DEST} where "
        f"{condition})) as matching"
    )
    if key := repeated_key(scope, matching, keys):
        raise Refusal(
            f"The new rows hold more than one version of the stored key {key}, so the merge is "
            "ambiguous. Nothing was changed.",
            near=["unique_key"],
            hint="Keep one row for each key, or use delete+insert to replace groups of rows.",
        )
    scope.warn(f"The new rows repeat the key {repeated}.", "RepeatedUniqueKey", "unique_key")


def _parts(arguments: dict[str, Any]) -> list[Any]:
    names = ("target_relation", "temp_relation", "unique_key", "dest_columns")
    return [*(arguments[name] for name in names), arguments.get("incremental_predicates")]


@dispatched
def get_incremental_append_sql(scope: NodeScope, arg_dict: dict[str, Any]) -> Any:
    target, source, _, columns, _ = _parts(arg_dict)
    return scope.call("get_insert_into_sql", target, source, columns)


@dispatched
def get_incremental_delete_insert_sql(scope: NodeScope, arg_dict: dict[str, Any]) -> Any:
    return scope.call("get_delete_insert_merge_sql", *_parts(arg_dict))


@dispatched
def get_incremental_merge_sql(scope: NodeScope, arg_dict: dict[str, Any]) -> Any:
    refuse_ambiguous_merge(scope, arg_dict)
    target, source, key, columns, predicates = _parts(arg_dict)
    # A column that the model no longer gives keeps its stored values.
    given = {column.name.lower() for column in scope.connection.columns(source)}
    columns = [column for column in columns if column.name.lower() in given]
    return scope.call("get_merge_sql", target, source, key, columns, predicates)


@dispatched
def get_incremental_default_sql(scope: NodeScope, arg_dict: dict[str, Any]) -> Any:
    strategy = scope.dialect.default_incremental_strategy
    return scope.member("adapter").get_incremental_strategy_macro(None, strategy)(arg_dict)


@dispatched
def get_incremental_microbatch_sql(scope: NodeScope, arg_dict: dict[str, Any]) -> str:
    target, source, _, columns, predicates = _parts(arg_dict)
    batch, column = scope.lookup("model")["batch"], scope.settings["event_time"]
    within = f"{column} >= '{batch['event_time_start']}' and {column} < '{batch['event_time_end']}'"
    members = scope.runtime.manifest.members
    # With no input cut to the batch, each batch sees all the rows, and keeps its own share.
    if any(members[parent].config.get("event_time") for parent in scope.node.parents):
        stray = f"select {column} from {source} where not coalesce({within}, false) limit 1"
        for (found,) in scope.connection.query(stray):
            scope.warn(
                f"Batch {batch['id']} gave rows outside its period, such as one whose {column} "
                f"is {'NULL' if found is None else found}. It does not store them.",
                "RowsOutsideBatch",
                "event_time",
            )
    conditions = " and ".join([within, *(f"({p})" for p in as_list(predicates))])
    insert = f"{get_insert_into_sql(scope, target, source, columns)} where {within}"
    return f"delete from {target} as {DEST} where {conditions};\n{insert}"
