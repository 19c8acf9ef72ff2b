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


def csv_file(scope: NodeScope) -> CsvFile:
    config, shown = scope.settings, scope.runtime.manifest.file_of(scope.node)
    return CsvFile(
        os.path.join(scope.invocation.root, shown),
        shown,
        None if config["delimiter"] == "," else config["delimiter"],
        config["column_types"],
        config["quote_columns"] is False,
    )


@macro
def materialization_seed_default(scope: NodeScope) -> dict[str, Any]:
    connection = scope.connection
    for step in own_macros(scope, ("create_csv_table", "load_csv_rows", "reset_csv_table")):
        scope.warn(f"Seeds are loaded without the project's {step} macro.", "UnusedOverride")
    existing = connection.find(scope.relation)
    if existing is not None and existing.is_view:
        raise Refusal(f"{existing} is a view, so the seed cannot be loaded into it.")
    staging = temporary(scope.relation, "text")
    query = connection.stage_csv(csv_file(scope), staging)
    empty = scope.invocation.flags.empty and scope.invocation.flags.which == "seed"
    count = 0 if empty else connection.query(f"select count(*) from {staging}")[0][0]
    with building(scope, "table") as this:
        replace(scope, this, f"{query} limit 0" if empty else query, by_macros=False)
    connection.execute(f"drop table {staging}")
    code = "CREATE" if scope.call("should_full_refresh") else "INSERT"
    scope.statements["main"] = Statement(Response(f"{code} {count}", code, count))
    return {"relations": [this]}
