"""Open a DuckDB database as a profile describes it."""

import os
import re
import time
from collections.abc import Collection, Sequence
from typing import Any

import duckdb

from headrace.core.errors import DatabaseError
from headrace.core.invocation import Invocation
from headrace.warehouses.connection import Warehouse
from headrace.warehouses.duckdb.dialect import database_name
from headrace.warehouses.duckdb.session import Session
from headrace.warehouses.relation import literal, quote

_HAS_SCHEME = re.compile(r":memory:|\w{2,}:")


class Database(Warehouse):
    def __init__(self, output: dict[str, Any], invocation: Invocation, database: str) -> None:
        super().__init__(invocation, database)
        self.output = output
        folder = invocation.data_folder
        # The invocation's data folder, where that is not the process's working folder.
        self.elsewhere = "" if os.path.samefile(folder, ".") else folder
        # Tables that have a key. Only these can be tied to another by a foreign key.
        self.keyed: set[tuple[str, str, str]] = set()
        path = locate(output.get("path"), invocation)
        options = dict(output.get("config_options") or {})
        if token := output.get("motherduck_token"):
            options["motherduck_token"] = token
        try:
            attempts = int((output.get("retries") or {}).get("connect_attempts") or 1)
            self._root = _connect(path, options, attempts)
        except duckdb.Error as error:
            locked = "lock" in str(error).lower()
            raise DatabaseError(
                f"Cannot open {path}: {str(error).partition(' See also')[0]}",
                hint="Another process has the file open. Wait for it, or close it."
                if locked
                else None,
            ) from None
        for extension in output.get("extensions") or ():
            named = extension if isinstance(extension, dict) else {"name": extension}
            name, repository = literal(named.get("name")), str(named.get("repo") or "")
            origin = repository if repository.isidentifier() else literal(repository)
            install = f"install {name} from {origin}" if repository else f"install {name}"
            try:
                self._root.execute(f"load {name}")
            except duckdb.Error:
                self._configure(self._root, f"{install}; load {name}", "extensions")
        self._apply_settings(self._root)
        for number, secret in enumerate(output.get("secrets") or ()):
            self._configure(self._root, _secret_sql(secret, number), "secrets")
        for entry in output.get("attach") or ():
            self._configure(self._root, self._attach_sql(entry), "attach")

    def connect(self) -> Session:
        cursor = self._root.cursor()
        # Otherwise a missing table's name would be looked for among the engine's own variables.
        cursor.execute("set python_enable_replacements = false")
        if self.elsewhere:
            self._configure(cursor, f"set file_search_path = {literal(self.elsewhere)}", "cwd")
        self._apply_settings(cursor)
        return Session(self, cursor)

    def close(self) -> None:
        self._connections.clear()
        self._root.close()

    def reach(self, databases: Collection[str], outputs: Sequence[dict[str, Any]]) -> None:
        attached = {name.lower() for name, _ in self.connection.list_schemas()}
        for output in outputs:
            path = str(output.get("path") or ":memory:")
            name = database_name(path)
            if name in databases and name.lower() not in attached and path != ":memory:":
                attached.add(name.lower())
                entry = {"path": path, "alias": quote(name), "read_only": True}
                self.connection.execute_foreign(self._attach_sql(entry))

    def _apply_settings(self, cursor: duckdb.DuckDBPyConnection) -> None:
        for key, value in (self.output.get("settings") or {}).items():
            sql = f"set {quote(key)} = {_value(value)}"
            if cursor is self._root or key != "lock_configuration":
                self._configure(cursor, sql, "settings", key)

    def _configure(self, cursor: duckdb.DuckDBPyConnection, sql: str, *keys: str) -> None:
        try:
            cursor.execute(sql)
        except duckdb.Error as error:
            cause = str(error).partition("\n\nLINE")[0]
            raise DatabaseError(f"DuckDB rejects '{'.'.join(keys)}': {cause}", near=keys) from None

    def _attach_sql(self, entry: dict[str, Any]) -> str:
        options = dict(entry.get("options") or {})
        options |= {key: entry[key] for key in ("type", "secret", "read_only") if entry.get(key)}
        listed = ", ".join(f"{key} {_value(value)}" for key, value in options.items())
        path = (
            entry.get("path") if entry.get("type") else locate(entry.get("path"), self.invocation)
        )
        alias = f" as {entry['alias']}" if entry.get("alias") else ""
        return f"attach if not exists {literal(path)}{alias}" + (f" ({listed})" if listed else "")


def locate(path: object, invocation: Invocation) -> str:
    text = str(path or ":memory:")
    if _HAS_SCHEME.match(text):
        return text
    return os.path.join(invocation.data_folder, os.path.expanduser(text))


def _connect(path: str, options: dict[str, Any], attempts: int) -> duckdb.DuckDBPyConnection:
    for attempt in range(attempts - 1):
        try:
            return duckdb.connect(path, config=options)
        except duckdb.IOException:
            time.sleep(2**attempt)
    return duckdb.connect(path, config=options)


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        pairs = ", ".join(f"{literal(key)}: {_value(item)}" for key, item in value.items())
        return f"map {{{pairs}}}"
    return str(value) if isinstance(value, (bool, int, float)) else literal(value)


def _secret_sql(secret: dict[str, Any], number: int) -> str:
    fields = {key: value for key, value in secret.items() if value is not None}
    name = quote(fields.pop("name", f"_dbt_secret_{number + 1}"))
    kind = "persistent secret" if fields.pop("persistent", False) else "secret"
    listed = ", ".join(f"{key} {_value(value)}" for key, value in fields.items())
    return f"create or replace {kind} {name} ({listed})"
