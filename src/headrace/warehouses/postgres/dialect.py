"""Postgres's names, types and profile fields."""

from types import MappingProxyType

from headrace.core.errors import CompileError
from headrace.warehouses.types import Types
from headrace.warehouses.unconnected import (
    Unconnected,
    constraints,
)

_PER_YEAR = {"year": 1, "quarter": 4, "month": 12}
_SECONDS = {
    "millisecond": 0.001,
    "microsecond": 0.000001,
    "week": 604800,
    "day": 86400,
    "hour": 3600,
    "minute": 60,
    "second": 1,
}


def datediff(first_date: object, second_date: object, datepart: object) -> str:
    """How many boundaries of the unit lie between two moments."""
    part = str(datepart).lower()
    first, second = (f"cast({end} as timestamp)" for end in (first_date, second_date))
    if part in _PER_YEAR:
        years = f"extract(year from {second}) - extract(year from {first})"
        within = f" + extract({part} from {second}) - extract({part} from {first})"
        return f"(({years}) * {_PER_YEAR[part]}{within * (part != 'year')})"
    if part not in _SECONDS:
        raise CompileError(f"datediff() does not know the date part '{datepart}'.")
    shift = " + interval '1 day'" * (part == "week")  # Weeks are counted from Sunday.
    first, second = (f"date_trunc('{part}', {end}{shift})" for end in (first, second))
    return f"cast(extract(epoch from {second} - {first}) / {_SECONDS[part]} as bigint)"


def dateadd(datepart: object, interval: object, moment: object) -> str:
    step = "3 month" if str(datepart).lower() == "quarter" else f"1 {datepart}"
    return f"({moment} + ({interval}) * interval '{step}')"


def listagg(measure: object, delimiter: object, order: object, limit: object) -> str:
    if limit:
        return f"array_to_string((array_agg({measure} {order or ''}))[1:{limit}], {delimiter})"
    return f"string_agg({measure}, {delimiter} {order or ''})"


class Postgres(Unconnected):
    name = "postgres"
    title = "Postgres"
    shown = ("host", "port", "user", "role", "search_path", "sslmode", "connect_timeout")
    config_aliases = MappingProxyType({"dbname": "database"})
    constraints = constraints("check not_null unique primary_key foreign_key")
    incremental_strategies = ("append", "delete+insert", "merge", "microbatch")
    default_incremental_strategy = "delete+insert"
    types = Types(
        {"float": "double", "bpchar": "char"},
        {"char": (1,), "timestamp": (6,), "timestamptz": (6,)},
    )
    own_macros = MappingProxyType(
        {
            "dateadd": dateadd,
            "datediff": datediff,
            "listagg": listagg,
            "any_value": lambda expression: f"min({expression})",
            "current_timestamp": lambda: "now()",
        }
    )


DIALECT = Postgres()
