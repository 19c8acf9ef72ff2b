"""What the engine tells its caller while it works."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from headrace.core.errors import Diagnostic

# "result" is a command's answer, bound for stdout. Everything else is a log.
Level = Literal["debug", "info", "warn", "error", "result"]


class Event(Struct):
    """`name` is dbt's event name where dbt has one. `subject` is a node or a result."""

    name: str
    level: Level
    message: str
    diagnostic: Diagnostic | None = None
    subject: Any = None


Sink = Callable[[Event], None]
