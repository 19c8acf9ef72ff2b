"""Seeds are read and checked as on every warehouse, and then loaded by the plugin."""

import csv
import os
import tempfile
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from headrace.bridge.building import cleanup_of, session_of
from headrace.bridge.macros import Function, around
from headrace.builtin.materializations.seed import csv_file
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError
from headrace.warehouses.embedded import typed_csv


def _moment(text: str) -> datetime:
    """A plugin's timestamp type has no zone, so an instant is stored as UTC."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


# For each inferred type: agate's name for it, and how to read a cell. The rest are numbers.
_KINDS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "text": ("Text", str),
    "boolean": ("Boolean", "true".__eq__),
    "date": ("Date", date.fromisoformat),
    "timestamp": ("DateTime", _moment),
    "timestamp with time zone": ("DateTime", _moment),
}
_HOLDS = ("same", "wider")
_NUMBER = ("Number", Decimal)


def load_table(scope: NodeScope) -> Any:
    import agate

    node, config = scope.node, scope.lookup("model")["config"]
    if node.resource_type != "seed":
        raise CompileError("load_agate_table() can be used only for a seed.")
    # The plugin decides the letter case of names.
    file = csv_file(scope)._replace(folds_names=False)
    path, declared = file.path, file.column_types
    with (
        typed_csv(file, scope.runtime.warehouse) as (columns, regular),
        open(regular, encoding="utf-8", newline="") as opened,
    ):
        try:
            cells = [row or [""] for row in csv.reader(opened)]
        except csv.Error as error:
            raise CompileError(f"Cannot hand the rows to the plugin: {error}.") from None
    if scope.invocation.flags.empty and scope.invocation.flags.which == "seed":
        cells = []
    names, named = tuple(column.name for column in columns), {name.lower() for name in declared}
    types = {column.name: column.dtype for column in columns if column.name.lower() in named}
    # As in dbt, the cells of a column with a declared type go to the plugin as text.
    kinds = [_KINDS.get("text" if c.name in types else c.dtype.lower(), _NUMBER) for c in columns]
    rows = [
        [read(cell) if cell else None for cell, (_, read) in zip(row, kinds, strict=True)]
        for row in cells
    ]
    agate_types = [getattr(agate, kind)() for kind, _ in kinds]
    table = agate.Table([agate.Row(row, names) for row in rows], names, agate_types, _is_fork=True)
    for index, column in enumerate(columns):
        if column.name not in types and (wider := _wider(scope, table, index, column.dtype)):
            types[column.name] = wider
    # A plugin may upload the file, and not the rows.
    folder = cleanup_of(scope).enter_context(tempfile.TemporaryDirectory())
    table.original_abspath = os.path.join(folder, os.path.basename(path))
    with open(table.original_abspath, "w", encoding="utf-8", newline="") as output:
        csv.writer(output, lineterminator="\n").writerows([names, *rows])
    config |= {"column_types": types, "delimiter": ","}
    return table


def _wider(scope: NodeScope, table: Any, index: int, needed: str) -> str | None:
    """A type for numbers that the plugin's own choice could not hold."""
    types = scope.dialect.types
    kind = types.parse(needed).name
    if kind not in ("bigint", "decimal"):
        return None
    if types.change(needed, scope.lookup("adapter").convert_type(table, index)) in _HOLDS:
        return None
    if kind == "bigint":
        return kind
    exact = session_of(scope).database.dialect.exact_seed_type
    # Whole numbers beyond bigint are given 39 digits, which is one more than any warehouse has.
    return exact or needed.replace("numeric(39", "decimal(38")


@around()
def reset_csv_table(
    scope: NodeScope,
    theirs: Function,
    model: Any,
    full_refresh: Any,
    old_relation: Any,
    agate_table: Any,
) -> Any:
    """A plugin empties the table and fills it again, which is right only if the columns suit."""
    if not full_refresh:
        stored, declared = scope.connection.columns(old_relation), model["config"]["column_types"]
        convert, change = scope.lookup("adapter").convert_type, scope.dialect.types.change
        names = agate_table.column_names
        full_refresh = [c.name.lower() for c in stored] != [n.lower() for n in names] or any(
            not _suits(change, declared.get(name) or convert(agate_table, index), column.dtype)
            for index, (name, column) in enumerate(zip(names, stored, strict=True))
        )
    return theirs(model, full_refresh, old_relation, agate_table)


def _suits(change: Callable[[str, str], str], wanted: str, stored: str) -> bool:
    # A warehouse may store times more finely than it was asked to.
    is_time = wanted.lower().startswith("time")
    return change(wanted, stored) in (_HOLDS if is_time else ("same",))
