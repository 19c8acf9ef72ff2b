"""Redshift's names, types and profile fields."""

from types import MappingProxyType

from headrace.warehouses.types import Types
from headrace.warehouses.unconnected import (
    Unconnected,
    constraints,
)


class Redshift(Unconnected):
    name = "redshift"
    title = "Redshift"
    inherits = ("postgres",)
    shown = (
        "host",
        "port",
        "user",
        "role",
        "method",
        "cluster_id",
        "iam_profile",
        "region",
        "ra3_node",
    )
    config_aliases = MappingProxyType({"dbname": "database"})
    constraints = constraints("not_null", "unique primary_key foreign_key")
    incremental_strategies = ("append", "delete+insert", "merge", "microbatch")
    default_incremental_strategy = "delete+insert"
    types = Types(
        {"float": "double", "nchar": "char"}, {"char": (1,), "varchar": (256,), "decimal": (18, 0)}
    )
    own_macros = MappingProxyType(
        {
            "current_timestamp": lambda: "getdate()",
            "length": lambda expression: f"len({expression})",
        }
    )


DIALECT = Redshift()
