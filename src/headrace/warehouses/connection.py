"""What the engine asks of a live warehouse."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

from headrace.core.errors import DatabaseError
from headrace.core.invocation import Invocation
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation

_DDL = re.compile(r"\b(?:create|drop|alter|attach|detach|import|call)\b", re.I)
_CONTROL = re.compile(
    r"(?:^|;)(?:\s|--.*\n)*+(begin|start\s+transaction|commit|rollback|end|abort)"
    r"(?:\s+transaction)?\s*(?=;|$)",
    re.I,
)
_WORD = re.compile(r"\w+")


class Rows(NamedTuple):
    names: list[str]
    rows: list[tuple[Any, ...]]


class Status(NamedTuple):
    message: str = "OK"
    code: str | None = None
    rows_affected: int | None = None


class CsvFile(NamedTuple):
    path: str
    shown: str
    delimiter: str | None
    column_types: Mapping[str, str]
    # With quote_columns off, names take the warehouse's own letter case.
    folds_names: bool = False
    # dbt takes single quotes for quoting only where the database reads the file itself.
    guesses_quote: bool = True


class CatalogRow(NamedTuple):
    """One column of one relation."""

    database: str
    schema: str
    table: str
    table_type: str
    table_comment: str | None
    column: str
    position: int
    column_type: str
    column_comment: str | None


class Connection(ABC):
    """One thread's session."""

    def __init__(self, warehouse: "Warehouse") -> None:
        self.warehouse = warehouse
        self.in_transaction = False
        self.comment = ("", "")
        self._written: list[Relation] = []

    @abstractmethod
    def send(self, sql: str, fetch: bool, limit: int | None = None) -> Rows:
        """Run SQL as it is. Raises DatabaseError."""

    @abstractmethod
    def cancel(self) -> None: ...

    @abstractmethod
    def describe(self, sql: str) -> list[Column]:
        """The columns of a query, without running it."""

    @abstractmethod
    def list_relations(self, name: str | None = None) -> list[Relation]:
        """Every table and view, or those of one name, in any schema."""

    @abstractmethod
    def list_schemas(self) -> list[tuple[str, str]]: ...

    @abstractmethod
    def catalog(self, schemas: Collection[tuple[str, str]]) -> list[CatalogRow]:
        """Every column in the given (database, schema) pairs."""

    @abstractmethod
    def stage_csv(self, file: CsvFile, staging: Relation) -> str:
        """Load a file into a temporary table, and return the query that gives its typed rows."""

    @abstractmethod
    def run_python(self, model: Callable[[Any, Callable[[str], Any]], Any], name: str) -> str:
        """Call model(session, load_frame), and return a query over the frame that it gives."""

    @abstractmethod
    def export(self, query: str, config: Mapping[str, Any]) -> str:
        """Write a query's rows to a file, and return a query that reads them back."""

    @abstractmethod
    def first_loss(self, relation: Relation, column: Column, new_type: str) -> str | None:
        """A value of the column that would change if it were stored as `new_type`."""

    @contextmanager
    def replacing(self, existing: Relation, rebuilt: Container[object]) -> Iterator[None]:
        """Make room to drop and recreate a table. `rebuilt` holds the keys of this run's models."""
        yield

    def status(self) -> Status:
        """What the warehouse said of the last statement."""
        return Status()

    def is_keyed(self, relation: Relation) -> bool:
        """Whether foreign keys may tie this table to another."""
        return False

    def has_dependents(self, relation: Relation) -> bool:
        """Whether dropping this relation must go through `replacing`."""
        return self.is_keyed(relation)

    def redefine_view(self, view: Relation, query: str) -> bool:
        """Change a view where it stands, if the warehouse can."""
        return False

    def grants(self, relation: Relation) -> dict[str, list[str]] | None:
        """The grantees of each privilege, or None where the warehouse has no grants."""
        return None

    def execute(self, sql: str, fetch: bool = False, limit: int | None = None) -> Rows:
        self.warehouse.invocation.emit("SQLQuery", "debug", sql)
        return self.send(f"{self.comment[0]}{sql}{self.comment[1]}", fetch, limit)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.execute(sql, True).rows

    def execute_foreign(self, sql: str, fetch: bool = False, limit: int | None = None) -> Rows:
        """Run SQL from the project, which may change any relation or end the transaction."""
        control = [word.lower() for word in _CONTROL.findall(sql)]
        if control and control[0].startswith(("begin", "start")) and self.in_transaction:
            self.commit()
        elif control and not control[0].startswith(("begin", "start")):
            self.begin()
        try:
            return self.execute(sql, fetch, limit)
        finally:
            if control:
                self.in_transaction = control[-1].startswith(("begin", "start"))
            if _DDL.search(sql):
                self.warehouse.doubt(sql)

    def begin(self) -> None:
        if not self.in_transaction:
            self.send("begin", False)
            self.in_transaction = True

    def commit(self) -> None:
        written, self._written = self._written, []
        if self.in_transaction:
            self.in_transaction = False
            self.send("commit", False)
        for relation in written:
            self.warehouse.remember(relation)

    def rollback(self) -> None:
        self._written = []
        if self.in_transaction:
            self.in_transaction = False
            with suppress(DatabaseError):
                self.send("rollback", False)

    def wrote(self, relation: Relation) -> None:
        """Record a relation that the engine has just made."""
        self._written.append(relation)
        if not self.in_transaction:
            self.commit()

    def find(self, relation: Relation) -> Relation | None:
        """The relation of this name as it exists now, with its type."""
        key = self.warehouse.key(relation)
        for written in reversed(self._written):
            if written.key == key:
                return written
        if self.warehouse.is_doubted(key[2]):
            return next((r for r in self.list_relations(key[2]) if r.key == key), None)
        return self.warehouse.known(self).get(key)

    def columns(self, relation: Relation) -> list[Column]:
        return self.describe(f"select * from {relation.render()}")


class Warehouse(ABC):
    """An open database: a connection for each thread, and a cache of what exists."""

    # Statements that can add or remove relations which they do not name.
    wholesale = re.compile(r"\b(?:(?:drop|alter)\s+schema|attach|detach|import|call)\b", re.I)

    def __init__(self, invocation: Invocation, database: str) -> None:
        self.invocation = invocation
        self.database = database
        self._connections: dict[int, Connection] = {}
        self._known: dict[tuple[str, str, str], Relation] | None = None
        self._doubted: set[str] = set()
        self._lock = threading.Lock()
        # Held from begin to commit by builds that a foreign key may tie together.
        self.foreign_key_lock = threading.RLock()

    @abstractmethod
    def connect(self) -> Connection: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def reach(self, databases: Collection[str], outputs: Sequence[dict[str, Any]]) -> None:
        """Make other targets' databases readable, for --defer and clone."""

    @cached_property
    def embedded(self) -> "Warehouse":
        """A database in memory, for reading files."""
        from headrace.warehouses import EMBEDDED, dialect_named

        return dialect_named(EMBEDDED).open({}, self.invocation)

    @property
    def connection(self) -> Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self.connect()
        return self._connections[thread]

    def release(self, commit: bool) -> None:
        if connection := self._connections.get(threading.get_ident()):
            connection.comment = ("", "")
            connection.commit() if commit else connection.rollback()

    def cancel(self) -> None:
        for connection in list(self._connections.values()):
            connection.cancel()

    def key(self, relation: Relation) -> tuple[str, str, str]:
        return (relation if relation.database else relation.replace(database=self.database)).key

    def known(self, connection: Connection) -> dict[tuple[str, str, str], Relation]:
        known = self._known
        if known is None:
            with self._lock:
                if self._known is None:
                    self._known = {found.key: found for found in connection.list_relations()}
                known = self._known
        return known

    def remember(self, relation: Relation) -> None:
        with self._lock:
            self._doubted.update(
                () if self._known is not None else _WORD.findall(relation.key[2].lower())
            )
            if self._known is not None:
                self._known[relation.key] = relation

    def doubt(self, sql: str) -> None:
        """Stop trusting the cache for any name in `sql`; such names are looked up each time."""
        with self._lock:
            self._doubted.update(_WORD.findall(sql.lower()))
            if self.wholesale.search(sql):
                self._known = None

    def is_doubted(self, name: str) -> bool:
        return bool(self._doubted) and self._doubted.issuperset(_WORD.findall(name.lower()))
