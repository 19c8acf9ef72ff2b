"""Load a CSV file as text, then choose for each column a type that holds every value."""

import os
import re
import tempfile
from typing import TYPE_CHECKING

from headrace.core.errors import DatabaseError
from headrace.warehouses.connection import CsvFile
from headrace.warehouses.csv_layout import Layout, inspect, rewrite
from headrace.warehouses.relation import Relation, literal, quote

if TYPE_CHECKING:
    from headrace.warehouses.duckdb.session import Session

_SAMPLE = 1000
# Kinds of value. A _LONG whole number fits a bigint, but has more digits than a double keeps.
_INTEGER, _BIGINT, _LONG, _HUGEINT, _DOUBLE, _BOOLEAN, _DATE, _MOMENT, _INSTANT, _TEXT = (
    1 << bit for bit in range(10)
)
# The first type that covers every kind of value in a column is the column's type.
_TYPES = (
    (_INTEGER, "integer"),
    (_INTEGER | _BIGINT | _LONG, "bigint"),
    (_INTEGER | _BIGINT | _LONG | _HUGEINT, "hugeint"),
    (_INTEGER | _BIGINT | _DOUBLE, "double"),
    (_BOOLEAN, "boolean"),
    (_DATE, "date"),
    (_DATE | _MOMENT, "timestamp"),
    (_INSTANT, "timestamptz"),
)
_WHOLE = r"-?(0|[1-9]\d*)"
_FRACTION = r"-?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?"
_OFFSET = r"(Z|[-+]\d\d(:?\d\d)?)"
_DAY = r"\d{4}-\d\d?-\d\d?"
_TIME = r"[ T]\d\d?:\d\d(:\d\d(\.\d{1,6}0*)?)?"
_WHOLE_TYPES = re.compile(r"u?(tiny|small|big|huge)?int(eger|\d+)?$", re.I)


def stage(session: "Session", file: CsvFile, staging: Relation) -> str:
    layout = inspect(file)
    try:
        _read(session, file.path, layout, staging)
    except DatabaseError:
        # Mixed line endings and short rows are put right; anything else is reported by line.
        with tempfile.TemporaryDirectory() as folder:
            clean = os.path.join(folder, "seed.csv")
            _read(session, clean, rewrite(file, layout, clean), staging)
    given = {name.lower(): kind for name, kind in file.column_types.items()}
    types = {i: given[n.lower()] for i, n in enumerate(layout.names) if n.lower() in given}
    _refuse_rounding(session, staging, types, layout, file)
    unknown = [index for index in range(len(layout.names)) if index not in types]
    sample = _infer(session, f"(from {staging} limit {_SAMPLE})", unknown)
    unsure = [index for index in unknown if sample[index] != "varchar"]
    types |= sample
    if os.path.getsize(file.path) > _SAMPLE:
        types |= _infer(session, str(staging), unsure)
    picks = [f"cast(c{i} as {types[i]}) as {quote(name)}" for i, name in enumerate(layout.names)]
    return f"select {', '.join(picks)} from {staging}"


def _read(session: "Session", path: str, layout: Layout, staging: Relation) -> None:
    columns = ", ".join(f"c{index}: 'varchar'" for index in range(layout.width))
    unglobbed = re.sub(r"[*?\[]", r"[\g<0>]", path)
    single = " where c0 is not null" if layout.width == 1 else ""
    session.execute(
        f"create or replace temp table {staging} as from read_csv({literal(unglobbed)}, "
        f"auto_detect = false, header = true, skip = {layout.skipped}, columns = {{{columns}}}, "
        f"delim = {literal(layout.delimiter)}, quote = '\"', escape = '\"', "
        f"nullstr = ['', 'null', 'NULL', 'Null'], hive_partitioning = false){single}"
    )


def _infer(session: "Session", rows: str, indexes: list[int]) -> dict[int, str]:
    if not indexes:
        return {}
    kinds = ", ".join(f"coalesce(bit_or({_kind(f'c{index}')}), 0)" for index in indexes)
    found = session.query(f"select {kinds} from {rows}")[0]
    return {
        index: next((name for covered, name in _TYPES if not seen & ~covered), "varchar")
        for index, seen in zip(indexes, found, strict=True)
    }


def _kind(value: str) -> str:
    def looks(pattern: str, kind: str | None = None) -> str:
        valid = f" and try_cast({value} as {kind}) is not null" if kind else ""
        return f"regexp_full_match({value}, ' *(?:{pattern}) *'){valid}"

    return f"""case when {value} is null then 0
        when {looks(_WHOLE)} then case
            when try_cast({value} as integer) is not null then {_INTEGER}
            when length({value}) <= 15 then {_BIGINT}
            when try_cast({value} as bigint) is not null then {_LONG}
            when try_cast({value} as hugeint) is not null then {_HUGEINT} else {_TEXT} end
        when {looks(_FRACTION)} then {_DOUBLE}
        when {looks(_DAY, "date")} then {_DATE}
        when {looks(_DAY + _TIME, "timestamp")} then {_MOMENT}
        when {looks(_DAY + _TIME + _OFFSET, "timestamptz")} then {_INSTANT}
        when lower({value}) in ('true', 'false') then {_BOOLEAN}
        else {_TEXT} end"""


def _refuse_rounding(
    session: "Session", staging: Relation, types: dict[int, str], layout: Layout, file: CsvFile
) -> None:
    for index, kind in types.items():
        if _WHOLE_TYPES.match(kind.strip()):
            rounded = session.query(
                f"select c{index} from {staging} where try_cast(c{index} as double) % 1 != 0 limit 1"
            )
            if rounded:
                raise DatabaseError(
                    f"The column '{layout.names[index]}' is declared {kind}, which would round "
                    f"{rounded[0][0]}.",
                    file=file.shown,
                    near=rounded[0],
                )
