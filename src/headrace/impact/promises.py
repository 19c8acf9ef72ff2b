"""What a model has promised its readers: a contract, access, a name, and time before it retires."""

from headrace.core.nodes import Member, Model, Node
from headrace.impact.affected import summarise
from headrace.impact.findings import Findings
from headrace.impact.flow import Reach, Spot, Step
from headrace.impact.losses import consumers
from headrace.impact.versions import Versions
from headrace.lineage import Trace, bare_name, whole_name
from headrace.select.contracts import contract_changes, moment

_ACCESS = ("private", "protected", "public")


def judge_promises(versions: Versions, findings: Findings, model: Model) -> None:
    old = versions.old_saved(model)

    def broken(message: str, column: str | None = None) -> None:
        change = findings.spread("breaking", model, message, column)
        change.way_out = findings.new_version(change.affected)

    for found in contract_changes(old, model, versions.runtime.dialect.types):
        column = found.column and bare_name(found.column)
        if found.how in ("wider", "grown"):
            findings.add("additive", model, f"{found.message}, which holds every value", column)
        else:
            broken(f"the contract is broken: {found.message}", column)
    was_enforced = bool(old.contract and old.contract.enforced)
    if model.contract.enforced and not was_enforced:
        findings.add("additive", model, "it gains a contract")
    access = old.access if old.access in _ACCESS else "protected"
    if _ACCESS.index(model.access) < _ACCESS.index(access) and (was_enforced or access == "public"):
        broken(f"its access was narrowed from {access} to {model.access}")
    end = model.deprecation_date
    if end and (not old.deprecation_date or moment(end) < moment(old.deprecation_date)):
        change = findings.spread("cosmetic", model, f"it retires on {end[:10]}")
        earliest = findings.earliest_end(change.affected)
        if earliest and end[:10] < earliest.isoformat():
            days = findings.settings.notice_days(change.affected)
            change.verdict = "breaking"
            change.message += f", but its readers are owed {days} days' notice"
            change.way_out = f"Set a deprecation_date of {earliest} or later."


def judge_drift(versions: Versions, findings: Findings, model: Model) -> None:
    """A build fails if the SQL's columns are not those of the contract."""
    trace = versions.flow.lineage.of(model.unique_id)
    known = _drift(versions.old_trace(model), versions.old(model))
    reported = {
        change.column
        for change in findings.by_node.get(model.unique_id, ())
        if change.verdict == "breaking"
    }
    # A column that cannot be read is no column to promise.
    known |= {missing.name for missing in versions.newly_missing(model)}
    known |= versions.diffs[model.unique_id].misspelt
    for name in sorted(_drift(trace, model) - known - reported):
        has, lacks = ("SQL", "contract") if name in trace.by_name else ("contract", "SQL")
        message = (
            f"its {has} has the column '{name}' and its {lacks} does not, so it cannot be built"
        )
        change = findings.spread("breaking", model, message)
        change.column, change.way_out = name, f"Add '{name}' to its {lacks}."


def _drift(trace: Trace, member: Member) -> set[str]:
    if not (isinstance(member, Model) and member.contract.enforced and trace.mark):
        return set()
    return {
        *map(whole_name, trace.not_produced(member.columns)),
        *trace.not_declared(member.columns),
    }


def judge_move(versions: Versions, findings: Findings, node: Node) -> None:
    """Models follow a ref(), but an exposure knows only the relation's name."""
    old, flow = versions.old_saved(node), versions.flow
    keys = versions.changed_config(node)
    exposures = [key for key in flow.readers(node.unique_id) if key in flow.referenced]
    if exposures and (
        not keys.isdisjoint(("database", "schema"))
        or (old.alias != node.alias and ("alias" in keys or versions.gained_versions(node)))
        or (node.is_ephemeral and old.config.get("materialized") != "ephemeral")
    ):
        start = Spot(node.unique_id)
        reach: Reach = {start: None, **{Spot(key): Step(start, "reads") for key in exposures}}
        change = findings.add("breaking", node, f"its relation '{old.alias}' moves or goes away")
        change.affected, change.breaks = summarise(flow, reach), consumers(versions, exposures)
        change.way_out = "Keep its name, with `alias` if need be, until its readers have moved on."


def judge_removal(versions: Versions, findings: Findings, old: Member) -> None:
    saved = versions.saved.nodes.get(old.unique_id)
    for found in contract_changes(saved, None, versions.runtime.dialect.types) if saved else ():
        change = findings.add("breaking", old, f"the contract is broken: {found.message}")
        change.way_out = "Give it a deprecation_date, and remove it once that has passed."
    if old.unique_id not in findings.by_node:
        findings.add("changes rows", old, f"the {old.resource_type} was removed or disabled")
