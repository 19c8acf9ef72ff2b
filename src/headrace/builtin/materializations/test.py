"""Data tests: count the failing rows, and keep them if asked."""

from typing import Any

from headrace.builtin.materializations.steps import query_of, replace
from headrace.builtin.registry import macro
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError


@macro
def materialization_test_default(scope: NodeScope) -> dict[str, Any]:
    config, relations = scope.settings, []
    query = scope.call("get_limit_subquery_sql", query_of(scope), config["limit"])
    if scope.call("should_store_failures"):
        kind = config["store_failures_as"] or "table"
        if kind not in ("table", "view"):
            raise CompileError(f"store_failures_as must be table, view or ephemeral, not '{kind}'.")
        relations.append(scope.relation.replace(type=kind))
        replace(scope, relations[0], query)
        scope.connection.commit()
        query = f"select * from {relations[0]}"
    limits = (config["fail_calc"], config["warn_if"], config["error_if"])
    sql = scope.call("get_test_sql", query, *limits, None)
    scope.write_run_file(sql)
    scope.statements["main"] = Statement(Response(), scope.connection.execute(sql, True))
    return {"relations": relations}
