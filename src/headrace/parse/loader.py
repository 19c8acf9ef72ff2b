"""From a workspace to a linked manifest, parsing only what the cache cannot answer."""

from collections.abc import Callable
from importlib import import_module

import msgspec

from headrace.builtin import built_ins
from headrace.context.macros import MacroTable, Written
from headrace.context.runtime import Runtime
from headrace.core.errors import Failure, ProjectError
from headrace.core.files import digest, read_bytes
from headrace.core.values import plain
from headrace.parse.cache import Cache, Entry
from headrace.parse.facts import Facts
from headrace.parse.inputs import PROJECT, Inputs
from headrace.parse.link import link
from headrace.parse.matching import match_patches
from headrace.parse.reader import Reader
from headrace.project.discovery import File, discover
from headrace.project.project import FILE
from headrace.project.workspace import Workspace

# For each kind of file, the module whose function of that name parses it.
_PARSERS = {
    "macros": "blocks",
    "docs": "blocks",
    "fixture": "unit_tests",
    "properties": "properties",
    "model": "code",
    "analysis": "code",
    "test": "code",
    "snapshots": "code",
    "seed": "code",
    "hooks": "code",
    "function": "code",
}
_UNRENDERED = ("macros", "docs", "fixture")

Parsed = list[tuple[File, Facts]]


class Loader:
    def __init__(self, workspace: Workspace) -> None:
        self.invocation = workspace.invocation
        self.runtime = Runtime(
            workspace, MacroTable(workspace, lambda: built_ins(workspace.dialect))
        )
        self.cache = Cache(workspace.target_folder, self.invocation.flags.partial_parse)
        workspace.templates.code = self.cache.code
        self._inputs = Inputs(self.runtime)
        self._decode = msgspec.json.Decoder(Facts).decode
        self._encode = msgspec.json.Encoder(enc_hook=plain).encode
        self._parsers: dict[str, Callable[[Reader], None]] = {}

    def load(self) -> Runtime:
        """Each stage's files may read what the stages before it defined."""
        files = []
        for project in self.runtime.workspace.projects.values():
            files += discover(project)
            if project.hooks("on-run-start") or project.hooks("on-run-end"):
                path = f"{project.root}/{FILE}"
                files.append(File(project.name, "hooks", FILE, FILE, project.prefix + FILE, path))
        plain_files = [(f, self._facts(f)) for f in files if f.kind in _UNRENDERED]
        self._define(plain_files)
        properties = []
        for file in files:
            if file.kind == "properties":
                properties.append((file, facts := self._facts(file)))
                self._inputs.source_overrides |= facts.source_overrides
        match_patches(self._inputs, properties, files)
        rest = [(f, self._facts(f)) for f in files if f.kind not in (*_UNRENDERED, "properties")]
        parsed = plain_files + rest + properties
        for _, facts in parsed:
            for warning in facts.warnings:
                self.invocation.warn(warning)
        link(self.runtime, parsed, self._inputs.patches)
        return self.runtime

    def _facts(self, file: File) -> Facts:
        cache, key = self.cache, f"{file.kind}:{file.package}:{file.path}:{file.shown}"
        stamp = cache.stamp(file.absolute)
        entry = cache.previous.get(key)
        if entry is not None and not self._inputs.unchanged(entry.reads):
            entry = None
        if entry is None or stamp is None or entry.stamp != stamp:
            data = read_bytes(file.absolute, file.shown, limited=file.kind != "seed")
            content = digest(data)
            if entry is None or entry.content != content:
                entry = self._parse(file, data, content)
                cache.changed = True
            cache.changed |= entry.stamp != stamp
            entry.stamp = stamp
        try:
            facts = self._decode(entry.facts)
        except msgspec.ValidationError as error:
            raise ProjectError(f"A value has the wrong type: {error}", file=file.shown) from None
        if not self.invocation.holds_secret(entry.facts):
            cache.entries[key] = entry
        self.runtime.manifest.reads[file.shown] = entry.reads
        return facts

    def _parse(self, file: File, data: bytes, content: str) -> Entry:
        if file.kind not in self._parsers:
            module = import_module(f"headrace.parse.{_PARSERS[file.kind]}")
            self._parsers[file.kind] = getattr(module, f"parse_{file.kind}")
        reader = Reader(self._inputs, file, data)
        if file.kind not in _UNRENDERED:
            reader.reads.add(PROJECT)
        try:
            self._parsers[file.kind](reader)
            # Fresh facts go through their stored form too, so that both paths give equal values.
            encoded = self._encode(reader.facts)
        except Failure as failure:
            raise failure.at(file.shown) from None
        except (TypeError, AttributeError, ValueError, RecursionError) as error:
            raise ProjectError(f"A value has the wrong form: {error}", file=file.shown) from None
        return Entry(None, content, self._inputs.current(reader.reads), memoryview(encoded))

    def _define(self, parsed: Parsed) -> None:
        manifest, packages = self.runtime.manifest, self.runtime.macros.packages
        for file, facts in parsed:
            for macro in facts.macros:
                origin = (file.shown, facts.lines.get(macro.unique_id, 1))
                if (other := packages[file.package].get(macro.name)) is not None:
                    message = f"The macro '{macro.name}' is also defined in {other.origin[0]}."
                    raise ProjectError(message, file=file.shown, line=origin[1])
                packages[file.package][macro.name] = Written(
                    macro.name, macro.unique_id, macro, origin
                )
                manifest.macros[macro.unique_id] = macro
            for doc in facts.docs:
                if (first := manifest.docs.setdefault(doc.unique_id, doc)) is not doc:
                    message = f"The doc block '{doc.name}' is also in {manifest.file_of(first)}."
                    raise ProjectError(message, file=file.shown, near=[f"docs {doc.name}"])
                self._inputs.docs.setdefault(doc.name, []).append(doc)
