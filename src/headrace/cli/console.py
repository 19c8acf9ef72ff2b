"""Send events to the terminal and to logs/dbt.log. Results go to stdout, logs to stderr."""

import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec

from headrace.cli.diagnostics import describe
from headrace.cli.log_file import LogFile
from headrace.cli.report import result_line, status_word, totals
from headrace.core.events import Event
from headrace.core.invocation import Invocation
from headrace.core.results import FAILED, Result

if TYPE_CHECKING:
    from headrace.cli.progress import Progress

_RANKS = {"debug": 0, "info": 1, "warn": 2, "error": 3, "none": 9}
_COLOURS = {"OK": 32, "PASS": 32, "WARN": 33, "Warning": 33, "SKIP": 33, "NO-OP": 90}
_RED = 31


class Console:
    invocation: Invocation

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._file = LogFile()
        self._is_terminal = sys.stderr.isatty()
        self._progress: Progress | None = None
        self._done = self._total = 0
        self._second, self._clock = 0, ""

    def __call__(self, event: Event) -> None:
        with self._lock:
            if event.level == "result":
                self._answer(event)
            elif event.name == "LogNodeResult":
                self._node_finished(event)
            elif event.name == "EndRunResult":
                self._summarise(event.subject)
            elif event.diagnostic is not None:
                label = "Warning" if event.level == "warn" else event.diagnostic.code
                self._log(event, f": {describe(event.diagnostic, self.invocation.root)}", label)
            else:
                self._track(event)
                self._log(event, event.message)

    def close(self) -> None:
        self._end_progress()
        self._file.close(self.invocation.log_folder)

    def _answer(self, event: Event) -> None:
        text = self.invocation.scrub(event.message)
        with suppress(BrokenPipeError):
            print(text, flush=True)

    def _track(self, event: Event) -> None:
        if event.name == "ConcurrencyLine":
            sizes = event.subject
            self._done, self._total = 0, sizes if type(sizes) is int else sizes["node_count"]
            flags = self.invocation.flags
            if self._is_terminal and not flags.quiet and flags.log_format != "json":
                from headrace.cli.progress import Progress

                self._progress = Progress(self._total, flags.use_colors)
        elif event.name == "NodeStart" and self._progress:
            self._progress.started(event.subject)

    def _end_progress(self) -> None:
        if self._progress:
            self._progress.close()
            self._progress = None

    def _node_finished(self, event: Event) -> None:
        result: Result = event.subject
        count = ""
        if result.node.resource_type != "operation":
            self._done += 1
            count = f"[{self._done}/{self._total}] "
            if self._progress:
                self._progress.finished(result.node)
        word = status_word(result)
        self._log(event, f"{' ' * (6 - len(word))}{count}{result_line(result)}", word)

    def _summarise(self, results: list[Result]) -> None:
        self._end_progress()
        warned = [result for result in results if result.status == "warn"]
        for result in warned + [result for result in results if result.status in FAILED]:
            node, found = result.node, result.diagnostic
            level: Any = "warn" if result.status == "warn" else "error"
            about = f" in {node.resource_type.replace('_', ' ')} {node.label_in_logs}: "
            text = describe(found, self.invocation.root) if found else str(result.message)
            label = "Warning" if level == "warn" else found.code if found else "Failure"
            self._gap()
            self._log(Event("RunResultError", level, "", found, result), about + text, label)
        seconds = (datetime.now(UTC) - self.invocation.started_at).total_seconds()
        self._gap()
        self._log(Event("StatsLine", "info", ""), f"{totals(results)} in {seconds:.2f}s")

    def _gap(self) -> None:
        flags = self.invocation.flags
        if flags.log_format != "json" and not flags.quiet and _RANKS[flags.log_level] <= 1:
            with suppress(OSError):
                sys.stderr.write("\n")

    def _log(self, event: Event, text: str, label: str = "") -> None:
        invocation, rank = self.invocation, _RANKS[event.level]
        flags = invocation.flags
        to_file = rank >= _RANKS[flags.log_level_file]
        least = 3 if flags.quiet else 0 if flags.debug else _RANKS[flags.log_level]
        if not to_file and rank < least:
            return
        text = invocation.scrub_message(text)
        if (second := int(time.time())) != self._second:
            self._second, self._clock = second, time.strftime("%H:%M:%S")
        if to_file:
            as_json = flags.log_format_file == "json"
            line = (
                self._json(event, label + text)
                if as_json
                else f"{self._clock} [{event.level}] {label}{text}"
            )
            self._file.add(line, invocation.log_folder)
        if rank < least:
            return
        if flags.log_format == "json":
            line = self._json(event, label + text)
        else:
            if (
                label
                and self._is_terminal
                and flags.use_colors
                and "NO_COLOR" not in invocation.env
            ):
                label = f"\033[{_COLOURS.get(label, _RED)}m{label}\033[0m"
            line = f"{self._clock}  {label}{text}"
        if self._progress:
            self._progress.print(line)
        else:
            with suppress(OSError):
                sys.stderr.write(line + "\n")

    def _json(self, event: Event, text: str) -> str:
        info = {
            "name": event.name,
            "level": event.level,
            "msg": text,
            "ts": datetime.now(UTC),
            "invocation_id": self.invocation.id,
            "thread": threading.current_thread().name,
        }
        data: dict[str, Any] = {}
        if isinstance(result := event.subject, Result):
            node = result.node
            data["node_info"] = {
                "unique_id": node.unique_id,
                "node_name": node.name,
                "resource_type": node.resource_type,
                "node_status": result.status,
            }
        return msgspec.json.encode({"data": data, "info": info}).decode()
