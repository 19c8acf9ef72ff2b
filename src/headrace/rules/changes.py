"""The resources that a change since a saved state can have given a finding."""

from typing import Any

import msgspec

from headrace.artifacts.saved import SavedManifest
from headrace.context.runtime import Runtime
from headrace.core.nodes import Member
from headrace.select.state import Comparison

_OF_COLUMNS = ("description", "data_type", "tags", "meta", "constraints")
_OF_CONFIG = ("tags", "meta", "group")


def changed(runtime: Runtime, saved: SavedManifest) -> set[str]:
    """More than `state:modified`, which ignores descriptions, tags and whatever was removed."""
    members = runtime.manifest.members
    is_modified = Comparison(runtime, saved).tests()["modified"]
    before: dict[str, Any] = {**saved.nodes, **saved.sources, **saved.exposures, **saved.unit_tests}
    before |= {**saved.functions, **saved.metrics, **saved.semantic_models, **saved.saved_queries}
    found = set()
    for key in members.keys() | before.keys():
        member, old = members.get(key), before.get(key)
        if member is None or old is None or is_modified(member) or _differs(old, member):
            # Gaining or losing a reader or a test changes a parent's findings too.
            had = (_field(old, "depends_on") or {}).get("nodes") or ()
            found |= {key, *set(had).symmetric_difference(member.parents if member else ())}
    return found & members.keys()


def _field(holder: Any, name: str) -> Any:
    return (holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)) or None


def _differs(old: Any, new: Member) -> bool:
    def shape(holder: Any) -> Any:
        columns = (_field(holder, "columns") or {}).items()
        return msgspec.to_builtins(
            [
                [_field(holder, name) for name in ("description", "source_description")],
                [_field(holder, name) for name in ("original_file_path", "constraints")],
                [_field(_field(holder, "config"), name) for name in _OF_CONFIG],
                {key: [_field(column, name) for name in _OF_COLUMNS] for key, column in columns},
            ]
        )

    return bool(shape(old) != shape(new))
