"""Run a plugin's materialization, and keep it from harming what it was not asked to build."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from dbt.adapters.base.relation import EventTimeFilter

from headrace.bridge.macros import Function, around
from headrace.builtin.materializations.steps import query_of
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError, Failure
from headrace.core.values import plural
from headrace.warehouses._hosted.session import Session

_CLEANUP = "plugin:cleanup"


def session_of(scope: NodeScope) -> Session:
    assert isinstance(scope.connection, Session)
    return scope.connection


def cleanup_of(scope: NodeScope) -> ExitStack:
    """What is to be undone when the node's build ends."""
    stack: ExitStack = scope.values.setdefault(_CLEANUP, ExitStack())
    return stack


def drop_on_failure(scope: NodeScope, staged: Any) -> None:
    """With no transaction to roll back, a working copy would outlive a failed build."""

    def drop(kind: Any, *_: Any) -> None:
        if kind is not None:
            with suppress(Failure):
                scope.lookup("adapter").drop_relation(
                    staged.incorporate(type=staged.type or "table")
                )

    cleanup_of(scope).push(drop)


def build(scope: NodeScope, materialization: Callable[[], Any]) -> Any:
    node, database = scope.node, session_of(scope).database
    adapter = database.adapter
    if getattr(node, "language", "sql") != "sql" or node.resource_type == "function":
        what = "A function" if node.resource_type == "function" else "A Python model"
        raise CompileError(f"{what} is not supported on {database.dialect.title}.")
    if node.resource_type == "test":
        return materialization()
    if _would_lose_rows(scope):
        scope.call("get_columns_in_query", query_of(scope))
        scope.statements["main"] = Statement(Response("left as it is"))
        return None
    _warn_of_idle_key(scope)
    if scope.invocation.flags.empty and scope.call("is_incremental"):
        # A dry run can still give rows, such as a count of 0.
        build_from(scope, f"select * from (\n{query_of(scope)}\n) as dry_run where false limit 0")
    elif scope.continuing:
        _keep_to_batch(scope)
    config = scope.lookup("config")
    before = database.call(adapter.pre_model_hook, config)
    try:
        with cleanup_of(scope):
            result = materialization()
    finally:
        database.call(adapter.post_model_hook, config, before)
    for relation in result["relations"] if isinstance(result, dict) else [scope.relation]:
        database.call(adapter.cache_added, relation.incorporate(dbt_created=True))
    return result


def _would_lose_rows(scope: NodeScope) -> bool:
    """Whether a run over part of the input would read the rest as gone."""
    flags = scope.invocation.flags
    if flags.which == "clone" or not (flags.empty or flags.sample):
        return False
    if scope.node.resource_type == "snapshot":
        return scope.connection.find(scope.relation) is not None
    # A sample of a microbatch model is of whole periods.
    strategy = scope.settings.get("incremental_strategy")
    overwrites = strategy == "insert_overwrite" or (flags.empty and strategy == "microbatch")
    return bool(overwrites and scope.call("is_incremental"))


def _warn_of_idle_key(scope: NodeScope) -> None:
    config = scope.settings
    by_default = scope.node.materialized == "incremental" and not config["incremental_strategy"]
    if (
        by_default
        and config["unique_key"]
        and scope.dialect.default_incremental_strategy == "append"
    ):
        scope.warn(
            f"On {scope.dialect.name} the default strategy appends, so unique_key has no effect "
            "and keys can repeat. Set incremental_strategy.",
            "UniqueKeyIgnored",
            "unique_key",
        )


def _keep_to_batch(scope: NodeScope) -> None:
    """Rows outside a batch's period would be stored twice, or would replace another period's."""
    model, column = scope.lookup("model"), scope.settings["event_time"]
    batch, rows = model["batch"], f"(\n{query_of(scope)}\n) as batch_rows"
    span = EventTimeFilter(column, batch["event_time_start"], batch["event_time_end"])
    within = scope.lookup("this").replace(event_time_filter=span).render_event_time_filtered(rows)
    members = scope.runtime.manifest.members
    # With no input cut to the batch, each batch sees all the rows, and keeps its own share.
    is_cut = any(members[parent].config.get("event_time") for parent in scope.node.parents)
    if is_cut and not scope.lookup("pre_hooks") and not scope.settings.get("sql_header"):
        counts = f"select (select count(*) from {rows}) - (select count(*) from {within})"
        if not (stray := int(scope.connection.query(counts)[0][0])):
            return
        scope.warn(
            f"Batch {batch['id']} gave {plural(stray, 'row')} outside its period. "
            "It does not store them.",
            "RowsOutsideBatch",
            "event_time",
        )
    build_from(scope, f"select * from {within}")


def build_from(scope: NodeScope, query: str) -> None:
    """Have the materialization take `query` for the node's own."""
    scope.values |= {"sql": query, "compiled_code": query}
    scope.lookup("model").update(compiled_code=query, compiled_sql=query)


@around("make_temp_relation", "make_intermediate_relation", "make_backup_relation")
def _unused_name(scope: NodeScope, theirs: Function, *args: Any, **kwargs: Any) -> Any:
    """dbt's name for a working copy, unless a table has it: callers drop what they find there."""
    usual = theirs(*args, **kwargs)
    if not (scope.execute and usual.schema and usual.identifier):
        return usual
    # A plugin's own search fails on a name that differs only in case.
    database = session_of(scope).database
    beside = database.call(database.adapter.list_relations, usual.database, usual.schema)
    if usual.identifier.lower() in (other.identifier.lower() for other in beside):
        return usual.replace_path(identifier=f"{usual.identifier}_{scope.invocation.id[:8]}")
    return usual
