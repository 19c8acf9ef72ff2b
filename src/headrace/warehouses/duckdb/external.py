"""The file behind a model that is materialized as `external`."""

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from headrace.core.errors import CompileError
from headrace.core.values import as_list
from headrace.warehouses.duckdb.seeds import unglobbed
from headrace.warehouses.relation import Relation, literal, quote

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
_SMALL_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER)$")
_WIDE_NUMBER = re.compile(r"(U?HUGEINT|UBIGINT|DECIMAL\(\d+,\d+\))$")


def export(session: "Session", query: str, this: Relation, config: Mapping[str, Any]) -> str:
    if config.get("plugin") or config.get("glue_register"):
        raise CompileError("Registering an external file through a plugin is not supported.")
    options = {str(key).lower(): value for key, value in (config.get("options") or {}).items()}
    options |= {key: config[key] for key in ("format", "delimiter") if config.get(key)}
    location = config.get("location")
    suffixes = os.path.basename(location or "").lower().split(".")[1:]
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
    if not location:
        root = session.database.output.get("external_root", ".")
        location = f"{root}/{this.identifier}" + ("" if in_folder else f".{kind}")
    if partitions:
        options["partition_by"] = f"({', '.join(partitions)})"
    if kind == "csv":
        options.setdefault("header", True)
    if not in_folder and "://" not in location:
        options.setdefault("use_tmp_file", True)  # The old file stays whole until the new one is.
    listed = ", ".join(f"{key} {_write_value(key, value)}" for key, value in options.items())
    columns = session.describe(query)
    written = session.query(f"copy (\n{query}\n) to {literal(location)} ({listed})")[0][0]
    if not written and (kind != "parquet" or in_folder):
        picks = ", ".join(f"cast(null as {c.dtype}) as {c.quoted}" for c in columns)
        return f"select {picks} where false"
    pattern = unglobbed(location) + (f"{'/*' * (len(partitions) + 1)}.{kind}" if in_folder else "")
    given = dict(config.get(f"{kind}_read_options") or {})

    def reader(reading: dict[str, Any]) -> str:
        arguments = "".join(f", {k} = {_read_value(v)}" for k, v in (reading | given).items())
        return f"read_{kind}({literal(pattern)}{arguments})"

    # The model's types are known, so none is left to a guess: '007' must not come back as 7.
    in_path = {name.strip('" ').lower() for name in partitions}
    texts = {c.name: "VARCHAR" for c in columns if c.is_string() and c.name.lower() in in_path}
    reading: dict[str, Any] = {"hive_types": texts} if texts else {}
    if kind != "csv":
        return f"select * from {reader(reading)}"
    for key, name in _CSV_OPTIONS.items():
        if key in options and given.keys().isdisjoint((key, name)):
            reading[name] = options[key]
    reading["allow_quoted_nulls"] = False
    if given.keys().isdisjoint(_TYPING_OPTIONS):
        stored = {c.name: c.dtype for c in columns if c.name.lower() not in in_path}
        exact = reader(reading | {"columns": stored})
        reading["columns"] = {k: _usual_type(session, exact, k, v) for k, v in stored.items()}
    return f"select * from {reader(reading)}"


def _usual_type(session: "Session", rows: str, name: str, dtype: str) -> str:
    """dbt reads a file's numbers back as BIGINT or DOUBLE. So do we, if no value changes."""
    if _SMALL_INTEGER.match(dtype):
        return "BIGINT"
    if dtype == "FLOAT":
        return "DOUBLE"
    if not _WIDE_NUMBER.match(dtype):
        return dtype
    usual = "BIGINT" if dtype.endswith(("INT", ",0)")) else "DOUBLE"
    back = f"try_cast(try_cast({quote(name)} as {usual})::varchar as {dtype})"
    changed = f"select 1 from {rows} where {back} is distinct from {quote(name)} limit 1"
    return dtype if session.query(changed) else usual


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
