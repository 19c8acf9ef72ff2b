"""Seeds. The table is always replaced whole, so it holds exactly what the file says."""

import os
from typing import Any

from headrace.builtin.materializations.steps import building, own_macros, replace
from headrace.builtin.registry import macro
from headrace.builtin.relations import temporary
from headrace.context.scope import NodeScope
from headrace.context.statements import Response, Statement
from headrace.core.errors import Refusal
from headrace.warehouses.connection import CsvFile


@macro
def materialization_seed_default(scope: NodeScope) -> dict[str, Any]:
    node, connection = scope.node, scope.connection
    shown = scope.runtime.manifest.file_of(node)
    delimiter = node.config["delimiter"]
    file = CsvFile(
        os.path.join(scope.invocation.root, shown),
        shown,
        None if delimiter == "," else delimiter,
        node.config["column_types"],
        node.config["quote_columns"] is False,
    )
    for step in own_macros(scope, ("create_csv_table", "load_csv_rows", "reset_csv_table")):
        scope.warn(f"Seeds are loaded without the project's {step} macro.", "UnusedOverride")
    existing = connection.find(scope.relation)
    if existing is not None and existing.is_view:
        raise Refusal(f"{existing} is a view, so the seed cannot be loaded into it.")
    staging = temporary(scope.relation, "text")
    query = connection.stage_csv(file, staging)
    empty = scope.invocation.flags.empty and scope.invocation.flags.which == "seed"
    count = 0 if empty else connection.query(f"select count(*) from {staging}")[0][0]
    with building(scope, "table") as this:
        replace(scope, this, f"{query} limit 0" if empty else query, by_macros=False)
    connection.execute(f"drop table {staging}")
    code = "CREATE" if scope.call("should_full_refresh") else "INSERT"
    scope.statements["main"] = Statement(Response(f"{code} {count}", code, count))
    return {"relations": [this]}
