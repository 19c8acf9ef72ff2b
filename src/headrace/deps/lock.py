"""package-lock.yml, in the form that dbt reads and writes."""

import json
import os
from hashlib import sha1
from typing import Any, NamedTuple

import yaml

from headrace.core.files import write_atomically
from headrace.core.invocation import Invocation
from headrace.deps.declared import KINDS, Entry, read_entries
from headrace.jinja.scope import Scope
from headrace.project.project import read_mapping

FILE = "package-lock.yml"


class Lock(NamedTuple):
    packages: list[Any]
    sha1_hash: str | None

    def entries(self, scope: Scope, declared: list[Entry]) -> list[Entry]:
        """An address that was masked on the way in is taken from the declared entry again."""
        scrub = scope.invocation.scrub
        written = {
            scrub(form): entry.written[entry.kind]
            for entry in declared
            for form in (entry.address, entry.written[entry.kind])
        }
        entries = []
        for entry in read_entries(self.packages, None, FILE, FILE):
            address = written.get(entry.address, entry.address)
            entries.append(entry.written | {entry.kind: address})
        return read_entries(entries, scope, FILE, FILE)

    def by_name(self) -> dict[str, dict[str, Any]]:
        """Locks from before dbt 1.10 have no names, and so give nothing here."""
        return {str(p["name"]): p for p in self.packages if isinstance(p, dict) and "name" in p}


class _Indented(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def dump(data: Any, sort_keys: bool = True) -> str:
    """YAML laid out as dbt lays it out, so that changing engines leaves no diff."""
    return yaml.dump(data, Dumper=_Indented, sort_keys=sort_keys)


def read_lock(root: str) -> Lock | None:
    path = os.path.join(root, FILE)
    if not os.path.isfile(path):
        return None
    data = read_mapping(path, FILE)
    packages = data.get("packages")
    return Lock(packages, data.get("sha1_hash")) if isinstance(packages, list) else None


def write_lock(invocation: Invocation, lock: Lock) -> None:
    packages = [{k: invocation.scrub(v) for k, v in entry.items()} for entry in lock.packages]
    text = dump({"packages": packages, "sha1_hash": lock.sha1_hash})
    write_atomically(os.path.join(invocation.root, FILE), text.encode())


def fingerprint(entries: list[Entry]) -> str:
    """dbt's `sha1_hash`: a lock is used only while the declared packages still give this value."""
    lines = []
    for entry in entries:
        fields = KINDS[entry.kind] | entry.fields | {"unrendered": entry.written}
        if fields.get("name") is None:
            fields.pop("name", None)
        lines.append(json.dumps(fields, sort_keys=True, default=str))
    return sha1("\n".join(sorted(lines)).encode(), usedforsecurity=False).hexdigest()
