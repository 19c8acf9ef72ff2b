"""A linked project, and the name look-ups behind ref() and source()."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from headrace.core.graph import Graph
from headrace.core.nodes import Function, Member, Model, Node, Ref, Resource
from headrace.core.resources import Doc, Exposure, Group, Macro, Source, UnitTest
from headrace.core.semantics import Metric, SavedQuery, SemanticModel

REFERABLE = frozenset({"model", "seed", "snapshot"})
M = TypeVar("M", bound=Member)


class Manifest:
    def __init__(self, project_name: str, folders: Mapping[str, str]) -> None:
        """`folders` gives each package's folder as a prefix, relative to the root project."""
        self.project_name = project_name
        self.folders = folders
        self.nodes: dict[str, Node] = {}
        self.sources: dict[str, Source] = {}
        self.exposures: dict[str, Exposure] = {}
        self.unit_tests: dict[str, UnitTest] = {}
        self.functions: dict[str, Function] = {}
        self.metrics: dict[str, Metric] = {}
        self.semantic_models: dict[str, SemanticModel] = {}
        self.saved_queries: dict[str, SavedQuery] = {}
        self.groups: dict[str, Group] = {}
        self.docs: dict[str, Doc] = {}
        self.macros: dict[str, Macro] = {}
        self.disabled: dict[str, list[Member]] = {}
        # What parsing each file read (see parse.cache), by the file's path.
        self.reads: dict[str, Mapping[str, str]] = {}
        # The line on which a node's text starts in its file, where that is not 1.
        self.first_lines: dict[str, int] = {}
        self.by_ref: dict[str, list[Node]] = {}
        self.by_source: dict[tuple[str, str], list[Source]] = {}
        self.prefer_own_package = False

    def sections(self) -> dict[str, Mapping[str, Any]]:
        """What both manifest.json and the templates' `graph` hold, by key."""
        return {
            "nodes": _flattened(self.nodes),
            "sources": _flattened(self.sources),
            "exposures": self.exposures,
            "groups": self.groups,
            "unit_tests": self.unit_tests,
            "metrics": self.metrics,
            "semantic_models": self.semantic_models,
            "saved_queries": self.saved_queries,
            "functions": self.functions,
        }

    @cached_property
    def members(self) -> dict[str, Member]:
        """Every vertex of the graph. Valid once linking is done."""
        # A test of something that is missing or disabled stays in `nodes`, switched off.
        nodes = {key: node for key, node in self.nodes.items() if node.config["enabled"]}
        semantic = {**self.metrics, **self.semantic_models, **self.saved_queries}
        return {
            **nodes,
            **self.sources,
            **self.exposures,
            **self.unit_tests,
            **self.functions,
            **semantic,
        }

    @cached_property
    def graph(self) -> Graph:
        return Graph({key: member.parents for key, member in self.members.items()})

    def file_of(self, resource: Resource) -> str:
        return self.folders.get(resource.package_name, "") + resource.original_file_path

    def patch_file_of(self, node: Node) -> str:
        package, _, path = (node.patch_path or "").partition("://")
        return self.folders.get(package, "") + path if path else self.file_of(node)

    def find_ref(self, ref: Ref, package: str) -> Node | None:
        found = self.by_ref.get(ref.name)
        if found is None:
            return None
        if len(found) == 1 and ref.package is None and ref.version is None:
            return found[0] if has_version(found[0], None) else None
        found = [node for node in found if has_version(node, ref.version)]
        if ref.package is not None:
            return next((node for node in found if node.package_name == ref.package), None)
        return self.closest(found, package)

    def find_source(self, source: str, table: str, package: str) -> Source | None:
        return self.closest(self.by_source.get((source, table), []), package)

    def find_function(self, call: Sequence[str], package: str) -> Function | None:
        """`call` is the name, or the package and the name."""
        found = [
            f for f in self.functions.values() if [f.package_name, f.name][-len(call) :] == [*call]
        ]
        return self.closest(found, package)

    def closest(self, candidates: list[M], package: str) -> M | None:
        """Choose as dbt does: the root project's, the asking package's, then any other."""
        if len(candidates) > 1:
            order = (self.project_name, package)
            for wanted in reversed(order) if self.prefer_own_package else order:
                for candidate in candidates:
                    if candidate.package_name == wanted:
                        return candidate
        return candidates[0] if candidates else None

    @cached_property
    def disabled_by_name(self) -> dict[str, list[Member]]:
        """Disabled members by name; a source's is `source.table`."""
        found: dict[str, list[Member]] = {}
        for members in self.disabled.values():
            for member in members:
                name = member.label_in_logs if isinstance(member, Source) else member.name
                found.setdefault(name, []).append(member)
        return found


def _flattened(section: Mapping[str, Node | Source]) -> dict[str, Any]:
    """Those with columns that have keys of the project's own become plain data."""
    plain = {
        key: member.to_dict()
        for key, member in section.items()
        if member.columns and any([column.extra for column in member.columns.values()])  # noqa: C419
    }
    return {**section, **plain}


def has_version(node: Member, version: object) -> bool:
    if not isinstance(node, Model) or node.version is None:
        return version is None
    return str(node.version) == str(node.latest_version if version is None else version)
