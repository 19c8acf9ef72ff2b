"""Macros that write a piece of SQL. A dialect overrides those that it spells differently."""

from datetime import datetime, timedelta
from typing import Any

from headrace.builtin.registry import dispatched, macro, ours, sql_text
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError

sql_text(
    any_value=lambda expression: f"any_value({expression})",
    array_append=lambda array, new_element: f"array_append({array}, {new_element})",
    array_concat=lambda array_1, array_2: f"array_cat({array_1}, {array_2})",
    array_construct=lambda inputs=(), data_type="integer": (
        f"array[{', '.join(map(str, inputs))}]" if inputs else f"cast(array[] as {data_type}[])"
    ),
    bool_or=lambda expression: f"bool_or({expression})",
    cast=lambda field, type: f"cast({field} as {type})",
    cast_bool_to_text=lambda field: f"cast({field} as TEXT)",
    concat=lambda fields: " || ".join(map(str, fields)),
    current_timestamp=lambda: "current_timestamp",
    current_timestamp_backcompat=lambda: "current_timestamp::timestamp",
    current_timestamp_in_utc_backcompat=lambda: "current_timestamp::timestamp",
    date=lambda year, month, day: f"date '{int(year):04}-{int(month):02}-{int(day):02}'",
    date_trunc=lambda datepart, date: f"date_trunc('{datepart}', {date})",
    dateadd=lambda datepart, interval, from_date_or_timestamp: (
        f"dateadd({datepart}, {interval}, {from_date_or_timestamp})"
    ),
    datediff=lambda first_date, second_date, datepart: (
        f"datediff({datepart}, {first_date}, {second_date})"
    ),
    escape_single_quotes=lambda expression: str(expression).replace("'", "''"),
    except_=lambda: " except ",
    get_batch_size=lambda: 10000,
    get_binding_char=lambda: "%s",
    get_true_sql=lambda: "TRUE",
    hash=lambda field: f"md5(cast({field} as TEXT))",
    intersect=lambda: " intersect ",
    length=lambda expression: f"length({expression})",
    listagg=lambda measure, delimiter_text="','", order_by_clause=None, limit_num=None: (
        f"listagg({measure}, {delimiter_text})"
        + (f" within group ({order_by_clause})" if order_by_clause else "")
    ),
    position=lambda substring_text, string_text: f"position({substring_text} in {string_text})",
    replace=lambda field, old_chars, new_chars: f"replace({field}, {old_chars}, {new_chars})",
    right=lambda string_text, length_expression: f"right({string_text}, {length_expression})",
    safe_cast=lambda field, type: f"cast({field} as {type})",
    snapshot_get_time=lambda: "current_timestamp",
    snapshot_string_as_time=lambda timestamp: f"cast('{timestamp}' as timestamp)",
    split_part=lambda string_text, delimiter_text, part_number: (
        f"split_part({string_text}, {delimiter_text}, {part_number})"
    ),
    string_literal=lambda value: f"'{value}'",
    type_bigint=lambda: "bigint",
    type_boolean=lambda: "boolean",
    type_float=lambda: "float",
    type_int=lambda: "integer",
    type_numeric=lambda: "numeric(28,6)",
    type_string=lambda: "TEXT",
    type_timestamp=lambda: "timestamp",
)


@dispatched
def equals(scope: NodeScope, expr1: Any, expr2: Any) -> str:
    null_safe = scope.runtime.workspace.root.settings.flags.get("enable_truthy_nulls_equals_macro")
    return f"({expr1} {'is not distinct from' if null_safe else '='} {expr2})"


@dispatched
def last_day(scope: NodeScope, date: Any, datepart: Any) -> str:
    return default_last_day(scope, date, datepart)


@macro
def default_last_day(scope: NodeScope, date: Any, datepart: Any) -> str:
    following = ours(scope, "dateadd", datepart, 1, ours(scope, "date_trunc", datepart, date))
    return f"cast({ours(scope, 'dateadd', 'day', -1, following)} as date)"


@dispatched
def get_powers_of_two(scope: NodeScope, upper_bound: Any) -> int:
    if upper_bound <= 0:
        raise CompileError("The upper bound must be above zero.")
    return max(1, (int(upper_bound) - 1).bit_length())


@dispatched
def generate_series(scope: NodeScope, upper_bound: Any) -> str:
    return (
        "with recursive counted(generated_number) as (select 1 union all select "
        f"generated_number + 1 from counted where generated_number < {upper_bound}) "
        "select generated_number from counted"
    )


@dispatched
def get_intervals_between(scope: NodeScope, start_date: Any, end_date: Any, datepart: Any) -> Any:
    if not scope.execute:
        return 1
    difference = ours(scope, "datediff", start_date, end_date, datepart)
    return scope.connection.query(f"select {difference}")[0][0]


@dispatched
def date_spine(scope: NodeScope, datepart: Any, start_date: Any, end_date: Any) -> str:
    count = ours(scope, "get_intervals_between", start_date, end_date, datepart)
    moment = ours(scope, "dateadd", datepart, "(generated_number - 1)", start_date)
    return (
        f"select * from (\n  select {moment} as date_{datepart}\n"
        f"  from ({ours(scope, 'generate_series', count)}) as steps\n"
        f") as spine where date_{datepart} <= {end_date}"
    )


@macro
def convert_datetime(scope: NodeScope, date_str: Any, date_fmt: str) -> datetime:
    try:
        return datetime.strptime(str(date_str), date_fmt)
    except ValueError:
        raise CompileError(f"'{date_str}' does not have the format '{date_fmt}'.") from None


@macro
def dates_in_range(
    scope: NodeScope,
    start_date_str: Any,
    end_date_str: Any = None,
    in_fmt: str = "%Y%m%d",
    out_fmt: str | None = "%Y%m%d",
) -> list[Any]:
    start = convert_datetime(scope, start_date_str, in_fmt)
    end = convert_datetime(scope, end_date_str or start_date_str, in_fmt)
    if end < start:
        raise CompileError(f"The start date {start} is after the end date {end}.")
    days = [start + timedelta(days=offset) for offset in range((end - start).days + 1)]
    return [day.strftime(out_fmt) if out_fmt else day for day in days]


@macro
def partition_range(scope: NodeScope, raw_partition_date: Any, date_fmt: str = "%Y%m%d") -> Any:
    start, _, end = str(raw_partition_date).partition(",")
    return dates_in_range(scope, start, end, date_fmt)


@macro
def py_current_timestring(scope: NodeScope) -> str:
    scope.reads.add("invocation:")
    return datetime.now().strftime("%Y%m%d%H%M%S%f")


@macro
def is_core_v2(scope: NodeScope) -> bool:
    return False
