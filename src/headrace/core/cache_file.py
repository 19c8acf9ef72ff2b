"""A file that only saves time: one that is damaged, or of another version, reads as absent."""

import zlib
from contextlib import suppress
from typing import TypeVar

import msgspec

from headrace.core.errors import Failure
from headrace.core.files import write_atomically

T = TypeVar("T")


def read_cache(path: str, version: str, kind: type[T]) -> T | None:
    header = version.encode()
    with suppress(OSError, msgspec.DecodeError), open(path, "rb", buffering=0) as file:
        if file.read(len(header)) == header:
            checksum, body = file.read(4), file.readall()
            if checksum == zlib.crc32(body).to_bytes(4):
                return msgspec.msgpack.decode(body, type=kind)
    return None


def write_cache(path: str, version: str, contents: object) -> None:
    body = msgspec.msgpack.encode(contents)
    with suppress(Failure, OSError):  # A run does not need its cache.
        write_atomically(path, [version.encode(), zlib.crc32(body).to_bytes(4), body])
