"""The unsuffixed view that follows a model's latest version."""

from msgspec.structs import replace

from headrace.compile.scope import RunScope
from headrace.core.errors import Refusal
from headrace.core.nodes import Model
from headrace.run.runner import Runner


def point_at(runner: Runner, model: Model) -> None:
    runtime = runner.runtime
    settings = model.config.get("latest_version_pointer") or {}
    by_default = runtime.workspace.root.settings.flags.get(
        "latest_version_pointer_enabled_by_default"
    )
    if not (by_default if settings.get("enabled") is None else settings["enabled"]):
        return
    naming = RunScope(runtime, model)
    alias = naming.call("generate_latest_version_pointer_alias", settings.get("alias"), model)
    plain = {
        "materialized": "view",
        "contract": {"enforced": False},
        "pre-hook": [],
        "post-hook": [],
    }
    pointer = replace(
        model,
        alias=str(alias).strip(),
        config=model.config | plain,
        compiled_code=f"select * from {model.relation_name}",
        path=f"{model.path}.pointer.sql",
        original_file_path=f"{model.original_file_path}.pointer.sql",
    )
    scope = RunScope(runtime, pointer)
    existing = scope.connection.find(scope.relation)
    taken = scope.relation.render().lower() in {
        str(node.relation_name).lower() for node in runtime.manifest.nodes.values()
    }
    if taken or (existing and existing.is_table):
        raise Refusal(
            f"The latest version pointer would replace {scope.relation}.",
            hint="Give the pointer another alias, or drop that table.",
        )
    runner.materialize(scope)
