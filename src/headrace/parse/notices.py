"""Settings that are accepted but change nothing here, so the user is told of them."""

import os
from collections.abc import Iterator
from typing import Any

from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic
from headrace.core.nodes import Member
from headrace.project.project import FILE, Project, read_mapping

# Config keys of dbt v2, and dbt-core's keys for warehouse catalogs.
_NO_EFFECT = frozenset(
    {"static_analysis", "compute", "alt_compute", "classifiers", "sync", "state", "catalog_name"}
)
_SEED_STEPS = ("create_csv_table", "reset_csv_table", "load_csv_rows")
_SECTIONS = {"models": "model", "seeds": "seed", "snapshots": "snapshot"}


def give_notices(runtime: Runtime) -> None:
    manifest, root = runtime.manifest, runtime.workspace.root
    told: set[str] = set()
    for node in manifest.nodes.values():
        if node.resource_type != "test" and not _NO_EFFECT.isdisjoint(node.unrendered_config):
            for key in sorted(_NO_EFFECT.intersection(node.unrendered_config) - told):
                told.add(key)
                message = f"The config '{key}', as on '{node.name}', has no effect in Headrace."
                runtime.invocation.emit("UnusedConfig", "info", message)
    for name in _SEED_STEPS:
        variants = (name, f"default__{name}", f"{runtime.dialect.name}__{name}")
        if not runtime.macros.packages[root.name].keys().isdisjoint(variants):
            message = f"The macro '{name}' is not called: Headrace loads each seed in one step."
            runtime.invocation.emit("UnusedConfig", "info", message)
    for setting in _idle_settings(root):
        runtime.invocation.emit("UnusedConfig", "info", f"{setting} has no effect in Headrace.")
    folders = root.rendered.get("check-paths") or ["checks"]
    if runtime.invocation.flags.which == "build" and any(
        os.path.isdir(os.path.join(root.root, each)) for each in folders
    ):
        runtime.invocation.info("build does not run the project's checks; `headrace check` does.")
    paths = [(name, path) for name in _SECTIONS for path in _paths(root.rendered.get(name), ())]
    if not paths:
        return
    members: list[Member] = [*manifest.nodes.values()]
    members += [member for disabled in manifest.disabled.values() for member in disabled]
    depths = {len(path) for _, path in paths}
    used = {
        (member.resource_type, *member.fqn[:depth])
        for member in members
        if member.resource_type != "test"
        for depth in depths
    }
    for name, path in paths:
        if len(path) > (path[:1] == (root.name,)) and (_SECTIONS[name], *path) not in used:
            message = f"The config under {'.'.join((name, *path))} applies to nothing."
            near = (f"{name}:", *(f"{part}:" for part in path))
            runtime.invocation.warn(
                Diagnostic(message, "UnusedResourceConfigPath", FILE, None, near)
            )


def _paths(tree: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The places in a config tree that set something."""
    if isinstance(tree, dict):
        below = {
            k: v for k, v in tree.items() if isinstance(v, dict) and not str(k).startswith("+")
        }
        if any(key not in below and value is not None for key, value in tree.items()):
            yield path
        for key, value in below.items():
            yield from _paths(value, (*path, str(key)))


def _idle_settings(root: Project) -> Iterator[str]:
    yield from (f"The flag '{name}'" for name in ("manage_state",) if name in root.settings.flags)
    yield from (f"'{key}'" for key in ("osi-paths", "ai_provider") if key in root.rendered)
    if os.path.isfile(os.path.join(root.root, "catalogs.yml")):
        yield "catalogs.yml"
    path = os.path.join(root.root, "dependencies.yml")
    if os.path.isfile(path) and read_mapping(path, "dependencies.yml").get("projects"):
        yield "'projects' in dependencies.yml"
