"""logs/dbt.log. A run never fails for want of its log."""

import os
import time
from contextlib import suppress

_BATCH = 500
_BATCH_SECONDS = 1
_ROTATE_BYTES = 10 << 20


class LogFile:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._opened = False
        self._due = time.monotonic() + _BATCH_SECONDS

    def add(self, line: str, folder: str | None) -> None:
        self._lines.append(line)
        if len(self._lines) >= _BATCH or time.monotonic() > self._due:
            self.flush(folder)

    def flush(self, folder: str | None) -> None:
        """Write what is waiting. Until the project is found there is nowhere to write it."""
        if folder is None or not self._lines:
            return
        lines, self._lines = self._lines, []
        self._due = time.monotonic() + _BATCH_SECONDS
        path = os.path.join(folder, "dbt.log")
        with suppress(OSError):
            if not self._opened:
                self._opened = True
                os.makedirs(folder, exist_ok=True)
                if os.path.exists(path) and os.path.getsize(path) > _ROTATE_BYTES:
                    os.replace(path, f"{path}.1")
            # One write to a file that is open for appending, so two runs' lines do not mix.
            with open(path, "ab", buffering=0) as file:
                file.write(("\n".join(lines) + "\n").encode(errors="replace"))
