"""What became of a node, and of a whole command."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from headrace.core.errors import Diagnostic
from headrace.core.nodes import Member

FAILED = frozenset({"error", "fail", "runtime error", "partial success"})
UNFINISHED = FAILED | {"skipped"}


class Timing(Struct):
    name: str
    started_at: datetime
    completed_at: datetime

    def to_dict(self) -> Any:
        return msgspec.to_builtins(self)


class Result(Struct):
    """The `results` of an on-run-end hook are these, so the field names are dbt's."""

    node: Member
    status: str
    message: str | None = None
    failures: int | None = None
    adapter_response: dict[str, Any] = {}
    timing: list[Timing] = []
    thread_id: str = "main"
    execution_time: float = 0.0
    batch_results: dict[str, list[tuple[datetime, datetime]]] | None = None
    diagnostic: Diagnostic | None = None
    # What a command adds for its own output: a freshness measurement, or rows to show.
    detail: Any = None

    def to_dict(self) -> Any:
        fields = msgspec.structs.asdict(self)
        del fields["diagnostic"], fields["detail"]
        return msgspec.to_builtins(fields, enc_hook=str)


class Outcome(Struct):
    success: bool = True
    results: list[Result] = []
    # What the Python API returns in place of results: a manifest, a catalog or lines.
    value: Any = None
