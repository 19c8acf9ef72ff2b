"""Reading project files, and writing files so that a reader sees all or nothing."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b

from headrace.core.errors import Failure, ProjectError
from headrace.core.limits import FILE_BYTES


def read_bytes(path: str, shown: str, limited: bool = True) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            if limited and os.fstat(file.fileno()).st_size > FILE_BYTES:
                raise ProjectError(f"The file is larger than {FILE_BYTES >> 20} MiB.", file=shown)
            return file.readall()
    except OSError as error:
        raise ProjectError(f"Cannot read the file: {error.strerror}.", file=shown) from None


def decode(data: bytes, shown: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ProjectError(
            "The file is not UTF-8 text.",
            file=shown,
            line=data.count(b"\n", 0, error.start) + 1,
            hint="Save it again with the UTF-8 encoding.",
        ) from None


def read_text(path: str, shown: str) -> str:
    return decode(read_bytes(path, shown), shown)


def digest(data: bytes | str) -> str:
    return blake2b(data.encode() if isinstance(data, str) else data, digest_size=10).hexdigest()


def write(path: str, data: bytes | Iterable[bytes]) -> None:
    """Write a file, making its folder if need be."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
    try:
        try:
            descriptor = os.open(path, flags, 0o666)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            descriptor = os.open(path, flags, 0o666)
        try:
            for part in [data] if isinstance(data, bytes) else data:
                rest = memoryview(part)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Failure(f"Cannot write {path}: {error.strerror}.") from None


def write_atomically(path: str, data: bytes | Iterable[bytes]) -> None:
    partial = f"{path}.{os.getpid()}-{threading.get_ident()}.partial"
    try:
        write(partial, data)
        os.replace(partial, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(partial)
        raise
