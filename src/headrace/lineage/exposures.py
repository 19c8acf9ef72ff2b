"""Which columns an exposure reads, from `meta.referenced_columns`."""

import re
from typing import Any

from headrace.core.errors import ProjectError
from headrace.core.manifest import Manifest
from headrace.core.resources import Exposure
from headrace.lineage.trace import ALL, Trace, Unknown, whole_name

KEY = "referenced_columns"
_CALL = re.compile(r"\s*(?:\{\{)?\s*(ref|source)\s*\((.*)\)\s*(?:\}\})?\s*$", re.S)
_VERSION = re.compile(r"""\bv(?:ersion)?\s*=\s*['"]?([\w.]+)['"]?""")
_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")


def exposure_trace(manifest: Manifest, exposure: Exposure) -> Trace:
    trace = Trace(tables=list(exposure.parents))
    try:
        named = referenced_columns(manifest, exposure)
    except ProjectError as error:
        named, trace.unknown = {}, Unknown("compile", str(error))
    trace.reads = [
        (key, name) for key in exposure.parents for name in sorted(named.get(key, [ALL]))
    ]
    return trace


def referenced_columns(manifest: Manifest, exposure: Exposure) -> dict[str, set[str]]:
    """The columns read from each parent. A parent that is left out is read in full."""
    entries = exposure.meta.get(KEY) or []
    found: dict[str, set[str]] = {}
    for entry in entries if isinstance(entries, list) else [None]:
        name = entry.get("column_name") if isinstance(entry, dict) else entry
        if not isinstance(name, str):
            hint = "Write [{column_name: id}], with `node: ref('orders')` to name the parent."
            raise _error(manifest, exposure, "must be a list of columns", KEY, hint)
        node = entry.get("node") if isinstance(entry, dict) else None
        parents = [key for key in exposure.parents if not node or _names(manifest, node, key)]
        if node and not parents:
            message = f"names {node}, which is not in its depends_on"
            raise _error(manifest, exposure, message, node, None)
        for parent in parents:
            found.setdefault(parent, set()).add(whole_name(name))
    return found


def _names(manifest: Manifest, node: Any, key: str) -> bool:
    member = manifest.members[key]
    call = _CALL.match(str(node))
    if call is None:
        return node in (key, member.name, member.label_in_logs)
    words = _QUOTED.findall(_VERSION.sub("", call[2]))
    if call[1] == "source":
        return member.resource_type == "source" and ".".join(words) == member.label_in_logs
    version = _VERSION.search(call[2])
    is_version = not version or version[1] == str(getattr(member, "version", None))
    return member.resource_type != "source" and words[-1:] == [member.name] and is_version


def _error(
    manifest: Manifest, exposure: Exposure, problem: str, near: object, hint: str | None
) -> ProjectError:
    return ProjectError(
        f"{KEY} of the exposure '{exposure.name}' {problem}.",
        file=manifest.file_of(exposure),
        near=[exposure.name, KEY, near],
        hint=hint,
    )
