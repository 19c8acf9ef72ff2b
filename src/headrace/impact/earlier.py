"""Enough of a project to compile its models, rebuilt from a saved manifest."""

import os
from typing import Any

import msgspec

from headrace.artifacts.saved import Saved, WholeMember
from headrace.builtin import built_ins
from headrace.context.macros import BUILT_IN, MacroTable, Written
from headrace.context.runtime import Runtime
from headrace.core.errors import Failure
from headrace.core.manifest import REFERABLE
from headrace.core.nodes import Code, ColumnInfo, Contract, DependsOn, Model, Node, Seed
from headrace.core.resources import Macro, Source


def runtime_from(saved: Saved, current: Runtime) -> Runtime:
    """The saved code and macros, with today's target and vars, which a manifest does not hold."""
    workspace = current.workspace
    runtime = Runtime(workspace, MacroTable(workspace, lambda: built_ins(workspace.dialect)))
    manifest, old = runtime.manifest, saved.whole_manifest
    # dbt saves its own macros, and its adapter's, beside the project's.
    adapters = (workspace.dialect.name, *workspace.dialect.inherits)
    engine = {BUILT_IN, *(f"dbt_{name}" for name in adapters)} - workspace.projects.keys()
    for key, stored in old.macros.items():
        if stored.package_name not in engine:
            package, name = stored.package_name, stored.name
            written = current.macros.packages.get(package, {}).get(name)
            if written is None or written.macro.macro_sql != stored.macro_sql:
                place: dict[str, Any] = {
                    "path": "",
                    "original_file_path": "",
                    "package_name": package,
                }
                macro = Macro(name=name, unique_id=key, macro_sql=stored.macro_sql, **place)
                written = Written(name, key, macro, (f"{name} in the saved state", 1))
            runtime.macros.packages.setdefault(package, {})[name] = written
    path = os.path.join(saved.folder, "manifest.json")
    try:
        for key, fields in old.sources.items():
            manifest.sources[key] = source = msgspec.convert(fields, Source, strict=False)
            manifest.by_source.setdefault((source.source_name, source.name), []).append(source)
        for key, member in old.nodes.items():
            if member.resource_type in REFERABLE:
                manifest.nodes[key] = node = _node(key, member, current)
                manifest.by_ref.setdefault(node.name, []).append(node)
    except msgspec.ValidationError as error:
        raise Failure(f"The saved state {path} is not a dbt manifest: {error}") from None
    for node in manifest.nodes.values():
        if isinstance(node, Code):
            known = [k for k in node.parents if k in manifest.nodes or k in manifest.sources]
            node.depends_on.nodes = known
    manifest.functions = current.manifest.functions
    manifest.prefer_own_package = current.manifest.prefer_own_package
    manifest.members = {**manifest.nodes, **manifest.sources}
    if cycle := manifest.graph.cycle():
        raise Failure(f"The saved state {path} has a cycle: {' -> '.join(cycle)}")
    return runtime


def _node(key: str, old: WholeMember, current: Runtime) -> Node:
    now = current.manifest.nodes.get(key)
    fields: dict[str, Any] = {
        name: getattr(old, name)
        for name in ("name", "resource_type", "package_name", "original_file_path", "fqn")
    }
    # Relations take today's names, so that SQL that has not changed compiles to the same text.
    place = now or old
    fields |= {"database": place.database, "schema": place.schema or "", "alias": place.alias}
    fields |= {"unique_id": key, "path": "", "tags": old.tags, "meta": old.meta}
    fields["config"] = {"materialized": old.resource_type, "enabled": True} | old.config
    fields["columns"] = msgspec.convert(old.columns, dict[str, ColumnInfo], from_attributes=True)
    if old.resource_type == "seed":
        is_same = isinstance(now, Seed) and now.checksum == old.checksum
        return Seed(**fields, root_path=current.workspace.root.root if is_same else None)
    fields |= {"raw_code": old.raw_code or "", "language": old.language}
    depends_on = msgspec.convert(old.depends_on, DependsOn)
    fields |= {"depends_on": depends_on, "contract": old.contract or Contract()}
    if old.resource_type == "model":
        return Model(**fields, version=old.version, latest_version=old.latest_version)
    return Code(**fields)
