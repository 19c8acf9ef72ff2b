"""The facts of a set of files that do not read one another: from the cache, or parsed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module

import msgspec

from headrace.core.errors import Failure, ProjectError
from headrace.core.events import Event
from headrace.core.files import digest, read_bytes
from headrace.core.values import plain
from headrace.parse.cache import Cache, Contents, Entry
from headrace.parse.facts import Facts
from headrace.parse.inputs import PROJECT, Inputs
from headrace.parse.reader import Reader
from headrace.project.discovery import File

UNRENDERED = ("macros", "docs", "fixture")
# For each kind of file, the module whose function of that name parses it. The rest are in `code`.
_MODULES = {
    "macros": "blocks",
    "docs": "blocks",
    "fixture": "unit_tests",
    "properties": "properties",
}
# How many stale files of a kind repay one more process.
_WORTH_A_WORKER = {"macros": 400, "properties": 25}

Parsed = list[tuple[File, Facts]]


def _key(file: File) -> str:
    return f"{file.kind}:{file.package}:{file.path}:{file.shown}"


class Stage:
    def __init__(self, cache: Cache, inputs: Inputs) -> None:
        self._cache = cache
        self._inputs = inputs
        self._invocation = inputs.runtime.invocation
        self._decode = msgspec.json.Decoder(Facts).decode
        self._encode = msgspec.json.Encoder(enc_hook=plain).encode
        self._parsers: dict[str, Callable[[Reader], None]] = {}

    def run(self, files: list[File]) -> Parsed:
        cache, keys = self._cache, list(map(_key, files))
        known = list(map(self._cached, files, keys))
        stale = [file for file, entry in zip(files, known, strict=True) if entry is None]
        fresh = self._parse_in_parallel(stale) if stale else {}
        cache.changed |= bool(stale)
        entries, reads = [], self._inputs.runtime.manifest.reads
        for file, key, found in zip(files, keys, known, strict=True):
            entries.append(entry := found or fresh.get(key) or self._parse(file))
            reads[file.shown] = entry.reads
            if self._invocation.holds_secret(entry.facts):
                cache.changed |= cache.previous.pop(key, None) is not None
            else:
                cache.entries[key] = entry
        with self._invocation.building_to_last():
            return list(map(self._decoded, files, entries))

    def _decoded(self, file: File, entry: Entry) -> tuple[File, Facts]:
        try:
            return file, self._decode(entry.facts)
        except msgspec.ValidationError as error:
            raise ProjectError(f"A value has the wrong type: {error}", file=file.shown) from None

    def _cached(self, file: File, key: str) -> Entry | None:
        entry = self._cache.previous.get(key)
        if entry is None or not self._inputs.unchanged(entry.reads):
            return None
        stamp = self._cache.stamp(file.absolute)
        if stamp is None or entry.stamp != stamp:
            if entry.content != digest(_read(file)):
                return None
            if entry.stamp != stamp:
                self._cache.changed = True
                return msgspec.structs.replace(entry, stamp=stamp)
        return entry

    def _parse(self, file: File) -> Entry:
        if file.kind not in self._parsers:
            module = import_module(f"headrace.parse.{_MODULES.get(file.kind, 'code')}")
            self._parsers[file.kind] = getattr(module, f"parse_{file.kind}")
        stamp = self._cache.stamp(file.absolute)
        reader = Reader(self._inputs, file, _read(file))
        if file.kind not in UNRENDERED:
            reader.reads.add(PROJECT)
        try:
            self._parsers[file.kind](reader)
            # Fresh facts go through their stored form too, so that both paths give equal values.
            encoded = memoryview(self._encode(reader.facts))
        except Failure as failure:
            raise failure.at(file.shown) from None
        except (TypeError, AttributeError, ValueError, RecursionError) as error:
            raise ProjectError(f"A value has the wrong form: {error}", file=file.shown) from None
        return Entry(stamp, digest(reader.data), self._inputs.current(reader.reads), encoded)

    def _parse_in_parallel(self, files: list[File]) -> dict[str, Entry]:
        """A file that fails or logs is left out, so that it is parsed again, in its turn."""
        if len(files) < 2 * min(_WORTH_A_WORKER.values()):
            return {}
        from headrace.parse.workers import share, worker_count

        workers = worker_count(len(files), _WORTH_A_WORKER.get(files[0].kind, 100))
        if workers == 1:
            return {}
        entries: dict[str, Entry] = {}
        invocation, code = self._invocation, self._cache.code
        known = set(code)

        def parse_quietly(numbers: Iterator[int]) -> None:
            events: list[Event] = []
            sink, invocation.sink = invocation.sink, events.append
            try:
                with suppress(Failure):
                    for number in numbers:
                        entry = self._parse(files[number])
                        if all(event.level == "debug" for event in events):
                            entries[_key(files[number])] = entry
                        events.clear()
            finally:
                invocation.sink = sink

        def in_child(numbers: Iterator[int]) -> bytes:
            parse_quietly(numbers)
            return msgspec.msgpack.encode(
                Contents(entries, {s: code[s] for s in code.keys() - known})
            )

        for answer in share(len(files), workers, in_child, parse_quietly):
            contents = msgspec.msgpack.decode(answer, type=Contents)
            entries |= contents.entries
            code |= contents.code
        return entries


def _read(file: File) -> bytes:
    return read_bytes(file.absolute, file.shown, limited=file.kind != "seed")
