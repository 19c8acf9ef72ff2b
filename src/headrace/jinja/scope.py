"""The names that a template can use, looked up only when it asks for them."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

from headrace import DBT_VERSION
from headrace.core.errors import CompileError, nearest, suggestion
from headrace.core.invocation import SECRET_PREFIX, Invocation
from headrace.jinja.scan import has_jinja

if TYPE_CHECKING:
    from headrace.jinja.engine import Engine

ABSENT: Any = object()
# A template's file, and the line of that file on which it starts.
Origin = tuple[str, int]
F = TypeVar("F", bound=Callable[..., Any])


class Return(BaseException):
    """Carries the value of return() out of a macro."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Templates:
    """An invocation's template engine. Jinja is imported only if a template is rendered."""

    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self.code: dict[str, bytes] = {}

    @cached_property
    def engine(self) -> "Engine":
        from headrace.jinja.engine import Engine

        return Engine(self.code)


def exposed(method: F) -> F:
    """Offer a method to templates under its own name, less any trailing underscore."""
    method.exposure = "function"  # type: ignore[attr-defined]
    return method


def computed(method: F) -> F:
    """Offer a method's result to templates; it is called when the name is first used."""
    method.exposure = "value"  # type: ignore[attr-defined]
    return method


class Scope:
    """What every template has, profiles.yml included.

    `reads` collects a key for each outside value that rendering used (see parse.cache).
    """

    members: ClassVar[dict[str, tuple[str, bool]]] = {}
    execute = False
    allows_secrets = False
    requires_vars = True

    def __init__(
        self,
        templates: Templates,
        variables: Mapping[str, Any],
        target: dict[str, Any] | None = None,
        package: str = "",
        reads: set[str] | None = None,
    ) -> None:
        self.templates = templates
        self.invocation = templates.invocation
        self.variables = variables
        self.env: Mapping[str, str] = self.invocation.env
        self.package = package
        self.reads = set() if reads is None else reads
        self.values: dict[str, Any] = {} if target is None else {"target": target}
        self.depth = 0

    def __init_subclass__(cls) -> None:
        cls.collect_members()

    @classmethod
    def collect_members(cls) -> None:
        cls.members = cls.members | {
            name.rstrip("_"): (name, value.exposure == "value")
            for name, value in vars(cls).items()
            if hasattr(value, "exposure")
        }

    def lookup(self, name: str) -> Any:
        values = self.values
        if name in values:
            return values[name]
        found = values[name] = self.find(name)
        return found

    def find(self, name: str) -> Any:
        return self.member(name)

    def member(self, name: str) -> Any:
        if name in self.members:
            attribute, is_value = self.members[name]
            found = getattr(self, attribute)
            return found() if is_value else found
        if name == "target":
            return self.values.get(name, ABSENT)
        from headrace.jinja.functions import FUNCTIONS

        return FUNCTIONS.get(name, ABSENT)

    def names(self) -> Iterable[str]:
        return self.members

    def advice(self, unknown: str) -> str | None:
        return suggestion(unknown, self.names())

    def text(self, source: str, origin: Origin | None = None, lenient: bool = False) -> str:
        if not has_jinja(source):
            return source
        text: str = self.templates.engine.render(source, self, origin, False, lenient)
        return text

    def native(self, source: str, lenient: bool = False) -> Any:
        """Render a YAML value. A lone expression keeps its type."""
        if not has_jinja(source):
            return source.removesuffix("\n")
        return self.templates.engine.render(source, self, None, True, lenient)

    def deep(self, value: Any, skip: Callable[[str], bool] | None = None) -> Any:
        """Render every string in YAML data, but not under the keys that `skip` accepts."""
        if isinstance(value, str):
            return self.native(value)
        if isinstance(value, list):
            return [self.deep(item, skip) for item in value]
        if not isinstance(value, dict):
            return value
        rendered = {}
        for key, item in value.items():
            if key is None or isinstance(key, bool):
                key = str(key).lower()  # JSON has no such keys.
            try:
                rendered[key] = item if skip and skip(key) else self.deep(item, skip)
            except CompileError as error:
                if error.diagnostic.file is None:
                    error.diagnostic.near = (str(key), *error.diagnostic.near)
                raise
        return rendered

    def read_var(self, name: str, default: Any) -> Any:
        self.reads.add(f"var:{self.package}:{name}")
        if name not in self.variables:
            if default is ABSENT and self.requires_vars:
                hint = "Set it with --vars or under `vars:`."
                if similar := nearest(name, self.variables):
                    hint = f"A var named '{similar}' is set, so one of the two may be misspelt."
                raise CompileError(f"Required var '{name}' is not set.", hint=hint)
            return None if default is ABSENT else default
        value = self.variables[name]
        if isinstance(value, str) and has_jinja(value):
            return self.text(value)
        if isinstance(value, (list, dict)) and not self.execute:
            from copy import deepcopy

            return deepcopy(value)  # One file's edits must not reach another's cached facts.
        return value

    @computed
    def var(self) -> "_Var":
        return _Var(self)

    @exposed
    def env_var(self, var: str, default: Any = None) -> Any:
        if var.startswith(SECRET_PREFIX) and not self.allows_secrets:
            raise CompileError(
                f"'{var}' is a secret, so it can be used only in profiles.yml and packages.yml."
            )
        self.reads.add(f"env:{var}")
        value = self.env.get(var, default)
        if value is None:
            raise CompileError(f"The environment variable '{var}' is required but not set.")
        return value

    @exposed
    def return_(self, data: Any = None) -> NoReturn:
        raise Return(data)

    @exposed
    def log(self, msg: Any, info: bool = False) -> str:
        if info:
            self.invocation.emit("JinjaLogInfo", "info", str(msg))
        else:
            self.invocation.emit("JinjaLogDebug", "debug", str(msg))
        return ""

    @exposed
    def print(self, msg: Any) -> str:
        if self.invocation.flags.print:
            self.invocation.answer(str(msg))
        return ""

    @computed
    def flags(self) -> "_Flags":
        return _Flags(self)

    @computed
    def invocation_id(self) -> str:
        self.reads.add("invocation:")
        return self.invocation.id

    @computed
    def run_started_at(self) -> Any:
        import pytz

        self.reads.add("invocation:")
        return self.invocation.started_at.astimezone(pytz.utc)

    @computed
    def thread_id(self) -> str:
        import threading

        return threading.current_thread().name

    @computed
    def modules(self) -> Any:
        from headrace.jinja.functions import Modules

        return Modules(self.reads)

    @computed
    def dbt_version(self) -> str:
        return DBT_VERSION

    @computed
    def context(self) -> "Names":
        return Names(self, self.lookup)

    @computed
    def builtins(self) -> "Names":
        return Names(self, self.member)


Scope.collect_members()


class Names:
    """`context` and `builtins`: a scope's names, as a mapping."""

    def __init__(self, scope: Scope, find: Callable[[str], Any]) -> None:
        self._scope = scope
        self._find = find

    def __getitem__(self, name: str) -> Any:
        found = self._find(name)
        if found is ABSENT:
            raise KeyError(name)
        return found

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not ABSENT

    def __iter__(self) -> Any:
        return iter(self.keys())

    def get(self, name: str, default: Any = None) -> Any:
        found = self._find(name)
        return default if found is ABSENT else found

    def keys(self) -> list[str]:
        return [name for name in self._scope.names() if name in self]

    def items(self) -> list[tuple[str, Any]]:
        return [(name, self[name]) for name in self.keys()]

    def update(self, values: Mapping[str, Any]) -> None:
        self._scope.values.update(values)

    def setdefault(self, name: str, default: Any) -> Any:
        if name not in self:
            self.update({name: default})
        return self[name]


class _Var:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __call__(self, var_name: str, default: Any = ABSENT) -> Any:
        return self._scope.read_var(var_name, default)

    def has_var(self, var_name: str) -> bool:
        self._scope.reads.add(f"var:{self._scope.package}:{var_name}")
        return var_name in self._scope.variables


class _Flags:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __getattr__(self, name: str) -> Any:
        flags = self._scope.invocation.flags
        if not name.isupper() or not hasattr(flags, name.lower()):
            raise AttributeError(name)
        self._scope.reads.add(f"flag:{name.lower()}")
        return getattr(flags, name.lower())
