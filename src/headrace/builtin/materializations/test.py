"""Data tests: count the failing rows, and keep them if asked."""

from typing import Any

from headrace.builtin.materializations.steps import query_of, replace
from headrace.builtin.registry import macro
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError, Refusal
from headrace.warehouses.relation import Relation


@macro
def materialization_test_default(scope: NodeScope) -> dict[str, Any]:
    config, relations = scope.settings, []
    query = scope.call("get_limit_subquery_sql", query_of(scope), config["limit"])
    if scope.call("should_store_failures"):
        kind = config["store_failures_as"] or "table"
        if kind not in ("table", "view"):
            raise CompileError(f"store_failures_as must be table, view or ephemeral, not '{kind}'.")
        relations.append(scope.relation.replace(type=kind))
        _refuse_taken(scope, relations[0])
        replace(scope, relations[0], query)
        scope.connection.commit()
        query = f"select * from {relations[0]}"
    limits = (config["fail_calc"], config["warn_if"], config["error_if"])
    sql = scope.call("get_test_sql", query, *limits, None)
    scope.write_run_file(sql)
    scope.statements["main"] = Statement(Response(), scope.connection.execute(sql, True))
    return {"relations": relations}


def _refuse_taken(scope: NodeScope, relation: Relation) -> None:
    """A test's failing rows must not take the place of a source, a seed or a model."""
    runtime = scope.runtime
    if relation.key[1].endswith("dbt_test__audit"):
        return
    owners: list[Any] = list(runtime.sources_by_relation.get(relation.key, ()))
    owners += [
        node
        for node in runtime.manifest.nodes.values()
        if node.resource_type != "test"
        and node.relation_name
        and node.alias.lower() == relation.key[2]
        and runtime.workspace.relation(node).key == relation.key
    ]
    # Projects do declare stored failures as a source, in order to report on them.
    read = runtime.manifest.graph.ancestors([scope.node.unique_id]) if owners else ()
    for owner in owners:
        if owner.resource_type != "source" or owner.unique_id in read:
            raise Refusal(
                f"The failing rows would be stored over {relation}, which is the "
                f"{owner.resource_type} {owner.label_in_logs}.",
                hint="Give the test another alias or schema.",
            )
