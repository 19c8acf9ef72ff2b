"""Rebuild a table that others refer to. DuckDB cannot drop or alter a foreign key."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from headrace.core.errors import Refusal
from headrace.warehouses.duckdb.dialect import DuckDBRelation
from headrace.warehouses.relation import Relation, literal, quote

if TYPE_CHECKING:
    from headrace.warehouses.duckdb.session import Session


class _Key(NamedTuple):
    child: str
    parent: str
    columns: list[str]
    parent_columns: list[str]


@contextmanager
def set_aside_referrers(
    session: "Session", table: Relation, rebuilt: Container[object]
) -> Iterator[None]:
    """Within the open transaction, copy and drop the referring tables, then put them back."""
    where = _beside(table)
    keys = [
        _Key(*row)
        for row in session.query(
            "select table_name, referenced_table, constraint_column_names, referenced_column_names "
            f"from duckdb_constraints() where constraint_type = 'FOREIGN KEY' and {where}"
        )
        if row[0] != row[1]
    ]
    names = [str(table.identifier)]
    for name in names:
        # A child is listed again after each of its parents, so its last place is a safe one.
        names += [key.child for key in keys if key.parent.lower() == name.lower()]
    referrers = list(dict.fromkeys(reversed(names[1:])))

    def relation(name: str) -> Relation:
        return DuckDBRelation(table.database, table.schema, name, "table")

    definitions, comments = {}, {}
    for name in referrers:
        definitions[name] = session.query(
            f"select sql from (select 0 as step, sql, table_name from duckdb_tables() "
            f"where {where} union all select 1, sql, table_name from duckdb_indexes() "
            f"where {where}) where table_name = {literal(name)} order by step"
        )
        comments[name] = session.query(
            "select column_name, comment from (select null as column_name, comment, table_name "
            f"from duckdb_tables() where {where} union all select column_name, comment, table_name "
            f"from duckdb_columns() where {where}) "
            f"where table_name = {literal(name)} and comment is not null"
        )
        session.execute(f"create temp table {_copy(name)} as from {relation(name)}")
        session.execute(f"drop table {relation(name)}")
    yield
    unkeyed: set[str] = set()
    for name in reversed(referrers):
        broken = [
            key
            for key in keys
            if key.child == name
            and (key.parent in unkeyed or not _holds(session, key, relation(key.parent)))
        ]
        if not broken:
            current = session.query("select current_database(), current_schema()")[0]
            session.execute(f"use {table.without_identifier()}")
            session.execute("\n".join(sql for (sql,) in definitions[name]))
            session.execute(f"use {'.'.join(map(quote, current))}")
            session.execute(f"insert into {relation(name)} from {_copy(name)}")
        elif relation(name).key in rebuilt:
            # Its old rows stay readable, and its own build brings the keys back.
            session.execute(f"create table {relation(name)} as from {_copy(name)}")
            unkeyed.add(name)
        else:
            raise Refusal(
                f"Rebuilding {table} would break the foreign key of {relation(name)} on "
                f"({', '.join(broken[0].columns)}).",
                hint=f"Build both in one run: --select {table.identifier}+",
            )
        for column, text in comments[name]:
            subject = f"column {relation(name)}.{quote(column)}" if column else None
            session.execute(f"comment on {subject or f'table {relation(name)}'} is {literal(text)}")
        session.execute(f"drop table {_copy(name)}")


def _beside(table: Relation) -> str:
    database, schema, _ = map(literal, table.key)
    return f"lower(database_name) = {database} and lower(schema_name) = {schema}"


def _copy(name: str) -> str:
    return "temp." + quote(f"{name}__set_aside")


def _holds(session: "Session", key: _Key, parent: Relation) -> bool:
    """Whether the new parent still has the key, with the same types, and every row referred to."""
    wanted = [name.lower() for name in key.parent_columns]
    unique = session.query(
        "select constraint_column_names from duckdb_constraints() "
        f"where constraint_type in ('PRIMARY KEY', 'UNIQUE') and {_beside(parent)} "
        f"and lower(table_name) = {literal(parent.key[2])}"
    )
    if wanted not in ([name.lower() for name in names] for (names,) in unique):
        return False

    def types(table: object, names: list[str]) -> list[str]:
        picks = ", ".join(map(quote, names))
        return [column.dtype for column in session.describe(f"select {picks} from {table}")]

    if types(parent, key.parent_columns) != types(_copy(key.child), key.columns):
        return False
    pairs = list(zip(map(quote, key.columns), map(quote, key.parent_columns), strict=True))
    filled = " and ".join(f"c.{mine} is not null" for mine, _ in pairs)
    match = " and ".join(f"c.{mine} = p.{theirs}" for mine, theirs in pairs)
    return not session.query(
        f"select 1 from {_copy(key.child)} c where {filled} "
        f"and not exists (select 1 from {parent} p where {match}) limit 1"
    )
