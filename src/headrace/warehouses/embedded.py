"""Read a seed for a warehouse that cannot read the file itself.

The embedded database does the reading, so a seed gets the same types and checks everywhere.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from headrace.warehouses.column import Column
from headrace.warehouses.connection import CsvFile, Warehouse
from headrace.warehouses.relation import Relation, literal

_STANDARD = {"VARCHAR": "text", "DOUBLE": "double precision", "HUGEINT": "numeric(39, 0)"}
# Declared types whose values are checked and given one spelling before they are sent.
_PORTABLE = re.compile(
    r"(small|big)?int(eger)?|date|timestamp|(decimal|numeric)\s*\(\s*([12]?\d|3[0-8])\s*,\s*\d+\s*\)",
    re.I,
)


@contextmanager
def typed_csv(file: CsvFile, warehouse: Warehouse) -> Iterator[tuple[list[Column], str]]:
    """Yield the columns, and the path of a regular CSV file of the rows, without a header."""
    declared = {name.lower(): kind for name, kind in file.column_types.items()}
    reading = {n: kind if _PORTABLE.fullmatch(kind) else "varchar" for n, kind in declared.items()}
    session = warehouse.embedded.connection
    staging = Relation(None, None, "seed")
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "rows.csv")
            query = session.stage_csv(
                file._replace(column_types=reading, guesses_quote=False), staging
            )
            session.execute(f"copy ({query}) to {literal(path)} (header false)")
            columns = [
                Column(c.name, declared.get(c.name.lower()) or _STANDARD.get(c.dtype, c.dtype))
                for c in session.describe(query)
            ]
            yield columns, path
    finally:
        session.execute(f"drop table if exists {staging}")
