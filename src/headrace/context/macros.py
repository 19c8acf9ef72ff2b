"""Which macro a name means: by package, by dispatch, or as a materialization."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from headrace.core.errors import CompileError, suggestion
from headrace.core.resources import Macro
from headrace.jinja.scope import Origin
from headrace.project.workspace import Workspace

BUILT_IN = "dbt"
BuiltIns = Mapping[str, Callable[..., Any]]


class Written(NamedTuple):
    """A macro from a project file."""

    name: str
    unique_id: str
    macro: Macro
    origin: Origin


class BuiltIn(NamedTuple):
    """A macro of ours. Its function takes the scope first."""

    name: str
    unique_id: str
    function: Callable[..., Any]


Definition = Written | BuiltIn


class MacroTable:
    def __init__(self, workspace: Workspace, load_built_ins: Callable[[], BuiltIns]) -> None:
        self._workspace = workspace
        self._load_built_ins = load_built_ins
        self._adapters = (workspace.dialect.name, *workspace.dialect.inherits, "default")
        self.root = workspace.root.name
        self.packages: dict[str, dict[str, Written]] = {name: {} for name in workspace.projects}
        self._visible: dict[str, dict[str, Definition]] = {}
        self._dispatched: dict[tuple[str, str | None, str], Definition] = {}
        self._overridden: dict[tuple[str, str], bool] = {}

    @cached_property
    def built_ins(self) -> dict[str, BuiltIn]:
        return {
            name: BuiltIn(name, f"macro.{BUILT_IN}.{name}", function)
            for name, function in self._load_built_ins().items()
        }

    def of_package(self, package: str) -> Mapping[str, Definition]:
        return self.built_ins if package == BUILT_IN else self.packages.get(package, {})

    def visible(self, package: str) -> dict[str, Definition]:
        """The macros that a node of `package` can call by bare name."""
        if package not in self._visible:
            names = {name: m for name, m in self.built_ins.items() if name not in self.packages}
            self._visible[package] = {**names, **self.packages[self.root], **self.packages[package]}
        return self._visible[package]

    def dispatch(self, name: str, namespace: str | None, package: str) -> Definition:
        key = (name, namespace, package)
        if key not in self._dispatched:
            self._dispatched[key] = self._search(name, namespace, package)
        return self._dispatched[key]

    def _search(self, name: str, namespace: str | None, package: str) -> Definition:
        if "." in name:
            raise CompileError(f"dispatch() takes the package of '{name}' as macro_namespace.")
        tables: Iterable[Mapping[str, Definition]] = [self.visible(package)]
        rules = self._workspace.root.settings.dispatch
        order = next(
            (r.get("search_order") for r in rules if r.get("macro_namespace") == namespace), ()
        )
        if namespace and (order or namespace == BUILT_IN or namespace in self.packages):
            tables = map(self.of_package, order or (self.root, namespace))
        candidates = [f"{prefix}__{name}" for prefix in self._adapters]
        for table in tables:
            for candidate in candidates:
                if candidate in table:
                    return table[candidate]
        where = f" in '{namespace}'" if namespace else ""
        raise CompileError(f"dispatch() found no macro named {' or '.join(candidates)}{where}.")

    def is_overridden(self, name: str, package: str) -> bool:
        """Whether a project has replaced the built-in macro `name`, or its dispatched variant."""
        if (name, package) not in self._overridden:
            self._overridden[name, package] = isinstance(self.visible(package)[name], Written) or (
                f"default__{name}" in self.built_ins
                and isinstance(self.dispatch(name, BUILT_IN, package), Written)
            )
        return self._overridden[name, package]

    def materialization(self, name: str) -> Definition:
        names = [f"materialization_{name}_{adapter}" for adapter in self._adapters]
        flags = self._workspace.root.settings.flags
        is_ours = names[-1] in self.built_ins and flags.get(
            "require_explicit_package_overrides_for_builtin_materializations", True
        )
        for candidate in names:
            for package in (self.root, *(() if is_ours else self.packages), BUILT_IN):
                if candidate in self.of_package(package):
                    return self.of_package(package)[candidate]
        known = [
            macro.removeprefix("materialization_").rpartition("_")[0]
            for macro in self.visible(self.root)
            if macro.startswith("materialization_")
        ]
        raise CompileError(
            f"There is no materialization named '{name}'.",
            near=[name],
            hint=suggestion(name, known),
        )
