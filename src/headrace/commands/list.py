"""Print the selected resources, one a line."""

from typing import Any

import msgspec

from headrace.commands.session import open_session
from headrace.core.errors import Diagnostic
from headrace.core.invocation import Invocation
from headrace.core.nodes import Member, Node
from headrace.core.resources import UnitTest
from headrace.core.results import Outcome
from headrace.select.methods import RESOURCE_TYPES

_JSON_KEYS = frozenset(
    {
        *("alias", "name", "package_name", "depends_on", "tags", "config", "resource_type"),
        *("source_name", "original_file_path", "unique_id"),
    }
)


def run(invocation: Invocation) -> Outcome:
    flags = invocation.flags
    with open_session(invocation) as session:
        usual = [kind for kind in RESOURCE_TYPES if kind != "analysis"]
        kinds = {"model"} if flags.models else session.resource_types(usual, RESOURCE_TYPES)
        members = session.select(kinds).values()
        keys = " ".join(flags.output_keys).split()
        if lines := [_line(each, flags.output, keys) for each in members]:
            invocation.emit("PrintEvent", "result", "\n".join(lines), lines)
        elif not flags.select:
            invocation.warn(Diagnostic("No nodes are selected.", "NoNodesSelected"))
    return Outcome(value=lines)


def _line(member: Member, output: str | None, keys: list[str]) -> str:
    if output == "json":
        return msgspec.json.encode(_fields(member, keys)).decode()
    if output == "path":
        return member.original_file_path
    if output == "name":
        return member.label_in_logs
    if isinstance(member, Node):
        return ".".join(member.fqn)
    name = (
        member.unique_id.split(".", 3)[3] if isinstance(member, UnitTest) else member.label_in_logs
    )
    return f"{member.resource_type}:{member.package_name}.{name}"


def _fields(member: Member, keys: list[str]) -> dict[str, Any]:
    fields = msgspec.to_builtins(member)
    if not keys:
        return {key: value for key, value in fields.items() if key in _JSON_KEYS}
    chosen = {}
    for key in keys:
        value: Any = fields
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        if value is not None or key in fields:
            chosen[key] = value
    return chosen
