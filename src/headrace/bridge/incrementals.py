"""The incremental guards, around a plugin's strategies. Sound rows get the plugin's own SQL."""

import re
from contextlib import suppress
from typing import Any

from headrace.bridge.building import drop_on_failure
from headrace.bridge.keys import key_faults, never_null
from headrace.bridge.macros import Function, around
from headrace.builtin.incremental_sql import refuse_ambiguous_merge
from headrace.builtin.materializations.incremental import (
    check_new_rows,
    check_retyping,
    limited_mode,
)
from headrace.context.scope import NodeScope
from headrace.core.errors import DatabaseError
from headrace.core.values import as_list
from headrace.warehouses.column import Column

_CHECKED = "plugin:types checked"


@around("default__process_schema_changes")
def _refuse_lossy_types(
    scope: NodeScope,
    theirs: Function,
    on_schema_change: str,
    source_relation: Any,
    target_relation: Any,
) -> Any:
    if _CHECKED in scope.values:  # The adapter's variant has called the default.
        return theirs(on_schema_change, source_relation, target_relation)
    scope.values[_CHECKED] = True
    drop_on_failure(scope, source_relation)
    on_schema_change = limited_mode(scope, on_schema_change)
    if on_schema_change != "fail":
        new, old = map(scope.connection.columns, (source_relation, target_relation))
        if on_schema_change == "sync_all_columns":
            check_retyping(scope, target_relation, old, new)
        else:
            check_new_rows(scope, source_relation, new, old)
    return theirs(on_schema_change, source_relation, target_relation)


def _bracketed(predicates: Any) -> Any:
    """Some strategies join predicates with a bare AND, which an OR in one would escape."""
    return predicates and [
        f"({each})" if re.search(r"\bor\b", each, re.I) else each for each in as_list(predicates)
    ]


@around()
def get_merge_sql(
    scope: NodeScope,
    theirs: Function,
    target: Any,
    source: Any,
    unique_key: Any,
    dest_columns: Any,
    incremental_predicates: Any = None,
    predicates: Any = None,
) -> str:
    predicates = _bracketed(predicates or incremental_predicates) or None
    sql = str(theirs(target, source, unique_key, dest_columns, predicates))
    # A plugin that stages nothing gives the model's query, in brackets.
    is_inline = isinstance(source, str)
    has_header = is_inline and bool(scope.settings.get("sql_header"))
    if is_inline and not has_header and _CHECKED not in scope.values:
        new: list[Column] = []
        # A source with a pseudo-column can be merged but not selected. A faulty one fails there.
        with suppress(DatabaseError):
            new = scope.connection.describe(f"select * from {source}")
        stored = [scope.dialect.column(each.name, each.data_type) for each in dest_columns]
        check_new_rows(scope, source, new, stored)
    if not (keys := as_list(unique_key)):
        return sql
    faults = key_faults(scope, source, keys, is_inline)
    if faults.repeats and not has_header:
        given = {"target_relation": target, "temp_relation": source, "unique_key": keys}
        refuse_ambiguous_merge(scope, given | {"incremental_predicates": predicates})
    for key in keys if faults.nulls else ():
        new_key, old_key = f"DBT_INTERNAL_SOURCE.{key}", f"DBT_INTERNAL_DEST.{key}"
        equal = rf"({re.escape(new_key)}) = ({re.escape(old_key)})(?!\w)"
        sql = re.sub(equal, r"\1 is not distinct from \2", sql)
    return sql


@around()
def get_delete_insert_merge_sql(
    scope: NodeScope,
    theirs: Function,
    target: Any,
    source: Any,
    unique_key: Any,
    dest_columns: Any,
    incremental_predicates: Any = None,
) -> Any:
    keys = as_list(unique_key)
    if keys and key_faults(scope, source, keys, isinstance(source, str)).nulls:
        unique_key = never_null(scope, keys, target)
    return theirs(target, source, unique_key, dest_columns, _bracketed(incremental_predicates))


@around()
def get_incremental_microbatch_sql(scope: NodeScope, theirs: Function, arg_dict: Any) -> Any:
    predicates = _bracketed(arg_dict.get("incremental_predicates"))
    return theirs(arg_dict | {"incremental_predicates": predicates})
