"""The base of dialects that Headrace can read and trace, but not run on."""

import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from headrace.core.errors import ProjectError, UsageError
from headrace.core.invocation import Invocation
from headrace.warehouses.column import Column
from headrace.warehouses.dialect import Dialect
from headrace.warehouses.relation import Relation

if TYPE_CHECKING:
    from headrace.warehouses.connection import Warehouse

_SENSITIVE = re.compile("secret|pass|token|key", re.I)
Macros = Mapping[str, Callable[..., str]]


def backticked(name: object) -> str:
    return "`" + str(name).replace("`", "``") + "`"


class BacktickRelation(Relation):
    def quoted(self, identifier: str) -> str:
        return backticked(identifier)


class BacktickColumn(Column):
    STRINGS = Column.STRINGS | {"string"}
    FLOATS = Column.FLOATS | {"float64"}
    INTEGERS = Column.INTEGERS | {"int64", "tinyint", "long"}

    @property
    def quoted(self) -> str:
        return backticked(self.column)

    @property
    def data_type(self) -> str:
        return self.dtype


def constraints(enforced: str, not_enforced: str = "") -> Mapping[str, str]:
    return MappingProxyType(
        dict.fromkeys(enforced.split(), "enforced")
        | dict.fromkeys(not_enforced.split(), "not_enforced")
    )


def type_macros(**names: str) -> Macros:
    """`type_string()` and the like, from each one's answer."""

    def giving(name: str) -> Callable[[], str]:
        return lambda: name

    return {f"type_{kind}": giving(name) for kind, name in names.items()}


class Unconnected(Dialect):
    title: str
    # The profile's fields that templates see in `target`, beside the database and schema.
    shown: tuple[str, ...] = ()
    default_database: str | None = None
    needs_database = True
    own_macros: Macros = MappingProxyType({})
    using_columns_first = True

    def target_fields(self, output: dict[str, Any]) -> dict[str, Any]:
        given = {self.config_aliases.get(key, key): value for key, value in output.items()}
        given["database"] = given.get("database") or self.default_database
        for key in ("database", "schema") if self.needs_database else ("schema",):
            if not given.get(key):
                raise ProjectError(f"A {self.title} target needs `{key}:`.")
        fields = {key: given.get(key) for key in self.shown}
        fields |= {key: given[key] and str(given[key]) for key in ("database", "schema")}
        return fields | {alias: fields[key] for alias, key in self.config_aliases.items()}

    def stand_in(self) -> dict[str, Any]:
        database = {"database": "analytics"} if self.needs_database else {}
        return super().stand_in() | database | {"schema": "main"}

    def secrets(self, output: dict[str, Any]) -> list[Any]:
        groups = [output, *(value for value in output.values() if isinstance(value, dict))]
        return [
            value
            for group in groups
            for key, value in group.items()
            if _SENSITIVE.search(str(key)) and isinstance(value, str)
        ]

    def macros(self) -> Macros:
        return self.own_macros

    def open(self, output: dict[str, Any], invocation: Invocation) -> "Warehouse":
        raise UsageError(
            f"Running on {self.title} is not supported.",
            hint="parse, ls, lineage, impact and check need no connection, and work on it.",
        )
