"""The columns of nodes that have no SQL to trace: from a seed's header, YAML and the catalog."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

import msgspec
from msgspec import Struct

from headrace.context.runtime import Runtime
from headrace.core.errors import Failure
from headrace.core.nodes import Code, Node, Seed
from headrace.core.resources import Source
from headrace.lineage.trace import ALL, Column, Trace, Unknown, bare_name, whole_name

# For each unique id, its columns' types by name, in order.
Catalog = Mapping[str, Mapping[str, str | None]]


class _CatalogColumn(Struct):
    name: str
    index: int
    type: str | None = None


class _CatalogTable(Struct):
    columns: dict[str, _CatalogColumn] = {}


class _CatalogFile(Struct):
    nodes: dict[str, _CatalogTable] = {}
    sources: dict[str, _CatalogTable] = {}


def read_catalog(folders: Iterable[str]) -> Catalog:
    """The first catalog.json in these folders. Lineage does without one that it cannot read."""
    for folder in folders:
        path = os.path.join(folder, "catalog.json")
        with suppress(OSError, msgspec.DecodeError, RecursionError), open(path, "rb") as file:
            found = msgspec.json.decode(file.read(), type=_CatalogFile)
            return {
                key: {c.name: c.type for c in sorted(table.columns.values(), key=lambda c: c.index)}
                for key, table in (found.nodes | found.sources).items()
            }
    return {}


def declared(member: Node | Source, catalog: Catalog, unknown: Unknown | None = None) -> Trace:
    """YAML often lists only some columns. A contract lists all, and so does a source's catalog."""
    is_contract = isinstance(member, Code) and member.contract.enforced and bool(member.columns)
    built = {} if is_contract else catalog.get(member.unique_id, {})
    types = {name.lower(): kind for name, kind in built.items()}
    for written, column in member.columns.items():
        name, whole = bare_name(written), whole_name(written)
        if whole != name and name not in types:
            types.setdefault(whole, None)
        elif not types.get(name):
            types[name] = column.data_type
    complete = is_contract or (bool(built) and isinstance(member, Source))
    return Trace(
        [Column(name, kind) for name, kind in types.items()],
        None if complete else Column(ALL),
        tables=list(member.parents),
        unknown=unknown,
    )


def seed_trace(runtime: Runtime, seed: Seed, catalog: Catalog) -> Trace:
    from headrace.warehouses.connection import CsvFile
    from headrace.warehouses.csv_layout import inspect

    known = declared(seed, catalog)
    if seed.root_path is None:  # The seed of a saved state, whose file has since changed.
        return known
    shown = runtime.manifest.file_of(seed)
    delimiter = seed.config.get("delimiter")
    path = os.path.join(runtime.workspace.root.root, shown)
    try:
        names = inspect(CsvFile(path, shown, None if delimiter == "," else delimiter, {})).names
    except (Failure, OSError) as error:
        return declared(seed, catalog, Unknown("compile", str(error)))
    types = {column.name: column.type for column in known.columns}
    types |= {str(k).lower(): v for k, v in (seed.config.get("column_types") or {}).items()}
    return Trace([Column(name, types.get(name)) for name in map(bare_name, names)])
