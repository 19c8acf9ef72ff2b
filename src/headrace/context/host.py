"""What the engine asks of the bridge, where a warehouse runs through a dbt adapter plugin."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from headrace.context.macros import MacroTable
    from headrace.context.scope import NodeScope
    from headrace.core.nodes import Node
    from headrace.core.resources import UnitTest
    from headrace.warehouses.relation import Relation


class Host(Protocol):
    @property
    def macros(self) -> "MacroTable":
        """The project's macros over the plugin's, which take the place of our built-ins."""

    @property
    def target(self) -> dict[str, Any]: ...

    def member(self, scope: "NodeScope", name: str, ours: Any) -> Any:
        """One of a scope's names, in the form that the plugin's macros expect."""

    def read(
        self, relation: "Relation", empty: bool, span: tuple[str, datetime, datetime] | None
    ) -> Any:
        """What ref() gives: all of a relation, none of its rows, or a span of one column."""

    def prepare(self, nodes: Iterable["Node"]) -> None:
        """Create the nodes' schemas, and learn what they hold."""

    def clone(self, scope: "NodeScope") -> None: ...

    def last_modified(self, relation: "Relation") -> list[tuple[Any, ...]]:
        """One row: when the warehouse last saw a table change, and the time now."""

    def fixture_sql(
        self, scope: "NodeScope", relation: "Relation", rows: list[dict[str, Any]], label: str
    ) -> str: ...

    def compare(self, scope: "NodeScope", test: "UnitTest", actual: str) -> str | None:
        """How a unit test's rows differ from those expected, if they do."""
