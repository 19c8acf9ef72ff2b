"""The steps that materializations share: hooks, and replacing a relation in one go."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from headrace.builtin.contracts import constraints_of
from headrace.builtin.materializations.guards import refuse_loss
from headrace.builtin.relations import header, scratch, spoken, temporary
from headrace.builtin.statements import run
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError, Refusal
from headrace.core.nodes import Node
from headrace.core.sql import without_terminator
from headrace.warehouses.relation import Relation

_CREATORS = {
    "table": ("get_create_table_as_sql", "create_table_as"),
    "view": ("get_create_view_as_sql", "create_view_as"),
}
_EXTRAS = ("pre-hook", "post-hook", "grants", "persist_docs", "indexes", "sql_header")


@contextmanager
def building(scope: NodeScope, kind: str) -> Iterator[Relation]:
    """Frame a build with its hooks, grants and comments, all in one transaction.

    A build with none of these opens no transaction unless it needs several statements.
    """
    this = scope.relation.replace(type=kind)
    config, connection = scope.settings, scope.connection
    framed = any(map(config.get, _EXTRAS)) or scope.overrides("apply_grants", "persist_docs")
    # The batches of a microbatch model may share a transaction, which the last one commits.
    held = getattr(scope, "holds_transaction", False)
    if framed:
        before, after = scope.lookup("pre_hooks"), scope.lookup("post_hooks")
        scope.call("run_hooks", before, inside_transaction=False)
    with alone_among_keyed(scope):
        if framed or held:
            connection.begin()
        if framed:
            scope.call("run_hooks", before, inside_transaction=True)
        yield this
        if framed:
            scope.call("run_hooks", after, inside_transaction=True)
            scope.call("apply_grants", this, config.get("grants"), should_revoke=True)
            scope.call("persist_docs", this, scope.lookup("model"))
        if not held:
            connection.commit()
    if framed:
        scope.call("run_hooks", after, inside_transaction=False)


@contextmanager
def alone_among_keyed(scope: NodeScope) -> Iterator[None]:
    """Take turns with other tables that a foreign key may tie to this one.

    Making or dropping a key alters both tables, so overlapping transactions would conflict.
    """
    connection = scope.connection
    existing = connection.find(scope.relation)
    refers = has_contract(scope) and any(
        constraint.type in ("foreign_key", "custom") for constraint in constraints_of(scope.node)
    )
    if not refers and not (existing and connection.is_keyed(existing)):
        yield
        return
    with connection.warehouse.foreign_key_lock:
        try:
            yield
        except BaseException:
            connection.rollback()
            raise


def query_of(scope: NodeScope) -> str:
    """The node's query, ready to go inside a statement."""
    if text := header(scope):
        run(scope, text)
    if getattr(scope.node, "language", "sql") == "python":
        return str(scope.call("python_model_query"))
    return without_terminator(str(scope.lookup("sql")))


def main(scope: NodeScope, sql: str) -> None:
    """Run the statement that does the node's work."""
    scope.write_run_file(sql)
    scope.connection.execute(sql)
    scope.statements["main"] = Statement(Response(*scope.connection.status()))


def own_macros(scope: NodeScope, steps: Iterable[str]) -> list[str]:
    """The project's versions of steps that dbt's materializations take and ours do not."""
    visible = scope.macros.visible(scope.package)
    variants = ("", "default__", f"{scope.dialect.name}__")
    return [prefix + step for step in steps for prefix in variants if prefix + step in visible]


def has_contract(scope: NodeScope) -> bool:
    return scope.node.resource_type == "model" and scope.settings["contract"]["enforced"]


@contextmanager
def staged(scope: NodeScope, query: str, purpose: str = "new") -> Iterator[Relation]:
    """Hold a query's rows in a temporary table, within the node's transaction."""
    table = temporary(scope.relation, purpose)
    scope.connection.begin()
    scope.connection.execute(f"create temporary table {table} as (\n{query}\n)")
    yield table
    scope.connection.execute(f"drop table {table}")


def replace(scope: NodeScope, this: Relation, query: str, by_macros: bool = True) -> None:
    """Make `this` a table or view of `query`. A failure leaves the old relation as it was."""
    connection, kind = scope.connection, str(this.type)
    existing = connection.find(this)
    contracted = has_contract(scope)
    in_the_way = existing and (existing.type != kind or connection.is_keyed(existing))
    if by_macros and kind in _CREATORS and scope.overrides(*_CREATORS[kind]):
        _replace_by_macros(scope, this, existing, query)
    elif not scope.dialect.replaces_in_place:
        _swap_in(scope, this, existing, query)
    elif kind == "table" and (contracted or in_the_way):
        _recreate_table(scope, this, existing, query)
    else:
        if contracted:
            scope.call("get_assert_columns_equivalent", query)
            if any(constraint.warn_unsupported for constraint in constraints_of(scope.node)):
                scope.warn(
                    "A view cannot enforce constraints.", "UnsupportedConstraintMaterialization"
                )
        with _making_room(scope, existing if in_the_way else None):
            main(scope, f"create or replace {kind} {this} as (\n{query}\n)")
    made(scope, this)


def made(scope: NodeScope, this: Relation) -> None:
    """Record a relation that has just been created, and give it its indexes."""
    connection = scope.connection
    connection.wrote(this.replace(database=this.database or connection.warehouse.database))
    if not this.is_view and scope.settings.get("indexes"):
        scope.call("create_indexes", this)


@contextmanager
def _making_room(scope: NodeScope, existing: Relation | None) -> Iterator[None]:
    """Drop `existing` in a transaction, around whatever takes its place."""
    connection = scope.connection
    if existing is None:
        yield
        return
    connection.begin()
    with altering(scope, existing):
        connection.execute(f"drop {spoken(existing)} {existing}")
        yield


def altering(scope: NodeScope, relation: Relation) -> AbstractContextManager[None]:
    """Set aside what depends on a relation while it is dropped or its columns change."""
    if not scope.connection.has_dependents(relation):
        return nullcontext()
    scope.connection.begin()
    return scope.connection.replacing(relation, _Rebuilt(scope))


def widen_text(scope: NodeScope, rows: Relation, table: Relation) -> None:
    """Lengthen the table's text columns to those of the new rows, as dbt does."""
    new = {column.name: column for column in scope.connection.columns(rows)}
    for column in scope.connection.columns(table):
        stored, wanted = column.reported(), new.get(column.name, column).reported()
        if stored.is_string() and wanted.is_string() and stored.char_size:
            is_longer = wanted.char_size is None or wanted.char_size > stored.char_size
            if is_longer and not has_contract(scope):
                with altering(scope, table):
                    scope.call("alter_column_type", table, column.name, new[column.name].dtype)


def _swap_in(scope: NodeScope, this: Relation, existing: Relation | None, query: str) -> None:
    """Build under another name, so that readers wait only for the moment of the swap."""
    connection, contracted = scope.connection, has_contract(scope)
    if contracted:
        scope.call("get_assert_columns_equivalent", query)
    connection.begin()
    if existing and existing.is_view and this.is_view and connection.redefine_view(this, query):
        scope.write_run_file(f"create or replace view {this} as (\n{query}\n)")
        scope.statements["main"] = Statement(Response())
    elif contracted and this.is_table:
        # A named constraint cannot be on the old table and the new one at once.
        with staged(scope, query) as rows, _making_room(scope, existing):
            definition = scope.call("get_table_columns_and_constraints")
            connection.execute(f"create table {this} {definition}")
            try:
                refuse_loss(scope, rows, connection.columns(rows), connection.columns(this), "")
            except Refusal as loss:  # The contract asks for this precision, so the build goes on.
                scope.warn(str(loss).partition(" Nothing")[0], "ContractRounding")
            main(
                scope,
                f"insert into {this} {scope.call('get_select_subquery', f'select * from {rows}')}",
            )
    else:
        fresh = scratch(this) if existing else this
        unlogged = "unlogged " if this.is_table and scope.settings.get("unlogged") else ""
        main(scope, f"create {unlogged}{spoken(this)} {fresh} as (\n{query}\n)")
        if existing:
            with _making_room(scope, existing):
                name = this.include(database=False, schema=False)
                connection.execute(f"alter {spoken(this)} {fresh} rename to {name}")


class _Rebuilt:
    """Answers whether this run builds a relation afresh. Few builds need to ask."""

    def __init__(self, scope: NodeScope) -> None:
        self._scope = scope

    def __contains__(self, key: object) -> bool:
        return key in _rebuilt(self._scope)


def _rebuilt(scope: NodeScope) -> set[Any]:
    """The tables that this run is going to build afresh."""
    runtime, refreshing = scope.runtime, scope.invocation.flags.full_refresh

    def afresh(node: Node) -> bool:
        wanted = node.config.get("full_refresh")
        return node.materialized != "incremental" or (refreshing if wanted is None else wanted)

    nodes = [runtime.manifest.nodes.get(key) for key in runtime.selected]
    return {
        runtime.workspace.relation(node).key
        for node in nodes
        if node and node.resource_type == "model" and afresh(node)
    }


def _recreate_table(
    scope: NodeScope, this: Relation, existing: Relation | None, query: str
) -> None:
    connection = scope.connection
    contracted = has_contract(scope)
    if contracted:
        scope.call("get_assert_columns_equivalent", query)
    connection.begin()
    # The old table goes first, so a query that might read it must run before that.
    early = existing and (connection.is_keyed(existing) or this.key[2] in query.lower())
    with staged(scope, query) if early else nullcontext() as rows, _making_room(scope, existing):
        query = f"select * from {rows}" if rows else query
        if contracted:
            definition = scope.call("get_table_columns_and_constraints")
            fill = f"insert into {this} {scope.call('get_select_subquery', query)}"
            main(scope, f"create table {this} {definition};\n{fill}")
        else:
            main(scope, f"create table {this} as (\n{query}\n)")


def _replace_by_macros(
    scope: NodeScope, this: Relation, existing: Relation | None, query: str
) -> None:
    fresh = scratch(this)
    arguments = (False, fresh, query) if this.is_table else (fresh, query)
    sql = scope.call(_CREATORS[str(this.type)][0], *arguments)
    if not isinstance(sql, str):
        raise CompileError(f"The project's macro for creating a {this.type} gave no SQL.")
    run(scope, sql, "main")
    with _making_room(scope, existing):
        scope.call_root("rename_relation", fresh, this)
