"""A column that is removed or renamed, and the readers that still need it."""

import re
from collections.abc import Iterable

from headrace.core.nodes import Code, Model, Node
from headrace.impact.affected import summarise
from headrace.impact.findings import Findings
from headrace.impact.flow import WHOLE, Reach, Spot, Step
from headrace.impact.versions import Versions


def judge_losses(versions: Versions, findings: Findings, node: Node) -> None:
    diff = versions.diffs[node.unique_id]
    for name in diff.removed:
        if not _is_lost_upstream(versions, node, name):
            _judge(versions, findings, node, name, diff.renamed.get(name))


def _is_lost_upstream(versions: Versions, node: Node, name: str) -> bool:
    """Whether a parent's loss, which `select *` passes on, has been reported with this one."""
    column = versions.old_trace(node).column(name)
    parents = [versions.key_now(edge.node) for edge in (column.inputs if column else ())]
    return any(
        name in versions.diffs[parent].removed
        and _passes_on(versions, Spot(parent, name), node.unique_id)
        for parent in parents
        if parent in versions.diffs and node.unique_id in versions.flow.readers(parent)
    )


def _passes_on(versions: Versions, spot: Spot, reader: str) -> bool:
    """Whether a reader got the column by `select *`, and so has lost it too."""
    if reader in versions.flow.naming(spot):
        return False
    if reader in versions.diffs and spot.column in versions.diffs[reader].removed:
        before = versions.old_trace(versions.members[reader]).column(spot.column)
        return before is not None and spot.node in {versions.key_now(e.node) for e in before.inputs}
    return versions.flow.passes_on(spot, reader)


def _judge(
    versions: Versions, findings: Findings, node: Node, name: str, new_name: str | None
) -> None:
    reach, sure, unsure = _follow(versions, Spot(node.unique_id, name))
    findings.broken.update(sure)
    breaks, maybe = consumers(versions, sure), consumers(versions, unsure)
    message = f"the column '{name}' was " + (f"renamed to '{new_name}'" if new_name else "removed")
    # A contract may have said so already.
    earlier = findings.by_node.get(node.unique_id, ())
    change = next((c for c in earlier if (c.column, c.verdict) == (name, "breaking")), None)
    affected = summarise(versions.flow, reach)
    if change is None and breaks:
        change = findings.add("breaking", node, message, name)
        change.way_out = f"Keep '{name}' until its readers have moved on."
        if isinstance(node, Model):
            advice = findings.new_version(affected)
            change.way_out += f" Or {advice[0].lower()}{advice[1:]}"
    elif change is None and maybe:
        change = findings.add("unknown", node, f"{message}; {', '.join(maybe)} may read it", name)
    elif change is None:
        message += ", and no model or exposure reads it"
        change = findings.add("changes values", node, message, name)
    change.breaks, change.affected = breaks, affected


def needing(versions: Versions, spot: Spot) -> list[str]:
    """The readers that fail without a column."""
    return _follow(versions, spot)[1]


def _follow(versions: Versions, start: Spot) -> tuple[Reach, list[str], list[str]]:
    """What the loss reaches, the readers that need the column, and those that may."""
    flow = versions.flow
    reach: Reach = {start: None}
    lost = [start]
    sure: list[str] = []
    unsure: list[str] = []
    word = re.compile(rf"(?<!\w){re.escape(start.column)}(?!\w)", re.I)
    for spot in lost:
        asking = {*flow.naming(spot), *flow.reading_all(spot.node)}
        for reader in flow.readers(spot.node):
            member, trace = versions.members[reader], flow.lineage.of(reader)
            if reader in asking:
                sure.append(reader)
                reach.setdefault(Spot(reader), Step(spot, "reads"))
            elif _passes_on(versions, spot, reader):
                if (passed := Spot(reader, spot.column)) not in reach:
                    reach[passed] = Step(spot, "copy")
                    lost.append(passed)
            elif member.resource_type == "semantic_model" or (
                trace.unknown and trace.unknown.cause != "name"
            ):
                # It cannot be traced, so its text is the best evidence.
                text = member.raw_code if isinstance(member, Code) else repr(member)
                (sure if word.search(text) else unsure).append(reader)
                reach.setdefault(Spot(reader), Step(spot, "unknown"))
    # Whatever is built from a model that fails is left stale.
    stale = flow.reach([spot for spot in reach if spot.column == WHOLE])
    return reach | {spot: back for spot, back in stale.items() if back}, sure, unsure


def consumers(versions: Versions, keys: Iterable[str]) -> list[str]:
    """Tests and analyses are reported, but nobody depends on them."""
    members = [versions.members[key] for key in dict.fromkeys(keys)]
    return [m.label_in_logs for m in members if m.resource_type not in ("test", "analysis")]
