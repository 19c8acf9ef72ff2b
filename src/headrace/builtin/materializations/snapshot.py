"""Snapshots, in dbt's table format.

The invariant: for each key, versions follow one another in time, at most one is current, and each
has its own id.
"""

from typing import Any

from headrace.builtin.materializations import snapshot_faults as faults
from headrace.builtin.materializations.guards import (
    by_name,
    refuse_change,
    refuse_loss,
    repeated_key,
    same_key,
)
from headrace.builtin.materializations.snapshot_strategies import (
    checked_columns,
    get_snapshot_table_column_names,
    hard_deletes,
    is_newer,
)
from headrace.builtin.materializations.steps import (
    building,
    made,
    main,
    own_macros,
    query_of,
    staged,
    widen_text,
)
from headrace.builtin.registry import macro
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError, Refusal
from headrace.core.values import as_list
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation, bare, quote

# A custom strategy's row_changed refers to the two sides by these names.
OLD, NEW = "snapshotted_data", "source_data"
# Steps of dbt's own snapshot that have no counterpart here.
_FOREIGN_STEPS = ("build_snapshot_table", "snapshot_staging_table", "snapshot_merge_sql")


@macro
def materialization_snapshot_default(scope: NodeScope) -> dict[str, Any]:
    for step in own_macros(scope, _FOREIGN_STEPS):
        raise CompileError(
            f"A project's own {step} macro is not supported.",
            hint="Write a snapshot strategy, or a whole snapshot materialization.",
        )
    existing = scope.connection.find(scope.relation)
    if existing is not None and not existing.is_table:
        raise Refusal(f"{existing} is a {existing.type}, so it cannot hold a snapshot.")
    flags = scope.invocation.flags
    if existing is not None and (flags.empty or flags.sample):
        # Part of the source would read as deletions, so only check that the query is sound.
        scope.connection.describe(query_of(scope))
        scope.statements["main"] = Statement(Response("history left as it is"))
        return {"relations": [existing]}
    with building(scope, "table") as this:
        _Snapshot(scope, this, scope.connection.find(this) is not None).take(query_of(scope))
    return {"relations": [this]}


class _Snapshot:
    def __init__(self, scope: NodeScope, this: Relation, exists: bool) -> None:
        config = scope.settings
        self.scope, self.this, self.exists = scope, this, exists
        self.connection = scope.connection
        names = get_snapshot_table_column_names(scope).values()
        self.id, self.updated, self.start, self.end, self.deleted = names
        self.now = str(scope.call("snapshot_get_time"))
        self.strategy = config["strategy"]
        is_known = self.strategy in ("timestamp", "check")
        is_ours = is_known and not scope.overrides(f"snapshot_{self.strategy}_strategy")
        self.custom = {} if is_ours else self._custom_strategy()
        self.unique_key = as_list(self.custom.get("unique_key") or config["unique_key"])
        self.keys = [f"dbt_unique_key_{number}" for number in range(len(self.unique_key))]
        self.seen_at = self.custom.get("updated_at") or config["updated_at"] or self.now
        self.deletes = hard_deletes({**config, **self.custom})
        self.marks = self.deletes == "new_record"
        self.meta = [self.id, self.updated, self.start, self.end, *[self.deleted] * self.marks]
        self.forever = config["dbt_valid_to_current"] or "null"
        self.is_current = f"({self.end} is null or {self.end} = {self.forever})"
        self.keyed = ", ".join(map("{} as {}".format, self.unique_key, self.keys))

    def _custom_strategy(self) -> dict[str, Any]:
        scope = self.scope
        package, _, name = self.strategy.rpartition(".")
        found = scope.lookup(package or "context").get(f"snapshot_{name}_strategy")
        if found is None:
            raise CompileError(f"There is no snapshot strategy named '{self.strategy}'.")
        model = scope.lookup("model")
        return dict(found(model, OLD, NEW, model["config"], self.exists))

    def take(self, query: str) -> None:
        rows = f"(\n{query}\n) as rows"
        source = f"select *, {self.keyed}, {self.seen_at} as dbt_seen_at from {rows}"
        columns = self.connection.describe(source)[: -len(self.keys) - 1]
        faults.refuse_own_columns([column.name for column in columns], self.meta)
        if not self.exists:
            self._create(f"({source}) as source", columns)
            return
        with staged(self.scope, source) as staging:
            self._rows = staging
            self._one_row_a_key(staging)
            self._extend(staging, columns)

    def _one_row_a_key(self, rows: Relation) -> None:
        if not repeated_key(self.scope, rows, self.unique_key):
            return
        with staged(self.scope, f"select distinct * from {rows}", "distinct") as once:
            self.connection.execute(f"delete from {rows};\ninsert into {rows} select * from {once}")
        if key := repeated_key(self.scope, rows, self.unique_key):
            faults.refuse_rival_rows(key)

    def _version(self, columns: list[Column], start: str, stamp: str) -> tuple[str, str]:
        """The column list and the select list of a new current version."""
        values = {column.quoted: column.quoted for column in columns} | {
            self.id: self.scope.call("snapshot_hash_arguments", [*self.keys, stamp]),
            self.updated: "dbt_seen_at",
            self.start: start,
            self.end: f"coalesce(nullif(dbt_seen_at, dbt_seen_at), {self.forever})",
        }
        values |= {self.deleted: "'False'"} if self.marks else {}
        return ", ".join(values), ", ".join(f"{value} as {name}" for name, value in values.items())

    def _create(self, source: str, columns: list[Column]) -> None:
        # The clock is one value for the whole statement, so it is turned into text only once.
        stamp = self.now if self.seen_at == self.now else "dbt_seen_at"
        _, picks = self._version(columns, "dbt_seen_at", stamp)
        self.connection.begin()
        main(self.scope, f"create table {self.this} as select {picks} from {source}")
        self._one_row_a_key(self.this)
        made(self.scope, self.this)

    def _check_table(self, rows: Relation, columns: list[Column]) -> dict[str, Column]:
        """Refuse a table that cannot take these rows as they are, or give its columns."""
        widen_text(self.scope, rows, self.this)
        stored = by_name(self.connection.columns(self.this))
        if missing := [name for name in self.meta if bare(name) not in stored]:
            raise Refusal(
                f"{self.this} is not this snapshot's table: it lacks {', '.join(missing)}."
            )
        faults.refuse_new_key(self.unique_key, by_name(columns).keys() - stored)
        refuse_loss(self.scope, rows, columns, stored.values(), faults.WIDEN)
        if self.seen_at != self.now:
            seen = self.connection.columns(rows)[-1]
            for name in (self.updated, self.start):
                refuse_change(self.scope, rows, seen, stored[bare(name)], faults.WIDEN)
        return stored

    def _extend(self, rows: Relation, columns: list[Column]) -> None:
        stored = self._check_table(rows, columns)
        added = [column for column in columns if column.name.lower() not in stored]
        self.scope.call("create_columns", self.this, added)
        types = {c.quoted: stored.get(c.name.lower(), c).dtype for c in columns}
        has_marks = bare(self.deleted) in stored
        is_marker = f"coalesce({OLD}.{self.deleted} = 'True', false)" if has_marks else "false"
        is_time = stored[bare(self.start)].dtype.upper().startswith(("TIME", "DATE"))
        changed = self._changed(rows, types, added)
        if self.strategy == "timestamp" and not self.custom:
            self._warn_of_still_clock(rows, f"not ({is_marker} or {changed})", types)
        query = self._changes(rows, f"{is_marker} or ({changed})", is_time)
        with staged(self.scope, query, "changes") as changes:
            if is_time:
                self._refuse_other_forever(changes)
            self._warn_of_moved_starts(changes)
            names, picks = self._version(columns, "dbt_starts_at", "dbt_stamp")
            sql = f"{self._close(changes)};\ninsert into {self.this} ({names}) "
            main(self.scope, f"{sql}select {picks} from {changes}")
        if self.deletes != "ignore":
            self._record_deletions(rows, stored, is_marker, is_time)

    def _current(self) -> str:
        return (
            f"(select *, {self.keyed}, true as dbt_found from {self.this} "
            f"where {self.is_current}) as {OLD}"
        )

    def _same_key(self, left: str, right: str) -> str:
        return " and ".join(
            same_key(self.scope, f"{left}.{key}", f"{right}.{key}", self._rows, key)
            for key in self.keys
        )

    def _differs(self, types: dict[str, str]) -> str:
        return " or ".join(
            f"{OLD}.{name} is distinct from cast({NEW}.{name} as {kind})"
            for name, kind in types.items()
        )

    def _changed(self, rows: Relation, types: dict[str, str], added: list[Column]) -> str:
        if self.custom:
            return str(self.custom["row_changed"])
        if self.strategy == "timestamp":
            return is_newer(f"{OLD}.{self.updated}", "dbt_seen_at")
        checked = by_name(checked_columns(self.scope, rows))
        if not checked.keys().isdisjoint(by_name(added)):
            return "true"
        known = {name.lower() for name in types} | {quote(k) for k in (*self.keys, "dbt_seen_at")}
        if unknown := [c.name for c in checked.values() if c.quoted.lower() not in known]:
            raise CompileError(f"check_cols names '{unknown[0]}', which the query lacks.")
        wanted = {column.quoted.lower() for column in checked.values()}
        return self._differs({name: kind for name, kind in types.items() if name.lower() in wanted})

    def _changes(self, rows: Relation, changed: str, is_time: bool) -> str:
        """The rows that need a new version, each with the moment at which that version starts."""
        keys = ", ".join(self.keys)
        # A row's own time is used unless that would start it before the history that it follows.
        clear = (
            "dbt_seen_at > dbt_floor "
            "or (dbt_floor is null and (dbt_follows is null or dbt_seen_at is not null))"
        )
        in_order = f"{clear} or (dbt_seen_at = dbt_floor and dbt_follows is null)"
        later = self._after("dbt_floor") if is_time else "dbt_floor"
        return f"""
            select *, not coalesce({in_order}, false) as dbt_moved,
                case when {in_order} then dbt_seen_at else {later} end as dbt_starts_at,
                case when {clear} then cast(dbt_seen_at as varchar)
                    else concat({self.now}, '|', dbt_seen_at) end as dbt_stamp
            from (
                select {NEW}.*, {OLD}.dbt_found as dbt_follows,
                    coalesce({OLD}.{self.start}, ended.dbt_ended_at) as dbt_floor,
                    ended.dbt_last_start,
                    row_number() over (
                        partition by {", ".join(f"{NEW}.{key}" for key in self.keys)}
                        order by {OLD}.{self.start} desc
                    ) as dbt_rank
                from {rows} as {NEW}
                left join {self._current()} on {self._same_key(OLD, NEW)}
                left join (
                    select {keys}, max(dbt_to) as dbt_ended_at, max(dbt_from) as dbt_last_start
                    from (
                        select {self.keyed}, {self.start} as dbt_from, {self.end} as dbt_to
                        from {self.this} where {self.is_current} is not true
                    ) as closed group by {keys}
                ) as ended on {self._same_key("ended", NEW)}
                where {OLD}.dbt_found is null or {changed}
            ) as changed where dbt_rank = 1"""

    def _after(self, moment: str) -> str:
        return f"greatest({self.now}, {moment} + interval '1 microsecond')"

    def _close(self, changes: Relation) -> str:
        pairs = zip(self.unique_key, self.keys, strict=True)
        matches = " and ".join(
            same_key(self.scope, f"({key})", name, changes, name) for key, name in pairs
        )
        return (
            f"update {self.this} set {self.end} = dbt_starts_at\n"
            f"from (select {', '.join(self.keys)}, dbt_starts_at from {changes}) as changes\n"
            f"where {matches} and {self.is_current}"
        )

    def _record_deletions(
        self, rows: Relation, stored: dict[str, Column], is_marker: str, is_time: bool
    ) -> None:
        moment = self._after(self.start) if is_time else self.now
        gone = (
            f"select *, {moment} as dbt_starts_at from {self._current()} where not {is_marker} "
            f"and not exists (select 1 from {rows} as {NEW} where {self._same_key(OLD, NEW)})"
        )
        with staged(self.scope, gone, "gone") as deletions:
            emptied = f"select 1 from {deletions} where not exists (select 1 from {rows}) limit 1"
            if self.connection.query(emptied):
                faults.warn_of_empty_source(self.scope)
            self.connection.execute(self._close(deletions))
            if self.marks:
                meta = {
                    self.id: self.scope.call("snapshot_hash_arguments", [self.id, "dbt_starts_at"]),
                    self.updated: "dbt_starts_at",
                    self.start: "dbt_starts_at",
                    self.deleted: "'True'",
                }
                changed = {bare(name) for name in meta}
                values = {c.quoted: c.quoted for key, c in stored.items() if key not in changed}
                values |= meta
                self.connection.execute(
                    f"insert into {self.this} ({', '.join(values)}) "
                    f"select {', '.join(values.values())} from {deletions}"
                )

    def _refuse_other_forever(self, changes: Relation) -> None:
        for (end,) in self.connection.query(
            f"select cast(dbt_floor as varchar) from {changes} where dbt_follows is null and "
            f"dbt_floor > greatest({self.now}, dbt_last_start) + interval '2 days' limit 1"
        ):
            faults.refuse_other_forever(self.end, end)

    def _warn_of_moved_starts(self, changes: Relation) -> None:
        count = self.connection.query(f"select count(*) from {changes} where dbt_moved")[0][0]
        if count and self.seen_at != self.now:
            faults.warn_of_moved_starts(self.scope, count, self.seen_at)

    def _warn_of_still_clock(self, rows: Relation, unmoved: str, types: dict[str, str]) -> None:
        count = self.connection.query(
            f"select count(*) from {rows} as {NEW} join {self._current()} "
            f"on {self._same_key(OLD, NEW)} where {unmoved} and ({self._differs(types)})"
        )[0][0]
        if count:
            faults.warn_of_still_clock(self.scope, count, self.seen_at)
