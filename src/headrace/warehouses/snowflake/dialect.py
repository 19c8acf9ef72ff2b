"""Snowflake's names, types and profile fields."""

from types import MappingProxyType

from headrace.warehouses._hosted.dialect import Hosted
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Policy
from headrace.warehouses.types import Types
from headrace.warehouses.unconnected import (
    constraints,
)


class Snowflake(Hosted):
    name = "snowflake"
    title = "Snowflake"
    plugin = "dbt-snowflake"
    quoting = Policy(False, False, False)
    shown = ("account", "user", "warehouse", "role", "authenticator", "query_tag")
    constraints = constraints("not_null", "unique primary_key foreign_key")
    incremental_strategies = ("append", "merge", "delete+insert", "microbatch", "insert_overwrite")
    default_incremental_strategy = "merge"
    types = Types(
        dict.fromkeys(
            ("number", "int", "integer", "bigint", "smallint", "tinyint", "byteint"), "decimal"
        )
        | dict.fromkeys(("float", "float4", "real"), "double")
        | dict.fromkeys(("timestamp_ntz", "timestampntz", "datetime"), "timestamp")
        | {"timestamp_tz": "timestamptz", "timestamp_ltz": "timestampltz", "varbinary": "binary"},
        {"decimal": (38, 0), "varchar": (16_777_216,), "char": (1,)}
        | dict.fromkeys(("timestamp", "timestamptz", "timestampltz", "time"), (9,)),
    )
    own_macros = MappingProxyType(
        {
            "array_construct": lambda inputs, data_type: (
                f"array_construct({', '.join(map(str, inputs))})"
            ),
            "bool_or": lambda expression: f"boolor_agg({expression})",
            "current_timestamp": lambda: "convert_timezone('UTC', current_timestamp())",
            "safe_cast": lambda field, type: f"try_cast({field} as {type})",
        }
    )

    def describe(self, name: str, data_type: str) -> Column:
        return super().describe(name.upper(), data_type)


DIALECT = Snowflake()
