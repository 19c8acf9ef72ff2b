"""What the last build and the last freshness check left in the target folder."""

import os
from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct

from headrace.core.errors import Diagnostic
from headrace.project.workspace import Workspace

# `compile` and `show` write results too, but their successes build nothing.
_BUILDS = ("build", "run", "test", "seed", "snapshot", "clone", "retry")


class _Timing(Struct):
    completed_at: str | None = None


class Outcome(Struct):
    """A result without its message, which may quote a row and so is not for publishing."""

    unique_id: str
    status: str
    timing: list[_Timing] = []
    execution_time: float = 0.0
    failures: int | None = None
    max_loaded_at: str | None = None
    snapshotted_at: str | None = None
    max_loaded_at_time_ago_in_s: float | None = None

    def as_run(self) -> dict[str, Any]:
        at = self.timing[-1].completed_at if self.timing else None
        return {"status": self.status, "at": at, "seconds": self.execution_time}

    def as_freshness(self) -> dict[str, Any]:
        # An empty source is reported as last loaded in the year 1.
        has_rows = not (self.max_loaded_at or "0001").startswith("0001")
        return {
            "loadedAt": self.max_loaded_at if has_rows else None,
            "age": self.max_loaded_at_time_ago_in_s if has_rows else None,
            "at": self.snapshotted_at,
        }


class _Metadata(Struct):
    invocation_started_at: str | None = None


class _Arguments(Struct):
    which: str = ""


class _Results(Struct):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    args: _Arguments = msgspec.field(default_factory=_Arguments)
    results: list[Outcome] = []
    elapsed_time: float = 0.0


class History:
    def __init__(self, workspace: Workspace) -> None:
        run = _read(workspace, "run_results.json")
        self._run = run if run.args.which in _BUILDS else _Results()
        results = (*self._run.results, *_read(workspace, "sources.json").results)
        self.outcomes = {each.unique_id: each for each in results if each.status != "no-op"}

    def status(self, key: str) -> str | None:
        outcome = self.outcomes.get(key)
        return outcome.status if outcome else None

    def summary(self) -> dict[str, Any] | None:
        run = self._run
        counts = Counter(each.status for each in run.results if each.status != "no-op")
        found = {
            "command": run.args.which,
            "at": run.metadata.invocation_started_at,
            "seconds": run.elapsed_time,
            "counts": counts.most_common(),
        }
        return found if counts else None


def _read(workspace: Workspace, name: str) -> _Results:
    try:
        with open(os.path.join(workspace.target_folder, name), "rb") as file:
            return msgspec.json.decode(file.read(), type=_Results)
    except FileNotFoundError:
        return _Results()
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        message = f"The site shows nothing from {name}, which cannot be read: {error}"
        workspace.invocation.warn(Diagnostic(message, "UnreadableResults"))
        return _Results()
