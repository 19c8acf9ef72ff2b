"""What an invocation returns. The names of types and fields are dbt's."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec

from headrace.cli.report import elapsed
from headrace.core.invocation import Invocation
from headrace.core.manifest import Manifest
from headrace.core.results import Outcome, Result

if TYPE_CHECKING:
    from headrace.artifacts.catalog import CatalogTable

_RUNNING = frozenset(
    {"build", "run", "test", "seed", "snapshot", "clone", "retry"}
    | {"compile", "show", "run-operation", "freshness"}
)


class NodeResult(Result):
    @property
    def unique_id(self) -> str:
        return self.node.unique_id

    @property
    def agate_table(self) -> Any:
        """After `show`, the rows."""
        if not hasattr(self.detail, "rows"):
            return None
        from headrace.context.statements import agate_table

        return agate_table(*self.detail)

    @property
    def max_loaded_at(self) -> datetime | None:
        """After `source freshness`, the time of the newest row."""
        return self._measured("max_loaded_at")  # type: ignore[no-any-return]

    @property
    def snapshotted_at(self) -> datetime | None:
        return self._measured("snapshotted_at")  # type: ignore[no-any-return]

    @property
    def age(self) -> float | None:
        """The age of the newest row, in seconds."""
        return self._measured("max_loaded_at_time_ago_in_s")  # type: ignore[no-any-return]

    def _measured(self, key: str) -> Any:
        return self.detail.get(key) if isinstance(self.detail, dict) else None


@dataclass(frozen=True)
class RunExecutionResult:
    results: list[NodeResult]
    elapsed_time: float
    generated_at: datetime
    args: dict[str, Any]

    def __iter__(self) -> Iterator[NodeResult]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> NodeResult:
        return self.results[index]


@dataclass(frozen=True)
class CatalogArtifact:
    nodes: "dict[str, CatalogTable]"
    sources: "dict[str, CatalogTable]"
    errors: list[str] | None = None


Value = RunExecutionResult | Manifest | CatalogArtifact | list[str] | bool | None


@dataclass(frozen=True)
class RunnerResult:
    """A failed node or test makes `success` false. `exception` is what stopped a command."""

    success: bool
    exception: BaseException | None = None
    result: Value = None
    # What the command line would have written to stdout.
    output: str = ""


def value_of(invocation: Invocation, outcome: Outcome) -> Value:
    flags = invocation.flags
    if flags.which == "debug":
        return outcome.success
    if flags.which == "generate" and outcome.value is not None:
        tables = outcome.value.items()
        sources = {key: table for key, table in tables if key.startswith("source.")}
        return CatalogArtifact({k: table for k, table in tables if k not in sources}, sources)
    # A retry takes on the name of the command that it repeats.
    if flags.which not in _RUNNING and not outcome.results:
        return outcome.value  # type: ignore[no-any-return]
    results = [NodeResult(*msgspec.structs.astuple(result)) for result in outcome.results]
    for result in results:
        result.message = result.message and invocation.scrub_message(result.message)
    arguments = msgspec.structs.asdict(flags)
    return RunExecutionResult(results, elapsed(invocation), datetime.now(UTC), arguments)
