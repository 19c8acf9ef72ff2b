"""Run a plan on threads. A failure skips what lies below it."""

import threading
from collections.abc import Callable, Mapping
from heapq import heappop, heappush

from headrace.context.runtime import Runtime
from headrace.core.graph import Graph
from headrace.core.nodes import GenericTest, Member
from headrace.core.results import FAILED, Result
from headrace.run.order import Rank, ranks


class Scheduler:
    def __init__(
        self,
        runtime: Runtime,
        graph: Graph,
        work: Mapping[str, Member],
        execute: Callable[[Member], Result],
        finished: Callable[[Result], None],
    ) -> None:
        self._runtime = runtime
        self._cancelled = runtime.invocation.cancelled
        self._children = graph.children
        self._work = work
        self._execute = execute
        self._finished = finished
        self._waiting = {key: len(parents) for key, parents in graph.parents.items()}
        self._graph = graph
        self._rank: Mapping[str, Rank] = {}
        self._ready: list[tuple[Rank, str]] = []
        self._blocked: dict[str, str] = {}
        self._left = len(self._waiting)
        self._changed = threading.Condition(threading.Lock())
        self._crash: BaseException | None = None
        self.results: list[Result] = []
        self.interrupted = False

    def run(self, threads: int) -> None:
        self._rank = ranks(self._runtime.manifest, self._graph, self._work, threads)
        with self._changed:
            self._release([key for key, count in self._waiting.items() if not count])
        exits = [threading.Event() for _ in range(min(threads, len(self._work)))]
        for number, exited in enumerate(exits, 1):
            name = f"Thread-{number}"
            threading.Thread(target=self._worker, args=(exited,), name=name, daemon=True).start()
        try:
            for exited in exits:
                exited.wait()
        except BaseException as error:  # An orchestrator's signal handler may raise anything.
            self.interrupted = True
            if not isinstance(error, KeyboardInterrupt):
                self._crash = error
            for exited in exits:
                # A cancellation is lost if it falls between two statements, so it is repeated.
                self._stop()
                while not exited.wait(0.05):
                    self._stop()
        if self._crash:
            raise self._crash

    def _worker(self, exited: threading.Event) -> None:
        try:
            self._serve()
        except BaseException as error:
            self._stop()
            with self._changed:
                self._crash = error
                self._changed.notify_all()
        finally:
            exited.set()

    def _release(self, keys: list[str]) -> None:
        """Queue vertices whose parents are done, settling at once those with nothing to run."""
        for key in keys:
            member = self._work.get(key)
            if member is not None:
                if key not in self._blocked and not self._cancelled.is_set():
                    heappush(self._ready, (self._rank[key], key))
                    self._changed.notify()
                    continue
                self._record(_skipped(member, self._blocked.get(key)))
            keys += self._settle(key, self._blocked.get(key))

    def _settle(self, key: str, cause: str | None) -> list[str]:
        freed = []
        for child in self._children[key]:
            if cause is not None:
                self._blocked.setdefault(child, cause)
            self._waiting[child] -= 1
            if not self._waiting[child]:
                freed.append(child)
        self._left -= 1
        if not self._left:
            self._changed.notify_all()
        return freed

    def _record(self, result: Result) -> None:
        self.results.append(result)
        self._finished(result)

    def _serve(self) -> None:
        while True:
            with self._changed:
                while not self._ready:
                    if not self._left or self._crash:
                        return
                    self._changed.wait()
                _, key = heappop(self._ready)
            member = self._work[key]
            result = _skipped(member, None) if self._cancelled.is_set() else self._execute(member)
            failed = result.status in FAILED
            if failed and self._runtime.invocation.flags.fail_fast:
                self._stop()
            blocks = failed and member.config.get("on_error") != "continue"
            with self._changed:
                self._record(result)
                self._release(self._settle(key, _cause(member) if blocks else None))

    def _stop(self) -> None:
        self._cancelled.set()
        self._runtime.cancel()


def _cause(member: Member) -> str:
    if isinstance(member, GenericTest):
        return f"a test of {(member.file_key_name or '').partition('.')[2]}"
    return member.label_in_logs


def _skipped(member: Member, cause: str | None) -> Result:
    return Result(member, "skipped", f"{cause} failed" if cause else "the run was stopped")
