"""Steps of dbt's materializations that projects call from their own. Ours do without them."""

from typing import Any

from headrace.builtin.materializations.incremental import diff_columns, process_schema_changes
from headrace.builtin.materializations.models import materialization_view_default
from headrace.builtin.registry import dispatched, macro
from headrace.builtin.relations import spoken
from headrace.context.scope import NodeScope
from headrace.warehouses.relation import Relation, quote


@macro
def diff_column_data_types(scope: NodeScope, source_columns: Any, target_columns: Any) -> Any:
    stored = {column.name: column.data_type for column in target_columns}
    return [
        {"column_name": column.name, "new_type": column.data_type}
        for column in source_columns
        if stored.get(column.name, column.data_type) != column.data_type
    ]


@macro
def check_for_schema_changes(scope: NodeScope, source_relation: Any, target_relation: Any) -> Any:
    new, old = map(
        scope.member("adapter").get_columns_in_relation, (source_relation, target_relation)
    )
    changes = {
        "source_not_in_target": diff_columns(scope, new, old),
        "target_not_in_source": diff_columns(scope, old, new),
        "new_target_types": diff_column_data_types(scope, new, old),
    }
    return changes | {
        "schema_changed": any(changes.values()),
        "source_columns": new,
        "target_columns": old,
        "source_relation": source_relation,
    }


@dispatched
def sync_column_schemas(
    scope: NodeScope, on_schema_change: str, target_relation: Any, schema_changes_dict: Any
) -> str:
    source = schema_changes_dict["source_relation"]
    process_schema_changes(scope, on_schema_change, source, target_relation)
    return ""


@dispatched
def get_empty_schema_sql(scope: NodeScope, columns: Any) -> str:
    casts = [
        f"cast(null as {c['data_type']}) as {quote(c['name']) if c.get('quote') else c['name']}"
        for c in columns.values()
    ]
    return f"select {', '.join(casts)}"


@macro
def format_columns(scope: NodeScope, columns: Any) -> list[dict[str, str]]:
    return [
        {"name": c.name, "data_type": c.dtype, "formatted": f"{c.name} {c.dtype}"} for c in columns
    ]


@dispatched
def get_create_sql(scope: NodeScope, relation: Relation, sql: Any) -> Any:
    if relation.is_table:
        return scope.call("get_create_table_as_sql", False, relation, sql)
    if relation.is_view:
        return scope.call("get_create_view_as_sql", relation, sql)
    return f"create {spoken(relation)} {relation} as (\n{sql}\n)"


@dispatched
def get_rename_sql(scope: NodeScope, relation: Relation, new_name: str) -> str:
    return f"alter {spoken(relation)} {relation} rename to {quote(new_name)}"


@macro
def create_or_replace_view(scope: NodeScope) -> Any:
    return materialization_view_default(scope)
