"""DuckDB's variants of the cross-database macros."""

from collections.abc import Callable
from typing import Any

_LONGER_PARTS = {"quarter": (3, "month"), "week": (7, "day")}


def dateadd(datepart: Any, interval: Any, from_date_or_timestamp: Any) -> str:
    part = str(datepart).lower()
    size, unit = _LONGER_PARTS.get(part, (1, part))
    return f"({from_date_or_timestamp} + cast({interval} as bigint) * interval {size} {unit})"


def datediff(first_date: Any, second_date: Any, datepart: Any) -> str:
    first, second = f"cast({first_date} as timestamp)", f"cast({second_date} as timestamp)"
    if datepart == "week":
        # dbt counts the Sundays crossed; DuckDB's weeks start on Monday.
        first, second = (f"date_trunc('week', {end} + interval 1 day)" for end in (first, second))
        return f"(date_diff('day', {first}, {second}) // 7)"
    return f"date_diff('{datepart}', {first}, {second})"


def listagg(measure: Any, delimiter_text: Any, order_by_clause: Any, limit_num: Any) -> str:
    order = order_by_clause or ""
    if limit_num:
        first = f"list_slice(list({measure} {order}), 1, {limit_num})"
        return f"list_aggregate({first}, 'string_agg', {delimiter_text})"
    return f"string_agg({measure}, {delimiter_text} {order})"


def split_part(string_text: Any, delimiter_text: Any, part_number: Any) -> str:
    return f"list_extract(string_split({string_text}, {delimiter_text}), {part_number})"


def generate_series(upper_bound: Any) -> str:
    return f"select generated_number from generate_series(1, {upper_bound}) as s(generated_number)"


def get_create_function_sql(
    relation: Any, kind: str, arguments: Any, returns: str, body: str
) -> str:
    parameters = ", ".join(
        each["name"] + ("" if each["default_value"] is None else f" := {each['default_value']}")
        for each in arguments
    )
    result = f"table (\n{body}\n)" if kind == "table" else f"cast((\n{body}\n) as {returns})"
    return f"create or replace macro {relation}({parameters}) as {result}"


MACROS: dict[str, Callable[..., str]] = {
    "dateadd": dateadd,
    "datediff": datediff,
    "get_create_function_sql": get_create_function_sql,
    "listagg": listagg,
    "split_part": split_part,
    "generate_series": generate_series,
    "any_value": lambda expression: f"arbitrary({expression})",
    "safe_cast": lambda field, type: f"try_cast({field} as {type})",
    "date": lambda year, month, day: f"make_date({year}, {month}, {day})",
    "current_timestamp": lambda: "now()",
    "current_timestamp_in_utc_backcompat": lambda: "(now() at time zone 'utc')",
    "snapshot_get_time": lambda: "now()::timestamp",
    "snapshot_string_as_time": lambda timestamp: f"'{timestamp}'::timestamp",
    "get_binding_char": lambda: "?",
}
