"""Rendering for a run: ref() and source() give real relations, and queries run."""

from typing import Any

from headrace.artifacts.output import write_sql
from headrace.compile.windows import Window, sample_window
from headrace.context.runtime import Runtime
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError, suggestion
from headrace.core.nodes import Member, Node, Ref
from headrace.jinja.scope import ABSENT, computed, exposed
from headrace.warehouses.relation import Relation

# These run after, or apart from, everything that they could depend on.
_UNORDERED = ("operation", "sql_operation")


class _Config:
    def __init__(self, scope: "RunScope") -> None:
        self._scope = scope

    def __call__(self, /, *args: Any, **kwargs: Any) -> str:
        return ""

    def set(self, name: str, value: Any) -> str:
        return ""

    @property
    def model(self) -> Any:
        return self._scope.subject

    def get(self, name: str, default: Any = None, validator: Any = None) -> Any:
        settings = self._scope.settings
        value = settings.get(
            name.replace("_hook", "-hook") if name not in settings else name, default
        )
        if validator is not None and default is not None:
            validator(value)
        return value

    def require(self, name: str, validator: Any = None) -> Any:
        return self._required(name, self.get(name, ABSENT, validator))

    def meta_get(self, name: str, default: Any = None, validator: Any = None) -> Any:
        return self.get("meta", {}).get(name, default)

    def meta_require(self, name: str, validator: Any = None) -> Any:
        return self._required(name, self.meta_get(name, ABSENT))

    def _required(self, name: str, value: Any) -> Any:
        if value is ABSENT:
            raise CompileError(f"The config '{name}' is required but not set.")
        return value

    def persist_relation_docs(self) -> bool:
        return bool(self.get("persist_docs", {}).get("relation"))

    def persist_column_docs(self) -> bool:
        return bool(self.get("persist_docs", {}).get("columns"))


class RunScope(NodeScope):
    execute = True
    # Whether the scope may use the warehouse's plugin.
    is_live = True

    def __init__(self, runtime: Runtime, node: Node | None, package: str | None = None) -> None:
        super().__init__(
            runtime, package or (node.package_name if node else runtime.macros.root), node
        )
        # The ephemeral models read so far, which become CTEs.
        self.ephemerals: dict[str, None] = {}
        self.batch: Window | None = None
        self.host = runtime.host if self.is_live else None
        if self.host:
            self.macros, self.values["target"] = self.host.macros, self.host.target

    def member(self, name: str) -> Any:
        ours = super().member(name)
        return self.host.member(self, name, ours) if self.host else ours

    def find_node(self, ref: Ref) -> Node:
        manifest = self.runtime.manifest
        node = manifest.find_ref(ref, self.package)
        if node is None:
            state = "is disabled" if ref.name in manifest.disabled_by_name else "was not found"
            hint = suggestion(ref.name, manifest.by_ref.keys() - {ref.name})
            raise CompileError(f"ref('{ref.name}') names a node that {state}.", hint=hint)
        return node

    def resolve_ref(self, ref: Ref) -> Any:
        node, subject = self.find_node(ref), self.subject
        is_ordered = subject is not None and subject.resource_type not in _UNORDERED
        if subject and is_ordered and node is not subject and node.unique_id not in subject.parents:
            raise CompileError(
                f"ref('{ref.name}') was not reached while parsing, so the build order ignores it.",
                hint=f"Add this line to the file: -- depends_on: {{{{ ref('{ref.name}') }}}}",
            )
        if node.is_ephemeral:
            if subject is None or subject.resource_type == "operation":
                raise CompileError(f"'{ref.name}' is ephemeral, so an operation cannot read it.")
            self.ephemerals[node.unique_id] = None
        return self._restricted(self.relation_of(node), node)

    def relation_of(self, node: Node) -> Relation:
        runtime = self.runtime
        relation = runtime.workspace.relation(node)
        saved = runtime.deferred.get(node.unique_id)
        flags = self.invocation.flags
        if saved is not None and flags.defer and not node.is_ephemeral:
            favoured = flags.favor_state and node.unique_id not in runtime.selected
            if favoured or self.connection.find(relation) is None:
                return runtime.workspace.relation(saved)
        return relation

    def resolve_source(self, source: str, table: str) -> Any:
        found = self.runtime.manifest.find_source(source, table, self.package)
        if found is None:
            raise CompileError(f"source('{source}', '{table}') was not found, or is disabled.")
        return self._restricted(self.dialect.source_relation(found), found)

    def _restricted(self, relation: Relation, read: Member) -> Any:
        flags, span = self.invocation.flags, None
        if flags.empty:
            relation.restriction = "where false limit 0"
        elif (self.batch or flags.sample) and (column := read.config.get("event_time")):
            window = self.batch or sample_window(str(flags.sample), self.invocation.started_at)
            relation.restriction = f"where {window.condition(column)}"
            span = (column, window.start, window.end)
        return self.host.read(relation, flags.empty, span) if self.host else relation

    def write_run_file(self, sql: str) -> None:
        if self.subject is not None:
            self.subject.build_path = write_sql(self.runtime.workspace, "run", self.subject, sql)

    @computed
    def config(self) -> _Config:
        return _Config(self)

    @computed
    def defer_relation(self) -> Relation | None:
        saved = self.runtime.deferred.get(self.subject.unique_id if self.subject else "")
        return None if saved is None else self.runtime.workspace.relation(saved)

    @exposed
    def function(self, *args: str) -> Relation:
        found = self.runtime.manifest.find_function(args, self.package)
        if found is None:
            raise CompileError(f"function('{args[-1]}') was not found, or is disabled.")
        return self.runtime.workspace.own_relation(found)

    @exposed
    def metric(self, *args: str) -> Any:
        for metric in self.runtime.manifest.metrics.values():
            if metric.name == args[-1]:
                return metric
        raise CompileError(f"metric('{args[-1]}') was not found, or is disabled.")

    @exposed
    def load_agate_table(self) -> Any:
        import agate

        path = f"{self.invocation.root}/{self.runtime.manifest.file_of(self.node)}"
        return agate.Table.from_csv(
            path, encoding="utf-8-sig", delimiter=self.settings["delimiter"]
        )
