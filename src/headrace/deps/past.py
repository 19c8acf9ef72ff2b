"""Packages for a copy of the project at an earlier commit, with nothing downloaded."""

import os
from contextlib import suppress

from headrace.core.errors import Diagnostic, Failure
from headrace.deps.declared import FILES, declaring_file
from headrace.deps.lock import read_lock
from headrace.deps.protected import local_packages
from headrace.jinja.scope import Templates
from headrace.project.git import Checkout
from headrace.project.paths import is_within
from headrace.project.profile import SecretScope
from headrace.project.project import FILE, Project, read_mapping
from headrace.project.workspace import Workspace


def provide_packages(
    old: Project, templates: Templates, checkout: Checkout, repository: str, current: Workspace
) -> list[Diagnostic]:
    """Link local packages from the commit, and the others from where they are installed now."""
    folder = os.path.normpath(os.path.join(old.root, old.settings.packages_install_path))
    checkout.add(folder)
    if not is_within(folder := os.path.realpath(folder), checkout.folder):
        return []
    found = _committed_locals(old, templates, checkout, repository)
    present = os.listdir(folder) if os.path.isdir(folder) else []
    if any(os.path.isfile(os.path.join(folder, name, FILE)) for name in present):
        return []
    then, now = _pins(old.root), _pins(current.root.root)
    listed = declaring_file(old.root)[1]
    warnings = []
    for package in current.projects.values():
        name = os.path.basename(package.root)
        is_new = name in now and bool(then) and name not in then
        if package is current.root or package.name in found or is_new or not (listed or not now):
            continue
        found[name] = package.root
        if name in then and name in now and then[name] != now[name]:
            warnings.append(f"The package {name} has another version at the base commit.")
    warnings += [
        f"The package {name} is no longer installed." for name in then if name not in found
    ]
    if not (then and now) and _remote(listed) - _remote(declaring_file(current.root.root)[1]):
        warnings.append("The list of packages differs at the base commit.")
    os.makedirs(folder, exist_ok=True)
    for name, path in found.items():
        if not os.path.lexists(link := os.path.join(folder, name)):
            os.symlink(path, link, target_is_directory=True)
    # With the lists gone, the copy is not refused for a package that has since been dropped.
    for file in FILES:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(old.root, file))
    hint = "--base reads installed packages, so it misses this change. --state sees it."
    return [Diagnostic(message, "BasePackagesDiffer", hint=hint) for message in warnings]


def _committed_locals(
    old: Project, templates: Templates, checkout: Checkout, repository: str
) -> dict[str, str]:
    found = {}
    scope = SecretScope(templates, templates.invocation.flags.vars)
    for path in local_packages(old.root, scope):
        if is_within(real := os.path.realpath(path), repository) and not is_within(
            path, checkout.folder
        ):
            path = os.path.join(checkout.folder, os.path.relpath(real, repository))
        if is_within(path, checkout.folder):
            checkout.add(path)
            if os.path.isfile(file := os.path.join(path, FILE)):
                name = str(
                    scope.deep(read_mapping(file, os.path.relpath(file, old.root)).get("name"))
                )
                if name.isidentifier():
                    found[name] = path
    return found


def _pins(root: str) -> dict[str, object]:
    with suppress(Failure):
        if lock := read_lock(root):
            return dict(lock.by_name())
    return {}


def _remote(listed: object) -> set[str]:
    entries = listed if isinstance(listed, list) else []
    return {repr(entry) for entry in entries if isinstance(entry, dict) and "local" not in entry}
