"""Every column of some schemas, in one query."""

from collections.abc import Collection

from headrace.warehouses.connection import CatalogRow, Connection
from headrace.warehouses.relation import literal


def catalog(session: Connection, schemas: Collection[tuple[str, str]]) -> list[CatalogRow]:
    if not schemas:
        return []
    pairs = ", ".join(f"(lower({literal(d)}), lower({literal(s)}))" for d, s in sorted(schemas))
    rows = session.query(f"""
        with relations as (
            select database_name, schema_name, table_name, 'BASE TABLE' as kind, comment
            from duckdb_tables()
            union all
            select database_name, schema_name, view_name, 'VIEW', comment from duckdb_views()
        )
        select database_name, schema_name, table_name, r.kind, r.comment,
            c.column_name, c.column_index, c.data_type, c.comment
        from relations r join duckdb_columns() c using (database_name, schema_name, table_name)
        where (lower(database_name), lower(schema_name)) in ({pairs})
        order by schema_name, table_name, c.column_index
    """)
    return list(map(CatalogRow._make, rows))
