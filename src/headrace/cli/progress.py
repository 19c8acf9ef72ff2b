"""The live line at the bottom of a terminal: how far a run is, and what is running."""

import threading
from collections import deque

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.segment import Segment, Segments

from headrace.core.nodes import Member

_FRAME_SECONDS = 0.1


class Progress:
    """Lines are printed once a frame, since redrawing the bar costs more than a node."""

    def __init__(self, total: int, colours: bool) -> None:
        self._bar = Bar(
            BarColumn(24),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True, color_system="auto" if colours else None),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=total)
        self._running: dict[str, str] = {}
        self._done = 0
        self._lines: deque[str] = deque()
        self._closed = threading.Event()
        self._bar.start()
        self._thread = threading.Thread(target=self._animate, daemon=True)
        self._thread.start()

    def started(self, member: Member) -> None:
        if member.resource_type != "operation":
            self._running[member.unique_id] = member.label_in_logs

    def finished(self, member: Member) -> None:
        self._running.pop(member.unique_id, None)
        self._done += 1

    def print(self, line: str) -> None:
        self._lines.append(line + "\n")

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._draw()
        self._bar.stop()

    def _animate(self) -> None:
        while not self._closed.wait(_FRAME_SECONDS):
            self._draw()

    def _draw(self) -> None:
        running = ", ".join(list(self._running.values()))[: max(self._bar.console.width - 50, 0)]
        self._bar.update(self._task, completed=self._done, description=running, refresh=True)
        if lines := [self._lines.popleft() for _ in range(len(self._lines))]:
            self._bar.console.print(Segments([Segment("".join(lines))]), crop=False, end="")
