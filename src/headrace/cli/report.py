"""The words for what happens in a run: a line for each node, notices, and the closing summary."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from headrace.cli.diagnostics import describe
from headrace.core.events import Event
from headrace.core.invocation import Invocation
from headrace.core.nodes import Member, Node
from headrace.core.results import FAILED, Result

_WORDS = {
    "success": "OK",
    "skipped": "SKIP",
    "runtime error": "ERROR",
    "partial success": "PARTIAL",
}


def status_word(result: Result) -> str:
    return _WORDS.get(result.status) or result.status.upper()


def subject(node: Member) -> str:
    if isinstance(node, Node) and node.resource_type in ("model", "seed", "snapshot"):
        return f"{node.materialized} {node.schema}.{node.alias}"
    if node.resource_type == "source":
        return f"freshness of {node.label_in_logs}"
    return f"{node.resource_type.replace('_', ' ')} {node.label_in_logs}"


def result_line(result: Result) -> str:
    node = result.node
    if result.status == "skipped":
        return f"{subject(node)} ({result.message})"
    note = (
        f"{result.failures} failing, "
        if result.status in ("warn", "fail") and result.failures
        else ""
    )
    if node.resource_type in ("seed", "source") and not result.diagnostic:
        note = f"{result.message}, "
    return f"{subject(node)} ({note}{result.execution_time:.2f}s)"


def notice(event: Event, root: str) -> tuple[str, str]:
    """An event's label, which a terminal colours, and the text that follows it."""
    if event.diagnostic is None:
        return "", event.message
    label = "Warning" if event.level == "warn" else event.diagnostic.code
    return label, f": {describe(event.diagnostic, root)}"


def problems(results: list[Result], root: str) -> Iterator[tuple[Result, str, str, str]]:
    """The warnings and then the failures, each with its level, label and text."""
    warned = [result for result in results if result.status == "warn"]
    for result in warned + [result for result in results if result.status in FAILED]:
        node, found = result.node, result.diagnostic
        about = f" in {node.resource_type.replace('_', ' ')} {node.label_in_logs}:"
        text = describe(found, root) if found else str(result.message)
        if result.status == "warn":
            # Cosmos takes the line after "Warning in test NAME" for the test's result.
            yield result, "warn", "Warning", f"{about}\n  {text}"
        else:
            yield result, "error", found.code if found else "Failure", f"{about} {text}"


def counts(results: list[Result]) -> dict[str, int]:
    found = Counter(result.status for result in results)
    return {
        "PASS": found["pass"] + found["success"],
        "WARN": found["warn"],
        "ERROR": sum(found[status] for status in FAILED),
        "SKIP": found["skipped"],
        "NO-OP": found["no-op"],
        "TOTAL": len(results),
    }


def totals(results: list[Result]) -> str:
    return "Done. " + " ".join(f"{name}={number}" for name, number in counts(results).items())


def elapsed(invocation: Invocation) -> float:
    return (datetime.now(UTC) - invocation.started_at).total_seconds()
