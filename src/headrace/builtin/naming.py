"""The macros that name a node's database, schema and relation."""

from typing import Any

from headrace.builtin.registry import dispatched, macro
from headrace.context.scope import NodeScope


@dispatched
def generate_database_name(
    scope: NodeScope, custom_database_name: Any = None, node: Any = None
) -> Any:
    given = custom_database_name
    return scope.lookup("target")["database"] if given is None else given


@dispatched
def generate_schema_name(scope: NodeScope, custom_schema_name: Any = None, node: Any = None) -> Any:
    schema = scope.lookup("target")["schema"]
    return schema if custom_schema_name is None else f"{schema}_{str(custom_schema_name).strip()}"


@macro
def generate_schema_name_for_env(
    scope: NodeScope, custom_schema_name: Any, node: Any = None
) -> Any:
    target = scope.lookup("target")
    if target["name"] == "prod" and custom_schema_name is not None:
        return str(custom_schema_name).strip()
    return target["schema"]


@dispatched
def generate_alias_name(scope: NodeScope, custom_alias_name: Any = None, node: Any = None) -> Any:
    if custom_alias_name:
        return str(custom_alias_name).strip()
    if isinstance(node, dict):
        name, version = node["name"], node.get("version")
    else:
        name, version = node.name, getattr(node, "version", None)
    return f"{name}_v{str(version).replace('.', '_')}" if version else name
