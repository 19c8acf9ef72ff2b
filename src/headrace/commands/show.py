"""Preview the rows of a node or an inline query, building nothing."""

from typing import Any

import msgspec

from headrace.commands.compile import act
from headrace.commands.session import Session, open_session
from headrace.core.errors import CompileError, UsageError
from headrace.core.invocation import Invocation
from headrace.core.nodes import Code, Member, Node, Seed
from headrace.core.results import Outcome, Result
from headrace.core.sql import without_terminator
from headrace.core.text_table import text_table
from headrace.run.runner import Runner
from headrace.warehouses.connection import Rows

_JSON = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


def run(invocation: Invocation) -> Outcome:
    flags = invocation.flags
    if flags.inline is None and not (flags.select or flags.selector):
        raise UsageError("Say what to show, with --select or --inline.")
    with open_session(invocation, connects=True) as session:
        if flags.inline is None:
            # A named model brings its tests along, but only the model is to be shown.
            flags.indirect_selection = "empty"
        results = act(session, _preview)
        for result in results:
            if result.detail:
                _print(invocation, result.node, result.detail)
    return Outcome(True, results)


def _preview(runner: Runner, node: Member) -> Result:
    assert isinstance(node, Node)
    scope = runner.compile(node)
    if not isinstance(node, Code):
        sql = f"select * from {scope.relation}"
    elif node.language != "sql":
        raise CompileError("A Python model cannot be previewed.")
    else:
        sql = (node.config.get("sql_header") or "") + without_terminator(str(node.compiled_code))
    limit = scope.invocation.flags.limit
    scope.connection.begin()  # Rolled back afterwards, so a preview changes nothing.
    return Result(
        node, "success", detail=scope.connection.execute(sql, True, None if limit < 0 else limit)
    )


def _print(invocation: Invocation, node: Member, found: Rows) -> None:
    if invocation.flags.output == "json":
        about: dict[str, Any] = {} if node.resource_type == "sql_operation" else {"node": node.name}
        rows = [dict(zip(found.names, row, strict=True)) for row in found.rows]
        text = _JSON.encode(about | {"show": rows}).decode()
    else:
        invocation.info(f"Previewing '{node.label_in_logs}':")
        text = text_table(*found)
    invocation.emit("ShowNode", "result", text, node)


def show_seeds(session: Session, results: list[Result]) -> None:
    for result in results:
        if isinstance(result.node, Seed) and result.status == "success":
            sql = f"select * from {result.node.relation_name} limit 10"
            _print(
                session.invocation,
                result.node,
                session.runtime.warehouse.connection.execute(sql, True),
            )
