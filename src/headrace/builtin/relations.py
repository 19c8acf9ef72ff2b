"""Macros that create, inspect, alter and drop relations."""

import os
from typing import Any

from headrace.builtin.registry import dispatched, macro, sql_text
from headrace.builtin.statements import run
from headrace.context.scope import NodeScope
from headrace.context.statements import agate_table
from headrace.core.errors import CompileError, DatabaseError
from headrace.core.files import digest
from headrace.core.values import as_list
from headrace.jinja.functions import diff_of_two_dicts
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation, literal, quote


def spoken(relation: Relation) -> str:
    """A relation's type as SQL spells it."""
    return (relation.type or "table").replace("_", " ")


sql_text(
    drop_table=lambda relation: f"drop table if exists {relation}",
    drop_view=lambda relation: f"drop view if exists {relation}",
    get_drop_sql=lambda relation: f"drop {spoken(relation)} if exists {relation.render()} cascade",
    get_empty_subquery_sql=lambda select_sql, select_sql_header=None: (
        f"{select_sql_header or ''}select * from (\n{select_sql}\n) as empty where false limit 0"
    ),
    information_schema_name=lambda database: "information_schema",
    get_grant_sql=lambda relation, privilege, grantees: (
        f"grant {privilege} on {relation} to {', '.join(grantees)}"
    ),
    get_revoke_sql=lambda relation, privilege, grantees: (
        f"revoke {privilege} on {relation} from {', '.join(grantees)}"
    ),
    copy_grants=lambda: True,
    can_clone_table=lambda: False,
    should_revoke=lambda existing_relation, full_refresh_mode=True: bool(existing_relation),
)


def change(scope: NodeScope, sql: str, begin: bool = True) -> str:
    if scope.execute:
        run(scope, sql, begin=begin)
    return ""


def scratch(relation: Relation, purpose: str = "new") -> Relation:
    """A name beside `relation` that no user's table can have."""
    lead = str(relation.identifier).encode()[:32].decode(errors="ignore")  # Names have a limit.
    return relation.replace(identifier=f"{lead}__{purpose}_{os.urandom(6).hex()}")


def temporary(relation: Relation, purpose: str = "new") -> Relation:
    return (
        scratch(relation, purpose)
        .replace(database=None, schema=None, type="table")
        .quote(identifier=True)
    )


def header(scope: NodeScope) -> str:
    text = scope.settings.get("sql_header")
    return f"{text}\n" if text else ""


@dispatched
def make_temp_relation(scope: NodeScope, base_relation: Relation, suffix: str = "__dbt_tmp") -> Any:
    return temporary(base_relation, suffix.strip("_")).replace(type=base_relation.type)


@dispatched
def make_intermediate_relation(
    scope: NodeScope, base_relation: Relation, suffix: str = "__dbt_tmp"
) -> Relation:
    return _beside(scope, base_relation, suffix)


@dispatched
def make_backup_relation(
    scope: NodeScope,
    base_relation: Relation,
    backup_relation_type: str,
    suffix: str = "__dbt_backup",
) -> Relation:
    return _beside(scope, base_relation, suffix).replace(type=backup_relation_type)


def _beside(scope: NodeScope, relation: Relation, suffix: str) -> Relation:
    """dbt's name for a working copy, unless a table has it: callers drop what they find there."""
    usual = relation.replace(identifier=f"{relation.identifier}{suffix}")
    if scope.execute and scope.connection.find(usual):
        return usual.replace(identifier=f"{usual.identifier}_{scope.invocation.id[:8]}")
    return usual


@macro
def load_cached_relation(scope: NodeScope, relation: Any) -> Any:
    adapter = scope.member("adapter")
    return adapter.get_relation(relation.database, relation.schema, relation.identifier)


@macro
def load_relation(scope: NodeScope, relation: Any) -> Any:
    return load_cached_relation(scope, relation)


@dispatched
def get_or_create_relation(
    scope: NodeScope, database: Any, schema: Any, identifier: Any, type: Any
) -> tuple[bool, Relation]:
    wanted = scope.dialect.relation.create(database, schema, identifier, type)
    found = load_cached_relation(scope, wanted)
    return found is not None, found or wanted


@dispatched
def get_columns_in_relation(scope: NodeScope, relation: Any) -> list[Column]:
    if not scope.execute:
        return []
    named = scope.dialect.relation.create(relation.database, relation.schema, relation.identifier)
    named.quote_policy = getattr(relation, "quote_policy", named.quote_policy)
    if getattr(relation, "external", None):
        return scope.connection.columns(relation)
    if named.schema is None:
        found = scope.connection.list_relations(named.key[2])
        return scope.connection.columns(found[0]) if found else []
    try:
        columns = scope.connection.columns(named) if scope.connection.find(named) else []
    except DatabaseError as error:
        raise DatabaseError(f"Cannot read the columns of {named}: {error}") from None
    return [column.reported() for column in columns]


@macro
def sql_convert_columns_in_relation(scope: NodeScope, table: Any) -> list[Column]:
    return [scope.dialect.column(*row) for row in table]


@macro
def get_list_of_column_names(scope: NodeScope, columns: Any) -> list[str]:
    return [column.name for column in columns]


@macro
def get_column_schema_from_query(
    scope: NodeScope, select_sql: Any, select_sql_header: Any = None
) -> list[Column]:
    if select_sql_header:
        change(scope, select_sql_header, begin=False)
    return scope.connection.describe(str(select_sql)) if scope.execute else []


@dispatched
def get_columns_in_query(scope: NodeScope, select_sql: Any) -> list[str]:
    return get_list_of_column_names(scope, get_column_schema_from_query(scope, select_sql))


@dispatched
def list_schemas(scope: NodeScope, database: Any) -> Any:
    names = scope.member("adapter").list_schemas(database)
    return agate_table(["schema_name"], [(name,) for name in names])


@dispatched
def check_schema_exists(scope: NodeScope, information_schema: Any, schema: str) -> Any:
    exists = scope.member("adapter").check_schema_exists(information_schema.database, schema)
    return agate_table(["count"], [(int(exists),)])


@dispatched
def list_relations_without_caching(scope: NodeScope, schema_relation: Relation) -> Any:
    found = scope.member("adapter").list_relations_without_caching(schema_relation)
    rows = [(each.database, each.identifier, each.schema, each.type) for each in found]
    return agate_table(["database", "name", "schema", "type"], rows)


def _schema_of(scope: NodeScope, relation: Relation) -> Relation:
    schema = relation.without_identifier()
    return schema if scope.dialect.spans_databases else schema.include(database=False)


@dispatched
def create_schema(scope: NodeScope, relation: Relation) -> str:
    return change(scope, f"create schema if not exists {_schema_of(scope, relation)}")


@dispatched
def drop_schema(scope: NodeScope, relation: Relation) -> str:
    return change(scope, f"drop schema if exists {_schema_of(scope, relation)} cascade")


@dispatched
def drop_schema_named(scope: NodeScope, schema_name: str) -> Any:
    return scope.member("adapter").drop_schema(scope.dialect.relation.create(schema=schema_name))


@dispatched
def drop_relation(scope: NodeScope, relation: Relation) -> str:
    return change(scope, scope.call("get_drop_sql", relation), begin=False)


@macro
def drop_relation_if_exists(scope: NodeScope, relation: Relation | None) -> str:
    if relation is not None:
        scope.member("adapter").drop_relation(relation)
    return ""


@dispatched
def truncate_relation(scope: NodeScope, relation: Relation) -> str:
    return change(scope, f"delete from {relation.render()}")


@dispatched
def rename_relation(scope: NodeScope, from_relation: Relation, to_relation: Relation) -> str:
    if not scope.execute:
        return ""
    kind = spoken(scope.connection.find(from_relation) or from_relation)
    name = to_relation.include(database=False, schema=False).render()
    return change(scope, f"alter {kind} {from_relation.render()} rename to {name}")


@dispatched
def alter_column_type(
    scope: NodeScope, relation: Any, column_name: str, new_column_type: str
) -> str:
    return change(
        scope, f"alter table {relation} alter {quote(column_name)} type {new_column_type}"
    )


@dispatched
def alter_relation_add_remove_columns(
    scope: NodeScope, relation: Any, add_columns: Any = None, remove_columns: Any = None
) -> str:
    create_columns(scope, relation, add_columns or ())
    for column in remove_columns or ():
        change(scope, f"alter table {relation} drop column {column.quoted}")
    return ""


@dispatched
def create_columns(scope: NodeScope, relation: Any, columns: Any) -> str:
    for column in columns:
        change(scope, f"alter table {relation} add column {column.quoted} {column.dtype}")
    return ""


@dispatched
def create_table_as(
    scope: NodeScope, temporary: bool, relation: Relation, compiled_code: Any, language: str = "sql"
) -> str:
    query = scope.call("python_model_query") if language == "python" else compiled_code
    if temporary:
        name = relation.include(database=False, schema=False)
        return f"{header(scope)}create temporary table {name} as (\n{query}\n);"
    if (scope.settings.get("contract") or {}).get("enforced"):
        scope.call("get_assert_columns_equivalent", query)
        definition = scope.call("get_table_columns_and_constraints")
        return (
            f"{header(scope)}create table {relation} {definition};\n"
            f"insert into {relation} {scope.call('get_select_subquery', query)};"
        )
    return f"{header(scope)}create table {relation} as (\n{query}\n);"


@dispatched
def get_create_table_as_sql(scope: NodeScope, temporary: bool, relation: Any, sql: Any) -> Any:
    return scope.call("create_table_as", temporary, relation, sql)


@dispatched
def create_view_as(scope: NodeScope, relation: Relation, sql: Any) -> str:
    if (scope.settings.get("contract") or {}).get("enforced"):
        scope.call("get_assert_columns_equivalent", sql)
    return f"{header(scope)}create view {relation} as (\n{sql}\n);"


@dispatched
def get_create_view_as_sql(scope: NodeScope, relation: Any, sql: Any) -> Any:
    return scope.call("create_view_as", relation, sql)


@dispatched
def get_create_index_sql(scope: NodeScope, relation: Relation, index_dict: Any) -> str:
    columns = ", ".join(as_list(index_dict.get("columns")))
    if not columns:
        raise CompileError("An index needs `columns`.", near=["indexes"])
    name = quote(f"index_{digest(f'{relation}{index_dict}{scope.invocation.id}')}")
    unique = "unique " if index_dict.get("unique") else ""
    method = f" using {index_dict['type']}" if index_dict.get("type") else ""
    return f"create {unique}index {name} on {relation}{method} ({columns})"


@dispatched
def create_indexes(scope: NodeScope, relation: Relation) -> str:
    for index in scope.settings.get("indexes") or ():
        if sql := scope.call("get_create_index_sql", relation, index):
            change(scope, sql)
    return ""


@dispatched
def alter_relation_comment(scope: NodeScope, relation: Relation, relation_comment: str) -> str:
    return f"comment on {spoken(relation)} {relation} is {literal(relation_comment)};"


@dispatched
def alter_column_comment(scope: NodeScope, relation: Relation, column_dict: Any) -> str:
    described = {name.lower(): column["description"] for name, column in column_dict.items()}
    return "\n".join(
        f"comment on column {relation}.{column.quoted} is {literal(description)};"
        for column in scope.connection.columns(relation)
        if (description := described.get(column.name.lower()))
    )


@dispatched
def persist_docs(
    scope: NodeScope, relation: Any, model: Any, for_relation: bool = True, for_columns: bool = True
) -> str:
    wanted = scope.settings.get("persist_docs") or {}
    if for_relation and wanted.get("relation") and model.get("description"):
        change(scope, scope.call("alter_relation_comment", relation, model["description"]))
    if for_columns and wanted.get("columns") and model.get("columns"):
        change(scope, scope.call("alter_column_comment", relation, model["columns"]) or "select 1")
    return ""


@dispatched
def apply_grants(
    scope: NodeScope, relation: Any, grant_config: Any, should_revoke: Any = True
) -> str:
    if not grant_config or not scope.execute:
        return ""
    held = scope.connection.grants(relation)
    if held is None:
        message = f"{scope.dialect.name} has no grants, so those on {relation} have no effect."
        scope.warn(message, "AdapterEventWarning")
        return ""
    for privilege, grantees in diff_of_two_dicts(held, grant_config).items():
        change(scope, scope.call("get_revoke_sql", relation, privilege, grantees))
    for privilege, grantees in diff_of_two_dicts(grant_config, held).items():
        if grantees:
            change(scope, scope.call("get_grant_sql", relation, privilege, grantees))
    return ""
