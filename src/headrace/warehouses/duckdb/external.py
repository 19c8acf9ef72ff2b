"""The file behind a model that is materialized as `external`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from headrace.core.errors import CompileError
from headrace.core.values import as_list
from headrace.warehouses.duckdb.seeds import unglobbed
from headrace.warehouses.duckdb.working_folder import is_relative
from headrace.warehouses.relation import literal, quote

if TYPE_CHECKING:
    from headrace.warehouses.duckdb.session import Session

_FORMATS = ("parquet", "csv", "json")
_TEXT_OPTIONS = frozenset({"delimiter", "quote", "escape", "null"})
# The options for writing CSV that reading must repeat, with the names that reading gives them.
_CSV_OPTIONS = {"delimiter": "delim", "sep": "delim", "null": "nullstr"} | {
    key: key for key in ("header", "delim", "quote", "escape", "nullstr", "compression")
}
_CSV_OPTIONS |= {key: key for key in ("dateformat", "timestampformat")}
_TYPING_OPTIONS = ("columns", "types", "dtypes", "column_types", "names", "all_varchar")


def export(session: "Session", query: str, config: Mapping[str, Any]) -> str:
    """Write the file and give a query that reads it. With no `query`, the file is there already."""
    if config.get("plugin") or config.get("glue_register"):
        raise CompileError("Registering an external file through a plugin is not supported.")
    options = {str(key).lower(): value for key, value in (config.get("options") or {}).items()}
    options |= {key: config[key] for key in ("format", "delimiter") if config.get(key)}
    location = str(config["location"])
    suffixes = os.path.basename(location).lower().split(".")[1:]
    default = "csv" if "delimiter" in options else "parquet"
    kind = str(options.setdefault("format", next((s for s in suffixes if s in _FORMATS), default)))
    if kind not in _FORMATS:
        raise CompileError(f"An external model's format must be one of {', '.join(_FORMATS)}.")
    partitions = [
        name
        for entry in as_list(options.get("partition_by"))
        for name in str(entry).strip("()").split(",")
    ]
    in_folder = bool(partitions or options.get("per_thread_output"))
    if partitions:
        options["partition_by"] = f"({', '.join(partitions)})"
    if kind == "csv":
        options.setdefault("header", True)
    if not in_folder and "://" not in location:
        options.setdefault("use_tmp_file", True)  # The old file stays whole until the new one is.
    listed = ", ".join(f"{key} {_write_value(key, value)}" for key, value in options.items())
    columns = session.describe(query) if query else []
    file = os.path.join(session.database.elsewhere, location) if is_relative(location) else location
    copy = f"copy (\n{query}\n) to {literal(file)} ({listed})"
    if query and not session.query(copy)[0][0] and (kind != "parquet" or in_folder):
        picks = ", ".join(f"cast(null as {c.dtype}) as {c.quoted}" for c in columns)
        return f"select {picks} where false"
    pattern = unglobbed(location) + (f"{'/*' * (len(partitions) + 1)}.{kind}" if in_folder else "")
    given = dict(config.get(f"{kind}_read_options") or {})

    def reader(reading: dict[str, Any]) -> str:
        arguments = "".join(f", {k} = {_read_value(v)}" for k, v in (reading | given).items())
        return f"read_{kind}({literal(pattern)}{arguments})"

    # dbt guesses the types from the file. A guess stands if it changes no value, so '007'
    # must not come back as 7.
    in_path = {name.strip('" ').lower() for name in partitions}
    texts = {c.name: "VARCHAR" for c in columns if c.is_string() and c.name.lower() in in_path}
    reading: dict[str, Any] = {"hive_types": texts} if texts else {}
    if kind != "csv":
        return f"select * from {reader(reading)}"
    for key, name in _CSV_OPTIONS.items():
        if key in options and given.keys().isdisjoint((key, name)):
            reading[name] = options[key]
    reading["allow_quoted_nulls"] = False
    if columns and given.keys().isdisjoint(_TYPING_OPTIONS):
        stored = {c.name: c.dtype for c in columns if c.name.lower() not in in_path}
        exact = reader(reading | {"columns": stored})
        guessed = session.describe(f"from {reader(reading)}")
        reading["columns"] = stored | {
            name: guess.dtype
            for (name, dtype), guess in zip(stored.items(), guessed, strict=False)
            if _keeps(session, exact, quote(name), dtype, guess.dtype)
        }
    return f"select * from {reader(reading)}"


def _keeps(session: "Session", rows: str, column: str, dtype: str, guess: str) -> bool:
    if guess == dtype:
        return True
    # Anything can be spelt as text, but only a column without values loses nothing by it.
    back = f"try_cast(try_cast({column} as {guess})::varchar as {dtype})"
    back = "null" if guess == "VARCHAR" else back
    return not session.query(f"select 1 from {rows} where {back} is distinct from {column} limit 1")


def _write_value(key: str, value: Any) -> str:
    text = str(value)
    is_quoted = len(text) > 1 and text[0] == text[-1] == "'"
    return literal(text) if key in _TEXT_OPTIONS and not is_quoted else text


def _read_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {_read_value(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_read_value, value)) + "]"
    return _write_value("delimiter", value) if isinstance(value, str) else str(value)
