"""The comment that marks each of a node's statements in the warehouse's query history."""

import msgspec

from headrace import DBT_VERSION
from headrace.compile.scope import RunScope
from headrace.core.errors import ProjectError


def query_comment(scope: RunScope) -> tuple[str, str]:
    """The text to put before and after each statement."""
    workspace = scope.runtime.workspace
    setting = workspace.root.settings.query_comment
    options = setting if isinstance(setting, dict) else {"comment": setting}
    template = options.get("comment", msgspec.UNSET)
    if template is msgspec.UNSET:
        about = {
            "app": "dbt",
            "dbt_version": DBT_VERSION,
            "profile_name": workspace.profile.name,
            "target_name": workspace.target["name"],
            "node_id": scope.node.unique_id,
        }
        text = msgspec.json.encode(about).decode()
    else:
        own = RunScope(scope.runtime, None)
        own.values["node"] = scope.node
        own.values["connection_name"] = scope.node.unique_id
        text = own.text(str(template or "")).strip()
    if "*/" in text or "/*" in text:
        raise ProjectError("A query comment cannot contain /* or */.", file="dbt_project.yml")
    if not text:
        return "", ""
    return ("", f"\n/* {text} */") if options.get("append") else (f"/* {text} */\n", "")
