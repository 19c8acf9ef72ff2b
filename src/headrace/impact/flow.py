"""The lineage of a whole project as one graph, to be followed downstream."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from headrace.core.errors import Diagnostic, suggestion
from headrace.core.nodes import Code
from headrace.lineage import ALL, RELATIONS, Lineage
from headrace.lineage.exposures import KEY, referenced_columns

# In place of a column: a node's rows, and so every one of its columns.
WHOLE = ""


class Spot(NamedTuple):
    """A column of a node, its unlisted columns (ALL), or the whole of it."""

    node: str
    column: str = WHOLE


class Step(NamedTuple):
    spot: Spot
    # An edge's kind, or: rows, reads, tests, unknown.
    how: str


# Each spot that was reached, with the step that leads back from it; None for a starting point.
Reach = dict[Spot, Step | None]


class _Uses:
    """What one node's readers do with its columns."""

    def __init__(self) -> None:
        self.by_column: dict[str, list[Step]] = {}
        self.of_any: list[Step] = []
        self.of_rows: list[Step] = []
        self.of_unlisted: list[Step] = []
        # Readers that pass on, by `select *`, the columns that they do not list.
        self.passing: dict[str, None] = {}
        self.named: dict[str, set[str]] = {}


class Flow:
    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self.manifest = manifest = lineage.manifest
        self._uses: dict[str, _Uses] = {}
        self._readers: dict[str, dict[str, None]] = {}
        # The graph lacks the readers that name a relation without ref().
        self._hidden: dict[str, list[str]] = {}
        for key, member in manifest.members.items():
            if member.resource_type in RELATIONS:
                for table in lineage.of(key).tables:
                    if table not in member.parents:
                        self._hidden.setdefault(table, []).append(key)
        self.referenced = {
            k: referenced_columns(manifest, e) for k, e in manifest.exposures.items()
        }

    def readers(self, key: str) -> Collection[str]:
        """In order of their ids."""
        if key not in self._readers:
            found = (*self.manifest.graph.children[key], *self._hidden.get(key, ()))
            self._readers[key] = dict.fromkeys(sorted(found))
        return self._readers[key]

    def naming(self, spot: Spot) -> Collection[str]:
        """The readers that ask for a column by name, and so fail without it."""
        return self._uses_of(spot.node).named.get(spot.column, ())

    def names_read(self, key: str) -> Iterable[str]:
        return self._uses_of(key).named

    def reading_all(self, key: str) -> list[str]:
        """The exposures that read a node directly, and do not say which of its columns."""
        return [
            reader
            for reader in self.readers(key)
            if reader in self.referenced and key not in self.referenced[reader]
        ]

    def misspelt(self) -> Iterator[Diagnostic]:
        """A wrong name in referenced_columns would make an exposure look safe."""
        for key, parents in self.referenced.items():
            exposure = self.manifest.exposures[key]
            for name in sorted(set().union(*parents.values())):
                traces = [self.lineage.of(p) for p, names in parents.items() if name in names]
                if all(trace.column(name) is None for trace in traces):
                    yield Diagnostic(
                        f"The exposure '{exposure.name}' lists the column '{name}', which it "
                        "cannot get from what it depends on.",
                        "UnknownReferencedColumn",
                        self.manifest.file_of(exposure),
                        near=(exposure.name, KEY, name),
                        hint=suggestion(name, [n for trace in traces for n in trace.by_name]),
                    )

    def onward(self, spot: Spot) -> Iterator[Step]:
        """What a change at one spot changes next."""
        uses = self._uses_of(spot.node)
        if spot.column == WHOLE:
            yield from uses.of_rows
            return
        listed = self.lineage.of(spot.node).by_name
        if spot.column == ALL:
            for name, steps in uses.by_column.items():
                yield from steps if name not in listed else ()
        else:
            yield from uses.by_column.get(spot.column, ())
        yield from uses.of_any
        yield from uses.of_unlisted if spot.column not in listed else ()
        for reader in uses.passing:
            if self.passes_on(spot, reader):
                yield Step(Spot(reader, spot.column), "copy")

    def passes_on(self, spot: Spot, reader: str) -> bool:
        """Whether a reader's `select *` takes a column that the reader does not list."""
        if reader not in self._uses_of(spot.node).passing:
            return False
        trace = self.lineage.of(reader)
        return spot.column not in trace.by_name and spot.column not in trace.excluded

    def reach(self, starts: Iterable[Spot]) -> Reach:
        """Breadth first, so that each path back is a shortest one."""
        found: Reach = dict.fromkeys(starts)
        pending = list(found)
        for spot in pending:
            for target, how in self.onward(spot):
                if target not in found:
                    found[target] = Step(spot, how)
                    pending.append(target)
        return found

    def _uses_of(self, key: str) -> _Uses:
        if key not in self._uses:
            self._uses[key] = uses = _Uses()
            for reader in self.readers(key):
                self._add_reader(uses, key, reader)
        return self._uses[key]

    def _add_reader(self, uses: _Uses, key: str, reader: str) -> None:
        member, trace = self.manifest.members[reader], self.lineage.of(reader)
        whole, is_test = Spot(reader), member.resource_type in ("test", "unit_test")
        own = "tests" if is_test else "reads"
        named = [name for node, name in trace.reads if node == key and name != ALL]
        kinds = (member.resource_type, self.manifest.members[key].resource_type)
        if trace.unknown or "function" in kinds or not (isinstance(member, Code) or named):
            own = "unknown" if trace.unknown else own
            uses.of_any.append(Step(whole, own))
            uses.of_rows.append(Step(whole, own))
        has_columns = member.resource_type in (*RELATIONS, "analysis")
        if key in trace.tables:
            uses.of_rows.append(Step(whole, "rows" if has_columns else own))
        for name in named:
            uses.named.setdefault(name, set()).add(reader)
            if not has_columns:
                uses.by_column.setdefault(name, []).append(Step(whole, own))
        # A test passes or fails by its rows, whatever columns it shows.
        columns = [*trace.columns, *filter(None, [trace.others])] if has_columns else []
        targets = [(Spot(reader, column.name), column.inputs) for column in columns]
        for target, edges in (*targets, (whole, trace.rows)):
            for edge in edges:
                if edge.node != key:
                    continue
                step = Step(target, edge.kind if has_columns else own)
                if edge.kind == "unlisted":
                    uses.of_unlisted.append(step)
                elif edge.column != ALL:
                    uses.by_column.setdefault(edge.column, []).append(step)
                elif edge.kind == "copy":
                    uses.passing[reader] = None
                else:
                    uses.of_any.append(step)
