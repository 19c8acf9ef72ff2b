"""Macros that run SQL from the project: statements, queries and hooks."""

import json
from collections.abc import Callable
from typing import Any

from headrace.builtin.registry import dispatched, macro
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError
from headrace.core.sql import is_blank


@macro
def statement(
    scope: NodeScope,
    name: str | None = None,
    fetch_result: bool = False,
    auto_begin: bool = True,
    language: str = "sql",
    caller: Callable[[], str] = str,
) -> str:
    if scope.execute:
        if language != "sql":
            raise CompileError("statement() runs only SQL. Use create_table_as() for Python.")
        run(scope, caller(), name, fetch_result, auto_begin)
    return ""


def run(
    scope: NodeScope, sql: str, name: str | None = None, fetch: bool = False, begin: bool = True
) -> Statement:
    """Run SQL that the project wrote or could have changed."""
    if name == "main":
        scope.write_run_file(sql)
    if begin:
        scope.connection.begin()
    rows = scope.connection.execute_foreign(sql, fetch)
    result = Statement(Response(*scope.connection.status()), rows)
    if name is not None:
        scope.statements[name] = result
    return result


@macro
def noop_statement(
    scope: NodeScope,
    name: str | None = None,
    message: Any = None,
    code: Any = None,
    rows_affected: Any = None,
    res: Any = None,
    caller: Callable[[], str] = str,
) -> str:
    if name == "main":
        scope.write_run_file(caller())
    if name is not None:
        scope.store_raw_result(name, message, code, rows_affected, res)
    return ""


@macro
def run_query(scope: NodeScope, sql: Any) -> Any:
    return run(scope, str(sql), None, True, False).table if scope.execute else None


@macro
def run_hooks(scope: NodeScope, hooks: Any, inside_transaction: bool = True) -> str:
    for hook in hooks if scope.execute else ():
        if hook.get("transaction", True) == inside_transaction:
            sql = scope.text(hook["sql"]).strip()
            if not is_blank(sql):
                run(scope, sql, begin=inside_transaction)
    return ""


@macro
def make_hook_config(scope: NodeScope, sql: Any, inside_transaction: bool) -> str:
    return json.dumps({"sql": str(sql), "transaction": inside_transaction})


@macro
def before_begin(scope: NodeScope, sql: Any) -> str:
    return make_hook_config(scope, sql, False)


@macro
def in_transaction(scope: NodeScope, sql: Any) -> str:
    return make_hook_config(scope, sql, True)


@macro
def after_commit(scope: NodeScope, sql: Any) -> str:
    return make_hook_config(scope, sql, False)


@macro
def set_sql_header(scope: NodeScope, config: Any, caller: Callable[[], str] = str) -> Any:
    return config.set("sql_header", caller())


@macro
def should_full_refresh(scope: NodeScope) -> bool:
    if not scope.execute or scope.continuing:
        return False
    wanted = scope.settings.get("full_refresh")
    return bool(scope.invocation.flags.full_refresh if wanted is None else wanted)


@macro
def is_incremental(scope: NodeScope) -> bool:
    if not scope.execute or scope.settings.get("materialized") != "incremental":
        return False
    existing = scope.connection.find(scope.relation)
    return existing is not None and existing.is_table and not scope.call("should_full_refresh")


@dispatched
def collect_freshness(scope: NodeScope, source: Any, loaded_at_field: Any, filter: Any) -> Any:
    where = f" where {filter}" if filter else ""
    return collect_freshness_custom_sql(
        scope, source, f"select max({loaded_at_field}) from {source}{where}"
    )


@dispatched
def collect_freshness_custom_sql(scope: NodeScope, source: Any, loaded_at_query: Any) -> Any:
    now = scope.call("current_timestamp")
    sql = f"select (\n{loaded_at_query}\n) as max_loaded_at, {now} as snapshotted_at"
    return run(scope, sql, "collect_freshness", True, False)


@dispatched
def validate_sql(scope: NodeScope, sql: Any) -> Any:
    return run(scope, f"explain {sql}", "validate_sql") if scope.execute else None
