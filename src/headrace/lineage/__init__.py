"""Column lineage, traced from compiled SQL with no warehouse.

    with Lineage(runtime) as lineage:        # Leaving the block saves the cache.
        trace = lineage.of("model.shop.orders")

`of` takes the unique id of any member, traces its ancestors as needed, and never fails: what cannot
be traced has `trace.unknown`. It gives a `Trace`:

    trace.columns        the output columns in order, each with `name`, `type` and `inputs`
    trace.column(name)   one column, listed or passed on by `select *`; None if there is none
    trace.complete       whether `columns` lists every column
    trace.rows           the input columns that decide which rows there are
    trace.reads          every input column that the SQL names, used or not; for an exposure, the
                         columns in `meta.referenced_columns`, or ALL
    trace.tables         the nodes that the SQL reads
    trace.unknown        why the edges cannot be relied on, or None

An `Edge` is (node, column, kind). It points at a direct parent, or at a node that the SQL reads by
its relation's name, without ref(). Column names are in lower case, and the column `ALL` stands for
every column of its node.
"""

from headrace.lineage.project import Lineage
from headrace.lineage.trace import (
    ALL,
    RELATIONS,
    Column,
    Edge,
    Missing,
    Trace,
    Unknown,
    bare_name,
    whole_name,
)

__all__ = [
    "ALL",
    "RELATIONS",
    "Column",
    "Edge",
    "Lineage",
    "Missing",
    "Trace",
    "Unknown",
    "bare_name",
    "whole_name",
]
