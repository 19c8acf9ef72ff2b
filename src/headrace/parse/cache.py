"""The parse cache: each file's facts, with everything that producing them read.

A file's entry is reused only if its content is unchanged and every key in its `reads` still has the
same value, so a cached parse equals a cold one. The cache may be deleted at any time.
"""

import os
import sys
import time
from contextlib import suppress

from msgspec import Struct

import headrace
from headrace.core.cache_file import read_cache, write_cache
from headrace.core.files import digest

# A few edits go to a file of their own, so that saving them does not rewrite all the rest. Each
# entry is checked by itself, so any mix of the two files is sound.
_MAIN, _RECENT = "headrace.cache", "headrace-recent.cache"
_RECENT_SHARE = 0.1
# A file saved this recently could change again without its time stamp moving.
_RACY_NS = 2_500_000_000


class Entry(Struct, array_like=True, frozen=True):
    stamp: tuple[int, int, int] | None
    content: str
    reads: dict[str, str]
    facts: memoryview


class Contents(Struct, array_like=True):
    entries: dict[str, Entry] = {}
    code: dict[str, bytes] = {}


class Cache:
    def __init__(self, folder: str, reuse: bool, usual_folder: str | None = None) -> None:
        """Orchestrators give each run a new folder; it starts from the cache in the usual one."""
        self._folder = folder
        self._version = engine_version()
        self._started = time.time_ns()
        has_own = os.path.exists(os.path.join(folder, _MAIN))
        source = folder if has_own else usual_folder or folder
        main, recent = (
            (reuse and read_cache(os.path.join(source, name), self._version, Contents))
            or Contents()
            for name in (_MAIN, _RECENT)
        )
        self._main = main if has_own else Contents()
        self.previous = main.entries | recent.entries
        self.code = main.code | recent.code
        self.entries: dict[str, Entry] = {}
        self.changed = False
        # Whether `entries` covers every file. A parse that stops early keeps the rest too.
        self.is_complete = False
        self._code_size = len(self.code)

    def stamp(self, path: str) -> tuple[int, int, int] | None:
        """What identifies a file's content without reading it, if anything can."""
        try:
            status = os.stat(path)
        except OSError:
            return None
        if status.st_ctime_ns > self._started - _RACY_NS:
            return None
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size

    def save(self) -> None:
        entries = self.entries if self.is_complete else self.previous | self.entries
        grown = len(self.code) != self._code_size
        if self.changed or grown or len(entries) != len(self.previous):
            self._write(entries)
            self.previous, self.changed, self._code_size = entries, False, len(self.code)

    def _write(self, entries: dict[str, Entry]) -> None:
        main, recent_path = self._main, os.path.join(self._folder, _RECENT)
        recent = {key: e for key, e in entries.items() if main.entries.get(key) is not e}
        is_few = len(recent) < len(main.entries) * _RECENT_SHARE
        if is_few and main.entries.keys() <= entries.keys():
            code = {shape: self.code[shape] for shape in self.code.keys() - main.code.keys()}
            write_cache(recent_path, self._version, Contents(recent, code))
            return
        self._main = Contents(entries, dict(self.code))
        write_cache(os.path.join(self._folder, _MAIN), self._version, self._main)
        with suppress(OSError):
            os.unlink(recent_path)


def engine_version() -> str:
    """Changes whenever Python or any of Headrace's own source does."""
    marks = [sys.version, headrace.__version__]
    folders = [os.path.dirname(headrace.__file__)]
    for folder in folders:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(".py"):
                    marks.append(f"{entry.path}:{entry.stat().st_mtime_ns}")
                elif entry.is_dir() and entry.name != "__pycache__":
                    folders.append(entry.path)
    return digest("".join(sorted(marks)))
