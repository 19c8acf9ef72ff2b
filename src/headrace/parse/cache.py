"""The parse cache: each file's facts, with everything that producing them read.

A file's entry is reused only if its content is unchanged and every key in its `reads` still has the
same value, so a cached parse equals a cold one. The cache may be deleted at any time.
"""

import os
import sys
import time
import zlib
from contextlib import suppress

import msgspec
from msgspec import Struct

import headrace
from headrace.core.errors import Failure
from headrace.core.files import digest, write_atomically

FILE = "headrace.cache"
# A file saved this recently could change again without its time stamp moving.
_RACY_NS = 2_500_000_000


class Entry(Struct, array_like=True):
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
        self._path = os.path.join(folder, FILE)
        self._header = engine_version().encode()
        self._started = time.time_ns()
        borrows = usual_folder is not None and not os.path.exists(self._path)
        source = os.path.join(usual_folder or "", FILE) if borrows else self._path
        stored = self._read(source) if reuse else Contents()
        self.previous = stored.entries
        self.code = stored.code
        self.entries: dict[str, Entry] = {}
        self.changed = False
        self._code_size = len(self.code)

    def _read(self, path: str) -> Contents:
        with suppress(OSError, msgspec.DecodeError), open(path, "rb") as file:
            header, checksum, body = file.read(len(self._header)), file.read(4), file.read()
            if header == self._header and checksum == zlib.crc32(body).to_bytes(4):
                return msgspec.msgpack.decode(body, type=Contents)
        return Contents()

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
        grown = len(self.code) != self._code_size
        if self.changed or grown or len(self.entries) != len(self.previous):
            body = msgspec.msgpack.encode(Contents(self.entries, self.code))
            with suppress(Failure, OSError):  # A run does not need its cache.
                write_atomically(self._path, self._header + zlib.crc32(body).to_bytes(4) + body)
            self.previous, self.changed, self._code_size = self.entries, False, len(self.code)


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
