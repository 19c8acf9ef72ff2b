"""Write artifacts whole or not at all, and never with a secret in them."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import msgspec

from headrace import DBT_VERSION
from headrace.core.files import write, write_atomically
from headrace.core.invocation import Invocation
from headrace.core.values import plain
from headrace.project.workspace import Workspace

_BATCH = 128


def metadata(invocation: Invocation, schema: str) -> dict[str, Any]:
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
        "dbt_version": DBT_VERSION,
        "generated_at": datetime.now(UTC),
        "invocation_id": invocation.id,
        "invocation_started_at": invocation.started_at,
        "env": invocation.custom_env,
    }


def write_json(workspace: Workspace, path: str, document: dict[str, Any]) -> None:
    """`path` is relative to the target folder."""
    invocation = workspace.invocation
    if invocation.flags.write_json:
        write_atomically(os.path.join(workspace.target_folder, path), _parts(invocation, document))


def _parts(invocation: Invocation, document: dict[str, Any]) -> Iterator[bytes]:
    """Encode long sections in batches, which is quicker than growing one huge buffer."""
    for number, (key, value) in enumerate(document.items()):
        yield (b"," if number else b"{") + msgspec.json.encode(key) + b":"
        if type(value) not in (dict, list) or len(value) <= _BATCH:
            yield encode(invocation, value)
            continue
        kind, items = (dict, iter(value.items())) if type(value) is dict else (list, iter(value))
        brackets = msgspec.json.encode(kind())
        lead = brackets[:1]
        while batch := kind(islice(items, _BATCH)):
            yield lead + encode(invocation, batch)[1:-1]
            lead = b","
        yield brackets[1:]
    yield b"}"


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
