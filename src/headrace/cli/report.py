"""The lines that describe results: one for each node, and the closing summary."""

from collections import Counter

from headrace.core.nodes import Node
from headrace.core.results import FAILED, Result

_WORDS = {
    "success": "OK",
    "skipped": "SKIP",
    "runtime error": "ERROR",
    "partial success": "PARTIAL",
}


def status_word(result: Result) -> str:
    return _WORDS.get(result.status) or result.status.upper()


def result_line(result: Result) -> str:
    node = result.node
    kind, name = node.resource_type.replace("_", " "), node.label_in_logs
    if isinstance(node, Node) and node.resource_type in ("model", "seed", "snapshot"):
        kind, name = node.materialized, f"{node.schema}.{node.alias}"
    if result.status == "skipped":
        return f"{kind} {name} ({result.message})"
    note = (
        f"{result.failures} failing, "
        if result.status in ("warn", "fail") and result.failures
        else ""
    )
    if node.resource_type in ("seed", "source") and not result.diagnostic:
        note = f"{result.message}, "
    return f"{kind} {name} ({note}{result.execution_time:.2f}s)"


def totals(results: list[Result]) -> str:
    counts = Counter(result.status for result in results)
    numbers = {
        "PASS": counts["pass"] + counts["success"],
        "WARN": counts["warn"],
        "ERROR": sum(counts[status] for status in FAILED),
        "SKIP": counts["skipped"],
        "NO-OP": counts["no-op"],
        "TOTAL": len(results),
    }
    return "Done. " + " ".join(f"{name}={number}" for name, number in numbers.items())
