"""Load a CSV file as text, then choose for each column a type that holds every value."""

import os
import re
import tempfile
from contextlib import suppress
from typing import TYPE_CHECKING

from headrace.core.errors import DatabaseError, Diagnostic, nearest
from headrace.warehouses.connection import CsvFile
from headrace.warehouses.csv_layout import Layout, escapes_quotes, inspect, rewrite
from headrace.warehouses.duckdb.seed_spellings import standard_dates, tell_of_near_misses
from headrace.warehouses.relation import Relation, literal, quote

if TYPE_CHECKING:
    from headrace.warehouses.duckdb.session import Session

_SAMPLE = 1000
# Kinds of value, one bit each.
_INTEGER, _BIGINT, _HUGEINT, _DOUBLE, _BOOLEAN, _DATE, _TEXT = (1 << bit for bit in range(7))
_LONG = 1 << 7  # A whole number that fits a bigint, but has more digits than a double keeps.
_ROUND = 1 << 8  # An integer written as 2.0 or 1e3.
_PLUS = 1 << 9  # An integer written as +44.
_FINE = 1 << 10  # A fraction with more digits than a double keeps.
_EXPONENT = 1 << 11
_NOT_FINITE = 1 << 12
_MOMENT, _ISO_MOMENT, _UTC, _INSTANT = (1 << bit for bit in range(13, 17))
_SMALL = _INTEGER | _ROUND | _PLUS
_EXACT = "decimal"
# The first type that covers every kind of value in a column is the column's type. These are dbt's
# types wherever dbt's would keep the values.
_TYPES = (
    (0, "integer"),
    (_PLUS, "varchar"),
    (_NOT_FINITE, "varchar"),
    (_SMALL, "integer"),
    (_SMALL | _BIGINT | _LONG, "bigint"),
    (_SMALL | _BIGINT | _LONG | _HUGEINT, "hugeint"),
    (_SMALL | _BIGINT | _DOUBLE | _EXPONENT | _NOT_FINITE, "double"),
    (_SMALL | _BIGINT | _LONG | _HUGEINT | _DOUBLE | _FINE, _EXACT),
    (_SMALL | _BIGINT | _DOUBLE | _EXPONENT | _NOT_FINITE | _FINE, "double"),
    (_BOOLEAN, "boolean"),
    (_DATE, "date"),
    (_MOMENT, "timestamp"),
    (_ISO_MOMENT, "timestamp"),
    (_UTC, "timestamp"),
    (_UTC | _INSTANT, "timestamptz"),
)
_DIGITS = r"(0|[1-9]\d*)"
_FRACTION = rf"[-+]?({_DIGITS}\.\d*|\.\d+)"
_POWER = rf"[-+]?({_DIGITS}(\.\d*)?|\.\d+)[eE][-+]?([0-2]?\d?\d|30\d)"
_OFFSET = r"(Z|[-+]\d\d(:?\d\d)?)"
_DAY = r"\d{4}-\d\d?-\d\d?"
_TIME = r" \d\d?:\d\d?:\d\d?"
_ISO_TIME = r"T\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?"
_WHOLE_TYPES = re.compile(r"(u?(tiny|small|big|huge)?int(eger|\d+)?|long|short)$", re.I)
# For a declared type: the wider one that shows whether a value loses something on the way in.
_WIDER = {"decimal": "double", "numeric": "double", "date": "timestamp"}


def unglobbed(path: str) -> str:
    """A pattern that matches this one path."""
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def stage(session: "Session", file: CsvFile, staging: Relation) -> str:
    warn = session.warehouse.invocation.warn
    layout = inspect(file, warn)
    if layout.width == 1 or not _read_as_it_is(session, file, layout, staging):
        # Mixed line endings and short rows are put right; anything else is reported by line.
        with tempfile.TemporaryDirectory() as folder:
            clean = os.path.join(folder, "seed.csv")
            _read(session, clean, rewrite(file, layout, clean, warn), staging, '"')
    given, names = file.column_types, layout.names
    untyped = {name.lower(): name for name in names if name not in given}
    for name in sorted(given.keys() - names):
        if meant := nearest(name.lower(), untyped, 0.8):
            message = f"column_types names '{name}', which the file lacks."
            hint = f"Did you mean '{untyped[meant]}'?"
            warn(Diagnostic(message, "SeedColumnType", file.shown, 1, hint=hint))
    types = {index: given[name] for index, name in enumerate(names) if name in given}
    for index, kind in types.items():
        if kind.lower().startswith(("date", "timestamp")):
            standard_dates(session, staging, f"c{index}", layout.names[index], file)
        _check_declared(session, staging, f"c{index}", kind, layout.names[index], file)
    unknown = [index for index in range(len(names)) if index not in types]
    head = f"(from {staging} limit {_SAMPLE})"
    sample = _kinds(session, head, unknown)
    is_long = session.query(f"select count(*) > {_SAMPLE} from {staging}")[0][0]
    unsure = [index for index in unknown if is_long and not sample[index] & _TEXT]
    whole = _kinds(session, str(staging), unsure)
    for index, seen in (sample | whole).items():
        kind = next((name for covered, name in _TYPES if not seen & ~covered), "varchar")
        types[index] = _decimal(session, staging, f"c{index}") if kind == _EXACT else kind
    if texts := [index for index in unknown if types[index] == "varchar"]:
        tell_of_near_misses(session, _cells(head, texts), layout.names, file)
    cells = {i: f"trim(c{i})" if kind == "boolean" else f"c{i}" for i, kind in types.items()}
    picks = [f"cast({cells[i]} as {types[i]}) as {quote(n)}" for i, n in enumerate(layout.names)]
    return f"select {', '.join(picks)} from {staging}"


def _read_as_it_is(session: "Session", file: CsvFile, layout: Layout, staging: Relation) -> bool:
    for escape in (layout.quote, "\\"):
        with suppress(DatabaseError):
            _read(session, file.path, layout, staging, escape)
            return True
        if session.warehouse.invocation.cancelled.is_set() or not escapes_quotes(file):
            break
    return False


def _read(session: "Session", path: str, layout: Layout, staging: Relation, escape: str) -> None:
    columns = ", ".join(f"c{index}: 'varchar'" for index in range(layout.width))
    session.execute(
        f"create or replace temp table {staging} as from read_csv({literal(unglobbed(path))}, "
        f"auto_detect = false, header = true, skip = {layout.skipped}, columns = {{{columns}}}, "
        f"delim = {literal(layout.delimiter)}, quote = {literal(layout.quote)}, "
        f"escape = {literal(escape)}, "
        "nullstr = ['', 'null', 'NULL', 'Null'], hive_partitioning = false)"
    )


def _cells(rows: str, indexes: list[int]) -> str:
    """Many columns as one, since the test of a value costs more to plan than to run on few rows."""
    return f"unpivot (select {', '.join(f'c{i}' for i in indexes)} from {rows}) on columns(*)"


def _kinds(session: "Session", rows: str, indexes: list[int]) -> dict[int, int]:
    if not indexes:
        return {}
    cells = _cells(rows, indexes)
    found = dict(session.query(f"select name, bit_or({_kind('value')}) from ({cells}) group by 1"))
    return {index: found.get(f"c{index}", 0) for index in indexes}


def _kind(value: str) -> str:
    def looks(pattern: str, kind: str | None = None) -> str:
        valid = f" and try_cast({value} as {kind}) is not null" if kind else ""
        return f"regexp_full_match({value}, ' *(?:{pattern}) *'){valid}"

    is_round = f"try_cast({value} as integer) = try_cast({value} as double)"
    # Seventeen digits are how a program writes out a double, unless another number comes back.
    digits = f"length(trim(replace({value}, '.', ''), ' +-0'))"
    altered = f"length(split_part({value}, '.', 1)) > 12 and {value}::double::varchar != {value}"
    return f"""case
        when {looks("-?" + _DIGITS)} then case
            when try_cast({value} as integer) is not null then {_INTEGER}
            when length({value}) <= 15 then {_BIGINT}
            when try_cast({value} as bigint) is not null then {_LONG}
            when try_cast({value} as hugeint) is not null then {_HUGEINT} else {_TEXT} end
        when {looks(_FRACTION)} then case
            when length({value}) > 16 and ({digits} > 17 or {digits} > 15 and {altered})
                then {_FINE}
            when suffix({value}, '0') or suffix({value}, '.')
                then if({is_round}, {_ROUND}, {_DOUBLE})
            else {_DOUBLE} end
        when {looks(_DAY + _TIME, "timestamp")} then {_MOMENT}
        when {looks(_DAY, "date")} then {_DATE}
        when {looks(_DAY + _ISO_TIME, "timestamp")} then {_ISO_MOMENT}
        when {looks(_DAY + _ISO_TIME + _OFFSET, "timestamptz")}
            then if(regexp_matches({value}, '(Z|[-+][0:]+) *$'), {_UTC}, {_INSTANT})
        when lower(trim({value})) in ('true', 'false') then {_BOOLEAN}
        when {looks(_POWER, "double")} then if({is_round}, {_ROUND}, {_EXPONENT})
        when {looks("[+]" + _DIGITS, "integer")} then {_PLUS}
        when lower({value}) in ('nan', 'inf', '-inf', 'infinity', '-infinity') then {_NOT_FINITE}
        else {_TEXT} end"""


def _decimal(session: "Session", staging: Relation, value: str) -> str:
    """The decimal type that holds a column of long numbers, or text if none does."""
    before, after = session.query(
        f"select max(length(ltrim(split_part({value}, '.', 1), ' +-0'))), "
        f"max(length(rtrim(split_part({value}, '.', 2), ' 0'))) from {staging}"
    )[0]
    return f"decimal(38, {after})" if before + after <= 38 else "varchar"


def _check_declared(
    session: "Session", staging: Relation, value: str, kind: str, name: str, file: CsvFile
) -> None:
    """Refuse fractions in a column of whole numbers, and tell of other detail that is dropped."""
    base = kind.partition("(")[0].strip().lower()
    is_whole = _WHOLE_TYPES.match(base)
    if is_whole:
        changed = f"try_cast({value} as double) % 1 != 0"
    elif wider := _WIDER.get(base):
        stored = f"try_cast(try_cast({value} as {kind})::varchar as {wider})"
        changed = f"try_cast({value} as {wider}) != {stored}"
    elif base in ("timestamp", "datetime", "timestamp without time zone"):
        changed = rf"regexp_matches({value}, ':\d\d(\.\d+)? ?[-+]0*:?[1-9]')"
    else:
        return
    for (found,) in session.query(f"select {value} from {staging} where {changed} limit 1"):
        message = f"The column '{name}' is declared {kind}, which cannot hold {found} exactly."
        if is_whole:
            raise DatabaseError(message, file=file.shown, near=[found])
        diagnostic = Diagnostic(message, "SeedColumnType", file.shown, near=(found,))
        session.warehouse.invocation.warn(diagnostic)
