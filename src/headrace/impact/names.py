"""From MODEL or MODEL.COLUMN on a command line to a spot in the graph."""

from headrace.core.errors import UsageError, suggestion
from headrace.core.manifest import has_version
from headrace.impact.flow import Spot
from headrace.lineage import RELATIONS, Lineage


def find_spot(lineage: Lineage, text: str, needs_column: bool) -> Spot:
    manifest = lineage.manifest
    keys: dict[str, list[str]] = {}
    for key, member in manifest.members.items():
        if member.resource_type in (*RELATIONS, "analysis", "exposure"):
            labels = {member.label_in_logs, member.name if has_version(member, None) else ""} - {""}
            prefixes = ("", f"{member.package_name}.", f"{member.resource_type}:")
            for name in (key, *(prefix + label for prefix in prefixes for label in labels)):
                keys.setdefault(name, []).append(key)
    cuts = [at for at, letter in enumerate(text) if letter == "."]
    for cut in reversed(cuts if needs_column else [*cuts, len(text)]):
        if text[:cut] in keys:
            key = _choose(lineage, text[:cut], keys[text[:cut]])
            return Spot(key) if cut == len(text) else _column(lineage, key, text[cut + 1 :])
    if text in keys:
        raise UsageError(
            f"'{text}' names no column.", hint=f"Write {text}.COLUMN, or use --select {text}."
        )
    name = text.rpartition(".")[0] or text
    hint = suggestion(name, [label for label in keys if label.count(".") == name.count(".")])
    raise UsageError(f"There is no model, seed, snapshot or source named '{name}'.", hint=hint)


def _choose(lineage: Lineage, name: str, keys: list[str]) -> str:
    """As with ref(), a bare name means a node before a source, and the root project's first."""
    manifest = lineage.manifest

    def rank(key: str) -> tuple[bool, bool]:
        is_foreign = manifest.members[key].package_name != manifest.project_name
        return key not in manifest.nodes, is_foreign

    best = [key for key in keys if rank(key) == min(map(rank, keys))]
    if len(best) > 1:
        raise UsageError(f"'{name}' could be any of {', '.join(sorted(best))}.")
    return best[0]


def _column(lineage: Lineage, key: str, name: str) -> Spot:
    trace = lineage.of(key)
    if not name or trace.column(name) is None:
        label = lineage.manifest.members[key].label_in_logs
        hint = suggestion(name.lower(), trace.by_name) or f"`headrace lineage {label}` lists them."
        raise UsageError(f"'{label}' has no column '{name}'.", hint=hint)
    return Spot(key, name.lower())
