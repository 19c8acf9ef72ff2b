"""Write artifacts whole or not at all, and never with a secret in them."""

import os
from datetime import UTC, datetime
from typing import Any

import msgspec

from headrace import DBT_VERSION
from headrace.core.files import write, write_atomically
from headrace.core.invocation import Invocation
from headrace.core.values import plain
from headrace.project.workspace import Workspace


def metadata(invocation: Invocation, schema: str) -> dict[str, Any]:
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
        "dbt_version": DBT_VERSION,
        "generated_at": datetime.now(UTC),
        "invocation_id": invocation.id,
        "invocation_started_at": invocation.started_at,
        "env": invocation.custom_env,
    }


def write_json(workspace: Workspace, path: str, document: Any) -> None:
    """`path` is relative to the target folder."""
    invocation = workspace.invocation
    if invocation.flags.write_json:
        write_atomically(os.path.join(workspace.target_folder, path), encode(invocation, document))


def encode(invocation: Invocation, document: Any) -> bytes:
    data = msgspec.json.encode(document, enc_hook=plain)
    if invocation.holds_secret(data):
        return msgspec.json.encode(_scrubbed(msgspec.json.decode(data), invocation))
    return data


def _scrubbed(value: Any, invocation: Invocation) -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(item, invocation) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, invocation) for item in value]
    return invocation.scrub(value) if isinstance(value, str) else value


def write_sql(workspace: Workspace, stage: str, node: Any, sql: str) -> str:
    """Keep a node's SQL under target/compiled or target/run, and return the file's path."""
    source, name = node.original_file_path, node.path
    if source.rpartition("/")[2] != name.rpartition("/")[2]:
        source = f"{source}/{name.replace('..', '__')}"
    elif node.resource_type == "snapshot":
        source = f"{source}/{node.name}.sql"
    path = f"{workspace.target_path}/{stage}/{node.package_name}/{source.replace('../', '')}"
    write(os.path.join(workspace.root.root, path), workspace.invocation.scrub(sql).encode())
    return path
