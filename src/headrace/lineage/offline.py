"""Compile a node with no warehouse, as on its first build or as on a later one."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple, NoReturn

from headrace.compile.compiler import render
from headrace.compile.scope import RunScope
from headrace.compile.windows import Window
from headrace.context.runtime import Runtime
from headrace.core.nodes import Code, Member, Node
from headrace.core.resources import Source
from headrace.jinja.scope import computed, exposed
from headrace.lineage.trace import Cause, Trace, Unknown
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation

Key = tuple[str, str, str]
# The type that templates see for a column whose type is not known. A cast to it changes nothing.
NO_TYPE = "unknown"
# Per-run values are fixed, so that unchanged SQL compiles to the same text.
_BATCH = Window(datetime(2000, 1, 1, tzinfo=UTC), datetime(2000, 1, 2, tzinfo=UTC))


class Untraceable(BaseException):
    """Not an Exception, so that no template or engine code mistakes it for its own failure."""

    def __init__(self, cause: Cause, message: str) -> None:
        self.unknown = Unknown(cause, message)


class Compiled(NamedTuple):
    sql: str
    # Whether the template asked if its own table exists.
    asked: bool
    # Parents whose columns the template listed, though there may be more than are known.
    assumed: list[str]
    # The keys of the outside values that it used (see parse.cache).
    reads: set[str]


def relation_of(runtime: Runtime, member: Member) -> Relation:
    if isinstance(member, Source):
        # Named, even if it is a file, so that the name leads back to the source.
        return runtime.dialect.source_relation(member).replace(external=None)
    assert isinstance(member, Node)
    return runtime.workspace.relation(member)


def compile_offline(
    runtime: Runtime,
    node: Code,
    parents: dict[Key, str],
    trace_of: Callable[[str], Trace],
    built: Trace | None,
) -> Compiled:
    """`built` is what the node's own table holds, or None before its first build."""
    warehouse = _Imagined(runtime, node, parents, trace_of, built)
    scope = _OfflineScope(runtime, node, warehouse)
    if node.config.get("incremental_strategy") == "microbatch":
        scope.batch = _BATCH
    return Compiled(render(scope, node), warehouse.asked, sorted(warehouse.assumed), scope.reads)


class _Imagined:
    """A connection to a warehouse in which every parent is built. It runs no queries."""

    def __init__(
        self,
        runtime: Runtime,
        node: Code,
        parents: dict[Key, str],
        trace_of: Callable[[str], Trace],
        built: Trace | None,
    ) -> None:
        self._runtime, self._node, self._parents = runtime, node, parents
        self._trace_of, self._built = trace_of, built
        self.asked = False
        self.assumed: set[str] = set()

    def _is_own(self, relation: Relation) -> bool:
        return relation.key == self._runtime.workspace.own_relation(self._node).key

    def find(self, relation: Relation) -> Relation | None:
        if self._is_own(relation):
            self.asked = True
            if self._built is None:
                return None
        elif relation.key not in self._parents:
            raise Untraceable("live query", f"it asks the warehouse whether {relation} exists")
        return relation.replace(type="table")

    def columns(self, relation: Relation) -> list[Column]:
        if self.find(relation) is None:
            return []
        key = self._parents.get(relation.key)
        trace = self._trace_of(key) if key else self._built
        assert trace is not None
        if not trace.complete:
            if not trace.columns:
                name = relation.identifier
                raise Untraceable("input columns", f"it lists the unknown columns of {name}")
            self.assumed.update([key] if key else [])
        dialect = self._runtime.dialect
        return [dialect.describe(each.name, each.type or NO_TYPE) for each in trace.columns]

    def begin(self) -> None:
        pass

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable("live query", "its SQL depends on the result of a query")


class _OfflineScope(RunScope):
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
