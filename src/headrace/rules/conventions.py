"""dbt_project_evaluator's vars: the layers of a project, and what is left out of the checks."""

import re
from functools import lru_cache
from typing import Any, TypeVar, get_origin

import msgspec

from headrace.core.errors import Failure, ProjectError
from headrace.core.nodes import Member, Resource
from headrace.core.resources import Exposure, Source
from headrace.core.values import as_list
from headrace.jinja.scope import Scope
from headrace.project.project import FILE
from headrace.project.workspace import Workspace

PACKAGE = "dbt_project_evaluator"
_PREFIXES = {
    "base": ["base_"],
    "staging": ["stg_"],
    "intermediate": ["int_"],
    "marts": ["fct_", "dim_"],
    "other": ["rpt_"],
}
T = TypeVar("T")


class Conventions:
    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root.name
        self.variables = workspace.variables(PACKAGE)
        self._scope = Scope(workspace.templates, self.variables, workspace.target)
        self.layers = self.var("model_types", list[str], list(_PREFIXES))
        self.prefixes = {
            layer: self.var(f"{layer}_prefixes", list[str], _PREFIXES.get(layer, []))
            for layer in self.layers
        }
        usual = {layer: layer for layer in _PREFIXES if layer != "other"}
        self.folders = {
            layer: folder
            for layer in self.layers
            if (folder := self.var(f"{layer}_folder_name", str, usual.get(layer, "")))
        }
        pairs = [(prefix, layer) for layer, own in self.prefixes.items() for prefix in own]
        self._by_prefix = sorted(pairs, key=lambda pair: -len(pair[0]))
        self._packages = {PACKAGE, *self.var("exclude_packages", list[str], [])}
        name = "exclude_paths_from_project"
        try:
            self._paths = [re.compile(each, re.I) for each in self.var(name, list[str], [])]
        except re.error as error:
            message = f"The var '{name}' holds an invalid regular expression: {error}."
            raise ProjectError(message, file=FILE, near=[name]) from None

    def var(self, name: str, kind: type[T], default: T) -> T:
        if self.variables.get(name) is None:
            return default
        try:
            value: Any = self._scope.deep(self.variables[name])
            value = as_list(value) if get_origin(kind) is list else value
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            message = f"The var '{name}' is not valid: {error}."
            raise ProjectError(message, file=FILE, near=[name]) from None
        except Failure as failure:
            raise failure.at(FILE, name) from None

    def layer_by_prefix(self, member: Member) -> str | None:
        name = f"{member.name}_"
        return next((layer for prefix, layer in self._by_prefix if name.startswith(prefix)), None)

    def layer_by_folder(self, member: Member) -> str | None:
        """The layer of the deepest folder that is named for one."""
        path = f"/{directory(member)}"
        depths = [(path.rfind(f"/{name}/"), layer) for layer, name in self.folders.items()]
        depth, layer = max(depths, default=(-1, ""))
        return layer if depth >= 0 else None

    def excludes(self, resource: Resource) -> bool:
        if resource.package_name != self._root:
            return resource.package_name in self._packages or "all" in self._packages
        if not self._paths or isinstance(resource, Exposure):
            return False
        path = resource.original_file_path
        path += f":{resource.label_in_logs}" if isinstance(resource, Source) else ""
        return any(pattern.search(path) for pattern in self._paths)


def directory(resource: Resource) -> str:
    """With its closing slash, as the package writes it."""
    path = resource.original_file_path
    return path[: path.rfind("/") + 1]


def file_name(resource: Resource) -> str:
    return resource.original_file_path.rpartition("/")[2]


def properties_path(resource: Resource) -> str | None:
    """The YAML file that describes a node or macro, within its own package."""
    return (getattr(resource, "patch_path", None) or "").partition("://")[2] or None


@lru_cache(maxsize=1024)
def like(pattern: str) -> re.Pattern[str]:
    """SQL's LIKE, for `.match`. Each piece takes its first place, so matching never backtracks."""
    first, *rest = (re.escape(piece).replace("_", ".") for piece in pattern.split("%"))
    middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
    return re.compile(first + middle + (f".*{rest[-1]}" if rest else "") + r"\Z", re.S)
