"""The findings that a project has accepted for now. This file is kept in version control.

Every later release must read version 1: for each rule and each unique id, the accepted columns,
edges or other parts of a finding, with "" for the resource itself.
"""

import os
from collections.abc import Callable, Iterable

import msgspec
from msgspec import Struct

from headrace.core.errors import ProjectError
from headrace.core.files import read_text, write_atomically
from headrace.rules.rule import Finding

VERSION = 1
# A rule, a resource's unique id, and a part of a finding.
Entry = tuple[str, str, str]


class _Header(Struct):
    version: int


class _Stored(_Header):
    findings: dict[str, dict[str, list[str]]]


def entries_of(rule: str, finding: Finding) -> set[Entry]:
    key = finding.subject.unique_id if finding.subject else "project"
    return {(rule, key, part) for part in finding.identities}


class Baseline:
    def __init__(self, root: str, file: str) -> None:
        self.file = file
        self._path = os.path.join(root, file)
        self.entries = self._read() if self.exists else set()

    @property
    def exists(self) -> bool:
        return os.path.exists(self._path)

    def _read(self) -> set[Entry]:
        text = read_text(self._path, self.file)
        try:
            version = msgspec.json.decode(text, type=_Header).version
            if version != VERSION:
                raise ProjectError(
                    f"The baseline has version {version}, which this release cannot read.",
                    file=self.file,
                    hint="Upgrade Headrace.",
                )
            findings = msgspec.json.decode(text, type=_Stored).findings
        except (msgspec.DecodeError, RecursionError) as error:
            raise ProjectError(
                f"The baseline is damaged: {error}.",
                file=self.file,
                near=["<<<<<<<"],
                hint="Restore it, or delete it and run `headrace check --update-baseline`.",
            ) from None
        return {
            (rule, key, part)
            for rule, subjects in findings.items()
            for key, parts in subjects.items()
            for part in parts
        }

    def replace(self, is_judged: Callable[[Entry], bool], found: Iterable[Entry]) -> None:
        """Put `found` in place of the entries that this run judged, and keep the rest."""
        self.entries = {entry for entry in self.entries if not is_judged(entry)}.union(found)
        findings: dict[str, dict[str, list[str]]] = {}
        for rule, key, part in sorted(self.entries):
            findings.setdefault(rule, {}).setdefault(key, []).append(part)
        data = msgspec.json.format(msgspec.json.encode(_Stored(VERSION, findings)))
        write_atomically(self._path, data + b"\n")
