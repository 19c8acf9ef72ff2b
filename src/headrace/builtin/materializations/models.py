"""Views, tables and external files."""

from typing import Any

from headrace.builtin.materializations.steps import building, query_of, replace
from headrace.builtin.registry import macro
from headrace.builtin.statements import run
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError
from headrace.core.nodes import Config
from headrace.warehouses.relation import Relation


@macro
def materialization_view_default(scope: NodeScope) -> dict[str, Any]:
    if getattr(scope.node, "language", "sql") == "python":
        raise CompileError("A Python model cannot be a view. Make it a table or incremental.")
    with building(scope, "view") as this:
        replace(scope, this, query_of(scope))
    return {"relations": [this]}


@macro
def materialization_table_default(scope: NodeScope) -> dict[str, Any]:
    with building(scope, "table") as this:
        replace(scope, this, query_of(scope))
    return {"relations": [this]}


@macro
def materialization_materialized_view_default(scope: NodeScope) -> dict[str, Any]:
    """It is made afresh each time: a refresh costs as much, and would keep the old query."""
    if scope.dialect.replaces_in_place:
        raise CompileError(f"{scope.dialect.name} has no materialized views.")
    with building(scope, "materialized_view") as this:
        replace(scope, this, query_of(scope))
    return {"relations": [this]}


@macro
def materialization_external_default(scope: NodeScope) -> dict[str, Any]:
    with building(scope, "view") as this:
        query = query_of(scope)
        if scope.settings["contract"]["enforced"]:
            scope.call("get_assert_columns_equivalent", query)
        replace(scope, this, _export(scope, query, this, scope.settings), by_macros=False)
    return {"relations": [this]}


@macro
def external_location(scope: NodeScope, relation: Relation, config: Any) -> str:
    options = {str(key).lower(): value for key, value in (config.get("options") or {}).items()}
    path = f"{scope.member('adapter').external_root()}/{relation.identifier}"
    if options.get("partition_by") or options.get("per_thread_output"):
        return path
    usual = "csv" if config.get("delimiter") or "delimiter" in options else "parquet"
    return f"{path}.{config.get('format') or options.get('format') or usual}"


def location_of(scope: NodeScope, this: Relation, config: Config) -> str:
    """Where an external model's file or folder is."""
    given = config.get("location") or str(scope.call("external_location", this, config)).strip()
    return scope.text(given)


def _export(scope: NodeScope, query: str, this: Relation, config: Config) -> str:
    location = location_of(scope, this, config)
    return scope.connection.export(query, config | {"location": location})


@macro
def register_upstream_external_models(scope: NodeScope) -> str:
    """Make views over the files that this run reads but does not write, for a new database."""
    if not scope.execute:
        return ""
    runtime = scope.runtime
    manifest = runtime.manifest
    pending, seen = sorted(runtime.selected), set(runtime.selected)
    for key in pending:
        for parent in sorted(set(manifest.members[key].parents) - seen):
            seen.add(parent)
            node = manifest.nodes.get(parent)
            if node and node.is_ephemeral:
                pending.append(parent)
            elif node and node.materialized == "external":
                view = runtime.workspace.relation(node)
                scope.call("create_schema", view)
                reader = _export(scope, "", view, node.config)
                run(scope, f"create or replace view {view} as {reader}")
    scope.connection.commit()
    return ""


@macro
def python_model_query(scope: NodeScope) -> str:
    """Run the node's Python model, and give a query over the frame that it returns."""
    from headrace.builtin.python_models import run_model

    return run_model(scope)
