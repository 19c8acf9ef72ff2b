"""Each node's trace, kept under a digest of all that it was made from. It may be deleted."""

import os
from collections.abc import Container
from importlib.util import find_spec

import msgspec

from headrace.core.cache_file import read_cache, write_cache
from headrace.core.files import digest
from headrace.core.invocation import Invocation
from headrace.lineage.trace import Trace

FILE = "headrace.lineage"
# Room for both branches of an incremental model, before and after a change.
_KEPT_PER_NODE = 6
_Entries = dict[str, dict[str, bytes]]


class TraceCache:
    def __init__(self, folder: str, invocation: Invocation) -> None:
        self._path = os.path.join(folder, FILE)
        self._invocation = invocation
        self._version = _version()
        reuse = invocation.flags.partial_parse
        stored = read_cache(self._path, self._version, _Entries) if reuse else None
        self._entries = stored or {}
        self._changed = False
        self._decode = msgspec.msgpack.Decoder(Trace).decode

    def get(self, node: str, key: str) -> Trace | None:
        stored = self._entries.get(node, {}).get(key)
        return None if stored is None else self._decode(stored)

    def put(self, node: str, key: str, trace: Trace) -> None:
        stored = msgspec.msgpack.encode(trace)
        if not self._invocation.holds_secret(stored):
            kept = list(self._entries.get(node, {}).items())[1 - _KEPT_PER_NODE :]
            self._entries[node] = dict([*kept, (key, stored)])
            self._changed = True

    def save(self, nodes: Container[str]) -> None:
        if self._changed:
            kept = {key: traces for key, traces in self._entries.items() if key in nodes}
            write_cache(self._path, self._version, kept)
            self._changed = False


def _version() -> str:
    """Changes with this package and with sqlglot, which a run from the cache never imports."""
    here, parser = os.path.dirname(__file__), find_spec("sqlglot")
    paths = [parser.origin] if parser and parser.origin else []
    for folder in (here, os.path.join(here, "sql")):
        paths += [os.path.join(folder, n) for n in sorted(os.listdir(folder)) if n.endswith(".py")]
    return digest(repr([(path, os.stat(path).st_mtime_ns) for path in paths]))
