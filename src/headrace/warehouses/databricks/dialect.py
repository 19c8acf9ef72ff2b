"""Databricks's names, types and profile fields."""

from types import MappingProxyType

from headrace.warehouses.relation import Policy
from headrace.warehouses.spark.dialect import Spark
from headrace.warehouses.unconnected import (
    constraints,
)


class Databricks(Spark):
    name = "databricks"
    title = "Databricks"
    # Its plugin imports dbt-core.
    plugin = None
    inherits = ("spark",)
    quoting = Policy()
    shown = ("host", "http_path")
    config_aliases = MappingProxyType({"catalog": "database"})
    default_database = "hive_metastore"
    constraints = constraints("check not_null", "primary_key foreign_key")
    incremental_strategies = (*Spark.incremental_strategies, "replace_where", "delete+insert")
    default_incremental_strategy = "merge"


DIALECT = Databricks()
