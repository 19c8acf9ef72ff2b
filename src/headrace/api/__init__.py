"""Run Headrace from Python, in the shape of dbt's `dbtRunner`."""

from headrace.api.events import EventInfo, EventMsg
from headrace.api.results import CatalogArtifact, NodeResult, RunExecutionResult, RunnerResult
from headrace.api.runner import Runner
from headrace.core.errors import Failure, UsageError
from headrace.core.manifest import Manifest

# dbt's names, so that a script needs only its import changed.
dbtRunner = Runner
dbtRunnerResult = RunnerResult

__all__ = [
    "CatalogArtifact",
    "EventInfo",
    "EventMsg",
    "Failure",
    "Manifest",
    "NodeResult",
    "RunExecutionResult",
    "Runner",
    "RunnerResult",
    "UsageError",
    "dbtRunner",
    "dbtRunnerResult",
]
