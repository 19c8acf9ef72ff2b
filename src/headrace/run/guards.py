"""Checks on a node just before it is built, each against a way to lose data by accident."""

import glob
import os
import re
from functools import lru_cache
from typing import Any

from headrace.builtin.materializations.models import location_of
from headrace.compile.scope import RunScope
from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic, Failure, Refusal, nearest
from headrace.core.nodes import Node
from headrace.core.resources import Source
from headrace.parse.configs import DEFAULTS

# Keys whose silent absence changes what happens to stored rows.
_READ_BY = {
    "incremental": (
        *("unique_key", "incremental_strategy", "incremental_predicates", "full_refresh"),
        *("on_schema_change", "merge_update_columns", "merge_exclude_columns", "lookback"),
    ),
    "snapshot": ("hard_deletes", "invalidate_hard_deletes", "updated_at", "dbt_valid_to_current"),
}
_PROTECTIVE = ("materialized", *_READ_BY["incremental"], *_READ_BY["snapshot"])
_OTHER_REAL_KEYS = frozenset({"incremental_predicate", "on_configuration_change", "auto_refresh"})


def check_before_building(runtime: Runtime, node: Node) -> None:
    for key in node.config:
        if meant := _near_miss(key):
            _misspelt(runtime, node, key, meant)
    if node.resource_type == "snapshot" and node.config["target_schema"]:
        _shared_history(runtime, node)
    if runtime.workspace.relation(node).key in runtime.sources_by_relation:
        _over_own_source(runtime, node)
    if node.materialized == "external":
        _over_own_file(runtime, node)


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
        matters = meant in _READ_BY.get(node.materialized, ())
        matters = matters and meant not in node.unrendered_config
    message, hint = f"The config key '{key}' has no effect.", f"Did you mean '{meant}'?"
    existing = matters and runtime.warehouse.connection.find(runtime.workspace.relation(node))
    if existing and existing.is_table:
        raise Refusal(
            f"{message} Building without it would damage {existing}.",
            near=[key],
            hint=f"{hint} If the key is your own, put it under `meta`.",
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


def _over_own_file(runtime: Runtime, node: Node) -> None:
    manifest, path = runtime.manifest, _file_of(runtime, node)
    for key in manifest.graph.ancestors([node.unique_id]):
        read = manifest.members[key]
        if isinstance(read, Source):
            quoted = re.findall("'([^']*)'", runtime.dialect.source_relation(read).external or "")
            files = [found for text in quoted for found in _matches(runtime, text)]
        elif read.resource_type == "seed":
            files = [os.path.join(runtime.invocation.root, manifest.file_of(read))]
        else:
            continue
        if path in map(os.path.realpath, files):
            raise Refusal(
                f"'{node.name}' would be written over {path}, which is the file of its own "
                f"{read.resource_type} {read.label_in_logs}.",
                near=["location"],
                hint="Give it another location.",
            )
    # Partitioned models may share a folder, each with partitions of its own.
    in_parts = "partition_by" in map(str.lower, node.config.get("options") or ())
    for other in manifest.nodes.values():
        is_rival = other.materialized == "external" and other is not node
        if is_rival and not in_parts and _file_of(runtime, other) == path:
            raise Refusal(
                f"'{node.name}' and '{other.name}' would both be written to {path}.",
                near=["location"],
                hint="Give one of them another location.",
            )


def _matches(runtime: Runtime, pattern: str) -> list[str]:
    return glob.glob(
        os.path.join(glob.escape(runtime.invocation.data_folder), pattern), recursive=True
    )


def _file_of(runtime: Runtime, node: Node) -> str:
    scope = RunScope(runtime, node)
    location = location_of(scope, scope.relation, node.config)
    return os.path.realpath(os.path.join(runtime.invocation.data_folder, location))


def _shared_history(runtime: Runtime, node: Node) -> None:
    workspace = runtime.workspace
    if "{" in str(node.unrendered_config.get("target_schema")) or "target." in node.raw_code:
        return
    others = workspace.profile.other_outputs(workspace.templates)

    def shares(output: dict[str, Any]) -> bool:
        try:
            theirs = workspace.dialect.target_fields(output)
        except Failure:
            return False
        keys = ("path", "host", *([] if node.config["target_database"] else ["database"]))
        return all(theirs.get(key) == workspace.target.get(key) for key in keys)

    if any(map(shares, others)):
        diagnostic = Diagnostic(
            f"Every target of this database writes the snapshot '{node.name}' to the one schema "
            f"'{node.schema}', so development runs add to production's history.",
            "SharedSnapshotSchema",
            runtime.manifest.file_of(node),
            near=("target_schema",),
            hint="Use `schema` in place of `target_schema`.",
        )
        runtime.invocation.warn(diagnostic)
