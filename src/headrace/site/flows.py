"""Column lineage in the form that web/trace.js follows."""

from msgspec import Struct

from headrace.core.manifest import Manifest
from headrace.core.nodes import Code, Member
from headrace.core.resources import Exposure
from headrace.lineage import ALL, Edge, Lineage
from headrace.site.columns import Columns
from headrace.site.listing import Listing

# In place of a column's position: the node as a whole.
WHOLE = -1


class Flow(Struct, omit_defaults=True):
    columns: list[str]
    # Own column, parent, the parent's column, and one of copy, derive, rows and unknown.
    edges: list[tuple[int, int, int, str]] = []
    untraced: str | None = None


class Flows:
    def __init__(
        self, manifest: Manifest, listing: Listing, columns: Columns, lineage: Lineage
    ) -> None:
        self._manifest, self._listing, self._lineage = manifest, listing, lineage
        keys = listing.positions
        self._flows = {key: Flow([c.name for c in columns.of(key).values()]) for key in keys}
        self._places = {key: {name: at for at, name in enumerate(columns.of(key))} for key in keys}
        self._pending = [(key, name) for key in keys for name in self._places[key]]
        for member in listing.resources:
            if isinstance(member, Member) and member.resource_type != "test":
                self._link_whole(member)
        # The list grows: a node may read a column that its parent has but does not list.
        for key, name in self._pending:
            self._link_column(manifest.members[key], name)

    @property
    def in_order(self) -> list[Flow]:
        return list(self._flows.values())

    def _link_whole(self, member: Member) -> None:
        key, trace = member.unique_id, self._lineage.of(member.unique_id)
        if isinstance(member, Exposure):
            for parent, name in trace.reads:
                # A name that is given with no parent is asked of each of them.
                if name in (ALL, *self._places[parent]) or self._lineage.of(parent).column(name):
                    self._add(key, WHOLE, Edge(parent, name, "copy"))
        elif trace.unknown or not isinstance(member, Code):
            self._add_unknown(member, WHOLE)
        if trace.unknown:
            message = trace.unknown.message
            self._flows[key].untraced = f"{message[:1].upper()}{message[1:].rstrip('.')}."
        for node, column in dict.fromkeys((edge.node, edge.column) for edge in trace.rows):
            self._add(key, WHOLE, Edge(node, column, "rows"))
        for edge in trace.others.inputs if trace.others else ():
            if edge.kind != "copy":
                self._add(key, WHOLE, Edge(edge.node, edge.column, "unknown"))

    def _link_column(self, member: Member, name: str) -> None:
        key, trace = member.unique_id, self._lineage.of(member.unique_id)
        at = self._places[key][name]
        if column := trace.column(name) or trace.column(name.partition(".")[0]):
            for edge in column.inputs:
                self._add(key, at, edge)
        elif not trace.unknown:
            # The warehouse or YAML has a column that today's SQL does not give.
            self._add_unknown(member, at)
        # A parent's column goes on through `select *`, whether or not anything lists it.
        for child in self._manifest.graph.children[key] if not trace.complete else ():
            later = self._lineage.of(child) if child in self._flows else None
            passes = later and later.others and Edge(key, ALL, "copy") in later.others.inputs
            if passes and later and name not in later.excluded:
                self._place(child, name)

    def _add_unknown(self, member: Member, at: int) -> None:
        for parent in member.parents:
            self._add(member.unique_id, at, Edge(parent, ALL, "unknown"))

    def _add(self, key: str, at: int, edge: Edge) -> None:
        if edge.node in self._flows and edge.node != key:
            column = WHOLE if edge.column == ALL else self._place(edge.node, edge.column)
            kind = "copy" if edge.kind == "rename" else edge.kind
            self._flows[key].edges.append((at, self._listing.positions[edge.node], column, kind))

    def _place(self, key: str, name: str) -> int:
        places = self._places[key]
        if name not in places:
            places[name] = len(places)
            self._flows[key].columns.append(name)
            self._pending.append((key, name))
        return places[name]
