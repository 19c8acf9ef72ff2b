"""Join every file's facts into a manifest. This runs afresh each time and is never cached."""

from collections.abc import Mapping
from typing import Any

from headrace.context.runtime import Runtime
from headrace.core.errors import ProjectError
from headrace.core.manifest import REFERABLE, Manifest
from headrace.core.nodes import Member, Model, Node, Resource
from headrace.parse.checks import check
from headrace.parse.dbt_checksums import contract_checksum
from headrace.parse.facts import Facts, Patch
from headrace.parse.notices import give_notices
from headrace.parse.primary_keys import infer_primary_keys
from headrace.parse.references import resolve_references
from headrace.parse.semantic_links import link_semantics
from headrace.parse.unit_test_links import link_unit_tests
from headrace.project.discovery import File


def link(runtime: Runtime, parsed: list[tuple[File, Facts]], patches: Mapping[str, Patch]) -> None:
    manifest = runtime.manifest
    flags = runtime.workspace.root.settings.flags
    manifest.prefer_own_package = bool(flags.get("require_ref_searches_node_package_before_root"))
    for file, facts in parsed:
        manifest.first_lines |= facts.lines
        for node in (*facts.models, *facts.seeds, *facts.code):
            name = node.name if node.resource_type == "snapshot" else file.stem
            if patch := patches.get(f"{node.resource_type}:{file.package}:{name}"):
                _apply(node, patch)
            if _add(manifest, manifest.nodes, node) and node.resource_type in REFERABLE:
                manifest.by_ref.setdefault(node.name, []).append(node)
        for other in (*facts.operations, *facts.generic_tests):
            _add(manifest, manifest.nodes, other)
        for source in facts.sources:
            if _add(manifest, manifest.sources, source):
                manifest.by_source.setdefault((source.source_name, source.name), []).append(source)
        for exposure in facts.exposures:
            _add(manifest, manifest.exposures, exposure)
        for group in facts.groups:
            _add(manifest, manifest.groups, group)
        for function in facts.functions:
            if patch := patches.get(f"function:{file.package}:{function.name}"):
                _apply(function, patch)
                function.arguments, function.returns = patch.arguments, patch.returns
            if _add(manifest, manifest.functions, function) and not function.returns.get(
                "data_type"
            ):
                message = f"The function '{function.name}' needs `returns` in a property file."
                raise ProjectError(message, file=file.shown)
        for metric in facts.metrics:
            _add(manifest, manifest.metrics, metric)
        for model in facts.semantic_models:
            _add(manifest, manifest.semantic_models, model)
        for query in facts.saved_queries:
            _add(manifest, manifest.saved_queries, query)
        if facts.macros:
            _link_macros(runtime, facts, patches)
    _hand_on_descriptions(manifest)
    resolve_references(runtime)
    infer_primary_keys(manifest)
    link_semantics(manifest)
    link_unit_tests(manifest, parsed)
    check(runtime)
    give_notices(runtime)


def _add(manifest: Manifest, section: dict[str, Any], resource: Resource) -> bool:
    if isinstance(resource, Member) and not resource.config["enabled"]:
        manifest.disabled.setdefault(resource.unique_id, []).append(resource)
        return False
    first = section.setdefault(resource.unique_id, resource)
    if first is not resource:
        raise ProjectError(
            f"Two of the {resource.resource_type}s are named '{resource.name}'; the other is in "
            f"{manifest.file_of(first)}.",
            file=manifest.file_of(resource),
            near=[resource.name],
        )
    return True


def _apply(node: Node, patch: Patch) -> None:
    node.patch_path, node.columns = patch.path, patch.columns
    node.description, node.doc_blocks = patch.description, patch.doc_blocks
    if isinstance(node, Model):
        node.constraints, node.time_spine = patch.constraints, patch.time_spine
        node.deprecation_date = patch.deprecation_date
        if node.contract.enforced:
            node.contract.checksum = contract_checksum(node)


def _hand_on_descriptions(manifest: Manifest) -> None:
    """A node that takes the place of a package's disabled one takes its descriptions too."""
    for old, *_ in manifest.disabled.values():
        if isinstance(old, Node) and old.patch_path:
            for new in manifest.by_ref.get(old.name, ()):
                if new.patch_path is None and new.resource_type == old.resource_type:
                    new.patch_path, new.columns = old.patch_path, old.columns
                    new.description, new.doc_blocks = old.description, old.doc_blocks


def _link_macros(runtime: Runtime, facts: Facts, patches: Mapping[str, Patch]) -> None:
    packages = runtime.macros.packages
    root = packages[runtime.macros.root]
    for macro, calls in zip(facts.macros, facts.calls, strict=True):
        own = packages[macro.package_name]
        if patch := patches.get(f"macro:{macro.package_name}:{macro.name}"):
            macro.patch_path, macro.description = patch.path, patch.description
            macro.arguments, macro.meta = patch.arguments, patch.config.get("meta") or {}
            macro.docs |= patch.config.get("docs") or {}
        for call in calls:
            package, _, name = call.rpartition(".")
            if call == "adapter.dispatch":
                variants = (f"{runtime.dialect.name}__{macro.name}", f"default__{macro.name}")
                found = next((t[v] for t in (root, own) for v in variants if v in t), None)
            else:
                found = (
                    packages.get(package, {}).get(name)
                    if package
                    else own.get(name) or root.get(name)
                )
            if found:
                macro.depends_on.macros.append(found.unique_id)
