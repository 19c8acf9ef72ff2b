"""Give a verdict to each change since an earlier state of the project."""

from headrace.core.errors import suggestion
from headrace.core.nodes import Code, Member, Model, Node
from headrace.core.values import plural
from headrace.impact.findings import Findings
from headrace.impact.flow import Spot
from headrace.impact.losses import judge_losses, needing
from headrace.impact.promises import judge_drift, judge_move, judge_promises, judge_removal
from headrace.impact.verdicts import VERDICTS, Change, Settings
from headrace.impact.versions import Versions
from headrace.lineage import ALL

# Configs that put SQL of their own around the model's.
_UNTRACED_CONFIGS = frozenset({"pre-hook", "post-hook", "sql_header"})
_ROW_CONFIGS = frozenset(
    {
        *("incremental_strategy", "incremental_predicates", "predicates", "unique_key", "begin"),
        *("merge_update_columns", "merge_exclude_columns", "batch_size", "lookback", "strategy"),
        *("hard_deletes", "invalidate_hard_deletes", "dbt_valid_to_current", "delimiter"),
    }
)
_REBUILT = frozenset({"table", "view", "ephemeral", "materialized_view", "dynamic_table"})


def review(versions: Versions, settings: Settings, knows_old_vars: bool) -> list[Change]:
    """Every change, the most serious first."""
    findings = Findings(versions.flow, settings)
    judge = _Judge(versions, findings, knows_old_vars)
    for member in versions.relations:
        judge.member(member)
    for function in versions.flow.manifest.functions.values():
        if versions.has("old", function) and versions.has("modified", function):
            findings.spread("unknown", function, "the function changed")
    for old in versions.removed():
        judge_removal(versions, findings, old)
    changes = [change for found in findings.by_node.values() for change in found]
    for change in changes:
        change.fails = settings.fails(change)
    return sorted(changes, key=lambda change: -VERDICTS.index(change.verdict))


class _Judge:
    def __init__(self, versions: Versions, findings: Findings, knows_old_vars: bool) -> None:
        self._versions, self._findings = versions, findings
        self._lineage = versions.flow.lineage
        self._knows_old_vars = knows_old_vars

    def member(self, member: Member) -> None:
        versions, findings, key = self._versions, self._findings, member.unique_id
        if not versions.existed(member):
            findings.add("additive", member, f"the {member.resource_type} is new")
            unknown = self._lineage.of(key).unknown
            if not self._missing(member) and unknown and unknown.cause == "name":
                self._unknown(member, unknown.message)
            self._slips(member)
        elif not isinstance(member, Node):
            if versions.has("modified.relation", member):
                findings.spread("changes rows", member, "it names another table")
        elif key in versions.diffs:
            self._node(member)

    def _node(self, node: Node) -> None:
        versions, findings, key = self._versions, self._findings, node.unique_id
        is_edited = key in versions.edited
        fails = self._missing(node)
        if isinstance(node, Model):
            judge_promises(versions, findings, node)
        judge_losses(versions, findings, node)
        if isinstance(node, Model):
            judge_drift(versions, findings, node)
        if is_edited:
            self._new_columns(node)
            self._configs(node)
            judge_move(versions, findings, node)
        if not fails and (is_edited or key not in findings.broken):
            self._logic(node)
        self._slips(node)
        if is_edited and key not in findings.by_node and key not in findings.broken:
            if doubts := versions.new_liberties(node):
                message = f"its compiled SQL seems to have {doubts[0]}, and may not run"
                findings.spread("unknown", node, message)
            else:
                findings.add("cosmetic", node, "it gives the same columns and rows")

    def _missing(self, member: Member) -> bool:
        """Report the columns that it reads in vain, unless their loss upstream has been."""
        versions, findings, key = self._versions, self._findings, member.unique_id
        found = versions.newly_missing(member)
        if key in findings.broken and found:
            lost = {name for diff in versions.diffs.values() for name in diff.removed}
            found = [missing for missing in found if missing.name not in lost]
        for missing in found:
            message = (
                f"it reads '{missing.name}', which none of its inputs has, so it cannot be built"
            )
            change = findings.spread("breaking", member, message)
            change.column = missing.name
            change.way_out = suggestion(missing.name, missing.choices) or "Correct the name."
        if found:
            findings.broken.add(key)
            for name in versions.diffs[key].misspelt if key in versions.diffs else ():
                findings.broken.update(needing(versions, Spot(key, name)))
        return bool(found)

    def _slips(self, member: Member) -> None:
        for slip in self._versions.new_slips(member)[:1]:
            message = f"its compiled SQL has {slip}, and is unlikely to run"
            self._findings.spread("unknown", member, message)

    def _new_columns(self, node: Node) -> None:
        diff, findings = self._versions.diffs[node.unique_id], self._findings
        unreadable = {missing.name for missing in self._versions.newly_missing(node)}
        if added := [name for name in diff.added if name not in unreadable]:
            names = ", ".join(f"'{name}'" for name in added)
            findings.add("additive", node, f"it gains {plural(len(added), 'column')}: {names}")
        if diff.opened:
            findings.add("additive", node, "it now passes on every column of its input")
        if diff.closed and isinstance(node, Code):
            message = "it no longer passes on every column of its input, whose names are not known"
            findings.spread("unknown", node, message, ALL)

    def _logic(self, node: Node) -> None:
        versions, findings = self._versions, self._findings
        diff = versions.diffs[node.unique_id]
        old, new = versions.old_trace(node), self._lineage.of(node.unique_id)
        if diff.rows:
            findings.spread("changes rows", node, "it chooses its rows in another way")
        # New rows already reach everything that a column does.
        report = findings.add if diff.rows else findings.spread
        for name in diff.changed:
            subject = "its unlisted columns are" if name == ALL else f"the column '{name}' is"
            message = f"{subject} computed in another way"
            before, after = (getattr(trace.column(name), "type", None) for trace in (old, new))
            if before and after and versions.runtime.dialect.types.change(before, after) != "same":
                message += f", as {after} in place of {before}"
            report("changes values", node, message, name)
        if not isinstance(node, Code):
            if versions.has("modified.body", node):
                findings.spread("changes rows", node, "its file changed")
        elif not self._knows_old_vars and versions.has("modified.vars", node):
            message = "it uses a var that changed, and a manifest does not hold the old value"
            findings.spread("unknown", node, message).way_out = "Compare with --base GIT_REF."
        elif new.unknown and (old.unknown is None or versions.is_rewritten(node)):
            self._unknown(node, new.unknown.message)
        elif old.unknown and versions.is_rewritten(node):
            self._unknown(node, f"in the earlier state, {old.unknown.message}")

    def _unknown(self, member: Member, cause: str) -> None:
        if member.unique_id not in self._findings.broken:
            self._findings.spread("unknown", member, f"the change cannot be traced: {cause}")

    def _configs(self, node: Node) -> None:
        versions, findings = self._versions, self._findings
        old, keys = versions.old_saved(node).config, versions.changed_config(node)
        if hooks := sorted(keys & _UNTRACED_CONFIGS):
            findings.spread("unknown", node, f"its {' and '.join(hooks)} changed")
        if not {old.get("materialized"), node.materialized} <= _REBUILT:
            changed = ", ".join(sorted(keys & {*_ROW_CONFIGS, "materialized"}))
            if changed and not versions.diffs[node.unique_id].rows:
                findings.spread("changes rows", node, f"its config changed: {changed}")
        if "column_types" in keys:
            before, after = (config.get("column_types") or {} for config in (old, node.config))
            for name in sorted(before.keys() | after.keys()):
                if before.get(name) != after.get(name):
                    message = f"the column '{name}' is loaded as another type"
                    findings.spread("changes values", node, message, name.lower())
