"""The engine's events as dbt's structured ones, which JSON logs and the API's callbacks carry."""

import os
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from headrace import DBT_VERSION, __version__
from headrace.artifacts.output import encode
from headrace.cli import report
from headrace.core.events import Event
from headrace.core.invocation import Invocation
from headrace.core.nodes import Member, Node
from headrace.core.resources import Source
from headrace.core.results import FAILED, Result

_CODES = {
    "MainReportVersion": "A001",
    "MainEncounteredError": "Z002",
    "MainStackTrace": "Z003",
    "FoundStats": "W006",
    "ConcurrencyLine": "Q027",
    "SQLQuery": "E016",
    "Note": "Z050",
    "JinjaLogInfo": "I062",
    "JinjaLogDebug": "I063",
    "PrintEvent": "Z052",
    "NodeStart": "Q024",
    "NodeFinished": "Q025",
    "LogStartLine": "Q011",
    "LogModelResult": "Q012",
    "LogSeedResult": "Q016",
    "LogSnapshotResult": "Q015",
    "LogTestResult": "Q007",
    "LogFreshnessResult": "Q018",
    "LogNodeNoOpResult": "Q019",
    "LogFunctionResult": "Q047",
    "LogHookStartLine": "Q032",
    "LogHookEndLine": "Q033",
    "SkippingDetails": "Q034",
    "ShowNode": "Q041",
    "CompiledNode": "Q042",
    "RunResultWarning": "Z021",
    "RunResultError": "Z024",
    "FinishedRunningStats": "E047",
    "EndRunResult": "Q037",
    "EndOfRunSummary": "Z030",
    "StatsLine": "Z023",
    "CommandCompleted": "Q039",
}
_RESULT_EVENTS = {
    "model": "LogModelResult",
    "seed": "LogSeedResult",
    "snapshot": "LogSnapshotResult",
    "test": "LogTestResult",
    "unit_test": "LogTestResult",
    "source": "LogFreshnessResult",
    "function": "LogFunctionResult",
    "operation": "LogHookEndLine",
}
# These commands log nothing about a node, unless debugging.
_QUIET_COMMANDS = ("compile", "show", "generate", "run-operation")
# The field in which an event repeats its text, where that is not `msg`.
_TEXT_FIELDS = {
    "SQLQuery": "sql",
    "FoundStats": "stat_line",
    "MainEncounteredError": "exc",
    "MainStackTrace": "stack_trace",
}

Data = dict[str, Any]


class Record(NamedTuple):
    name: str
    level: str
    message: str
    data: Data


class Translator:
    """Events must arrive one at a time, each on the thread that caused it."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._scrub = invocation.scrub_message
        self._total = 0
        self._indexes: dict[str, int] = {}
        # The node_info of the node on which each thread is working.
        self._current: dict[int, Data] = {}

    def line(self, record: Record) -> str:
        invocation = self._invocation
        info = {
            "category": "",
            "code": _CODES.get(record.name, ""),
            "extra": invocation.custom_env,
            "invocation_id": invocation.id,
            "level": record.level,
            "msg": self._scrub(record.message),
            "name": record.name,
            "pid": os.getpid(),
            "thread": threading.current_thread().name,
            "ts": datetime.now(UTC),
        }
        return encode(invocation, {"data": record.data, "info": info}).decode()

    def opening(self) -> Record:
        data = {"log_version": 3, "version": f"={DBT_VERSION}"}
        message = f"Running Headrace {__version__}, which follows dbt {DBT_VERSION}"
        return Record("MainReportVersion", "info", message, data)

    def closing(self, success: bool) -> Record:
        command = f"dbt {self._invocation.flags.which}"
        data = {"command": command, "success": success, "completed_at": datetime.now(UTC)}
        data["elapsed"] = report.elapsed(self._invocation)
        message = f"The command {'succeeded' if success else 'failed'}."
        return Record("CommandCompleted", "debug", message, data)

    def records(self, event: Event) -> Iterator[Record]:
        if event.level == "result":
            yield from self._answers(event)
        elif event.name == "NodeStart":
            yield from self._started(event.subject)
        elif event.name == "LogNodeResult":
            yield from self._finished(event.subject, event.level)
        elif event.name == "EndRunResult":
            yield from self._summary(event.subject)
        elif event.name == "ConcurrencyLine":
            self._total = event.subject["node_count"]
            yield Record(event.name, event.level, event.message, event.subject)
        else:
            text = "".join(report.notice(event, self._invocation.root))
            data: Data = {_TEXT_FIELDS.get(event.name, "msg"): self._scrub(text)}
            if node_info := self._current.get(threading.get_ident()):
                data["node_info"] = node_info | {"node_status": "executing"}
            yield Record(event.name, event.level, text, data)

    def _answers(self, event: Event) -> Iterator[Record]:
        text, node = event.message, event.subject
        if not isinstance(node, Member):
            for line in event.subject or [text]:
                yield Record("PrintEvent", "info", line, {"msg": line})
            return
        form = self._invocation.flags.output or "text"
        data: Data = {"node_name": node.name, "unique_id": node.unique_id, "output_format": form}
        data["is_inline"] = node.resource_type == "sql_operation"
        if event.name == "CompiledNode":
            data["compiled"] = getattr(node, "compiled_code", "")
        elif form == "json":
            rows = msgspec.json.decode(text, type=dict[str, msgspec.Raw])["show"]
            data["preview"] = bytes(rows).decode()
        else:
            data["preview"] = text
        yield Record(event.name, "info", text, data)

    def _place(self, node: Member) -> Data:
        """A node's number in the run. Hooks are numbered apart."""
        if node.resource_type == "operation":
            return {"index": getattr(node, "index", None) or 0, "statement": node.name}
        index = self._indexes.setdefault(node.unique_id, len(self._indexes) + 1)
        return {"index": index, "total": self._total, "description": report.subject(node)}

    def _started(self, node: Member) -> Iterator[Record]:
        node_info = _node_info(node, "started", datetime.now(UTC), None)
        self._current[threading.get_ident()] = node_info
        data, message = {"node_info": node_info}, f"START {report.subject(node)}"
        if node.resource_type == "operation":
            yield Record("LogHookStartLine", "info", message, data | self._place(node))
            return
        yield Record("NodeStart", "debug", f"Began {node.unique_id}", data)
        if self._invocation.flags.which not in _QUIET_COMMANDS:
            yield Record("LogStartLine", "info", message, data | self._place(node))

    def _finished(self, result: Result, level: str) -> Iterator[Record]:
        self._current.pop(threading.get_ident(), None)
        node, status = result.node, result.status
        about = {"node_info": _result_info(result)}
        message = f"{report.status_word(result)} {report.result_line(result)}"
        data = about | self._place(node) | {"node_name": node.name}
        if level != "debug" and status == "skipped" and node.resource_type != "operation":
            data |= {"resource_type": node.resource_type, "schema": getattr(node, "schema", "")}
            yield Record("SkippingDetails", "info", message, data)
        elif level != "debug":
            data |= {"status": status, "execution_time": result.execution_time}
            name = _RESULT_EVENTS.get(node.resource_type, "LogNodeNoOpResult")
            if name == "LogTestResult":
                data |= {"name": node.name, "num_failures": result.failures or 0}
                data["num_models"] = self._total
                data["attached_node"] = getattr(node, "attached_node", None) or ""
            elif isinstance(node, Source):
                data |= {"source_name": node.source_name, "table_name": node.name}
            else:
                data["result_message"] = self._scrub(result.message or "")
            level = "error" if status in FAILED else "warn" if status == "warn" else "info"
            yield Record(name, level, message, data)
        if node.resource_type != "operation":
            data = about | {"run_result": self._run_result(result)}
            yield Record("NodeFinished", "debug", f"Finished {node.unique_id}", data)

    def _run_result(self, result: Result) -> Data:
        return {
            "status": result.status,
            "message": self._scrub(result.message or ""),
            "num_failures": result.failures or 0,
            "adapter_response": result.adapter_response,
            "execution_time": result.execution_time,
            "thread": result.thread_id,
            "timing_info": result.timing,
        }

    def _summary(self, results: list[Result]) -> Iterator[Record]:
        seconds, counts = report.elapsed(self._invocation), report.counts(results)
        data: Data = {"execution_time": seconds}
        yield Record("FinishedRunningStats", "info", f"Finished running in {seconds:.2f}s", data)
        data = {"results": list(map(self._run_result, results)), "elapsed_time": seconds}
        data |= {"success": not counts["ERROR"], "generated_at": datetime.now(UTC)}
        yield Record("EndRunResult", "debug", "The run has ended.", data)
        data = {"num_errors": counts["ERROR"], "num_warnings": counts["WARN"]}
        message = "Errors: {num_errors}. Warnings: {num_warnings}.".format_map(data)
        yield Record("EndOfRunSummary", "info", message, data)
        for result, level, label, text in report.problems(results, self._invocation.root):
            node, text = result.node, self._scrub(label + text)
            data = {"node_info": _result_info(result), "node_name": node.name, "msg": text}
            data |= {"resource_type": node.resource_type, "path": node.original_file_path}
            yield Record(
                "RunResultWarning" if level == "warn" else "RunResultError", level, text, data
            )
        stats = {name.lower().replace("-", ""): count for name, count in counts.items()}
        yield Record("StatsLine", "info", report.totals(results), {"stats": stats})


def _result_info(result: Result) -> Data:
    if not result.timing:
        return _node_info(result.node, result.status, None, None)
    first, last = result.timing[0], result.timing[-1]
    return _node_info(result.node, result.status, first.started_at, last.completed_at)


def _node_info(node: Member, status: str, start: datetime | None, end: datetime | None) -> Data:
    """As in dbt, what is absent is empty text, and times are UTC with no zone."""
    started, finished = (
        moment.replace(tzinfo=None).isoformat() if moment else "" for moment in (start, end)
    )
    parts = ("database", "schema", "alias", "relation_name")
    return {
        "unique_id": node.unique_id,
        "node_name": node.name,
        "node_path": node.path,
        "resource_type": node.resource_type,
        "materialized": node.config.get("materialized") or "",
        "meta": getattr(node, "meta", {}),
        "node_checksum": node.checksum.checksum if isinstance(node, Node) else "",
        "node_relation": {part: getattr(node, part, None) or "" for part in parts},
        "node_status": status,
        "node_started_at": started,
        "node_finished_at": finished,
    }
