"""BigQuery's names, types and profile fields."""

from types import MappingProxyType
from typing import Any

from headrace.warehouses._hosted.dialect import Hosted
from headrace.warehouses.types import Types
from headrace.warehouses.unconnected import (
    BacktickColumn,
    BacktickRelation,
    constraints,
    type_macros,
)


def listagg(measure: object, delimiter: object, order: object, limit: object) -> str:
    return f"string_agg({measure}, {delimiter} {order or ''}{f' limit {limit}' * bool(limit)})"


def split_part(text: object, delimiter: object, number: Any) -> str:
    parts = f"split({text}, {delimiter})"
    if str(number).startswith("-"):
        parts, number = f"array_reverse({parts})", str(number)[1:]
    return f"{parts}[safe_ordinal({number})]"


class BigQuery(Hosted):
    name = "bigquery"
    title = "BigQuery"
    plugin = "dbt-bigquery"
    exact_seed_type = "BIGNUMERIC"
    relation = BacktickRelation
    column = BacktickColumn
    shown = ("method", "location", "execution_project", "priority", "maximum_bytes_billed")
    config_aliases = MappingProxyType({"project": "database", "dataset": "schema"})
    # A profile may leave the project to the environment's credentials.
    default_database = "default-project"
    constraints = constraints("not_null", "primary_key foreign_key")
    incremental_strategies = ("merge", "insert_overwrite", "microbatch")
    default_incremental_strategy = "merge"
    types = Types(
        dict.fromkeys(("int64", "int", "integer", "smallint", "tinyint", "byteint"), "bigint")
        | {"float64": "double", "float": "double", "bignumeric": "bigdecimal", "record": "struct"},
        {"decimal": (38, 9), "bigdecimal": (76, 38)},
    )
    own_macros = MappingProxyType(
        {
            **type_macros(
                string="string", int="int64", bigint="int64", float="float64", numeric="numeric"
            ),
            "array_concat": lambda first, second: f"array_concat({first}, {second})",
            "array_append": lambda array, element: f"array_concat({array}, [{element}])",
            "bool_or": lambda expression: f"logical_or({expression})",
            "cast_bool_to_text": lambda field: f"cast({field} as string)",
            "current_timestamp": lambda: "current_timestamp()",
            "current_timestamp_backcompat": lambda: "current_timestamp()",
            "current_timestamp_in_utc_backcompat": lambda: "current_timestamp()",
            "date_trunc": lambda part, date: f"timestamp_trunc(cast({date} as timestamp), {part})",
            "dateadd": lambda part, count, date: (
                f"datetime_add(cast({date} as datetime), interval {count} {part})"
            ),
            "datediff": lambda first, second, part: (
                f"datetime_diff(cast({second} as datetime), cast({first} as datetime), {part})"
            ),
            "except": lambda: " except distinct ",
            "hash": lambda field: f"to_hex(md5(cast({field} as string)))",
            "intersect": lambda: " intersect distinct ",
            "listagg": listagg,
            "position": lambda part, text: f"strpos({text}, {part})",
            "safe_cast": lambda field, type: f"safe_cast({field} as {type})",
            "split_part": split_part,
        }
    )


DIALECT = BigQuery()
