"""--add-package: a new entry in the list of packages, with the file's comments left as they are."""

import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from headrace.core import yaml as strict_yaml
from headrace.core.errors import Failure, UsageError
from headrace.core.files import read_text
from headrace.deps.declared import KINDS, declaring_file
from headrace.deps.lock import dump

# An @ in `user@host` is part of the address. A later one starts the version.
_REQUEST = re.compile(r"((?:\w+://[^/]*|[^/:]*:)?[^@]*)(?:@(.*))?", re.S)


class Addition(NamedTuple):
    file: str
    text: str
    listed: list[Any]
    replaced: list[Any]


def add_package(root: str, request: str, source: str) -> Addition:
    """Work out the new file. It is written only once the package is known to exist."""
    entry = _entry(request, source)
    file, listed = declaring_file(root)
    listed = listed if isinstance(listed, list) else [listed]
    stale = [index for index, old in enumerate(listed) if _short_name(old) == _short_name(entry)]
    kept = [old for index, old in enumerate(listed) if index not in stale]
    path = os.path.join(root, file)
    text = read_text(path, file) if os.path.isfile(path) else ""
    wanted = (strict_yaml.load(text, file) or {}) | {"packages": [*kept, entry]}
    result = dump(wanted, sort_keys=False)
    # Lines can be edited only in a block list. Whether that worked is read back, not assumed.
    with suppress(Failure, yaml.YAMLError):
        if strict_yaml.load(edited := _edit(text, stale, entry), file) == wanted:
            result = edited
    if "\r\n" in text:
        result = result.replace("\r\n", "\n").replace("\n", "\r\n")
    return Addition(file, result, wanted["packages"], [listed[index] for index in stale])


def _entry(request: str, source: str) -> dict[str, Any]:
    if source == "local":
        return {"local": request}
    match = _REQUEST.fullmatch(request)
    if match is None or not match[2]:
        raise UsageError("--add-package needs a version, as in owner/package@1.2.0.")
    if source == "git":
        return {"git": match[1], "revision": match[2]}
    return {"package": match[1], "version": match[2].split(",") if "," in match[2] else match[2]}


def _short_name(entry: Any) -> str | None:
    """The hub's `owner/my_kit` and the repository `my-kit.git` are taken for one package."""
    if not isinstance(entry, dict):
        return None
    address = entry.get("subdirectory") or next((entry[k] for k in KINDS if k in entry), "")
    return str(address).rstrip("/").rpartition("/")[2].removesuffix(".git").replace("-", "_")


def _edit(text: str, stale: list[int], entry: dict[str, Any]) -> str:
    lines = [line if line.endswith("\n") else line + "\n" for line in text.splitlines(True)]
    document = yaml.compose(text, yaml.SafeLoader)
    pairs = document.value if isinstance(document, yaml.MappingNode) else []
    found = [(key, value) for key, value in pairs if key.value == "packages"]
    added = yaml.safe_dump([entry], sort_keys=False).splitlines(True)
    if not found:
        return "".join([*lines, "packages:\n", *(f"  {line}" for line in added)])
    key, listing = found[-1]
    if not listing.value:
        at = key.start_mark.line
        lines[at] = re.sub(r" *\[ *\]", "", lines[at], count=1)
        return "".join([*lines[: at + 1], *(f"  {line}" for line in added), *lines[at + 1 :]])
    spans = [(item.start_mark.line, _last_line(item) + 1) for item in listing.value]
    end = spans[-1][1]
    lines[end:end] = [" " * listing.start_mark.column + line for line in added]
    for index in reversed(stale):
        del lines[slice(*spans[index])]
    return "".join(lines)


def _last_line(node: Any) -> int:
    """A block's own end mark lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line)
