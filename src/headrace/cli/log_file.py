"""logs/dbt.log. A run never fails for want of its log."""

import os
from contextlib import suppress

_BATCH = 500
_ROTATE_BYTES = 10 << 20


class LogFile:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._opened = False

    def add(self, line: str, folder: str | None) -> None:
        self._lines.append(line)
        if len(self._lines) >= _BATCH:
            self.close(folder)

    def close(self, folder: str | None) -> None:
        """Write what is waiting. Until the project is found there is nowhere to write it."""
        if folder is None or not self._lines:
            return
        lines, self._lines = self._lines, []
        path = os.path.join(folder, "dbt.log")
        with suppress(OSError):
            if not self._opened:
                self._opened = True
                os.makedirs(folder, exist_ok=True)
                if os.path.exists(path) and os.path.getsize(path) > _ROTATE_BYTES:
                    os.replace(path, f"{path}.1")
            with open(path, "a", encoding="utf-8", errors="replace") as file:
                file.write("\n".join(lines) + "\n")
