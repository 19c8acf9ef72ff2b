"""Trace the nodes of a project, parents first and each at most once."""

import os
import re
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Self

import msgspec

from headrace.context.runtime import Runtime
from headrace.core.errors import Failure
from headrace.core.files import digest
from headrace.core.nodes import Code, GenericTest, Member, Seed
from headrace.core.resources import Exposure, Source
from headrace.core.values import as_list
from headrace.lineage.cache import TraceCache
from headrace.lineage.declared import Catalog, declared, read_catalog, seed_trace
from headrace.lineage.exposures import exposure_trace
from headrace.lineage.offline import OfflineCompiler, relation_of
from headrace.lineage.request import Branch, Parent, Request
from headrace.lineage.trace import RELATIONS, Edge, Missing, Trace, Unknown, Untraceable, bare_name

if TYPE_CHECKING:
    from headrace.lineage.sql.analysis import Analyser

_PLAIN_TESTS = ("unique", "not_null", "accepted_values", "relationships")
_NAME = re.compile(r'[^\W\d]\w*|"[^"]+"')
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
# The materializations that are known to add no column of their own beyond those traced.
_FAITHFUL = frozenset(
    {
        "table",
        "view",
        "ephemeral",
        "incremental",
        "materialized_view",
        "dynamic_table",
        "snapshot",
        "seed",
    }
)
_ADDS_COLUMNS = re.compile(r"\b(?:add|rename|replace)\b|\{[{%](?!\s*(?:this|target)\b)", re.I)


class Lineage:
    def __init__(
        self, runtime: Runtime, catalog: Catalog | None = None, cache: TraceCache | None = None
    ) -> None:
        """`catalog` gives each node's column types by name. It defaults to catalog.json, from
        the target folder or from --state."""
        self.runtime = runtime
        self.manifest = runtime.manifest
        self._given_catalog = catalog
        self._cache = cache or TraceCache(runtime.workspace.target_folder, runtime.invocation)
        self._traces: dict[str, Trace] = {}
        self._parents: dict[str, Parent] = {}
        self._unfinished: set[str] = set()
        self._branches: dict[str, list[Branch]] = {}
        self._inspected: dict[str, set[str]] = {}
        self._compiler = OfflineCompiler(
            runtime, self._for_reader, lambda sql: self._analyser.one_row(sql)
        )
        # Ids to use in marks in place of nodes' own, to compare across a change of id.
        self.labels: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cache.save(self.manifest.members)

    def beside(self, runtime: Runtime) -> "Lineage":
        """The lineage of another version of the project, with the same catalog and cache."""
        return Lineage(runtime, self._catalog, self._cache)

    @cached_property
    def _catalog(self) -> Catalog:
        if self._given_catalog is not None:
            return self._given_catalog
        invocation = self.runtime.invocation
        state = invocation.flags.state
        saved = [os.path.join(invocation.root, state)] if state else []
        return read_catalog([self.runtime.workspace.target_folder, *saved])

    def of(self, key: str) -> Trace:
        traces, members = self._traces, self.manifest.members
        pending = [] if key in traces else [key]
        while pending:
            member = members[pending[-1]]
            if missing := [parent for parent in member.parents if parent not in traces]:
                pending += missing
            elif (ready := pending.pop()) not in traces:
                self._unfinished.add(ready)
                traces[ready] = self._trace(member)
                self._unfinished.remove(ready)
        return traces[key]

    def surely_missing(self, key: str) -> list[Missing]:
        """The columns that a node reads and that cannot exist, so that it cannot be built."""
        return [
            missing
            for missing in self.of(key).missing
            if missing.is_column and self._are_certain([*missing.parents, *self._inspected[key]])
        ]

    def _are_certain(self, keys: list[str]) -> bool:
        """Whether SQL and seeds alone say what columns these have. YAML or a catalog may be old."""
        pending, seen = list(keys), set(keys)
        for key in pending:
            member, trace = self.manifest.members[key], self.of(key)
            if not isinstance(member, Code | Seed) or trace.unknown or not trace.complete:
                return False
            hooks = [
                h.get("sql") if isinstance(h, dict) else h
                for h in as_list(member.config.get("post-hook"))
            ]
            if member.materialized not in _FAITHFUL or any(
                _ADDS_COLUMNS.search(str(h)) for h in hooks
            ):
                return False
            more = {*trace.starred, *self._inspected.get(key, ())} - seen
            seen |= more
            pending += more
        return True

    def compiled(self, key: str) -> list[str]:
        """The SQL from which a node was traced: that of its first build, then of later ones."""
        self.of(key)
        return [branch.sql for branch in self._branches.get(key, ())]

    def liberties(self, key: str) -> Counter[str]:
        """What the parser dropped from a traced node's SQL, or added to it."""
        return sum(map(self._analyser.liberties, self.compiled(key)), Counter())

    def _trace(self, member: Member) -> Trace:
        if isinstance(member, Source):
            return declared(member, self._catalog)
        if isinstance(member, Seed):
            return seed_trace(self.runtime, member, self._catalog)
        if isinstance(member, Exposure):
            return exposure_trace(self.manifest, member)
        if not isinstance(member, Code) or member.resource_type == "function":
            return Trace(tables=list(member.parents))
        if isinstance(member, GenericTest) and (trace := self._plain_test(member)):
            return trace
        try:
            if member.language != "sql":
                raise Untraceable("python", "it is a Python model")
            trace = self._from_sql(member)
        except Untraceable as stop:
            return declared(member, self._catalog, stop.unknown)
        except Failure as failure:
            message = f"it does not compile: {str(failure).strip().partition(chr(10))[0]}"
            return declared(member, self._catalog, Unknown("compile", message))
        if trace.unknown and not trace.mark:
            return declared(member, self._catalog, trace.unknown)
        return trace

    def _plain_test(self, test: GenericTest) -> Trace | None:
        """Most tests are built-in ones of a bare column, which need no compiling."""
        about, tested = test.test_metadata, test.attached_node or next(iter(test.parents), "")
        names = [test.column_name, *([about.kwargs.get("field")] * ("to" in about.kwargs))]
        if (
            about.name not in _PLAIN_TESTS
            or about.namespace
            or test.config.get("where")
            or tested not in test.parents
            or len(test.parents) > (2 if test.attached_node else 1)
            or not all(isinstance(name, str) and _NAME.fullmatch(name) for name in names)
            or self.runtime.macros.is_overridden(f"test_{about.name}", test.package_name)
        ):
            return None
        other = next((parent for parent in test.parents if parent != tested), tested)
        reads = [(k, bare_name(n)) for k, n in zip((tested, other), names, strict=False)]
        rows = [Edge(*read, "filter") for read in reads]
        return Trace(rows=rows, reads=reads, tables=list(test.parents))

    def _parent(self, key: str) -> Parent:
        if key not in self._parents:
            trace, relation = self.of(key), relation_of(self.runtime, self.manifest.members[key])
            columns = [(column.name, column.type) for column in trace.columns]
            label = self.labels.get(key, key)
            self._parents[key] = Parent(
                key, label, relation.key, columns, trace.complete, trace.excluded
            )
        return self._parents[key]

    def _for_reader(self, key: str, reader: Code) -> Trace | None:
        """SQL can name any relation, even one that is built from the reader."""
        if key not in reader.parents:
            needed = self.manifest.graph.ancestors([key]) | {key}
            if not needed.isdisjoint(self._unfinished):
                return None
        return self.of(key)

    def _from_sql(self, node: Code) -> Trace:
        runtime, members = self.runtime, self.manifest.members
        parents = [self._parent(k) for k in node.parents if members[k].resource_type in RELATIONS]
        first = self._compiler.compile(node, parents, None)
        request = Request(
            runtime.dialect.grammar,
            runtime.dialect.using_columns_first,
            runtime.workspace.own_relation(node).key,
            parents,
            [first.branch],
            *_materialized(node),
            first.assumed,
        )
        self._branches[node.unique_id] = request.branches
        self._inspected[node.unique_id] = first.inspected
        trace = self._analyse(node, request)
        if first.asked and trace.mark:
            try:
                later = self._compiler.compile(node, parents, trace)
            except Untraceable as stop:  # The first build still shows which columns there are.
                return msgspec.structs.replace(trace, unknown=stop.unknown)
            self._inspected[node.unique_id] |= later.inspected
            if later.branch != first.branch:
                request.branches.append(later.branch)
                request.assumed = sorted({*first.assumed, *later.assumed})
                trace = self._analyse(node, request)
        named = {key for name in trace.outside for key in self._compiler.nodes_named(name)}
        if hidden := [key for key in sorted(named) if self._for_reader(key, node) is not None]:
            request.parents += map(self._parent, hidden)
            return self._analyse(node, request)
        return trace

    def _analyse(self, node: Code, request: Request) -> Trace:
        key = digest(msgspec.msgpack.encode(request))
        trace = self._cache.get(node.unique_id, key)
        if trace is None:
            trace = self._analyser.analyse(request)
            self._cache.put(node.unique_id, key, trace)
        return trace

    @cached_property
    def _analyser(self) -> "Analyser":
        from headrace.lineage.sql.analysis import Analyser

        return Analyser(self.runtime.dialect.grammar)


def _materialized(node: Code) -> tuple[list[str], list[str]]:
    """The expressions by which a node's materialization keys its rows, and the columns it adds."""
    config = node.config
    keys, added = as_list(config.get("unique_key")), []
    if node.resource_type == "snapshot":
        checked = config.get("check_cols") if config.get("strategy") != "timestamp" else None
        keys += as_list(config.get("updated_at")) + as_list("*" if checked == "all" else checked)
        if config.get("strategy") not in ("timestamp", "check"):
            keys.append("*")
        marks = ["dbt_is_deleted"] * (config.get("hard_deletes") == "new_record")
        renamed = config.get("snapshot_meta_column_names") or {}
        added = [str(renamed.get(name) or name).lower() for name in (*_SNAPSHOT_COLUMNS, *marks)]
    elif config.get("materialized") != "incremental":
        return [], []
    elif config.get("incremental_strategy") == "microbatch":
        keys.append(config.get("event_time"))
    elif config.get("incremental_strategy") in ("insert_overwrite", "replace_where"):
        parts = as_list(config.get("partition_by"))
        keys += [part.get("field") if isinstance(part, dict) else part for part in parts]
    return [str(key) for key in keys if key], added
