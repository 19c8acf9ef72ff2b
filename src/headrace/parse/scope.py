"""Rendering while parsing: ref(), source() and config() are recorded, and nothing is run."""

from typing import Any

from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError, suggestion
from headrace.core.nodes import Code, Config, Node, Ref
from headrace.core.values import is_undefined
from headrace.jinja.scope import Scope, computed, exposed
from headrace.parse.configs import merge
from headrace.parse.reader import Reader


class _ConfigCalls:
    def __init__(self, scope: "ParseScope") -> None:
        self._scope = scope

    def __call__(self, /, *args: Any, **kwargs: Any) -> str:
        if args and (kwargs or len(args) > 1 or not isinstance(args[0], dict)):
            raise CompileError("config() takes keyword arguments, or one dictionary.")
        given = args[0] if args else kwargs
        values = {key: None if is_undefined(value) else value for key, value in given.items()}
        self._scope.calls = merge(self._scope.calls, values, keep_plus=True)
        self._scope.written |= values
        return ""

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    def get(self, *args: Any, **kwargs: Any) -> str:
        """A node's config is not known until it has been parsed."""
        return ""

    require = meta_get = meta_require = get

    def persist_relation_docs(self) -> bool:
        return False

    persist_column_docs = persist_relation_docs


class ParseScope(NodeScope):
    requires_vars = False

    def __init__(self, reader: Reader, node: Node | None, package: str | None = None) -> None:
        super().__init__(reader.runtime, package or reader.package, node, reader.reads)
        self.reader = reader
        # The config() calls joined, and as they were written.
        self.calls: Config = {}
        self.written: Config = {}
        self.refs: list[Ref] = []
        self.sources: list[tuple[str, str]] = []
        self.metrics: list[list[str]] = []
        self.functions: list[list[str]] = []

    def resolve_ref(self, ref: Ref) -> Any:
        self.refs.append(ref)
        return self._stand_in()

    def resolve_source(self, source: str, table: str) -> Any:
        self.sources.append((source, table))
        return self._stand_in()

    def _stand_in(self) -> Any:
        target = self.values["target"]
        name = self.subject.alias if self.subject else "unknown"
        quoting = self.runtime.workspace.quoting
        return self.dialect.relation(target["database"], target["schema"], name, None, quoting)

    def warn(self, message: str, code: str, *near: str) -> None:
        self.reader.warn(message, code, *near)

    def record(self, node: Code) -> None:
        node.refs, node.sources = self.refs, self.sources
        node.metrics, node.functions = self.metrics, self.functions
        node.depends_on.macros = list(self.used)

    @computed
    def config(self) -> _ConfigCalls:
        return _ConfigCalls(self)

    @exposed
    def metric(self, *args: str) -> str:
        self.metrics.append(list(args))
        return args[-1]

    @exposed
    def function(self, *args: str) -> Any:
        self.functions.append(list(args))
        return self._stand_in()


class YamlScope(Scope):
    """The scope of a property file: vars, the target and doc blocks, but no macros."""

    def __init__(self, reader: Reader) -> None:
        workspace, package = reader.workspace, reader.package
        variables = workspace.variables(package)
        super().__init__(workspace.templates, variables, workspace.target, package, reader.reads)
        self.reader = reader
        self.values["project_name"] = workspace.root.name
        self._docs_used: list[str] = []

    def description(self, entry: Config) -> tuple[str, list[str]]:
        """An entry's description, and the ids of the doc blocks in it."""
        text = entry.get("description")
        if text is None:
            return "", []
        self._docs_used = []
        try:
            return self.text(str(text)), self._docs_used
        except CompileError as error:
            raise error.at(self.reader.file.shown, entry.get("name", "")) from None

    @exposed
    def doc(self, *args: str) -> str:
        if len(args) not in (1, 2):
            raise CompileError("doc() takes a name, or a package and a name.")
        name, inputs = args[-1], self.reader.inputs
        self.reads.add(f"doc:{name}")
        found = inputs.find_doc(name, args[0] if len(args) == 2 else None, self.package)
        if found is None:
            hint = suggestion(name, inputs.docs)
            raise CompileError(f"There is no doc block named '{name}'.", near=[name], hint=hint)
        self._docs_used.append(found.unique_id)
        return found.block_contents
