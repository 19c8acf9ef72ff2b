"""One thread's Postgres session."""

from collections.abc import Callable, Collection, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NoReturn

import psycopg

from headrace.core.errors import CompileError, DatabaseError, Refusal
from headrace.warehouses.column import Column
from headrace.warehouses.connection import CatalogRow, Connection, CsvFile, Rows, Status
from headrace.warehouses.postgres.dependents import set_aside_dependents
from headrace.warehouses.postgres.dialect import PostgresColumn, PostgresRelation
from headrace.warehouses.relation import Relation, literal, quote

if TYPE_CHECKING:
    from headrace.warehouses.postgres.database import Database

_LONGEST_NAME = 63
_RELATIONS = """pg_class c join pg_namespace n on n.oid = c.relnamespace
    and c.relkind in ('r', 'p', 'f', 'v', 'm')
    and n.nspname not in ('pg_catalog', 'information_schema')
    and not pg_is_other_temp_schema(n.oid)"""
KIND = "case c.relkind when 'v' then 'view' when 'm' then 'materialized_view' else 'table' end"


class Session(Connection):
    def __init__(self, database: "Database", connection: psycopg.Connection[Any]) -> None:
        super().__init__(database)
        self._database = database
        self._connection = connection
        self._cursor = connection.cursor()

    def close(self) -> None:
        self._connection.close()

    def send(self, sql: str, fetch: bool, limit: int | None = None) -> Rows:
        cursor = self._cursor
        try:
            cursor.execute(sql.encode())
            while cursor.nextset():
                pass
            if not fetch or not cursor.description:
                return Rows([], [])
            rows = cursor.fetchall() if limit is None else cursor.fetchmany(limit)[:limit]
        except psycopg.Error as error:
            raise DatabaseError(str(error).strip()) from None
        return Rows([column.name for column in cursor.description], rows)

    def status(self) -> Status:
        message = self._cursor.statusmessage or "OK"
        return Status(message, message.rstrip("0123456789 "), self._cursor.rowcount)

    def attempt(self, sql: str) -> DatabaseError | None:
        """Run SQL within the transaction, which survives if the SQL fails."""
        self.begin()
        self.send("savepoint attempt", False)
        try:
            self.execute(f"{sql};\nrelease savepoint attempt")
        except DatabaseError as error:
            self.send("rollback to savepoint attempt", False)
            return error
        return None

    def cancel(self) -> None:
        with suppress(psycopg.Error):
            self._connection.cancel_safe(timeout=5)

    def describe(self, sql: str) -> list[Column]:
        names = self.send(f"select * from (\n{sql}\n) as described limit 0", True).names
        result, known = self._cursor.pgresult, self._database.type_names
        assert result is not None
        types = [(result.ftype(index), result.fmod(index)) for index in range(len(names))]
        if unknown := list(set(types) - known.keys()):
            calls = ", ".join(f"format_type({oid}, {modifier})" for oid, modifier in unknown)
            known.update(zip(unknown, self.send(f"select {calls}", True).rows[0], strict=True))
        return [PostgresColumn(name, known[kind]) for name, kind in zip(names, types, strict=True)]

    def list_relations(self, name: str | None = None) -> list[Relation]:
        only = (
            ""
            if name is None
            else f" where c.relname in ({literal(name)}, {literal(name.lower())})"
        )
        sql = f"select current_database(), n.nspname, c.relname, {KIND} from {_RELATIONS}{only}"
        return [PostgresRelation(*row) for row in self.send(sql, True).rows]

    def list_schemas(self) -> list[tuple[str, str]]:
        return self.send("select current_database(), nspname from pg_namespace", True).rows

    def catalog(self, schemas: Collection[tuple[str, str]]) -> list[CatalogRow]:
        names = ", ".join(literal(schema.lower()) for _, schema in schemas) or "null"
        rows = self.query(
            f"""select current_database(), n.nspname, c.relname, case c.relkind
                when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW' else 'BASE TABLE' end,
                obj_description(c.oid, 'pg_class'), a.attname, a.attnum,
                format_type(a.atttypid, a.atttypmod), col_description(c.oid, a.attnum)
            from {_RELATIONS}
            join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
            where lower(n.nspname) in ({names}) order by 2, 3, 7"""
        )
        return [CatalogRow(*row) for row in rows]

    def grants(self, relation: Relation) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for privilege, grantee in self.query(
            "select lower(privilege_type), case grantee when 0 then 'public' "
            "else grantee::regrole::text end from pg_class, aclexplode(relacl) "
            f"where oid = {literal(relation.render())}::regclass and grantee != relowner"
        ):
            found.setdefault(privilege, []).append(grantee)
        return found

    def stage_csv(self, file: CsvFile, staging: Relation) -> str:
        from headrace.warehouses.embedded import typed_csv

        with typed_csv(file, self.warehouse) as (columns, path):
            listed = ", ".join(f"{column.quoted} {column.dtype}" for column in columns)
            self.execute(f"create temporary table {staging} ({listed})")
            try:
                with (
                    open(path, "rb") as rows,
                    self._cursor.copy(f"copy {staging} from stdin (format csv)".encode()) as copy,
                ):
                    while block := rows.read(1 << 20):
                        copy.write(block)
            except psycopg.Error as error:
                raise DatabaseError(str(error).strip(), file=file.shown) from None
        picks = [
            f"{quote(column.name)} as {quote(column.name.lower())}"
            if file.folds_names
            else column.quoted
            for column in columns
        ]
        return f"select {', '.join(picks)} from {staging}"

    def run_python(self, model: Callable[[Any, Callable[[str], Any]], Any], name: str) -> NoReturn:
        raise CompileError("Python models are not supported on Postgres.")

    def export(self, query: str, config: Mapping[str, Any]) -> NoReturn:
        raise CompileError("The external materialization is not supported on Postgres.")

    def first_loss(self, relation: Relation, column: Column, new_type: str) -> str | None:
        name, wanted = column.quoted, PostgresColumn("", new_type)
        stored = f"cast({name} as {new_type})"
        if new_type in ("text", "character varying") or "json" in new_type + column.dtype:
            return None
        if wanted.reported().is_string():
            changed = f"{stored}::text != {name}::text"
        elif column.is_float() and new_type.startswith("numeric"):
            # The last binary digits of a computed double are noise, not data.
            changed = f"abs({stored} - {name}) > abs({name}) * 1e-14"
        elif column.reported().is_string() and not wanted.is_integer():
            return None  # Postgres refuses to store text in such a column without a cast.
        else:
            changed = f"cast({stored} as {column.dtype}) != {name}"
        found = self.query(f"select {name}::text from {relation} where {changed} limit 1")
        return str(found[0][0]) if found else None

    def has_dependents(self, relation: Relation) -> bool:
        return True

    def redefine_view(self, view: Relation, query: str) -> bool:
        return self.attempt(f"create or replace view {view} as (\n{query}\n)") is None

    @contextmanager
    def replacing(self, existing: Relation, rebuilt: Container[object]) -> Iterator[None]:
        with set_aside_dependents(self, existing, rebuilt):
            yield

    def wrote(self, relation: Relation) -> None:
        if len(str(relation.identifier).encode()) > _LONGEST_NAME:
            raise Refusal(
                f"Postgres would cut the name '{relation.identifier}' to {_LONGEST_NAME} bytes.",
                hint="Give it a shorter alias.",
            )
        super().wrote(relation)
