"""What can be known of a warehouse without its driver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from headrace.core.invocation import Invocation
from headrace.core.resources import Source
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Policy, Relation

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

    def source_relation(self, source: Source) -> Relation:
        policy = self.quoting.merged(source.quoting)
        return self.relation(source.database, source.schema, source.identifier, None, policy)
