"""The file behind a model that is materialized as `external`."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from headrace.core.errors import CompileError
from headrace.core.values import as_list
from headrace.warehouses.relation import Relation, literal

if TYPE_CHECKING:
    from headrace.warehouses.duckdb.session import Session

_FORMATS = ("parquet", "csv", "json")
_TEXT_OPTIONS = frozenset({"delimiter", "quote", "escape", "null"})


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
    pattern = f"{location}{'/*' * (len(partitions) + 1)}.{kind}" if in_folder else location
    reading = dict(config.get(f"{kind}_read_options") or {})
    if kind == "csv" and not reading and not in_folder:
        # The types are known, so nothing is left to guess: '007' must not come back as 7.
        reading = {"columns": {c.name: c.dtype for c in columns}, "header": options["header"]}
        reading |= {"delim": options["delimiter"]} if "delimiter" in options else {}
    arguments = "".join(f", {key} = {_read_value(value)}" for key, value in reading.items())
    return f"select * from read_{kind}({literal(pattern)}{arguments})"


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
