"""Dates and numbers in a seed that are not written the standard way."""

from typing import TYPE_CHECKING

from headrace.core.errors import DatabaseError
from headrace.warehouses.connection import CsvFile
from headrace.warehouses.relation import literal

if TYPE_CHECKING:
    from headrace.warehouses.duckdb.session import Session

_OTHER_DATE = r" *(\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} \d\d?,? )\d\d(\d\d)?( .*)?"
_ANY_DATE = rf"{_OTHER_DATE}| *\d{{4}}[-/.]\d\d?[-/.]\d\d?"
_ANY_NUMBER = r"\(?[-+−]?\p{Sc}? ?\p{Nd}+([,.'．\pZ]\p{Nd}{3})*([,.．]\p{Nd}+)? ?[%\p{Sc}]?\)?"  # noqa: RUF001
_PLAIN = r"[-+]?\d*\.?\d*|\d{4}-\d\d-\d\d"
_ORDERS = ("%d-%m-{}", "%m-%d-{}", "%d-%b-{}", "%d-%B-{}", "%b-%d-{}", "%B-%d-{}")
_TIMES = ("", " %H:%M:%S", " %H:%M:%S.%f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")


def standard_dates(session: "Session", rows: object, value: str, name: str, file: CsvFile) -> None:
    """Respell a column that is declared to hold dates, if its values can be read only one way."""
    is_other = f"regexp_full_match({value}, {literal(_OTHER_DATE)})"
    found = session.query(f"select {value} from {rows} where {is_other} limit 1")
    if not found:
        return
    parts = r"^(\w+)[-/. ](\w+)(?:[-/. ]|, )(\d+)"
    dashed = rf"regexp_replace(trim({value}), '{parts}', '\1-\2-\3')"
    has_century = rf"regexp_matches({dashed}, '^\w+-\w+-\d{{4}}')"

    def parsed(layout: str) -> str:
        return f"try_strptime({dashed}, [{', '.join(literal(layout + time) for time in _TIMES)}])"

    readings = [
        f"if({has_century}, {parsed(order.format('%Y'))}, {parsed(order.format('%y'))})"
        for order in _ORDERS
    ] + [parsed("%y-%m-%d")]
    tests = ", ".join(f"count({reading}) = count({value})" for reading in readings)
    fits = session.query(f"select {tests} from {rows}")[0]
    readings = [reading for reading, does in zip(readings, fits, strict=True) if does]
    differ = " or ".join(f"{readings[0]} != {other}" for other in readings[1:])
    doubts = session.query(f"select {value} from {rows} where {differ} limit 1") if differ else []
    if doubts or not readings:
        example = (doubts or found)[0][0]
        cause = "can be read in more than one order" if doubts else "do not all have one form"
        raise DatabaseError(
            f"The dates in the column '{name}', such as {example}, {cause}.",
            file=file.shown,
            near=[example],
            hint="Write them as year-month-day, or load them as text and parse them in a model.",
        )
    session.execute(f"update {rows} set {value} = ({readings[0]})::varchar")


def tell_of_near_misses(session: "Session", cells: str, names: list[str], file: CsvFile) -> None:
    """Say why a column that is mostly dates or numbers stays text, as it does in dbt."""

    def like(pattern: str) -> str:
        return f"regexp_full_match(trim(value), {literal(pattern)})"

    near = session.query(
        f"select name, min(value) filter (not {like(_PLAIN)}) as odd from ({cells}) group by name "
        f"having odd is not null and avg({like(f'{_ANY_DATE}|{_ANY_NUMBER}')}::int) > 0.6"
    )
    for column, value in sorted(near):
        session.warehouse.invocation.info(
            f"{file.shown}: the column '{names[int(column[1:])]}' loads as text, because of values "
            f"such as '{value[:40]}'. Set its column_types to choose."
        )
