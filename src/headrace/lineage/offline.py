"""Compile a node with no warehouse, as on its first build or as on a later one."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

from headrace.compile.compiler import render
from headrace.compile.scope import RunScope
from headrace.compile.windows import Window
from headrace.context.macros import Definition
from headrace.context.runtime import Runtime
from headrace.core.nodes import Code, Member, Node
from headrace.core.resources import Source
from headrace.jinja.scope import computed, exposed
from headrace.lineage.answers import is_only_quoted, needs_query, unseen
from headrace.lineage.request import Branch, Parent, names_of
from headrace.lineage.trace import RELATIONS, UNLISTED, Trace, Untraceable
from headrace.warehouses.column import Column
from headrace.warehouses.connection import Rows, Status
from headrace.warehouses.relation import Relation

# A date spine asks for its length, which changes how many rows it has but not what they read.
_COUNTER = "get_intervals_between"
# The type that templates see for a column whose type is not known. A cast to it changes nothing.
NO_TYPE = "unknown"
# Per-run values are fixed, so that unchanged SQL compiles to the same text.
_BATCH = Window(datetime(2000, 1, 1, tzinfo=UTC), datetime(2000, 1, 2, tzinfo=UTC))


class Compiled(NamedTuple):
    branch: Branch
    # Whether the template asked if its own table exists.
    asked: bool
    # Parents whose columns the template listed, though there may be more than are known.
    assumed: list[str]
    # Every other node whose columns the template listed.
    inspected: set[str]


def relation_of(runtime: Runtime, member: Member) -> Relation:
    if isinstance(member, Source):
        # Named, even if it is a file, so that the name leads back to the source.
        return runtime.dialect.source_relation(member).replace(external=None)
    assert isinstance(member, Node)
    return runtime.workspace.relation(member)


class OfflineCompiler:
    def __init__(
        self,
        runtime: Runtime,
        trace_of: Callable[[str, Code], Trace | None],
        one_row: Callable[[str], list[str]],
    ) -> None:
        """`trace_of` gives the trace of a node for its reader, unless the two form a cycle.
        `one_row` gives the columns of a query that always has exactly one row."""
        self.one_row = one_row
        self.runtime = runtime
        self.trace_of = trace_of
        packages = runtime.macros.packages.values()
        self._counters: list[Definition] = [m[_COUNTER] for m in packages if _COUNTER in m]
        self._counters.append(runtime.macros.built_ins[_COUNTER])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, member in self.runtime.manifest.members.items():
            if member.resource_type in RELATIONS:
                for name in set(names_of(relation_of(self.runtime, member).key)[:2]):
                    found.setdefault(name, []).append(key)
        return found

    def nodes_named(self, name: str) -> list[str]:
        """The project's nodes whose relation has this name, with at least its schema."""
        return self._by_name.get(name, [])

    def compile(self, node: Code, parents: list[Parent], built: Trace | None) -> Compiled:
        """`built` is what the node's own table holds, or None before its first build."""
        warehouse = _Imagined(self, node, parents, built)
        sql, partial = render(self._scope(node, warehouse), node), warehouse.partly_known
        if warehouse.queries:
            empty = _Imagined(self, node, parents, built)
            empty.answer = None
            if not is_only_quoted(sql, render(self._scope(node, empty), node)):
                needs_query()
        if UNLISTED in sql.lower():  # The template has left a place for the other columns.
            partial = {}
        for key, trace in partial.items():
            if not trace.columns:
                name = self.runtime.manifest.members[key].label_in_logs
                raise Untraceable("input columns", f"it depends on the unknown columns of {name}")
        branch = Branch(sql, warehouse.queries)
        return Compiled(branch, warehouse.asked, sorted(partial), warehouse.inspected)

    def _scope(self, node: Code, warehouse: "_Imagined") -> RunScope:
        scope = _OfflineScope(self.runtime, node, warehouse)
        for definition in self._counters:
            scope.override(definition, 2)
        if node.config.get("incremental_strategy") == "microbatch":
            scope.batch = _BATCH
        return scope


class _Imagined:
    """A connection to a warehouse in which the rest of the project is built. It runs no queries."""

    def __init__(
        self, compiler: OfflineCompiler, node: Code, parents: list[Parent], built: Trace | None
    ) -> None:
        self._compiler, self._node, self._parents, self._built = compiler, node, parents, built
        self.asked = False
        self.queries: list[str] = []
        self.answer: str | None = unseen()
        self.partly_known: dict[str, Trace] = {}
        self.inspected: set[str] = set()

    def _node_at(self, relation: Relation) -> str:
        for parent in self._parents:
            if parent.key == relation.key:
                return parent.node
        # Templates often look for their own table in the target's database.
        if relation.key[1:] == self._compiler.runtime.workspace.own_relation(self._node).key[1:]:
            self.asked = True
            return self._node.unique_id
        for key in self._compiler.nodes_named(names_of(relation.key)[0]):
            return key
        raise Untraceable("live query", f"it asks the warehouse about {relation}")

    def find(self, relation: Relation) -> Relation | None:
        is_own = self._node_at(relation) == self._node.unique_id
        return None if is_own and self._built is None else relation.replace(type="table")

    def columns(self, relation: Relation) -> list[Column]:
        key = self._node_at(relation)
        if key == self._node.unique_id:
            trace = self._built or Trace()
        elif (found := self._compiler.trace_of(key, self._node)) is None:
            raise Untraceable("live query", f"it asks the warehouse about {relation}")
        elif not (trace := found).complete:
            self.partly_known[key] = trace
        self.inspected |= {key} - {self._node.unique_id}
        described = [(column.name, column.type or NO_TYPE) for column in trace.columns]
        described += [(UNLISTED, NO_TYPE)] * (not trace.complete)
        return [self._compiler.runtime.dialect.describe(*pair) for pair in described]

    def execute_foreign(self, sql: str, fetch: bool = False, limit: int | None = None) -> Rows:
        names = self._compiler.one_row(sql) or needs_query()
        self.queries.append(sql)
        return Rows(names, [(self.answer,) * len(names)])

    def status(self) -> Status:
        return Status()

    def begin(self) -> None:
        pass

    def __getattr__(self, name: str) -> NoReturn:
        needs_query()


class _OfflineScope(RunScope):
    is_live = False

    def __init__(self, runtime: Runtime, node: Code, warehouse: _Imagined) -> None:
        super().__init__(runtime, node)
        self._warehouse = warehouse

    @property
    def connection(self) -> Any:
        return self._warehouse

    def relation_of(self, node: Node) -> Relation:
        return relation_of(self.runtime, node)

    def resolve_source(self, source: str, table: str) -> Any:
        return super().resolve_source(source, table).replace(external=None)

    def write_run_file(self, sql: str) -> None:
        pass

    # What a template says is meant for a run, and would spoil a report on stdout.

    def warn(self, message: str, code: str, *near: str) -> None:
        pass

    @exposed
    def log(self, msg: Any, info: bool = False) -> str:
        return ""

    @exposed
    def print(self, msg: Any) -> str:
        return ""

    @computed
    def invocation_id(self) -> str:
        return "00000000-0000-4000-8000-000000000000"

    @computed
    def run_started_at(self) -> Any:
        import pytz

        return _BATCH.end.astimezone(pytz.utc)
