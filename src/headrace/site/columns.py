"""Each node's columns: from the catalog, or else from lineage, with what YAML says of them."""

from msgspec import Struct

from headrace.artifacts.catalog import Catalog
from headrace.core.manifest import Manifest
from headrace.core.nodes import ColumnInfo, Node
from headrace.core.resources import Source
from headrace.lineage import Edge, Lineage, bare_name, whole_name

_SAME_VALUES = ("copy", "rename")
_NO_COLUMNS = ("test", "operation", "function")


class SiteColumn(Struct):
    name: str
    type: str | None
    declared: ColumnInfo | None = None
    description: str = ""
    # The node and column whose description this is, if it is not the column's own.
    inherited: tuple[str, str] | None = None
    # Whether YAML lists it though the warehouse's relation does not have it.
    absent: bool = False


class Columns:
    def __init__(self, manifest: Manifest, catalog: Catalog, lineage: Lineage) -> None:
        self._catalog, self._lineage = catalog, lineage
        self._found: dict[str, dict[str, SiteColumn]] = {}
        # Parents come first, so that a description passes down any number of copies.
        for key in manifest.graph.order:
            member = manifest.members[key]
            if isinstance(member, Node | Source) and member.resource_type not in _NO_COLUMNS:
                self._found[key] = self._gather(member)

    def of(self, key: str) -> dict[str, SiteColumn]:
        """By name, as lineage spells it."""
        return self._found.get(key, {})

    def origin(self, member: Node | Source) -> str:
        if member.unique_id in self._catalog:
            return "catalog"
        trace = self._lineage.of(member.unique_id)
        return "yaml" if isinstance(member, Source) or trace.unknown else "lineage"

    def _gather(self, member: Node | Source) -> dict[str, SiteColumn]:
        table, trace = self._catalog.get(member.unique_id), self._lineage.of(member.unique_id)
        if table:
            found = {
                name.lower(): SiteColumn(name, each.type, None, each.comment or "")
                for name, each in table.columns.items()
            }
        else:
            found = {each.name: SiteColumn(each.name, each.type) for each in trace.columns}
        for declared in member.columns.values():
            name = bare_name(declared.name)
            absent = bool(table) and name not in found and whole_name(declared.name) not in found
            column = found.setdefault(name, SiteColumn(declared.name, None, absent=absent))
            column.declared = declared
            column.description = declared.description.strip() or column.description
            if not table or not column.type:
                column.name = declared.name.strip('"`')
                column.type = declared.data_type or column.type
        for name, column in found.items():
            if not column.description and not trace.unknown and (traced := trace.column(name)):
                self._inherit(column, traced.inputs)
        return found

    def _inherit(self, column: SiteColumn, inputs: list[Edge]) -> None:
        """The branches of a union pass a description on only if they agree."""
        if not inputs or any(edge.kind not in _SAME_VALUES for edge in inputs):
            return
        origins = [self.of(edge.node).get(edge.column) for edge in inputs]
        first = origins[0]
        texts = {each.description if each else "" for each in origins}
        if first and first.description and len(texts) == 1:
            column.description = first.description
            column.inherited = first.inherited or (inputs[0].node, first.name)
