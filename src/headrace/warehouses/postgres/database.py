"""Connect to Postgres as a dbt-postgres profile describes it."""

import re
import time
from collections.abc import Collection, Sequence
from typing import Any

import psycopg

from headrace.core.errors import DatabaseError
from headrace.core.invocation import Invocation
from headrace.warehouses.connection import Warehouse
from headrace.warehouses.postgres.session import Session
from headrace.warehouses.relation import literal

_PASSED_ON = (
    *("host", "port", "user", "password", "connect_timeout", "application_name"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert", "keepalives_idle"),
)
# The server answered and said no, so asking again would not help.
_FINAL = ("authentication failed", "does not exist", "no password supplied", "pg_hba.conf")


class Database(Warehouse):
    wholesale = re.compile(r"\b(?:cascade|alter\s+schema|call)\b", re.I)

    def __init__(self, output: dict[str, Any], invocation: Invocation, database: str) -> None:
        super().__init__(invocation, database)
        self._output = output
        given = {"connect_timeout": 10, "application_name": "dbt", "password": output.get("pass")}
        self._parameters: dict[str, Any] = {
            key: value for key in _PASSED_ON if (value := (given | output).get(key))
        }
        # Type names by oid and modifier, as the server spells them.
        self.type_names: dict[tuple[int, int], str] = {}

    def connect(self) -> Session:
        session = Session(self, self._open())
        if role := self._output.get("role"):
            session.send(f"set role {role}", False)
        if path := self._output.get("search_path"):
            session.send(f"select set_config('search_path', {literal(path)}, false)", False)
        return session

    def _open(self) -> psycopg.Connection[Any]:
        retries, attempt = int(self._output.get("retries", 1)), 0
        while True:
            try:
                return psycopg.connect(
                    dbname=self.database,
                    autocommit=True,
                    prepare_threshold=None,
                    **self._parameters,
                )
            except psycopg.Error as error:
                cause = str(error).strip()
                if attempt == retries or any(words in cause for words in _FINAL):
                    raise DatabaseError(f"Cannot connect to Postgres: {cause}") from None
            time.sleep(attempt * attempt)
            attempt += 1

    def close(self) -> None:
        for session in self._connections.values():
            assert isinstance(session, Session)
            session.close()
        self._connections.clear()

    def reach(self, databases: Collection[str], outputs: Sequence[dict[str, Any]]) -> None:
        """A Postgres session sees one database; the server says so if another is named."""
