"""The project beside an earlier state of it: which nodes correspond, and how they differ."""

from collections import Counter

from headrace.artifacts.saved import SavedManifest, SavedMember
from headrace.context.runtime import Runtime
from headrace.core.errors import nearest
from headrace.core.nodes import Code, Member, Model, Node, version_order
from headrace.impact.flow import Flow
from headrace.impact.schema_diff import SchemaDiff, diff_traces
from headrace.lineage import RELATIONS, Missing, Trace
from headrace.select.state import Comparison, changed_keys


class Versions:
    def __init__(self, flow: Flow, earlier: Runtime, saved: SavedManifest) -> None:
        self.flow = flow
        self.saved = saved
        self.runtime, self.members = flow.lineage.runtime, flow.manifest.members
        self._before = flow.lineage.beside(earlier)
        self._old = {k: m for k, m in earlier.manifest.members.items() if k not in flow.referenced}
        self._tests = Comparison(self.runtime, saved).tests()
        self._heirs = self._before.labels = self._first_versions()
        self._old_keys = {new: old for old, new in self._heirs.items()}
        order = flow.manifest.graph.order
        self.relations = [m for k in order if (m := self.members[k]).resource_type in RELATIONS]
        # The nodes whose own definition changed.
        self.edited: set[str] = set()
        # For those, and for the nodes that a new list of columns has reached.
        self.diffs: dict[str, SchemaDiff] = {}
        self._reshaped: set[str] = set()
        # For each name that is passed on though no input has it, the column that it displaced.
        self._meant: dict[str, str] = {}
        for member in self.relations:
            if isinstance(member, Node) and self.existed(member):
                self._compare(member)

    def _first_versions(self) -> dict[str, str]:
        """A model that gains versions lives on in the one that keeps its relation, or the first."""
        found: dict[str, str] = {}
        for key, old in self._old.items():
            if key not in self.members and isinstance(old, Model) and old.version is None:
                heirs = [
                    (node.alias != old.alias, version_order(node.version), node.unique_id)
                    for node in self.flow.manifest.by_ref.get(old.name, ())
                    if isinstance(node, Model) and node.version is not None
                    if node.package_name == old.package_name
                ]
                found |= {key: min(heirs)[2]} if heirs else {}
        return found

    def _compare(self, node: Node) -> None:
        key, new = node.unique_id, self.flow.lineage.of(node.unique_id)
        if self.gained_versions(node) or self.has("modified", node) or self._is_rewired(node):
            self.edited.add(key)
        elif self._reshaped.isdisjoint((*node.parents, *new.tables)):
            return
        old = self.old_trace(node)
        is_traced = not isinstance(node, Code) or (old.mark and new.mark)
        read = self._names_read(key) if new.complete and not old.complete else set()
        self.diffs[key] = diff_traces(old, new, read) if is_traced else SchemaDiff()
        self._discount_misspellings(node, self.diffs[key])
        if _shape(old) != _shape(new):
            self._reshaped.add(key)

    def _discount_misspellings(self, node: Node, diff: SchemaDiff) -> None:
        for missing in self.newly_missing(node) if node.unique_id in self.edited else ():
            # A column that its inputs have lost is a real loss, whatever is read in its place.
            readable = [name for name in diff.removed if name in missing.choices]
            if missing.name in diff.added and (meant := nearest(missing.name, readable)):
                self._meant[missing.name] = meant
        for wrong, meant in self._meant.items():
            if wrong in diff.added and meant in diff.removed:
                diff.added.remove(wrong)
                diff.removed.remove(meant)
                diff.misspelt |= {wrong, meant}

    def newly_missing(self, member: Member) -> list[Missing]:
        """The columns that a member now reads in vain, and surely so."""
        found = self.flow.lineage.surely_missing(member.unique_id)
        if found and self.existed(member):
            known = {missing.name for missing in self.old_trace(member).missing}
            return [missing for missing in found if missing.name not in known]
        return found

    def new_slips(self, member: Member) -> list[str]:
        old = self.old_trace(member).slips if self.existed(member) else ()
        return list(Counter(self.flow.lineage.of(member.unique_id).slips) - Counter(old))

    def new_liberties(self, node: Node) -> list[str]:
        """What the parser overlooks in a node's SQL now, and did not have to before."""
        now, key, old_key = self.flow.lineage, node.unique_id, self._old_key(node)
        is_traced = now.of(key).mark and self.old_trace(node).mark
        if not is_traced or now.compiled(key) == self._before.compiled(old_key):
            return []
        found = now.liberties(key)
        return list(found and found - self._before.liberties(old_key))

    def _names_read(self, key: str) -> set[str]:
        """The columns that readers ask of a node, directly or through what was `select *`."""
        names: set[str] = set()
        pending, seen = [(key, frozenset[str]())], {key}
        for parent, hidden in pending:
            names.update(set(self.flow.names_read(parent)) - hidden)
            for reader in (self.members[each] for each in self.flow.readers(parent)):
                if reader.unique_id not in seen and self.existed(reader):
                    old = self.old_trace(reader)
                    passed = old.others.inputs if old.others else ()
                    if any((self.key_now(e.node), e.kind) == (parent, "copy") for e in passed):
                        seen.add(reader.unique_id)
                        pending.append((reader.unique_id, hidden.union(old.by_name, old.excluded)))
        return names

    def _is_rewired(self, node: Node) -> bool:
        """The same ref() can come to mean another node, as when the latest version moves on."""
        now = {key for key in node.parents if self.members[key].resource_type in RELATIONS}
        old = [key for key in self.old(node).parents if self._old[key].resource_type in RELATIONS]
        return now != set(map(self.key_now, old))

    def _old_key(self, member: Member) -> str:
        return self._old_keys.get(member.unique_id, member.unique_id)

    def key_now(self, old_key: str) -> str:
        return self._heirs.get(old_key, old_key)

    def existed(self, member: Member) -> bool:
        return self._old_key(member) in self._old

    def gained_versions(self, member: Member) -> bool:
        return member.unique_id in self._old_keys

    def old(self, member: Member) -> Member:
        return self._old[self._old_key(member)]

    def old_saved(self, node: Node) -> SavedMember:
        return self.saved.nodes[self._old_key(node)]

    def old_trace(self, member: Member) -> Trace:
        return self._before.of(self._old_key(member))

    def removed(self) -> list[Member]:
        return [
            old
            for key, old in self._old.items()
            if old.resource_type in RELATIONS and self.key_now(key) not in self.members
        ]

    def has(self, state: str, member: Member) -> bool:
        """Whether the selector `state:<state>` would pick a member."""
        return bool(self._tests[state](member))

    def is_rewritten(self, node: Node) -> bool:
        """Whether a node may compile to other SQL."""
        if self.gained_versions(node):
            has_new_body = self.old_saved(node).raw_code != node.raw_code
        else:
            has_new_body = self.has("modified.body", node)
        return (
            has_new_body
            or self.has("modified.macros", node)
            or self.has("modified.vars", node)
            or self._is_rewired(node)
        )

    def changed_config(self, node: Node) -> set[str]:
        return changed_keys(self.old_saved(node), node)


def _shape(trace: Trace) -> object:
    return list(trace.by_name), trace.complete, trace.excluded
