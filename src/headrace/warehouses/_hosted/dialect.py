"""The base of dialects whose connection and macros come from the vendor's dbt adapter plugin."""

from typing import TYPE_CHECKING, Any

from headrace.core.invocation import Invocation
from headrace.warehouses.unconnected import Unconnected

if TYPE_CHECKING:
    from headrace.warehouses.connection import Warehouse


class Hosted(Unconnected):
    # The distribution that holds the plugin, if it can be hosted.
    plugin: str | None
    # The type for a seed's long fractions, where its loader takes no `decimal(p, s)`.
    exact_seed_type: str | None = None

    def literal(self, value: Any) -> str | None:
        """A seed's value as SQL, where the plugin's own binding of values would change some."""
        return None

    def open(self, output: dict[str, Any], invocation: Invocation) -> "Warehouse":
        if self.plugin is None:
            return super().open(output, invocation)
        from headrace.warehouses._hosted.plugin import load

        plugin = load(self)
        from headrace.warehouses._hosted.database import Database

        return Database(self, plugin, output, invocation)
