"""The facts that rules read. Each is worked out once, when a rule first asks for it."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from headrace.context.runtime import Runtime
from headrace.core.nodes import Code, GenericTest, Member, Model, Node, Resource
from headrace.core.resources import Exposure, Source, UnitTest
from headrace.lineage import Lineage, Missing, Trace, bare_name
from headrace.rules.conventions import Conventions

if TYPE_CHECKING:
    from headrace.impact.flow import Flow
    from headrace.rules.exemptions import Exemption

_LAYERED = ("model", "snapshot")
_NOT_READERS = ("test", "unit_test", "analysis", "operation")


class Coverage(Struct):
    """How many models have something, in all and by layer."""

    models: int
    lacking: list[Model]
    by_layer: dict[str, float | None]

    @property
    def covered(self) -> int:
        return self.models - len(self.lacking)

    @property
    def percent(self) -> float:
        return _percent(self.covered, self.models) if self.models else 100.0


class Project:
    """A parsed project, less what `exclude_packages` and `exclude_paths_from_project` leave out."""

    def __init__(
        self,
        runtime: Runtime,
        matching: Callable[[list[str]], set[str]],
        lineage: Lineage | None = None,
    ) -> None:
        """Without a `lineage`, one is opened when a rule first needs it."""
        self.runtime = runtime
        self.manifest = runtime.manifest
        self.name = self.manifest.project_name
        self.root = runtime.workspace.root.root
        self.conventions = Conventions(runtime.workspace)
        self._matching = matching
        self._given_lineage = lineage
        self._resources = ExitStack()
        # Why the columns of a model that a rule asked about are not known, by its unique id.
        self.untraced: dict[str, str] = {}
        # The exemptions of the rules that have run so far.
        self.exemptions: list[Exemption] = []
        excludes = self.conventions.excludes
        self.members = {k: m for k, m in self.manifest.members.items() if not excludes(m)}
        self.models = [m for m in self.members.values() if isinstance(m, Model)]
        self.sources = [m for m in self.members.values() if isinstance(m, Source)]
        self.exposures = [m for m in self.members.values() if isinstance(m, Exposure)]

    def of_type(self, *kinds: str) -> list[Member]:
        return [member for member in self.members.values() if member.resource_type in kinds]

    def select(self, *words: str) -> set[str]:
        """The unique ids that selectors match. Tests do not come along with their models."""
        return self._matching(list(words))

    def parents(self, member: Member) -> list[Member]:
        return [self.members[key] for key in member.parents if key in self.members]

    def children(self, member: Member) -> list[Member]:
        """What reads a member directly: models, snapshots and exposures, but not tests."""
        return self._children.get(member.unique_id, [])

    def tests(self, resource: Resource) -> list[Code]:
        """The data tests that belong to a resource."""
        return self._tests.get(resource.unique_id, [])

    def unit_tests(self, resource: Resource) -> list[UnitTest]:
        children = map(self.members.get, self.manifest.graph.children.get(resource.unique_id, ()))
        return [child for child in children if isinstance(child, UnitTest)]

    def layer(self, resource: Resource) -> str | None:
        """A model's or snapshot's type: by its prefix, else by its folder, else `other`."""
        return self._layers.get(resource.unique_id)

    def trace(self, member: Member) -> Trace:
        """A member's columns and where each comes from, as far as its SQL shows."""
        trace = self._lineage.of(member.unique_id)
        if trace.unknown:
            self.untraced[member.unique_id] = trace.unknown.message
        return trace

    def missing_columns(self, member: Member) -> list[Missing]:
        """The columns that a member reads and that surely do not exist."""
        return self._lineage.surely_missing(member.unique_id) if self.trace(member).missing else []

    def readers(self, member: Member) -> list[Member]:
        """Every child, and every model that names the member's table without ref()."""
        return [self.manifest.members[key] for key in self._flow.readers(member.unique_id)]

    @cached_property
    def _lineage(self) -> Lineage:
        return self._given_lineage or self._resources.enter_context(Lineage(self.runtime))

    @cached_property
    def _flow(self) -> "Flow":
        from headrace.impact.flow import Flow

        return Flow(self._lineage)

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def edges(self) -> list[tuple[Member, Member]]:
        """Every (parent, child), without tests."""
        return [
            (parent, child)
            for child in self.members.values()
            if is_reader(child)
            for parent in self.parents(child)
        ]

    @cached_property
    def test_coverage(self) -> Coverage:
        return self._coverage([model for model in self.models if not self.tests(model)])

    @cached_property
    def documentation_coverage(self) -> Coverage:
        return self._coverage([model for model in self.models if not model.description])

    def _coverage(self, lacking: list[Model]) -> Coverage:
        by_layer: dict[str, float | None] = {}
        every, missed = ([self.layer(m) for m in models] for models in (self.models, lacking))
        for layer in self.conventions.layers:
            count = every.count(layer)
            by_layer[layer] = _percent(count - missed.count(layer), count) if count else None
        return Coverage(len(self.models), lacking, by_layer)

    @cached_property
    def _children(self) -> dict[str, list[Member]]:
        found: dict[str, list[Member]] = {}
        for parent, child in self.edges:
            found.setdefault(parent.unique_id, []).append(child)
        return found

    @cached_property
    def _tests(self) -> dict[str, list[Code]]:
        found: dict[str, list[Code]] = {}
        for test in self.members.values():
            if isinstance(test, Code) and test.resource_type == "test" and test.parents:
                found.setdefault(owner_of(test), []).append(test)
        return found

    @cached_property
    def _layers(self) -> dict[str, str]:
        by_prefix, by_folder = self.conventions.layer_by_prefix, self.conventions.layer_by_folder
        return {
            key: by_prefix(node) or by_folder(node) or "other"
            for key, node in self.manifest.nodes.items()
            if node.resource_type in _LAYERED
        }


def is_reader(member: Member) -> bool:
    return member.resource_type not in _NOT_READERS


def owner_of(test: Code) -> str:
    """The node that a test is written under or, as in the package, the last that it reads."""
    return (isinstance(test, GenericTest) and test.attached_node) or test.parents[-1]


def tested_column(test: Node) -> str | None:
    """In lower case, whether the test is under the column or names it as an argument."""
    name = test.test_metadata.kwargs.get("column_name") if isinstance(test, GenericTest) else None
    return None if name is None else bare_name(name)


def _percent(part: int, whole: int) -> float:
    """To two places, with halves rounded up as SQL rounds them."""
    return (part * 20000 + whole) // (2 * whole) / 100
