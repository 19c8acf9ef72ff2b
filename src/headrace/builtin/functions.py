"""User-defined functions, and the view that points at a model's latest version."""

from typing import Any

from headrace.builtin.materializations.steps import building, main, query_of
from headrace.builtin.registry import dispatched, macro
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError
from headrace.core.nodes import Function
from headrace.core.values import as_list


@dispatched
def get_create_function_sql(
    scope: NodeScope, relation: Any, kind: str, arguments: Any, returns: Any, body: str
) -> str:
    raise CompileError(f"Functions are not supported on {scope.dialect.name}.")


@macro
def materialization_function_default(scope: NodeScope) -> dict[str, Any]:
    node = scope.node
    assert isinstance(node, Function)
    if node.language != "sql" or node.config.get("overloads"):
        raise CompileError("Only functions written in SQL, without overloads, are supported.")
    with building(scope, "function") as this:
        parts = (node.config["type"], node.arguments, node.returns["data_type"], query_of(scope))
        main(scope, scope.call("get_create_function_sql", this, *parts))
    return {"relations": [this]}


@macro
def materialization_table_function_default(scope: NodeScope) -> dict[str, Any]:
    """A model as a function of its `parameters` that gives rows."""
    names = as_list(scope.settings.get("parameters"))
    arguments = [{"name": str(name), "default_value": None} for name in names]
    with building(scope, "function") as this:
        query = query_of(scope)
        main(scope, scope.call("get_create_function_sql", this, "table", arguments, None, query))
    return {"relations": [this]}


@dispatched
def generate_latest_version_pointer_alias(
    scope: NodeScope, custom_alias_name: Any = None, node: Any = None
) -> Any:
    return custom_alias_name or node.name
