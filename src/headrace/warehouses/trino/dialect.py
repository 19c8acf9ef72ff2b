"""Trino's names, types and profile fields."""

from types import MappingProxyType

from headrace.warehouses._hosted.dialect import Hosted
from headrace.warehouses.types import Types
from headrace.warehouses.unconnected import (
    constraints,
    type_macros,
)


def datediff(first_date: object, second_date: object, datepart: object) -> str:
    """How many boundaries of the unit lie between two moments. Weeks are counted from Sunday."""
    shift = " + interval '1' day" * (str(datepart).lower() == "week")
    first, second = (f"date_trunc('{datepart}', {end}{shift})" for end in (first_date, second_date))
    return f"date_diff('{datepart}', {first}, {second})"


class Trino(Hosted):
    name = "trino"
    title = "Trino"
    plugin = "dbt-trino"
    shown = ("method", "host", "port", "user")
    config_aliases = MappingProxyType({"catalog": "database"})
    constraints = constraints("not_null")
    incremental_strategies = ("append", "merge", "delete+insert", "microbatch")
    default_incremental_strategy = "append"
    types = Types(
        defaults={"decimal": (38, 0), "char": (1,)}
        | dict.fromkeys(("timestamp", "timestamptz", "time"), (3,))
    )
    own_macros = MappingProxyType(
        {
            **type_macros(string="varchar", float="double", numeric="decimal(28,6)"),
            "array_append": lambda array, element: f"({array} || {element})",
            "array_concat": lambda first, second: f"concat({first}, {second})",
            "cast_bool_to_text": lambda field: f"cast({field} as varchar)",
            "dateadd": lambda part, count, date: f"date_add('{part}', {count}, {date})",
            "datediff": datediff,
            "hash": lambda field: f"lower(to_hex(md5(to_utf8(cast({field} as varchar)))))",
            "safe_cast": lambda field, type: f"try_cast({field} as {type})",
        }
    )


DIALECT = Trino()
