"""One thread's use of a plugin's adapter, for what the engine asks of any connection."""

import re
from collections.abc import Collection
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

from headrace.core.errors import CompileError
from headrace.warehouses._hosted.reports import translated
from headrace.warehouses.column import Column
from headrace.warehouses.connection import CatalogRow, Connection, Rows
from headrace.warehouses.relation import Relation

if TYPE_CHECKING:
    from headrace.warehouses._hosted.database import Database

_LIMITED = re.compile(r"\blimit\s+\d+\s*$", re.I)
_FLOATS = ("real", "double")
_WHOLE = ("tinyint", "smallint", "integer", "bigint")
_NUMBERS = (*_FLOATS, *_WHOLE, "decimal", "bigdecimal")
_SCALARS = (*_NUMBERS, "varchar", "char", "boolean", "date")
_CATALOG = (
    *("table_database", "table_schema", "table_name", "table_type", "table_comment"),
    *("column_name", "column_index", "column_type", "column_comment"),
)


class Session(Connection):
    def __init__(self, database: "Database") -> None:
        self.database, self.adapter = database, database.adapter
        super().__init__(database)

    @property
    def comment(self) -> tuple[str, str]:
        """Nothing: the plugin adds the comment itself, to its own statements too."""
        return "", ""

    @comment.setter
    def comment(self, value: tuple[str, str]) -> None:
        header, before = self.adapter.connections.query_header, value[0]
        text = "".join(value).strip().removeprefix("/*").removesuffix("*/").strip()
        wanted = self.database.config.query_comment.append
        by_default = header.DEFAULT_QUERY_COMMENT_APPEND and wanted is None
        header.comment.set(text, not before or by_default)

    def send(self, sql: str, fetch: bool, limit: int | None = None) -> Rows:
        # Some drivers fetch every row before they give the first.
        if limit is not None and not _LIMITED.search(sql):
            sql = f"{sql}\nlimit {limit}"
        _, table = self.database.call(self.adapter.execute, sql, fetch=fetch)
        return Rows(list(table.column_names), [tuple(row) for row in table.rows][:limit])

    # The plugin logs its statements, and keeps its own cache and transactions.

    def execute(self, sql: str, fetch: bool = False, limit: int | None = None) -> Rows:
        return self.send(sql, fetch, limit)

    execute_foreign = execute

    def begin(self) -> None:
        pass

    def commit(self) -> None:
        held = self.adapter.connections.get_if_exists()
        if held is not None and held.transaction_open:
            self.database.call(self.adapter.commit_if_has_connection)

    def cancel(self) -> None:
        self.database.cancel()

    def find(self, relation: Any) -> Any:
        names = (relation.database, relation.schema, relation.identifier)
        return self.database.call(self.adapter.get_relation, *names)

    def columns(self, relation: Any) -> list[Column]:
        theirs = self.database.relation(relation)
        return self._ours(self.database.call(self.adapter.get_columns_in_relation, theirs))

    def describe(self, sql: str) -> list[Column]:
        empty = f"select * from (\n{sql}\n) as described where false limit 0"
        return self._ours(self.database.call(self.adapter.get_column_schema_from_query, empty))

    def _ours(self, columns: Any) -> list[Column]:
        return [self.database.dialect.column(each.name, each.data_type) for each in columns]

    def is_scalar(self, dtype: str) -> bool:
        """Whether values of a type can be compared, and cast to text."""
        name = self.database.dialect.types.parse(dtype).name
        return name in _SCALARS or name.startswith(("time", "datetime"))

    def first_loss(self, relation: Any, column: Column, new_type: str) -> str | None:
        """Plain casts are all that warehouses share. One that fails gives NULL, or an error."""
        types, name, old_type = self.database.dialect.types, column.quoted, column.dtype
        old, new = types.parse(old_type), types.parse(new_type)
        if not (self.is_scalar(old_type) and self.is_scalar(new_type)):
            return None
        if types.change(old_type, new_type) in ("same", "wider") or new == ("varchar", ()):
            return None
        stored = f"cast({name} as {new_type})"
        changed = f"cast({stored} as {old_type}) is distinct from {name}"
        if old.name == "varchar" and new.name not in (*_WHOLE, "varchar", "char"):
            # Text has many spellings of one value, so compare values in the widest type.
            if new.name not in ("date", "decimal"):
                return None
            wide = "timestamp" if new.name == "date" else "double"
            changed = f"{stored} is null or cast({name} as {wide}) != cast({stored} as {wide})"
        elif old.name in _FLOATS and new.name.endswith("decimal"):
            # The last binary digits of a computed double are noise, not data.
            changed = f"{stored} is null or abs({stored} - {name}) > abs({name}) * 1e-14"
        rows = f"{relation} where {name} is not null and ({changed})"
        found = self.query(f"select {name} from {rows} limit 1")
        return str(found[0][0]) if found else None

    def catalog(self, schemas: Collection[tuple[str, str]]) -> list[CatalogRow]:
        used = frozenset((database or None, schema) for database, schema in schemas)
        members = [
            SimpleNamespace(database=d, schema=s, identifier=None, quoting_dict={}, config={})
            for d, s in used
        ]
        table, errors = self.database.call(self.adapter.get_catalog, members, used)
        if errors:
            raise translated(errors[0])
        found = [CatalogRow._make(map(row.get, _CATALOG)) for row in table.rows]
        found = [row._replace(position=int(row.position)) for row in found]
        return sorted(found, key=lambda row: (str(row[:3]), row.position))

    def _lacks(self, what: str) -> NoReturn:
        raise CompileError(f"{what} is not supported on {self.database.dialect.title}.")

    def list_relations(self, name: str | None = None) -> list[Relation]:
        self._lacks("Listing the relations of every schema")

    def list_schemas(self) -> list[tuple[str, str]]:
        self._lacks("Listing the schemas of every database")

    def stage_csv(self, *args: Any) -> str:
        self._lacks("Staging a file")

    def run_python(self, *args: Any) -> str:
        self._lacks("A Python model")

    def export(self, *args: Any) -> str:
        self._lacks("Writing a file")
