"""The WHEN clauses of a merge: the usual two, or those that the config `merge_clauses` lists."""

from typing import Any

from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError
from headrace.core.values import as_list
from headrace.warehouses.column import Column
from headrace.warehouses.relation import bare, literal

SOURCE = "DBT_INTERNAL_SOURCE"
_WHOLE_ROW = {"by_position": "by position", "star": "*"}


def when_clauses(scope: NodeScope, columns: list[Column]) -> str:
    config = scope.settings
    update = {
        "include": config.get("merge_update_columns"),
        "exclude": config.get("merge_exclude_columns"),
        "set_expressions": config.get("merge_update_set_expressions"),
    }
    usual = {
        "when_matched": [
            {
                "action": "update",
                "condition": config.get("merge_update_condition"),
                "update": update,
            }
        ],
        "when_not_matched": [
            {"action": "insert", "condition": config.get("merge_insert_condition")}
        ],
    }
    given = config.get("merge_clauses") or {}
    is_sound = isinstance(given, dict) and given.keys() <= usual.keys()
    if not is_sound or not all(isinstance(c, dict) for v in given.values() for c in as_list(v)):
        raise CompileError(
            "merge_clauses takes lists of clauses under when_matched and when_not_matched.",
            near=["merge_clauses"],
        )
    lines = []
    for moment, clauses in (usual | given).items():
        for clause in as_list(clauses):
            side = f" by {clause['by']}" if clause.get("by") else ""
            only = "".join(f" and ({test})" for test in as_list(clause.get("condition")))
            action = _action(scope, clause, columns)
            lines.append(f"{moment.replace('_', ' ')}{side}{only} then {action}")
    return "\n".join(lines)


def _action(scope: NodeScope, clause: dict[str, Any], columns: list[Column]) -> str:
    action, whole_row = clause.get("action"), _WHOLE_ROW.get(clause.get("mode", ""))
    if action in ("update", "insert") and whole_row:
        return "update set *" if (action, whole_row) == ("update", "*") else f"{action} {whole_row}"
    if action == "update":
        return f"update set {_assignments(scope, clause, columns)}"
    if action == "insert":
        listed = clause.get("insert") or {}
        names = listed.get("columns") or [column.quoted for column in columns]
        values = listed.get("values") or [f"{SOURCE}.{name}" for name in names]
        return f"insert ({', '.join(names)}) values ({', '.join(map(str, values))})"
    if action == "error":
        return f"error {literal(clause.get('error_message') or 'The merge met a row it refuses.')}"
    if action in ("delete", "do_nothing"):
        return str(action).replace("_", " ")
    raise CompileError(
        f"A merge clause's action is update, insert, delete, do_nothing or error, not '{action}'.",
        near=["merge_clauses"],
    )


def _assignments(scope: NodeScope, clause: dict[str, Any], columns: list[Column]) -> str:
    # A row that the source lacks has nothing to copy, so its clause gives only expressions.
    expressions, names = clause.get("set_expressions"), []
    if not expressions:
        update = clause.get("update") or {}
        expressions = update.get("set_expressions") or {}
        names = scope.call(
            "get_merge_update_columns", update.get("include"), update.get("exclude"), columns
        )
    pairs = [*((name, f"{SOURCE}.{name}") for name in names), *expressions.items()]
    return ", ".join({bare(n): f"{n} = {value}" for n, value in pairs}.values())
