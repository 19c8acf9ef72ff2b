"""One dbt_project.yml: the root project's, or a package's."""

import os
import re
from typing import Any

import msgspec
from msgspec import Struct

from headrace.core import yaml
from headrace.core.errors import CompileError, Diagnostic, ProjectError
from headrace.core.files import read_text
from headrace.core.invocation import Invocation
from headrace.core.values import as_list
from headrace.jinja.scope import Scope

FILE = "dbt_project.yml"
# These are rendered later, in the scope of whatever uses them.
_LATE = frozenset({"vars", "on-run-start", "on-run-end", "query-comment"})
_HOOKS = frozenset({"pre-hook", "post-hook", "pre_hook", "post_hook"})
_NAME = re.compile(r"[^\d\W]\w*$")


class Settings(Struct, rename="kebab"):
    name: str
    version: Any = None
    profile: str | None = None
    model_paths: list[str] = msgspec.field(default_factory=lambda: ["models"])
    seed_paths: list[str] = msgspec.field(default_factory=lambda: ["seeds"])
    test_paths: list[str] = msgspec.field(default_factory=lambda: ["tests"])
    analysis_paths: list[str] = msgspec.field(default_factory=lambda: ["analyses"])
    macro_paths: list[str] = msgspec.field(default_factory=lambda: ["macros"])
    snapshot_paths: list[str] = msgspec.field(default_factory=lambda: ["snapshots"])
    function_paths: list[str] = msgspec.field(default_factory=lambda: ["functions"])
    docs_paths: list[str] | None = None
    asset_paths: list[str] = []
    target_path: str = "target"
    log_path: str = "logs"
    packages_install_path: str = "dbt_packages"
    clean_targets: list[str] | None = None
    quoting: dict[str, Any] = {}
    dispatch: list[dict[str, Any]] = []
    flags: dict[str, Any] = {}
    vars: dict[str, Any] = {}
    query_comment: Any = msgspec.UNSET
    restrict_access: bool = False

    @property
    def source_paths(self) -> list[str]:
        return [
            *self.model_paths,
            *self.seed_paths,
            *self.snapshot_paths,
            *self.analysis_paths,
            *self.macro_paths,
            *self.test_paths,
            *self.function_paths,
        ]


class Project(Struct):
    root: str
    # The path from the root project to this one: empty, or ending in a slash.
    prefix: str
    settings: Settings
    rendered: dict[str, Any]
    unrendered: dict[str, Any]

    @property
    def name(self) -> str:
        return self.settings.name

    def hooks(self, moment: str) -> list[str]:
        hooks = as_list(self.unrendered.get(moment))
        return [str(hook.get("sql", "") if isinstance(hook, dict) else hook) for hook in hooks]


def find_root(invocation: Invocation) -> str:
    given = invocation.flags.project_dir
    folder = start = os.path.abspath(os.path.join(invocation.cwd, given or ""))
    while not os.path.isfile(os.path.join(folder, FILE)):
        if given or os.path.dirname(folder) == folder:
            raise ProjectError(
                f"There is no {FILE} in {start}{'' if given else ' or above it'}.",
                hint="Run inside a dbt project, or name one with --project-dir.",
            )
        folder = os.path.dirname(folder)
    return folder


def read_mapping(path: str, shown: str, warnings: list[Diagnostic] | None = None) -> dict[str, Any]:
    data = yaml.load(read_text(path, shown), shown, None if warnings is None else warnings.append)
    if data is not None and not isinstance(data, dict):
        raise ProjectError(
            "The file must hold a YAML mapping of keys to values.", file=shown, line=1
        )
    return data or {}


def render_project(root: str, prefix: str, raw: dict[str, Any], scope: Scope) -> Project:
    shown = prefix + FILE
    try:
        early = {key: value for key, value in raw.items() if key not in _LATE}
        rendered = raw | scope.deep(early, _is_late)
    except CompileError as error:
        raise error.at(shown) from None
    given = {key: value for key, value in rendered.items() if value is not None}
    for old, new in (("source-paths", "model-paths"), ("data-paths", "seed-paths")):
        if old in given and given.setdefault(new, given[old]) != given[old]:
            raise ProjectError(f"Give '{new}' or its old name '{old}'.", file=shown, near=[old])
    if "query-comment" in raw:
        given["query-comment"] = raw["query-comment"]
    try:
        settings = msgspec.convert(given, Settings)
    except msgspec.ValidationError as error:
        near = re.findall(r"\$\.([\w-]+)", str(error))
        raise ProjectError(f"{str(error).replace('$.', '')}.", file=shown, near=near) from None
    if not _NAME.match(settings.name):
        message = f"The name '{settings.name}' may hold only letters, digits and underscores."
        raise ProjectError(message, file=shown, near=["name"])
    return Project(root, prefix, settings, rendered, raw)


def _is_late(key: object) -> bool:
    return key == "vars" or str(key).lstrip("+ ") in _HOOKS
