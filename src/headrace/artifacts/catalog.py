"""catalog.json, version 1: what the warehouse holds for each node and source."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from headrace.artifacts.output import metadata, write_json
from headrace.context.runtime import Runtime
from headrace.core.nodes import Member, Node
from headrace.core.resources import Source

_NO_STATS = {
    "has_stats": {
        "id": "has_stats",
        "label": "Has Stats?",
        "value": False,
        "include": False,
        "description": "Indicates whether there are statistics for this table",
    }
}


class TableMetadata(Struct):
    type: str
    schema: str
    name: str
    database: str | None
    comment: str | None
    owner: str | None = None


class CatalogColumn(Struct):
    type: str
    index: int
    name: str
    comment: str | None


class CatalogTable(Struct):
    metadata: TableMetadata
    columns: dict[str, CatalogColumn]
    stats: dict[str, Any]
    unique_id: str


Catalog = Mapping[str, CatalogTable]


def read_catalog(runtime: Runtime, members: Iterable[Member]) -> Catalog:
    """Ask the warehouse about the members that name a relation. Unbuilt ones are left out."""
    default = runtime.workspace.target["database"]
    schemas: set[tuple[str, str]] = set()
    owners: dict[tuple[str, str, str], list[str]] = {}
    for member in members:
        if isinstance(member, (Node, Source)) and member.relation_name:
            database, schema = member.database or default or "", member.schema
            schemas.add((database, schema))
            key = (database.lower(), schema.lower(), member.identifier.lower())
            owners.setdefault(key, []).append(member.unique_id)
    tables: dict[str, CatalogTable] = {}
    last = None
    columns: dict[str, CatalogColumn] = {}
    for row in runtime.warehouse.connection.catalog(schemas) if schemas else ():
        if row[:3] != last:
            last, columns = row[:3], {}
            about = TableMetadata(
                row.table_type, row.schema, row.table, row.database, row.table_comment
            )
            key = ((row.database or "").lower(), row.schema.lower(), row.table.lower())
            for owner in owners.get(key, ()):
                table = tables.setdefault(owner, CatalogTable(about, columns, _NO_STATS, owner))
                columns = table.columns
        columns[row.column] = CatalogColumn(
            row.column_type, row.position, row.column, row.column_comment
        )
    return tables


def write_catalog(runtime: Runtime, catalog: Catalog) -> None:
    sources = runtime.manifest.sources
    document = {
        "metadata": metadata(runtime.invocation, "catalog/v1"),
        "nodes": {key: table for key, table in catalog.items() if key not in sources},
        "sources": {key: table for key, table in catalog.items() if key in sources},
        "errors": None,
    }
    write_json(runtime.workspace, "catalog.json", document)
