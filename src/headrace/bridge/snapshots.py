"""The snapshot guards, around a plugin's steps. Sound rows get the plugin's own SQL.

The invariant is that of every snapshot: for each key, versions follow one another in time, at
most one is current, and each has its own id.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from headrace.bridge.building import drop_on_failure, session_of
from headrace.bridge.keys import ask, key_faults, never_null
from headrace.bridge.macros import Function, around
from headrace.builtin.materializations import snapshot_faults as faults
from headrace.builtin.materializations.guards import by_name, refuse_loss
from headrace.builtin.materializations.steps import query_of
from headrace.context.scope import NodeScope
from headrace.core.values import as_list
from headrace.warehouses.column import Column
from headrace.warehouses.relation import bare

OLD, NEW = "snapshotted_data", "source_data"
_TAKING = "plugin:snapshot"


@around()
def strategy_dispatch(scope: NodeScope, theirs: Function, name: str) -> Function:
    """A strategy is asked for after the pre-hooks, and before anything is written."""
    strategy = theirs(name)

    def checked(node: Any, old: str, new: str, config: Any, exists: bool) -> dict[str, Any]:
        taking = _Taking(scope, dict(strategy(node, old, new, config, exists)))
        taking.check_source(exists)
        scope.values[_TAKING] = taking
        return taking.strategy

    return checked


@around("build_snapshot_table", "snapshot_staging_table")
def _one_row_a_key(scope: NodeScope, theirs: Function, *args: Any, **kwargs: Any) -> Any:
    taking = scope.values.get(_TAKING)
    if taking and taking.repeats:
        args = (args[0], taking.query, *args[2:])
    return theirs(*args, **kwargs)


@around()
def snapshot_merge_sql(
    scope: NodeScope, theirs: Function, target: Any, source: Any, insert_cols: Any
) -> Any:
    if taking := scope.values.get(_TAKING):
        drop_on_failure(scope, source)
        source = taking.check_changes(source)
    return theirs(target, source, insert_cols)


class _Taking:
    def __init__(self, scope: NodeScope, strategy: dict[str, Any]) -> None:
        self.scope, self.strategy, self.this = scope, strategy, scope.relation
        self.session = session_of(scope)
        self.query, self.repeats = query_of(scope), False
        names = scope.call("get_snapshot_table_column_names").values()
        self.id, self.updated, self.start, self.end, deleted = names
        self.marks = [deleted] if strategy.get("hard_deletes") == "new_record" else []
        forever = scope.settings["dbt_valid_to_current"]
        self.is_current = f"({self.end} is null{f' or {self.end} = {forever}' * bool(forever)})"
        self.stored: dict[str, Column] = {}

    @property
    def _rows(self) -> str:
        return f"(\n{self.query}\n) as dbt_source"

    def _keyed(self) -> str:
        return str(self.scope.call("unique_key_fields", self.strategy["unique_key"])).strip()

    def _same_key(self, left: str, right: str) -> str:
        key = self.strategy["unique_key"]
        return str(self.scope.call("unique_key_join_on", key, left, right)).strip()

    def check_source(self, exists: bool) -> None:
        scope, keys = self.scope, as_list(self.strategy["unique_key"])
        header = scope.settings.get("sql_header")
        given = [c.name for c in scope.call("get_column_schema_from_query", self.query, header)]
        faults.refuse_own_columns(given, (self.id, self.updated, self.start, self.end, *self.marks))
        self.repeats, nulls, no_rows = key_faults(scope, self._rows, keys, header=True)
        if self.repeats:
            self._refuse_rival_rows(", ".join(keys))
        if not exists:
            return
        self.stored = by_name(self.session.columns(self.this))
        faults.refuse_new_key(keys, {name.lower() for name in given} - self.stored.keys())
        if no_rows and self.strategy.get("hard_deletes") in ("invalidate", "new_record"):
            faults.warn_of_empty_source(scope)
        if nulls:
            self.strategy["unique_key"] = never_null(scope, keys, self.this)
        if scope.settings["strategy"] == "timestamp" and bare(self.end) in self.stored:
            self._check_clock(given)

    def _refuse_rival_rows(self, keys: str) -> None:
        self.query = f"select distinct * from {self._rows}"
        rivals = f"select {keys} from {self._rows} group by {keys} having count(*) > 1 limit 1"
        for found in ask(self.scope, rivals, header=True):
            faults.refuse_rival_rows(f"({keys}) = ({', '.join(map(str, found))})")

    def _check_clock(self, given: list[str]) -> None:
        """Find the changes that comparing two times misses."""
        shared = [self.stored[name.lower()] for name in given if name.lower() in self.stored]
        differs = " or ".join(
            f"{OLD}.{c.quoted} is distinct from cast({NEW}.{c.quoted} as {c.dtype})"
            for c in shared
            if self.session.is_scalar(c.dtype)
        )
        live = " and ".join([self.is_current, *(f"{name} != 'True'" for name in self.marks)])
        changed, seen_at = self.strategy["row_changed"], self.strategy["updated_at"]
        begun = f"({OLD}.{self.start} is null and {NEW}.{seen_at} is not null)"
        ((begins, count),) = ask(
            self.scope,
            f"select count(case when {begun} then 1 end) as dbt_begun,\n"
            f"count(case when not {begun} and ({differs or 'false'}) then 1 end) as dbt_still\n"
            f"from (select *, {self._keyed()} from {self._rows}) as {NEW}\n"
            f"join (select *, {self._keyed()} from {self.this} where {live}) as {OLD}\n"
            f"on {self._same_key(OLD, NEW)}\n"
            f"where not coalesce({changed}, false)",
            header=True,
        )
        if begins:
            self.strategy["row_changed"] = f"({changed} or {begun})"
        if count:
            faults.warn_of_still_clock(self.scope, int(count), seen_at)

    def check_changes(self, staged: Any) -> Any:
        """Give what to merge: the staged changes, with any start that is out of order moved."""
        columns, stored = self.session.columns(staged), by_name(self.session.columns(self.this))
        # The time of a deletion is the warehouse's clock, which may be finer than the column.
        new = f"(select * from {staged} where dbt_change_type = 'insert'"
        new += "".join(f" and {name} != 'True'" for name in self.marks) + ") as dbt_new"
        refuse_loss(self.scope, new, columns, stored.values(), faults.WIDEN)  # type: ignore[arg-type]
        joined = (
            f"{staged} as {NEW} left join (\n{self._floors()}\n) as dbt_past\n"
            f"on {self._same_key('dbt_past', NEW)}"
        )
        # On a change, the row that closes the old version has the new version's start too.
        late = (
            f"(dbt_change_type != 'delete' and ({self.start} < dbt_floor "
            f"or {self.start} <= dbt_last_start))"
        )
        ((count, floor, last_start),) = self.session.query(
            "select count(*) as dbt_late, max(dbt_floor) as dbt_floor, max(dbt_last_start) as "
            f"dbt_last_start from {joined}\nwhere dbt_change_type = 'insert' and {late}"
        )
        if not count:
            return staged
        self._refuse_other_forever(floor, last_start)
        faults.warn_of_moved_starts(self.scope, int(count), self.strategy["updated_at"])
        now, kind = self.scope.call("snapshot_get_time"), stored[bare(self.start)].dtype
        is_time = kind.lower().startswith(("time", "date"))
        moved = f"greatest(cast({now} as {kind}), dbt_floor)" if is_time else "dbt_floor"
        changes = {
            self.start: ("insert", moved),
            self.id: ("insert", self.scope.call("snapshot_hash_arguments", [self.id, now])),
            self.end: ("update", moved),
        }
        picks = {column.name.lower(): f"{NEW}.{column.quoted}" for column in columns} | {
            bare(name): f"case when dbt_change_type = '{change}' and {late} then {value} "
            f"else {name} end as {name}"
            for name, (change, value) in changes.items()
        }
        return f"(select {', '.join(picks.values())}\nfrom {joined})"

    def _floors(self) -> str:
        """For each key, the moment up to which its history is written."""
        key = self.strategy["unique_key"]
        numbered = [f"dbt_unique_key_{number}" for number in range(1, len(key) + 1)]
        keys = ", ".join(numbered) if isinstance(key, list) else "dbt_unique_key"
        ends = f"case when {self.is_current} then {self.start} else {self.end} end"
        return (
            f"select {keys}, max(dbt_to) as dbt_floor, max(dbt_from) as dbt_last_start from (\n"
            f"select {self._keyed()}, {ends} as dbt_to, {self.start} as dbt_from from {self.this}\n"
            f") as dbt_versions group by {keys}"
        )

    def _refuse_other_forever(self, floor: Any, last_start: Any) -> None:
        if not hasattr(floor, "year"):
            return
        end, start, now = (
            datetime(*t.timetuple()[:3]) for t in (floor, last_start, datetime.now(UTC))
        )
        if end - max(start, now) > timedelta(days=2):
            faults.refuse_other_forever(self.end, floor)
