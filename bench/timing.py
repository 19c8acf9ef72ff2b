"""Run one command, with the peers' telemetry off, and measure it."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
QUIET |= {"DBT_DISABLE_VERSION_CHECK": "1", "PYTHONDONTWRITEBYTECODE": ""}
# An old file format, so that every engine's own DuckDB can open it.
LOAD = """
import duckdb
db = duckdb.connect()
db.execute("attach 'bench.duckdb' (storage_version 'v1.2.0'); use bench")
db.execute(open("load.sql").read() + "use memory; detach bench")
"""


class Failed(SystemExit):
    pass


class TooSlow(SystemExit):
    pass


def python(code: str, folder: Path) -> str:
    """Run in a child, because a timed command's peak memory starts from this process's."""
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True).strip()


def timed(
    command: list[str], folder: Path, limit: float = 86_400, exits: tuple[int, ...] = (0,)
) -> tuple[float, float]:
    """Return wall seconds and the peak megabytes of the largest process."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, env=os.environ | QUIET
        )
        alarm = threading.Timer(limit, os.kill, (child.pid, signal.SIGKILL))
        alarm.daemon = True
        alarm.start()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        alarm.cancel()
        if seconds >= limit:
            raise TooSlow(f"{shlex.join(command)} was stopped after {limit:g} s.")
        if child.returncode not in exits:
            log.seek(0)
            said = log.read().decode(errors="replace")[-800:]
            raise Failed(f"{shlex.join(command)} failed:\n{said}")
    # macOS counts bytes where Linux counts kilobytes.
    return seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
