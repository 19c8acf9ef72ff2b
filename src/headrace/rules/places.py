"""A finding's file and line, worked out only for the findings that are shown."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

from headrace.core.errors import Failure
from headrace.core.files import read_text
from headrace.core.manifest import Manifest
from headrace.core.nodes import GenericTest, Node, Resource
from headrace.core.positions import line_of
from headrace.core.resources import Macro, Source
from headrace.project.project import FILE
from headrace.rules.rule import Finding

_YAML = (".yml", ".yaml")
_SECTIONS = {"analysis": "analyses", "test": "data_tests"}


class Places:
    def __init__(self, manifest: Manifest, root: str) -> None:
        self._manifest = manifest
        self._root = root
        self._texts: dict[str, str] = {}
        self._trees: dict[str, Any] = {}
        self._indexes: dict[int, dict[str, tuple[Any, Any]]] = {}

    def of(self, finding: Finding) -> tuple[str, int]:
        subject, keys, manifest = finding.subject, finding.keys, self._manifest
        if subject is None or finding.file:
            file = finding.file or FILE
            if keys and file.endswith(_YAML):
                return file, self._find(file, keys)[0]
            return file, finding.line or line_of(self._text(file), keys or finding.near) or 1
        file = manifest.file_of(subject)
        in_code = not file.endswith(_YAML)
        if keys is None and finding.column and not (in_code and finding.near):
            keys = ("columns", finding.column)
        if not in_code or (keys is not None and getattr(subject, "patch_path", None)):
            file = properties_file(manifest, subject)
            return file, self._in_entry(file, subject, keys or ())
        if finding.line is None and not finding.near:
            return file, manifest.first_lines.get(subject.unique_id, 1)
        # A node's code starts at its first character that is not white space.
        text, code = self._text(file), getattr(subject, "raw_code", "")
        start = max(text.find(code or getattr(subject, "macro_sql", "")), 0)
        line = finding.line or line_of(text[start:], finding.near) or 1
        return file, text.count("\n", 0, start) + line

    def _in_entry(self, file: str, subject: Resource, keys: Sequence[str]) -> int:
        entry, version = _entry(subject), getattr(subject, "version", None)
        line, node = self._find(file, (*entry, *keys))
        if version is None:
            return line
        # A version has its own entry, and inherits what that leaves out.
        own_line, own = self._find(file, (*entry, "versions", str(version), *keys))
        return line if own is None and node is not None else own_line

    def span(self, resource: Resource) -> tuple[int, int]:
        """The first and last line of a resource's entry in its YAML file."""
        first, node = self._find(self._manifest.file_of(resource), _entry(resource))
        while node is not None and node.id != "scalar" and node.value:
            node = node.value[-1][1] if node.id == "mapping" else node.value[-1]
        last = first if node is None else node.end_mark.line + (node.end_mark.column > 0)
        return first, max(first, last)

    def _text(self, file: str) -> str:
        if file not in self._texts:
            self._texts[file] = ""
            with suppress(Failure):
                text = read_text(os.path.join(self._root, file), file)
                self._texts[file] = text.replace("\r\n", "\n")
        return self._texts[file]

    def _find(self, file: str, keys: Sequence[str]) -> tuple[int, Any]:
        """Follow keys and entries' names through a YAML file, as far as they lead.

        Gives the line reached and, if all of the keys were found, the value there.

        A search of the text could take `orders_daily`, or a column, for the model `orders`.
        """
        if file not in self._trees:
            import yaml

            # Only positions are needed, so the loader that guesses no types will do.
            loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
            try:
                self._trees[file] = yaml.compose(self._text(file), loader)
            except yaml.YAMLError:
                self._trees[file] = None
        node, line = self._trees[file], 1
        for key in keys if node is not None else ():
            index = self._index(node)
            if key not in index and key.lower() not in index:
                return line, None
            start, node = index.get(key) or index[key.lower()]
            line = start.start_mark.line + 1
        return line, node

    def _index(self, node: Any) -> dict[str, tuple[Any, Any]]:
        """For each key or name in a collection: where it starts, and its value."""
        if id(node) not in self._indexes:
            index = self._indexes[id(node)] = {}
            if node.id == "mapping":
                index |= {str(key.value): (key, value) for key, value in node.value}
            for position, item in enumerate(node.value) if node.id == "sequence" else ():
                if item.id == "mapping":
                    names = [v.value for k, v in item.value if k.value in ("name", "v")]
                else:
                    names = [item.value, *re.findall(r"""['"](\w+)['"]""", str(item.value))[::-1]]
                for name in (f"#{position}", *map(str, names)):
                    index.setdefault(name, (item, item))
                    index.setdefault(name.lower(), (item, item))
        return self._indexes[id(node)]


def properties_file(manifest: Manifest, resource: Resource) -> str:
    """The YAML file that describes a resource or, with none, the resource's own file."""
    if isinstance(resource, (Node, Macro)):
        return manifest.patch_file_of(cast(Node, resource))
    return manifest.file_of(resource)


def _entry(resource: Resource) -> tuple[str, ...]:
    if isinstance(resource, Source):
        return ("sources", resource.source_name, "tables", resource.name)
    if isinstance(resource, GenericTest):
        section, _, name = (resource.file_key_name or "").partition(".")
        table = ("tables", resource.sources[-1][1]) if section == "sources" else ()
        column = ("columns", resource.column_name) if resource.column_name else ()
        return (section, name, *table, *column)
    kind = resource.resource_type
    return (_SECTIONS.get(kind, f"{kind}s"), resource.name)
