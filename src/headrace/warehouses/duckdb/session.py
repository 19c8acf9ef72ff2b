"""One thread's DuckDB session."""

import os
import sys
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import duckdb

from headrace.core.errors import DatabaseError
from headrace.warehouses.column import Column
from headrace.warehouses.connection import CatalogRow, Connection, CsvFile, Rows, Status
from headrace.warehouses.duckdb.dialect import DuckDBColumn, DuckDBRelation
from headrace.warehouses.duckdb.working_folder import refuse_stray_paths
from headrace.warehouses.relation import Relation, literal, quote

if TYPE_CHECKING:
    from headrace.warehouses.duckdb.database import Database

_NO_ROWS = Rows([], [])


class Session(Connection):
    def __init__(self, database: "Database", cursor: duckdb.DuckDBPyConnection) -> None:
        super().__init__(database)
        self.database = database
        self._cursor = cursor

    def send(self, sql: str, fetch: bool, limit: int | None = None) -> Rows:
        cursor = self._cursor
        if self.database.elsewhere:
            refuse_stray_paths(sql, self.database.elsewhere)
        try:
            cursor.execute(sql)
            if not fetch or not (description := cursor.description):
                return _NO_ROWS
            rows = cursor.fetchall() if limit is None else cursor.fetchmany(limit)
        except duckdb.Error as error:
            raise DatabaseError(str(error).strip()) from None
        except UnicodeDecodeError as error:
            raise DatabaseError(error.object.decode(errors="replace")) from None
        return Rows([column[0] for column in description], rows)

    def status(self) -> Status:
        count = self._cursor.rowcount
        return Status() if count < 0 else Status(f"OK {count}", None, count)

    def cancel(self) -> None:
        self._cursor.interrupt()

    def describe(self, sql: str) -> list[Column]:
        try:
            query = self._cursor.sql(f"select * from (\n{sql}\n)")
            return list(map(DuckDBColumn, query.columns, map(str, query.types)))
        except duckdb.Error as error:
            raise DatabaseError(str(error).strip()) from None

    def list_relations(self, name: str | None = None) -> list[Relation]:
        def listing(kind: str, keyed: str) -> str:
            only = "" if name is None else f" and lower({kind}_name) = {literal(name)}"
            return (
                f"select database_name, schema_name, {kind}_name, '{kind}', {keyed} "
                f"from duckdb_{kind}s() where not internal{only}"
            )

        sql = f"{listing('table', 'index_count > 0')} union all {listing('view', 'false')}"
        relations: list[Relation] = []
        for *parts, keyed in self.send(sql, True).rows:
            relations.append(DuckDBRelation(*parts))
            if keyed:
                self.database.keyed.add(relations[-1].key)
        return relations

    def list_schemas(self) -> list[tuple[str, str]]:
        return self.send("select database_name, schema_name from duckdb_schemas()", True).rows

    def catalog(self, schemas: Collection[tuple[str, str]]) -> list[CatalogRow]:
        from headrace.warehouses.duckdb.catalog import catalog

        return catalog(self, schemas)

    def stage_csv(self, file: CsvFile, staging: Relation) -> str:
        from headrace.warehouses.duckdb.seeds import stage

        return stage(self, file, staging)

    def run_python(self, model: Callable[[Any, Callable[[str], Any]], Any], name: str) -> str:
        cursor = self._cursor
        # Imports in a model go through Python's one search path.
        cwd, paths = (
            self.database.invocation.data_folder,
            self.database.output.get("module_paths") or (),
        )
        folders = [os.path.normpath(os.path.join(cwd, path)) for path in paths]
        sys.path += [folder for folder in folders if folder not in sys.path]
        self.send("set python_enable_replacements = true", False)
        try:
            frame = model(cursor, lambda relation: cursor.sql(f"select * from {relation}"))
            cursor.register(name, frame)
            cursor.execute("set python_enable_replacements = false")
        except duckdb.Error as error:
            raise DatabaseError(str(error).strip()) from None
        return f"select * from {quote(name)}"

    def export(self, query: str, config: Mapping[str, Any]) -> str:
        from headrace.warehouses.duckdb.external import export

        return export(self, query, config)

    def first_loss(self, relation: Relation, column: Column, new_type: str) -> str | None:
        name, old_type = column.quoted, column.dtype
        stored = f"try_cast({name} as {new_type})"
        changed = f"try_cast({stored} as {old_type}) is distinct from {name}"
        if new_type == "VARCHAR":
            return None
        if column.is_string() and not DuckDBColumn("", new_type).is_integer():
            # Text has many spellings of one value, so compare values in the widest type.
            wide = "timestamp" if new_type == "DATE" else "double"
            changed = (
                f"{stored} is null or try_cast({name} as {wide}) != try_cast({stored} as {wide})"
            )
        elif column.is_float() and new_type.startswith("DECIMAL"):
            # The last binary digits of a computed double are noise, not data.
            changed = f"{stored} is null or abs({stored} - {name}) > abs({name}) * 1e-14"
        rows = f"{relation} where {name} is not null and ({changed})"
        found = self.query(f"select {name}::varchar from {rows} limit 1")
        return str(found[0][0]) if found else None

    def is_keyed(self, relation: Relation) -> bool:
        return relation.key in self.database.keyed

    @contextmanager
    def replacing(self, existing: Relation, rebuilt: Container[object]) -> Iterator[None]:
        from headrace.warehouses.duckdb.foreign_keys import set_aside_referrers

        with self.database.foreign_key_lock, set_aside_referrers(self, existing, rebuilt):
            yield
