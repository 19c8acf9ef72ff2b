"""What can be known of a warehouse without its driver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from headrace.core.background import Background
from headrace.core.invocation import Invocation
from headrace.core.resources import Source
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Policy, Relation
from headrace.warehouses.types import Types

if TYPE_CHECKING:
    from headrace.warehouses.connection import Warehouse


class Dialect(ABC):
    name: str
    relation: type[Relation] = Relation
    column: type[Column] = Column
    quoting = Policy()
    # Constraint type to "enforced" or "not_enforced". A type that is absent is not supported.
    constraints: Mapping[str, str]
    incremental_strategies: tuple[str, ...]
    default_incremental_strategy: str
    # Built-in materializations that count as this adapter's own, and so win over a project's
    # `default` one of the same name.
    materializations: tuple[str, ...] = ()
    # Adapters whose macros serve where this one has none of its own.
    inherits: tuple[str, ...] = ()
    # This warehouse's own words for `database` and `schema`, in profiles and configs.
    config_aliases: Mapping[str, str] = MappingProxyType({})
    # The keys of a target, where a misspelt one would otherwise go unnoticed.
    profile_keys: tuple[str, ...] = ()
    types = Types()
    # Whether one session can reach several databases, and so a schema's name may include one.
    spans_databases = True
    # Whether CREATE OR REPLACE works on any table or view. If not, a new one is swapped in.
    replaces_in_place = True
    # Whether a query's types carry the lengths and precisions that a contract declares.
    contracts_compare_sizes = True
    # Whether `select *` puts the columns of `join ... using` first.
    using_columns_first = False

    @property
    def grammar(self) -> str:
        """The name under which the SQL parser knows this dialect."""
        return self.name

    def quote(self, identifier: object) -> str:
        return self.relation(None, None, None).quoted(str(identifier))

    def describe(self, name: str, data_type: str) -> Column:
        """How the warehouse would report a column that was created with an unquoted name."""
        return self.column(name, data_type)

    def same(self, left: str, right: str, has_nulls: Callable[[], bool]) -> str:
        """SQL for two keys being equal, where NULL matches NULL. `has_nulls` runs a query."""
        return f"{left} is not distinct from {right}"

    def adapter_facts(self, target: Mapping[str, Any]) -> Mapping[str, Any]:
        """The answers of `adapter` methods that take no argument and that only this one has."""
        return {}

    def stand_in(self) -> dict[str, Any]:
        """A profile's output for when there is none. It is never used to connect."""
        return {"type": self.name}

    @abstractmethod
    def target_fields(self, output: dict[str, Any]) -> dict[str, Any]:
        """Check a profile's output, and return the part of it that templates may see."""

    @abstractmethod
    def secrets(self, output: dict[str, Any]) -> list[Any]:
        """The values in a profile's output that must never be shown."""

    @abstractmethod
    def macros(self) -> Mapping[str, Callable[..., str]]:
        """This warehouse's variants of the cross-database macros."""

    @abstractmethod
    def open(self, output: dict[str, Any], invocation: Invocation) -> "Warehouse": ...

    def start_opening(
        self, output: dict[str, Any], invocation: Invocation
    ) -> "Background[Warehouse] | None":
        """Open ahead of need, where that saves time and leaves no trace if it goes unused."""
        return None

    def source_relation(self, source: Source) -> Relation:
        policy = self.quoting.merged(source.quoting)
        return self.relation(source.database, source.schema, source.identifier, None, policy)
