"""Spark's names, types and profile fields."""

from types import MappingProxyType

from headrace.warehouses._hosted.dialect import Hosted
from headrace.warehouses.relation import Policy
from headrace.warehouses.types import Types
from headrace.warehouses.unconnected import (
    BacktickColumn,
    BacktickRelation,
    constraints,
    type_macros,
)


class Spark(Hosted):
    name = "spark"
    title = "Spark"
    plugin: str | None = "dbt-spark"
    relation = BacktickRelation
    column = BacktickColumn
    quoting = Policy(False, False, False)
    shown: tuple[str, ...] = ("host", "port", "cluster", "endpoint", "organization")
    needs_database = False
    constraints = constraints("", "check not_null unique primary_key foreign_key")
    incremental_strategies: tuple[str, ...] = ("append", "merge", "insert_overwrite", "microbatch")
    default_incremental_strategy = "append"
    types = Types(
        {
            "long": "bigint",
            "short": "smallint",
            "byte": "tinyint",
            "float": "real",
            "timestamp_ltz": "timestamp",
        },
        {"decimal": (10, 0)},
    )
    own_macros = MappingProxyType(
        {
            **type_macros(string="string", numeric="decimal(28,6)"),
            "array_concat": lambda first, second: f"concat({first}, {second})",
            "array_construct": lambda inputs, data_type: f"array({', '.join(map(str, inputs))})",
            "cast_bool_to_text": lambda field: f"cast({field} as string)",
            "current_timestamp": lambda: "current_timestamp()",
            "hash": lambda field: f"md5(cast({field} as string))",
            "safe_cast": lambda field, type: f"try_cast({field} as {type})",
        }
    )

    def literal(self, value: object) -> str:
        """The plugin would bind numbers as floats and, in a session, NULL as the text 'None'."""
        if value is None:
            return "null"
        text = format(value, "f") if type(value).__name__ == "Decimal" else str(value)
        # Spark substitutes ${name} even inside a string.
        for plain, escaped in (("\\", "\\\\"), ("'", "\\'"), ("${", "$\\{")):
            text = text.replace(plain, escaped)
        return f"'{text}'"


DIALECT = Spark()
