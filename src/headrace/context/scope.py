"""The scope of a node, hook or operation: macros, and dbt's objects."""

from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

from headrace.context.adapter import Adapter
from headrace.context.exceptions import Exceptions
from headrace.context.macros import BUILT_IN, BuiltIn, Definition, Written
from headrace.context.runtime import Runtime
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError, Diagnostic, Failure, suggestion
from headrace.core.nodes import Config, Node, Ref
from headrace.core.values import is_undefined
from headrace.jinja.scope import Scope, computed, exposed
from headrace.warehouses.relation import Relation, RelationMaker

if TYPE_CHECKING:
    from headrace.warehouses.connection import Connection


class BoundMacro:
    """A project's macro within one scope. It is compiled only if it is called."""

    __slots__ = ("_call", "_scope", "_written")

    def __init__(self, scope: "NodeScope", written: Written) -> None:
        self._scope = scope
        self._written = written
        self._call: Callable[..., Any] | None = None

    @property
    def macro(self) -> Any:
        return self._written.macro

    def get_name(self) -> str:
        return self._written.name

    def get_macro(self) -> Callable[..., Any]:
        if self._call is None:
            scope, (name, unique_id, macro, origin) = self._scope, self._written
            scope.reads.add(unique_id)
            self._call = scope.templates.engine.bind(macro.macro_sql, name, origin, scope)
        return self._call

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        stack = self._scope.stack
        if not stack:
            self._scope.used[self._written.unique_id] = None
        stack.append(self._written.unique_id)
        try:
            return (self._call or self.get_macro())(*args, **kwargs)
        finally:
            stack.pop()

    def __repr__(self) -> str:
        return f"<macro {self._written.unique_id}>"


class Package(Mapping[str, Any]):
    """`dbt`, `dbt_utils` and the like: one package's macros, as a mapping."""

    def __init__(self, scope: "NodeScope", name: str) -> None:
        self._scope = scope
        self._macros = scope.macros.of_package(name)
        self._name = name

    def __getitem__(self, name: str) -> Any:
        return self._scope.bind(self._macros[name])

    def __contains__(self, name: object) -> bool:
        return name in self._macros

    def __iter__(self) -> Any:
        return iter(self._macros)

    def __repr__(self) -> str:
        return f"<package {self._name}>"

    def __len__(self) -> int:
        return len(self._macros)

    def missing_attribute(self, name: str) -> str:
        meant = suggestion(name, self._macros)
        return f"The package '{self._name}' has no macro named '{name}'. {meant or ''}".strip()


def _not_names(wanted: str, args: tuple[Any, ...]) -> CompileError:
    hint = "Put each name in quotes." if any(map(is_undefined, args)) else None
    return CompileError(f"{wanted}, not ({', '.join(map(repr, args))}).", hint=hint)


class _Ref:
    def __init__(self, scope: "NodeScope") -> None:
        self._scope = scope

    @property
    def config(self) -> Any:
        return self._scope.project_config()

    def __call__(self, *args: Any, version: Any = None, v: Any = None, **_: Any) -> Any:
        if len(args) == 2 and args[0] is None:  # A node's `refs` give no package this way.
            args = args[1:]
        if len(args) not in (1, 2) or not all(isinstance(arg, str) for arg in args):
            raise _not_names("ref() takes a name, or a package and a name", args)
        package = str(args[0]) if len(args) == 2 else None
        return self._scope.resolve_ref(
            Ref(str(args[-1]), package, v if version is None else version)
        )


class NodeScope(Scope):
    """Subclasses decide what ref(), source() and `config` do."""

    def __init__(
        self, runtime: Runtime, package: str, node: Node | None, reads: set[str] | None = None
    ) -> None:
        workspace = runtime.workspace
        variables = workspace.variables(package)
        super().__init__(workspace.templates, variables, workspace.target, package, reads)
        self.runtime = runtime
        self.dialect = runtime.dialect
        self.macros = runtime.macros
        self.subject = node
        self.stack: list[str] = []
        # The macros called directly, in order.
        self.used: dict[str, None] = {}
        self.statements: dict[str, Statement] = {}
        # Set for every batch of a microbatch model but the one that creates its table.
        self.continuing = False
        self._bound: dict[str, Any] = {}

    @property
    def node(self) -> Node:
        if self.subject is None:
            raise CompileError("This can be used only while a node is being built.")
        return self.subject

    @property
    def settings(self) -> Config:
        return {} if self.subject is None else self.subject.config

    @property
    def relation(self) -> Relation:
        relation: Relation = self.lookup("this")
        return relation

    @property
    def connection(self) -> "Connection":
        return self.runtime.warehouse.connection

    def resolve_ref(self, ref: Ref) -> Any:
        raise NotImplementedError

    def resolve_source(self, source: str, table: str) -> Any:
        raise NotImplementedError

    def write_run_file(self, sql: str) -> None:
        """Keep the statement that builds the node, under target/run."""

    def find(self, name: str) -> Any:
        definition = self.macros.visible(self.package).get(name)
        if definition is not None:
            return self.bind(definition)
        if name in self.macros.packages or name == BUILT_IN:
            return Package(self, name)
        return self.member(name)

    def names(self) -> Iterable[str]:
        return [*self.members, *self.macros.visible(self.package), *self.macros.packages, BUILT_IN]

    def advice(self, unknown: str) -> str | None:
        for package, macros in self.macros.packages.items():
            if unknown in macros:
                return f"Did you mean '{package}.{unknown}'?"
        return super().advice(unknown) or "If it comes from a package, run `headrace deps`."

    def bind(self, definition: Definition) -> Any:
        bound = self._bound.get(definition.unique_id)
        if bound is None:
            if isinstance(definition, BuiltIn):
                bound = self._bind_built_in(definition)
            else:
                bound = BoundMacro(self, definition)
            self._bound[definition.unique_id] = bound
        return bound

    def override(self, definition: Definition, value: Any) -> None:
        """Make a macro give a fixed value, for a unit test."""
        self._bound[definition.unique_id] = lambda *args, **kwargs: value

    def _bind_built_in(self, definition: BuiltIn) -> Callable[..., Any]:
        stack, (_, unique_id, function) = self.stack, definition

        def call(*args: Any, **kwargs: Any) -> Any:
            if stack:
                return function(self, *args, **kwargs)
            self.used[unique_id] = None
            stack.append(unique_id)
            try:
                return function(self, *args, **kwargs)
            finally:
                stack.pop()

        return call

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call a macro by name, so that a project's version of it takes effect."""
        return self.lookup(name)(*args, **kwargs)

    def call_root(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """The same, where dbt lets only the root project override."""
        return self.bind(self.macros.visible(self.macros.root)[name])(*args, **kwargs)

    def overrides(self, *names: str) -> bool:
        return any(self.macros.is_overridden(name, self.package) for name in names)

    def warn(self, message: str, code: str, *near: str) -> None:
        file = None if self.subject is None else self.runtime.manifest.file_of(self.subject)
        self.invocation.warn(Diagnostic(message, code, file, near=near))

    def project_config(self) -> Any:
        self.reads.add("invocation:")
        return self.runtime.config

    @computed
    def ref(self) -> _Ref:
        return _Ref(self)

    @exposed
    def source(self, *args: Any) -> Any:
        if len(args) != 2 or not all(isinstance(arg, str) for arg in args):
            raise _not_names("source() takes a source name and a table name", args)
        return self.resolve_source(str(args[0]), str(args[1]))

    @computed
    def this(self) -> Relation | None:
        node = self.subject
        if node is None or node.resource_type == "operation":
            return None
        return self.runtime.workspace.own_relation(node)

    @computed
    def model(self) -> dict[str, Any]:
        if self.subject is None:
            return {"package_name": self.package, "resource_type": "macro"}
        fields = self.subject.to_dict()
        fields["config"] = {k: v for k, v in fields["config"].items() if v is not None}
        fields["compiled_sql"] = fields.get("compiled_code")
        return {key: value for key, value in fields.items() if value is not None}

    @computed
    def schema(self) -> Any:
        return self.subject.schema if self.subject else self.values["target"]["schema"]

    @computed
    def database(self) -> Any:
        return self.subject.database if self.subject else self.values["target"]["database"]

    @computed
    def sql(self) -> str | None:
        return getattr(self.subject, "compiled_code", None)

    @computed
    def compiled_code(self) -> str | None:
        return self.sql()

    @computed
    def pre_hooks(self) -> Any:
        return self.settings.get("pre-hook") or []

    @computed
    def post_hooks(self) -> Any:
        return self.settings.get("post-hook") or []

    @computed
    def execute_(self) -> bool:
        return self.execute

    @computed
    def project_name(self) -> str:
        return self.macros.root

    @computed
    def adapter(self) -> Adapter:
        return Adapter(self)

    @computed
    def api(self) -> dict[str, Any]:
        return {
            "Relation": RelationMaker(self.dialect.relation, self.runtime.workspace.quoting),
            "Column": self.dialect.column,
        }

    @computed
    def column(self) -> Any:
        return self.dialect.column

    @computed
    def exceptions(self) -> Exceptions:
        return Exceptions(self)

    @computed
    def graph(self) -> dict[str, Any]:
        return self.runtime.graph if self.execute else {}

    @computed
    def selected_resources(self) -> list[str]:
        return sorted(self.runtime.selected)

    @computed
    def invocation_args_dict(self) -> dict[str, Any]:
        self.reads.add("invocation:")
        return self.runtime.arguments

    @computed
    def dbt_metadata_envs(self) -> dict[str, str]:
        self.reads.add("invocation:")
        return self.invocation.custom_env

    @computed
    def context_macro_stack(self) -> Any:
        return SimpleNamespace(call_stack=self.stack)

    @computed
    def sql_now(self) -> str:
        return str(self.call("current_timestamp"))

    @computed
    def validation(self) -> dict[str, Any]:
        return {"any": _AnyOf()}

    @exposed
    def render(self, string: Any) -> Any:
        return self.text(string) if isinstance(string, str) else str(string)

    @exposed
    def write(self, payload: Any) -> str:
        self.write_run_file(str(payload))
        return ""

    @exposed
    def load_result(self, name: str) -> Statement | None:
        return self.statements.get(name)

    @exposed
    def store_result(self, name: str, response: Any, agate_table: Any = None) -> str:
        self.statements[name] = Statement(response, table=agate_table)
        return ""

    @exposed
    def store_raw_result(
        self,
        name: str,
        message: Any = None,
        code: Any = None,
        rows_affected: Any = None,
        agate_table: Any = None,
    ) -> str:
        return self.store_result(name, Response(message, code, rows_affected), agate_table)

    @exposed
    def try_or_compiler_error(
        self, message_if_exception: str, func: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> Any:
        try:
            return func(*args, **kwargs)
        except (Failure, ValueError, TypeError, LookupError, ArithmeticError):
            raise CompileError(message_if_exception) from None

    @exposed
    def debug(self) -> NoReturn:
        raise CompileError("debug() is not supported. Use log(value, info=true).")


class _AnyOf:
    """`validation.any[str, 'a']`: a validator that accepts the listed types and values."""

    def __getitem__(self, allowed: Any) -> Callable[[Any], None]:
        options = allowed if isinstance(allowed, tuple) else (allowed,)

        def validate(value: Any) -> None:
            if not any(
                isinstance(value, o) if isinstance(o, type) else value == o for o in options
            ):
                raise CompileError(f"'{value}' is not one of {', '.join(map(str, options))}.")

        return validate
