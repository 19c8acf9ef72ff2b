"""run_results.json (version 6) and sources.json (version 3)."""

from datetime import UTC, datetime
from typing import Any

from headrace.artifacts.output import metadata, write_json
from headrace.context.runtime import Runtime
from headrace.core.results import Result


def _document(runtime: Runtime, schema: str, results: list[dict[str, Any]]) -> dict[str, Any]:
    invocation = runtime.invocation
    elapsed = (datetime.now(UTC) - invocation.started_at).total_seconds()
    return {"metadata": metadata(invocation, schema), "results": results, "elapsed_time": elapsed}


def _common(result: Result) -> dict[str, Any]:
    return {
        "unique_id": result.node.unique_id,
        "status": result.status,
        "timing": result.timing,
        "thread_id": result.thread_id,
        "execution_time": result.execution_time,
        "adapter_response": result.adapter_response,
    }


def write_run_results(runtime: Runtime, results: list[Result]) -> None:
    rows = []
    for result in results:
        node, row = result.node, _common(result)
        row["message"], row["failures"] = result.message, result.failures
        row["compiled"] = getattr(node, "compiled", None)
        row["compiled_code"] = getattr(node, "compiled_code", None)
        row["relation_name"] = getattr(node, "relation_name", None)
        row["batch_results"] = result.batch_results
        rows.append(row)
    document = _document(runtime, "run-results/v6", rows) | {"args": runtime.arguments}
    write_json(runtime.workspace, "run_results.json", document)


def write_freshness(runtime: Runtime, results: list[Result], path: str) -> None:
    rows = [
        _common(result) | result.detail
        if result.detail
        else {
            "unique_id": result.node.unique_id,
            "error": result.message,
            "status": "runtime error",
        }
        for result in results
        if result.node.resource_type == "source" and result.status != "skipped"
    ]
    write_json(runtime.workspace, path, _document(runtime, "sources/v3", rows))
