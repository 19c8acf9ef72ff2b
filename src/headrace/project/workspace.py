"""The root project with its profile and installed packages: all that is known before parsing."""

import os
import re
from functools import cached_property
from typing import Any

from headrace.core.errors import Diagnostic, Failure, ProjectError
from headrace.core.invocation import Invocation
from headrace.core.nodes import Config, Node
from headrace.jinja.scope import Scope, Templates
from headrace.project.profile import FILE as PROFILES_FILE
from headrace.project.profile import Profile, load_profile
from headrace.project.project import FILE, Project, find_root, read_mapping, render_project
from headrace.warehouses.relation import EPHEMERAL_PREFIX, Policy, Relation

_READS_TARGET = re.compile(r"""\{[{%](?:'[^']*'|"[^"]*"|[^'"}])*?\btarget\b""")
_VARS_FILE = "vars.yml"


class Workspace:
    def __init__(self, templates: Templates, root: Project, profile: Profile) -> None:
        self.templates = templates
        self.invocation = templates.invocation
        self.root = root
        self.profile = profile
        self.dialect = profile.dialect
        self.target = profile.target
        self.quoting = self.dialect.quoting.merged(root.settings.quoting)
        self.projects = {root.name: root}
        target_path = self.invocation.flags.target_path or root.settings.target_path
        self.target_path = target_path
        self.target_folder = os.path.join(root.root, target_path)
        self._variables: dict[str, dict[str, Any]] = {}

    @cached_property
    def selectors(self) -> dict[str, dict[str, Any]]:
        """The entries of selectors.yml, by name."""
        file = "selectors.yml"
        path = os.path.join(self.root.root, file)
        if not os.path.isfile(path):
            return {}
        scope = Scope(self.templates, self.invocation.flags.vars, self.target)
        try:
            listed = scope.deep(read_mapping(path, file).get("selectors") or [])
        except Failure as failure:
            raise failure.at(file) from None
        if not all(
            isinstance(entry, dict) and {"name", "definition"} <= entry.keys() for entry in listed
        ):
            raise ProjectError("Each selector needs a `name` and a `definition`.", file=file)
        if sum(bool(entry.get("default")) for entry in listed) > 1:
            raise ProjectError("Only one selector can be the default.", file=file, near=["default"])
        return {str(entry["name"]): entry for entry in listed}

    def project_variables(self, package: str) -> dict[str, Any]:
        """A package's own vars, overridden by the root project's."""
        merged: dict[str, Any] = {}
        for project in (self.projects.get(package, self.root), self.root):
            declared = project.settings.vars
            scoped = declared.get(package)
            merged |= declared | (scoped if isinstance(scoped, dict) else {})
        return merged

    def variables(self, package: str) -> dict[str, Any]:
        if package not in self._variables:
            self._variables[package] = self.project_variables(package) | self.invocation.flags.vars
        return self._variables[package]

    def relation(self, node: Node) -> Relation:
        """The name by which other nodes read this one."""
        if node.is_ephemeral:
            return self.cte_relation(node.alias)
        return self.own_relation(node)

    def cte_relation(self, name: str) -> Relation:
        policy = Policy(identifier=not f"_{name}".isidentifier())
        return self.dialect.relation(None, None, EPHEMERAL_PREFIX + name, "cte", policy)

    def own_relation(self, node: Node) -> Relation:
        policy = self.quoting
        if own := node.config.get("quoting"):
            policy = policy.merged(own)
        return self.dialect.relation(node.database, node.schema, node.alias, None, policy)


class _Unconnected(Scope):
    """For commands that need no profile: whatever depends on the target renders as nothing."""

    def native(self, source: str, lenient: bool = False) -> Any:
        return None if _READS_TARGET.search(source) else super().native(source)


def _settle_data_folder(invocation: Invocation) -> None:
    """A command given in one of the project's folders must not start a second database there."""
    has_profiles = os.path.isfile(os.path.join(invocation.cwd, PROFILES_FILE))
    if not invocation.flags.project_dir and not has_profiles:
        invocation.data_folder = invocation.root
        if invocation.owns_process:
            os.chdir(invocation.root)


def open_root(invocation: Invocation) -> tuple[Templates, Config, Config, list[Diagnostic]]:
    """The root dbt_project.yml unrendered, and the vars with which to render it."""
    invocation.root = find_root(invocation)
    _settle_data_folder(invocation)
    warnings: list[Diagnostic] = []
    early = invocation.flags.vars
    raw = read_mapping(os.path.join(invocation.root, FILE), FILE, warnings)
    if os.path.isfile(path := os.path.join(invocation.root, _VARS_FILE)):
        declared = read_mapping(path, _VARS_FILE, warnings).get("vars")
        if declared and raw.get("vars"):
            raise ProjectError(f"Vars are defined both here and in {FILE}.", file=_VARS_FILE)
        if isinstance(declared, dict):
            raw["vars"], early = declared, declared | early
    if isinstance(raw.get("flags"), dict):
        invocation.adopt_project_flags(raw["flags"])
    return Templates(invocation), raw, early, warnings


def load_root_alone(invocation: Invocation) -> tuple[Templates, Project]:
    """The root project's settings, without its profile or packages."""
    templates, raw, early, _ = open_root(invocation)
    configs = ("models", "seeds", "snapshots", "sources", "tests", "data_tests", "unit_tests")
    raw = {key: value for key, value in raw.items() if key not in configs}
    scope = _Unconnected(templates, early)
    return templates, render_project(invocation.root, "", raw, scope)


def load_workspace(invocation: Invocation, packages: bool = True) -> Workspace:
    templates, raw, early, warnings = open_root(invocation)
    flags = invocation.flags
    named = flags.profile or Scope(templates, early).deep(raw.get("profile"))
    profile = load_profile(templates, named)
    scope = Scope(templates, early, profile.target)
    root = render_project(invocation.root, "", raw, scope)
    invocation.log_folder = os.path.join(root.root, flags.log_path or root.settings.log_path)
    for warning in warnings:
        invocation.warn(warning)
    workspace = Workspace(templates, root, profile)
    if packages:
        _load_packages(workspace, scope)
    return workspace


def _origin(package: Any) -> str:
    """An entry of packages.yml without its version: one package may be listed with two ranges."""
    versions = ("version", "revision", "install_prerelease", "warn-unpinned")
    return str(
        [v for k, v in package.items() if k not in versions] if type(package) is dict else package
    )


def _load_packages(workspace: Workspace, scope: Scope) -> None:
    root = workspace.root
    install_path = root.settings.packages_install_path
    folder = os.path.join(root.root, install_path)
    if os.path.isdir(os.path.join(folder, "__installing", "old")):
        raise ProjectError("Installing packages was interrupted.", hint="Run `headrace deps`.")
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        path, prefix = os.path.join(folder, name), f"{install_path}/{name}/"
        if os.path.isfile(os.path.join(path, FILE)) and not name.startswith("."):
            raw = read_mapping(os.path.join(path, FILE), prefix + FILE)
            package = render_project(path, prefix, raw, scope)
            if package.name in workspace.projects:
                raise ProjectError(f"Two projects are named '{package.name}'.", file=prefix + FILE)
            workspace.projects[package.name] = package
    for file in ("packages.yml", "dependencies.yml"):
        if os.path.isfile(path := os.path.join(root.root, file)):
            listed = read_mapping(path, file).get("packages") or ()
            wanted, installed = len(set(map(_origin, listed))), len(workspace.projects) - 1
            if wanted > installed:
                raise ProjectError(
                    f"{file} lists {wanted} package(s), but {install_path} holds {installed}.",
                    file=file,
                    hint="Run `headrace deps`.",
                )
