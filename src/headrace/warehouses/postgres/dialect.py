"""Postgres's names, types and profile fields."""

from collections.abc import Callable
from importlib.util import find_spec
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from headrace.core.errors import CompileError, UsageError
from headrace.core.invocation import Invocation
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation, literal
from headrace.warehouses.types import Types
from headrace.warehouses.unconnected import (
    Unconnected,
    constraints,
)

if TYPE_CHECKING:
    from headrace.warehouses.connection import Warehouse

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


def create_function(relation: Any, kind: str, arguments: Any, returns: str, body: str) -> str:
    if kind != "scalar":
        raise CompileError("Only scalar functions are supported on Postgres.")
    parameters = ", ".join(
        f"{each['name']} {each['data_type']}"
        + ("" if each["default_value"] is None else f" default {each['default_value']}")
        for each in arguments
    )
    signature = f"{relation}({parameters}) returns {returns}"
    return f"create or replace function {signature} language sql as {literal(body)}"


def listagg(measure: object, delimiter: object, order: object, limit: object) -> str:
    if limit:
        return f"array_to_string((array_agg({measure} {order or ''}))[1:{limit}], {delimiter})"
    return f"string_agg({measure}, {delimiter} {order or ''})"


class PostgresRelation(Relation):
    require_alias = True

    @property
    def key(self) -> tuple[str, str, str]:
        """Postgres keeps the case of a quoted name, so "Orders" and orders are two tables."""
        database, schema, name = (
            (part or "") if quoted else (part or "").lower()
            for part, quoted in zip(self.path, self.quote_policy, strict=True)
        )
        return database, schema, name


class PostgresColumn(Column):
    def reported(self) -> Column:
        found = self.from_description(self.column, self.dtype)
        if self.dtype.endswith("]"):
            return PostgresColumn(self.column, "ARRAY")
        return found if self.dtype.endswith(")") else self

    @property
    def data_type(self) -> str:
        is_unsized = self.is_string() and self.char_size is None
        return self.dtype if is_unsized else super().data_type


class Postgres(Unconnected):
    relation = PostgresRelation
    column = PostgresColumn
    spans_databases = False
    replaces_in_place = False
    contracts_compare_sizes = False
    name = "postgres"
    title = "Postgres"
    shown = ("host", "port", "user", "role", "search_path", "sslmode", "connect_timeout")
    profile_keys = (
        *("database", "dbname", "schema", "password", "pass", "retries", "keepalives_idle"),
        *("sslcert", "sslkey", "sslrootcert", "application_name", *shown),
    )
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
            "snapshot_get_time": lambda: "now()::timestamp",
            "get_create_function_sql": create_function,
        }
    )

    def same(self, left: str, right: str, has_nulls: Callable[[], bool]) -> str:
        # Postgres can neither hash nor index IS NOT DISTINCT FROM, but it can hash arrays.
        return f"array[{left}] = array[{right}]" if has_nulls() else f"{left} = {right}"

    def open(self, output: dict[str, Any], invocation: Invocation) -> "Warehouse":
        if find_spec("psycopg") is None:
            hint = "Install it with: pip install 'headrace[postgres]'"
            raise UsageError("Running on Postgres needs its driver.", hint=hint)
        from headrace.warehouses.postgres.database import Database

        return Database(output, invocation, self.target_fields(output)["database"])


DIALECT = Postgres()
