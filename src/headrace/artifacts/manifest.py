"""manifest.json, version 12."""

from hashlib import md5
from typing import Any

import msgspec

from headrace.artifacts.output import metadata, write_json
from headrace.context.runtime import Runtime
from headrace.core.files import digest
from headrace.core.manifest import Manifest
from headrace.core.nodes import Code
from headrace.core.resources import Macro
from headrace.project.workspace import Workspace

# The format has no place for vars, so their digests go among the metadata's custom variables.
VARS_KEY = "HEADRACE_VARS"


def var_digests(workspace: Workspace) -> dict[str, str]:
    values: dict[str, set[str]] = {}
    for package in workspace.projects:
        for name, value in workspace.project_variables(package).items():
            if name not in workspace.projects:
                values.setdefault(str(name), set()).add(repr(value))
    return {name: digest("".join(sorted(each)))[:8] for name, each in values.items()}


def write_manifest(runtime: Runtime) -> None:
    workspace, manifest, invocation = runtime.workspace, runtime.manifest, runtime.invocation
    if not invocation.flags.write_json:
        return
    about: dict[str, Any] = metadata(invocation, "manifest/v12") | {
        "project_name": manifest.project_name,
        "project_id": md5(manifest.project_name.encode(), usedforsecurity=False).hexdigest(),
        "user_id": None,
        "send_anonymous_usage_stats": False,
        "adapter_type": workspace.dialect.name,
        "quoting": workspace.quoting._asdict() | {"column": None},
        "run_started_at": invocation.started_at,
    }
    about["env"][VARS_KEY] = msgspec.json.encode(var_digests(workspace)).decode()
    groups: dict[str, list[str]] = {group.name: [] for group in manifest.groups.values()}
    for key, node in manifest.nodes.items() if groups else ():
        if node.group and node.resource_type != "test":
            groups[node.group].append(key)
    document = {
        "metadata": about,
        **manifest.sections(),
        "macros": manifest.macros | _built_in_macros(manifest),
        "docs": manifest.docs,
        "selectors": workspace.selectors,
        "disabled": manifest.disabled,
        "parent_map": manifest.graph.parents,
        "child_map": manifest.graph.children,
        "group_map": groups,
    }
    write_json(workspace, "manifest.json", document)


def _built_in_macros(manifest: Manifest) -> dict[str, Macro]:
    """Entries for the built-in macros that nodes use, so that every id in the file resolves."""
    used = {
        key for n in manifest.nodes.values() if isinstance(n, Code) for key in n.depends_on.macros
    }
    fields: dict[str, Any] = {"package_name": "dbt", "path": "", "original_file_path": ""}
    return {
        key: Macro(name=key.rpartition(".")[2], unique_id=key, macro_sql="", **fields)
        for key in sorted(used - manifest.macros.keys())
    }
