"""The table of built-in macros, filled as their modules are imported."""

from collections.abc import Callable
from typing import Any, TypeVar

from headrace.context.macros import BUILT_IN
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError

F = TypeVar("F", bound=Callable[..., Any])
MACROS: dict[str, Callable[..., Any]] = {}


def macro(function: F) -> F:
    """Register a function of (scope, ...) under its own name."""
    MACROS[function.__name__.rstrip("_")] = function
    return function


def dispatched(function: F) -> F:
    """Register a function as `default__name`, behind a `name` that dispatches."""
    _register(function.__name__.rstrip("_"), function, function, 1)
    return function


def sql_text(**functions: Callable[..., Any]) -> None:
    """The same for functions that need no scope."""
    for name, function in functions.items():
        _register(name.rstrip("_"), without_scope(function), function, 0)


def without_scope(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda scope, /, *args, **kwargs: function(*args, **kwargs)


def _register(name: str, default: Callable[..., Any], shape: Any, skipped: int) -> None:
    code = shape.__code__
    parameters = code.co_varnames[skipped : code.co_argcount]
    defaults = dict(zip(reversed(parameters), reversed(shape.__defaults__ or ()), strict=False))

    def front(scope: NodeScope, /, *args: Any, **kwargs: Any) -> Any:
        # A variant gets every argument by position, so its parameters may have other names.
        rest = [kwargs.pop(p, defaults.get(p, "")) for p in parameters[len(args) :]]
        if kwargs or len(args) > len(parameters):
            raise CompileError(f"The macro '{name}' takes ({', '.join(parameters)}).")
        return scope.bind(scope.macros.dispatch(name, BUILT_IN, scope.package))(*args, *rest)

    MACROS[name] = front
    MACROS[f"default__{name}"] = default


def ours(scope: NodeScope, name: str, /, *args: Any) -> Any:
    """Call `dbt.name`: a project's variant applies, but not its own macro of that bare name."""
    return MACROS[name](scope, *args)
