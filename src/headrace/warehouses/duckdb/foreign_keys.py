"""Rebuild a table that others refer to. DuckDB cannot drop or alter a foreign key."""

from collections.abc import Collection, Iterator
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
    session: "Session", table: Relation, rebuilt: Collection[object]
) -> Iterator[None]:
    """Within the open transaction, copy and drop the referring tables, then put them back."""
    where = f"database_name = {literal(table.database)} and lower(schema_name) = {literal(table.key[1])}"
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

    definitions = {}
    for name in referrers:
        definitions[name] = session.query(
            f"select sql from (select 0 as step, sql, table_name from duckdb_tables() where {where} "
            f"union all select 1, sql, table_name from duckdb_indexes() where {where}) "
            f"where table_name = {literal(name)} order by step"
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
        session.execute(f"drop table {_copy(name)}")


def _copy(name: str) -> str:
    return "temp." + quote(f"{name}__set_aside")


def _holds(session: "Session", key: _Key, parent: Relation) -> bool:
    present = {column.name.lower() for column in session.columns(parent)}
    if not present.issuperset(name.lower() for name in key.parent_columns):
        return False
    pairs = list(zip(map(quote, key.columns), map(quote, key.parent_columns), strict=True))
    filled = " and ".join(f"c.{mine} is not null" for mine, _ in pairs)
    match = " and ".join(f"c.{mine} = p.{theirs}" for mine, theirs in pairs)
    return not session.query(
        f"select 1 from {_copy(key.child)} c where {filled} "
        f"and not exists (select 1 from {parent} p where {match}) limit 1"
    )
