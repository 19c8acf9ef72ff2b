"""Send events to the terminal and to logs/dbt.log.

Results go to stdout and logs to stderr. JSON logs are one stream of both, on stdout, as in dbt.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from headrace.cli import report
from headrace.cli.log_file import LogFile
from headrace.core.events import Event
from headrace.core.invocation import Invocation
from headrace.core.results import Result

if TYPE_CHECKING:
    from headrace.cli.events import Record, Translator
    from headrace.cli.progress import Progress

_RANKS = {"debug": 0, "info": 1, "warn": 2, "error": 3, "none": 9}
_COLOURS = {"OK": 32, "PASS": 32, "WARN": 33, "Warning": 33, "SKIP": 33, "NO-OP": 90}
_RED = 31


class Console:
    invocation: Invocation

    def __init__(
        self, *, echo: bool = True, live: bool = True, listener: Callable[[str], None] | None = None
    ) -> None:
        """`live` allows a progress bar. `listener` gets every event as a line of JSON."""
        self.answers: list[str] = []
        self._echo, self._live, self._listener = echo, live, listener
        self._lock = threading.RLock()
        self._file = LogFile()
        self._is_terminal = echo and sys.stderr.isatty()
        self._progress: Progress | None = None
        self._translator: Translator | None = None
        self._done = self._total = 0
        self._second, self._clock = 0, ""
        # The least rank that each place takes as text, and as JSON.
        self._shown = self._filed = self._shown_json = self._filed_json = 0

    def __call__(self, event: Event) -> None:
        with self._lock:
            if self._route():
                self._publish(self._translating().records(event), event.level == "result")
            if event.level == "result":
                self.answer(self.invocation.scrub(event.message))
            elif event.name == "LogNodeResult":
                self._node_finished(event)
            elif event.name == "EndRunResult":
                self._summarise(event.subject)
            elif event.diagnostic is not None:
                self._log(event.level, *report.notice(event, self.invocation.root))
            else:
                self._track(event)
                self._log(event.level, "", event.message)

    def answer(self, text: str) -> None:
        self.answers.append(text)
        if self.invocation.flags.log_format != "json":
            self._write(sys.stdout, text)

    def close(self, success: bool) -> None:
        with self._lock:
            self._end_progress()
            if self.invocation.flags.which and self._route():
                self._publish([self._translating().closing(success)])
            self._file.flush(self.invocation.log_folder)

    def _route(self) -> bool:
        """Follow the flags, which a project may change. Say whether anything wants JSON."""
        flags, nothing = self.invocation.flags, _RANKS["none"]
        shown = 3 if flags.quiet else 0 if flags.debug else _RANKS[flags.log_level]
        filed = _RANKS[flags.log_level_file]
        if flags.log_format != "json" and flags.log_format_file != "json":
            self._shown, self._filed = shown, filed
            self._shown_json = self._filed_json = nothing
            return self._listener is not None
        as_json = flags.log_format == "json"
        self._shown, self._shown_json = (nothing, shown) if as_json else (shown, nothing)
        # The file follows --log-format, unless it is given a format of its own.
        as_json = flags.log_format_file == "json" or (
            flags.log_format_file == "debug" and "log_format_file" not in self.invocation.options
        )
        self._filed, self._filed_json = (nothing, filed) if as_json else (filed, nothing)
        return True

    def _translating(self) -> "Translator":
        if self._translator is None:
            from headrace.cli.events import Translator

            self._translator = Translator(self.invocation)
            self._publish([self._translator.opening()])
        return self._translator

    def _publish(self, records: Iterable["Record"], is_answer: bool = False) -> None:
        for record in records:
            rank = _RANKS[record.level]
            shown = rank >= self._shown_json or (
                is_answer and self.invocation.flags.log_format == "json"
            )
            filed = rank >= self._filed_json and not is_answer
            if shown or filed or self._listener:
                line = self._translating().line(record)
                if filed:
                    self._file.add(line, self.invocation.log_folder)
                if shown:
                    self._write(sys.stdout, line)
                if self._listener:
                    self._listener(line)

    def _write(self, stream: TextIO, line: str) -> None:
        if self._echo:
            with suppress(BrokenPipeError if stream is sys.stdout else OSError):
                stream.write(line + "\n")
                stream.flush()

    def _track(self, event: Event) -> None:
        if event.name == "ConcurrencyLine":
            self._done, self._total = 0, event.subject["node_count"]
            flags = self.invocation.flags
            if self._is_terminal and self._live and not flags.quiet and flags.log_format != "json":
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
        kind, word = result.node.resource_type, report.status_word(result)
        lead = " " * max(6 - len(word), 1)
        if kind != "operation":
            self._done += 1
            # Cosmos finds stale sources by the words "WARN freshness of".
            lead = " " if kind == "source" else f"{lead}[{self._done}/{self._total}] "
            if self._progress:
                self._progress.finished(result.node)
        self._log(event.level, word, lead + report.result_line(result))

    def _summarise(self, results: list[Result]) -> None:
        self._end_progress()
        for _, level, label, text in report.problems(results, self.invocation.root):
            self._gap()
            self._log(level, label, text)
        self._gap()
        self._log("info", "", f"{report.totals(results)} in {report.elapsed(self.invocation):.2f}s")

    def _gap(self) -> None:
        if self._shown <= _RANKS["info"]:
            self._write(sys.stderr, "")

    def _log(self, level: str, label: str, text: str) -> None:
        invocation, rank = self.invocation, _RANKS[level]
        if rank < self._filed and rank < self._shown:
            return
        text = invocation.scrub_message(text)
        if (second := int(time.time())) != self._second:
            self._second, self._clock = second, time.strftime("%H:%M:%S")
        if rank >= self._filed:
            self._file.add(f"{self._clock} [{level}] {label}{text}", invocation.log_folder)
        if rank < self._shown:
            return
        coloured = self._is_terminal and invocation.flags.use_colors
        if label and coloured and "NO_COLOR" not in invocation.env:
            label = f"\033[{_COLOURS.get(label, _RED)}m{label}\033[0m"
        line = f"{self._clock}  {label}{text}"
        if self._progress:
            self._progress.print(line)
        else:
            self._write(sys.stderr, line)
