"""A plugin's log events and exceptions, as Headrace's own."""

import re
from typing import Any

from dbt_common import invocation as their_invocation
from dbt_common.context import get_invocation_context, try_get_invocation_context
from dbt_common.context import set_invocation_context as set_context
from dbt_common.events.event_manager import EventManager
from dbt_common.events.event_manager_client import ctx_set_event_manager
from dbt_common.exceptions import CompilationError, DbtRuntimeError

from headrace.core.errors import CompileError, DatabaseError, Diagnostic, Failure
from headrace.core.events import Event
from headrace.core.invocation import Invocation

# The heading of an error that a plugin has wrapped twice, and a server's own stack.
_NOISE = re.compile(r"\ARuntime Error\n|\s*JVM stacktrace:.*", re.S)
_LABEL = re.compile(r"\[(?:\x1b\[\d+m)?WARNING(?:\x1b\[0m)?\]:")


class _Router(EventManager):  # type: ignore[misc]
    """Plugins share one event manager a process, so each thread says whose its events are."""

    def fire_event(
        self,
        e: Any,
        level: Any = None,
        node: Any = None,
        force_warn_or_error_handling: bool = False,
    ) -> None:
        invocation = _owner()
        if invocation is None:
            return
        name, level = type(e).__name__, level or e.level_tag()
        if name == "SQLQuery":
            invocation.emit(name, "debug", e.sql)
        elif level == "warn":
            message = " ".join(_LABEL.sub("", e.message()).split())
            if force_warn_or_error_handling:
                invocation.warn(Diagnostic(message, name))
            else:
                invocation.sink(Event(name, "warn", message, Diagnostic(message, name)))
        elif level == "info":
            invocation.emit(name, "info", e.message())
        elif name.startswith("AdapterEvent"):
            # An error that the plugin logs is also raised, and is shown then.
            invocation.emit(name, "debug", e.message())


def _owner() -> Invocation | None:
    return getattr(try_get_invocation_context(), "headrace_invocation", None)


def report_to(invocation: Invocation) -> None:
    """Claim the events of this thread, and of the threads that the plugin starts from it."""
    if _owner() is not invocation:
        ctx_set_event_manager(_Router())
        set_context(invocation.env)
        # Plugins label their jobs with this, and users join the labels to run_results.json.
        their_invocation._INVOCATION_ID = invocation.id
        get_invocation_context().headrace_invocation = invocation


def translated(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, DbtRuntimeError):
        kind = CompileError if isinstance(error, CompilationError) else DatabaseError
        failure: Failure = kind(_NOISE.sub("", str(error.msg)).strip())
    else:
        failure = DatabaseError(f"{type(error).__name__}: {error}")
    failure.__dict__["original"] = error
    return failure


def original(failure: Failure) -> Exception:
    """What the plugin raised. It catches its own errors around the macros that it calls."""
    found: Exception = failure.__dict__.get("original", failure)
    return found
