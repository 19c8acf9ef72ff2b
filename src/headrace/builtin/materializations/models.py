"""Views, tables and external files."""

from typing import Any

from headrace.builtin.materializations.steps import building, query_of, replace
from headrace.builtin.registry import macro
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError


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
def materialization_external_default(scope: NodeScope) -> dict[str, Any]:
    with building(scope, "view") as this:
        query = query_of(scope)
        if scope.settings["contract"]["enforced"]:
            scope.call("get_assert_columns_equivalent", query)
        location = scope.text(scope.settings.get("location") or "")
        reader = scope.connection.export(query, this, scope.settings | {"location": location})
        replace(scope, this, reader, by_macros=False)
    return {"relations": [this]}


@macro
def python_model_query(scope: NodeScope) -> str:
    """Run the node's Python model, and give a query over the frame that it returns."""
    from headrace.builtin.python_models import run_model

    return run_model(scope)
