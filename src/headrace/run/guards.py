"""Checks on a node just before it is built, each against a way to lose data by accident."""

from functools import lru_cache

from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic, Refusal, nearest
from headrace.core.nodes import Node
from headrace.parse.configs import DEFAULTS

# Keys whose silent absence changes what happens to stored rows.
_PROTECTIVE = (
    *("materialized", "unique_key", "incremental_strategy", "incremental_predicates"),
    *("full_refresh", "on_schema_change", "merge_update_columns", "merge_exclude_columns"),
    *("hard_deletes", "invalidate_hard_deletes", "updated_at", "dbt_valid_to_current"),
)
_OTHER_REAL_KEYS = frozenset({"incremental_predicate", "on_configuration_change", "auto_refresh"})


def check_before_building(runtime: Runtime, node: Node) -> None:
    for key in node.config:
        if meant := _near_miss(key):
            _misspelt(runtime, node, key, meant)
    if node.resource_type == "snapshot" and node.config["target_schema"]:
        _shared_history(runtime, node)
    if runtime.workspace.relation(node).key in runtime.sources_by_relation:
        _over_own_source(runtime, node)


@lru_cache(maxsize=1024)
def _near_miss(key: str) -> str | None:
    if key in _PROTECTIVE or key in _OTHER_REAL_KEYS or key in DEFAULTS["model"]:
        return None
    return nearest(key.lower().replace("materialization", "materialized"), _PROTECTIVE, 0.85)


def _misspelt(runtime: Runtime, node: Node, key: str, meant: str) -> None:
    if node.config[key] == node.config.get(meant):
        return
    if meant == "materialized":
        matters = node.config[key] in ("incremental", "snapshot")
    else:
        matters = (
            node.materialized in ("incremental", "snapshot") and meant not in node.unrendered_config
        )
    message, hint = f"The config key '{key}' has no effect.", f"Did you mean '{meant}'?"
    existing = matters and runtime.warehouse.connection.find(runtime.workspace.relation(node))
    if existing and existing.is_table:
        raise Refusal(
            f"{message} Building without it would damage {existing}.", near=[key], hint=hint
        )
    file = runtime.manifest.file_of(node)
    runtime.invocation.warn(
        Diagnostic(message, "CustomKeyInConfigDeprecation", file, None, (key,), hint)
    )


def _over_own_source(runtime: Runtime, node: Node) -> None:
    manifest, relation = runtime.manifest, runtime.workspace.relation(node)
    upstream = manifest.graph.ancestors([node.unique_id])
    for source in runtime.sources_by_relation[relation.key]:
        if source.unique_id in upstream:
            raise Refusal(
                f"'{node.name}' would be written over {relation}, which is its own source "
                f"{source.label_in_logs}.",
                hint="Give it another alias or schema.",
            )


def _shared_history(runtime: Runtime, node: Node) -> None:
    workspace = runtime.workspace
    if "{" in str(node.unrendered_config.get("target_schema")) or "target." in node.raw_code:
        return
    others = workspace.profile.other_outputs(workspace.templates)
    mine = workspace.target["database"]
    if any(workspace.dialect.target_fields(other)["database"] == mine for other in others):
        diagnostic = Diagnostic(
            f"Every target of this database writes the snapshot '{node.name}' to the one schema "
            f"'{node.schema}', so development runs add to production's history.",
            "SharedSnapshotSchema",
            runtime.manifest.file_of(node),
            near=("target_schema",),
            hint="Use `schema` in place of `target_schema`.",
        )
        runtime.invocation.warn(diagnostic)
