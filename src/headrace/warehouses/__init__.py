"""One folder a warehouse. Each has a `dialect` module that defines DIALECT."""

import os
from importlib import import_module

from headrace.core.errors import ProjectError
from headrace.warehouses.dialect import Dialect

EMBEDDED = "duckdb"


def dialect_named(name: str) -> Dialect:
    with os.scandir(os.path.dirname(__file__)) as entries:
        known = sorted(entry.name for entry in entries if entry.is_dir() and entry.name[0] != "_")
    if name not in known:
        raise ProjectError(
            f"The warehouse type '{name}' is not supported.", hint=f"Supported: {', '.join(known)}."
        )
    dialect: Dialect = import_module(f"{__name__}.{name}.dialect").DIALECT
    return dialect
