"""Snapshots, in dbt's table format.

The invariant: for each key, versions follow one another in time, at most one is current, and each
has its own id.
"""

from typing import Any

from headrace.builtin.materializations.guards import by_name, refuse_loss
from headrace.builtin.materializations.steps import building, main, query_of, replace, staged
from headrace.builtin.registry import dispatched, macro
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError, Refusal
from headrace.core.values import as_list, plural
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation

# A custom strategy's row_changed refers to the two sides by these names.
OLD, NEW = "snapshotted_data", "source_data"
_META = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


@dispatched
def snapshot_hash_arguments(scope: NodeScope, args: Any) -> str:
    parts = [f"coalesce(cast({argument} as varchar), '')" for argument in args]
    return "md5(" + " || '|' || ".join(parts) + ")"


@macro
def get_snapshot_table_column_names(scope: NodeScope) -> dict[str, str]:
    renamed = scope.settings.get("snapshot_meta_column_names") or {}
    return {name: renamed.get(name) or name for name in _META}


@macro
def materialization_snapshot_default(scope: NodeScope) -> dict[str, Any]:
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
        self.custom = {} if self.strategy in ("timestamp", "check") else self._custom_strategy()
        self.unique_key = as_list(self.custom.get("unique_key") or config["unique_key"])
        self.keys = [f"dbt_unique_key_{number}" for number in range(len(self.unique_key))]
        self.seen_at = self.custom.get("updated_at") or config["updated_at"] or self.now
        invalidates = config.get("invalidate_hard_deletes")
        self.deletes = config.get("hard_deletes") or ("invalidate" if invalidates else "ignore")
        self.marks = self.deletes == "new_record"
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
        source = f"select *, {self.keyed}, {self.seen_at} as dbt_seen_at from (\n{query}\n) as rows"
        with staged(self.scope, source) as rows:
            columns = self.connection.columns(rows)[: -len(self.keys) - 1]
            self._one_row_a_key(rows)
            if self.exists:
                self._extend(rows, columns)
            else:
                self._create(rows, columns)

    def _one_row_a_key(self, rows: Relation) -> None:
        keys = ", ".join(self.keys)
        repeats = f"select {keys} from {rows} group by {keys} having count(*) > 1 limit 1"
        if not self.connection.query(repeats):
            return
        self.connection.execute(
            f"create or replace temp table {rows} as select distinct * from {rows}"
        )
        if found := self.connection.query(repeats):
            raise Refusal(
                f"The query gives different rows for one key: ({', '.join(self.unique_key)}) = "
                f"({', '.join(map(str, found[0]))}). The history was left as it is.",
                near=["unique_key"],
                hint="Keep one row for each key, or add the columns that tell them apart.",
            )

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

    def _create(self, rows: Relation, columns: list[Column]) -> None:
        _, picks = self._version(columns, "dbt_seen_at", "dbt_seen_at")
        replace(self.scope, self.this, f"select {picks} from {rows}", by_macros=False)

    def _extend(self, rows: Relation, columns: list[Column]) -> None:
        stored = by_name(self.connection.columns(self.this))
        required = [self.id, self.updated, self.start, self.end, *[self.deleted] * self.marks]
        if missing := [name for name in required if name.strip('"').lower() not in stored]:
            raise Refusal(
                f"{self.this} is not this snapshot's table: it lacks {', '.join(missing)}."
            )
        hint = "Widen the snapshot table's column with ALTER TABLE, or cast the value."
        refuse_loss(self.scope, rows, columns, stored.values(), hint)
        added = [column for column in columns if column.name.lower() not in stored]
        self.scope.call("create_columns", self.this, added)
        types = {c.quoted: stored.get(c.name.lower(), c).dtype for c in columns}
        has_marks = self.deleted.strip('"').lower() in stored
        is_marker = f"coalesce({OLD}.{self.deleted} = 'True', false)" if has_marks else "false"
        is_time = stored[self.start.strip('"').lower()].dtype.upper().startswith(("TIME", "DATE"))
        if self.strategy == "timestamp":
            self._warn_of_still_clock(rows, types, is_marker)
        changed = f"{is_marker} or ({self._changed(types, added)})"
        with staged(self.scope, self._changes(rows, changed, is_time), "changes") as changes:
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
        return " and ".join(f"{left}.{key} is not distinct from {right}.{key}" for key in self.keys)

    def _differs(self, types: dict[str, str]) -> str:
        return " or ".join(
            f"{OLD}.{name} is distinct from cast({NEW}.{name} as {kind})"
            for name, kind in types.items()
        )

    def _changed(self, types: dict[str, str], added: list[Column]) -> str:
        if self.custom:
            return str(self.custom["row_changed"])
        if self.strategy == "timestamp":
            before = f"{OLD}.{self.updated}"
            return f"coalesce({before} < dbt_seen_at, {before} is null and dbt_seen_at is not null)"
        wanted = self.scope.settings["check_cols"]
        if wanted != "all":
            known = {name.strip('"').lower(): name for name in types}
            names = [str(name).strip('"').lower() for name in as_list(wanted)]
            if unknown := [name for name in names if name not in known]:
                raise CompileError(f"check_cols names '{unknown[0]}', which the query lacks.")
            types = {known[name]: types[known[name]] for name in names}
        return "true" if any(column.quoted in types for column in added) else self._differs(types)

    def _changes(self, rows: Relation, changed: str, is_time: bool) -> str:
        """The rows that need a new version, each with the moment at which that version starts."""
        keys = ", ".join(self.keys)
        # A row's own time is used unless that would start it before the history that it follows.
        in_order = (
            "dbt_floor is null or dbt_seen_at > dbt_floor "
            "or (dbt_seen_at = dbt_floor and dbt_follows is null)"
        )
        later = self._after("dbt_floor") if is_time else "dbt_floor"
        return f"""
            select *, not coalesce({in_order}, false) as dbt_moved,
                case when {in_order} then dbt_seen_at else {later} end as dbt_starts_at,
                case when {in_order} then cast(dbt_seen_at as varchar)
                    else concat({later}, '|', dbt_seen_at) end as dbt_stamp
            from (
                select {NEW}.*, {OLD}.dbt_found as dbt_follows,
                    coalesce({OLD}.{self.start}, ended.dbt_ended_at) as dbt_floor,
                    row_number() over (
                        partition by {", ".join(f"{NEW}.{key}" for key in self.keys)}
                        order by {OLD}.{self.start} desc
                    ) as dbt_rank
                from {rows} as {NEW}
                left join {self._current()} on {self._same_key(OLD, NEW)}
                left join (
                    select {keys}, max(dbt_ended_at) as dbt_ended_at from (
                        select {self.keyed}, {self.end} as dbt_ended_at from {self.this}
                        where {self.is_current} is not true
                    ) as closed group by {keys}
                ) as ended on {self._same_key("ended", NEW)}
                where {OLD}.dbt_found is null or {changed}
            ) as changed where dbt_rank = 1"""

    def _after(self, moment: str) -> str:
        return f"greatest({self.now}, {moment} + interval '1 microsecond')"

    def _close(self, changes: Relation) -> str:
        pairs = zip(self.unique_key, self.keys, strict=True)
        matches = " and ".join(f"({key}) is not distinct from {name}" for key, name in pairs)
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
            self.connection.execute(self._close(deletions))
            if self.marks:
                meta = {
                    self.id: self.scope.call("snapshot_hash_arguments", [self.id, "dbt_starts_at"]),
                    self.updated: "dbt_starts_at",
                    self.start: "dbt_starts_at",
                    self.deleted: "'True'",
                }
                changed = {name.strip('"').lower() for name in meta}
                values = {c.quoted: c.quoted for key, c in stored.items() if key not in changed}
                values |= meta
                self.connection.execute(
                    f"insert into {self.this} ({', '.join(values)}) "
                    f"select {', '.join(values.values())} from {deletions}"
                )

    def _warn_of_moved_starts(self, changes: Relation) -> None:
        count = self.connection.query(f"select count(*) from {changes} where dbt_moved")[0][0]
        if count and self.seen_at != self.now:
            self.scope.warn(
                f"In {plural(count, 'row')}, {self.seen_at} is not later than the history before "
                "it, so the new version starts at the time of this run.",
                "SnapshotTimestampWarning",
                "updated_at",
            )

    def _warn_of_still_clock(self, rows: Relation, types: dict[str, str], is_marker: str) -> None:
        count = self.connection.query(
            f"select count(*) from {rows} as {NEW} join {self._current()} "
            f"on {self._same_key(OLD, NEW)} where not {is_marker} "
            f"and not ({self._changed(types, [])}) and ({self._differs(types)})"
        )[0][0]
        if count:
            self.scope.warn(
                f"{plural(count, 'row')} changed while {self.seen_at} did not move forward, so "
                "the timestamp strategy does not record the change.",
                "SnapshotTimestampWarning",
                "updated_at",
            )
