"""What `deps` and `clean` must never remove."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from headrace.core.errors import Failure
from headrace.deps.declared import Entry, declared_in
from headrace.deps.sources import local_folder
from headrace.jinja.scope import Scope
from headrace.project.paths import holds, is_within
from headrace.project.profile import profiles_path
from headrace.project.project import FILE, Project, read_mapping

_USUAL_OUTPUTS = ("target", "logs", "dbt_packages")


def is_package(path: str) -> bool:
    return os.path.islink(path) or os.path.isfile(os.path.join(path, FILE))


def local_packages(root: str, scope: Scope) -> Iterator[str]:
    """The folders of a project's local packages, and of theirs, as far as the lists can be read.

    A package's own list is read only after its folder has been yielded.
    """
    folders = [root]
    for folder in folders:
        entries: list[Entry] = []
        with suppress(Failure):
            entries = [entry for entry in declared_in(folder, scope) if entry.kind == "local"]
        for entry in entries:
            for base in (root, folder):
                path = local_folder(base, entry)
                if os.path.realpath(path) not in map(os.path.realpath, folders):
                    folders.append(path)
                    yield path
                if os.path.isfile(os.path.join(path, FILE)):
                    break


class Protected:
    def __init__(self, project: Project, scope: Scope) -> None:
        self._project = project
        self._scope = scope
        self._settings = project.settings
        self.root = os.path.realpath(project.root)
        self.packages = self.place(project.settings.packages_install_path)

    def place(self, path: str) -> str:
        """The absolute form of a path in dbt_project.yml, with links left as they are."""
        path = os.path.normpath(os.path.join(self._project.root, path))
        if is_within(path, self._project.root):
            return os.path.normpath(
                os.path.join(self.root, os.path.relpath(path, self._project.root))
            )
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))

    def objection(self, folder: str) -> str | None:
        """Why a folder cannot be given over to generated files, if it cannot."""
        if ".git" in os.path.relpath(folder, self.root).lower().split(os.sep):
            return "it belongs to git"
        if holds(folder, self.root):
            return "it holds the project"
        for what, path in self._sources:
            if holds(folder, path):
                return f"it holds {what}"
            if holds(path, folder) and not self._is_generated(folder, path):
                return f"it is inside {what}"
        return None

    def _is_generated(self, folder: str, source: str) -> bool:
        """Whether a folder is a project's usual output, where that project is itself a source."""
        if holds(source, self.root):
            settings = self._settings
            target = self._scope.invocation.flags.target_path or settings.target_path
            outputs = (target, settings.log_path, settings.packages_install_path)
            # A package's own test project lies inside it, and cleans up only after itself.
            is_above = source != self.root and is_within(folder, self.root)
            return is_above or any(is_within(folder, self.place(path)) for path in outputs)
        return is_package(source) and os.path.basename(folder) in _USUAL_OUTPUTS

    @cached_property
    def _sources(self) -> list[tuple[str, str]]:
        settings = self._settings
        named = [*settings.source_paths, *(settings.docs_paths or ()), *settings.asset_paths]
        found = [
            (f"the source folder {name}", self.place(name))
            for name in named
            if not self._is_installed(self.place(name))
        ]
        for path in local_packages(self._project.root, self._scope):
            if is_package(path):
                found.append((f"the local package {os.path.relpath(path, self.root)}", path))
        return [
            (what, form)
            for what, path in found
            if os.path.exists(path)
            for form in {path, os.path.realpath(path)}
        ]

    def _is_installed(self, path: str) -> bool:
        """A project may name a folder of an installed package among its own."""
        top = os.path.relpath(path, self.packages).split(os.sep)[0]
        return top not in (".", "..") and is_package(os.path.join(self.packages, top))

    @cached_property
    def files(self) -> set[str]:
        """profiles.yml and every file that it names, such as a database, for any target."""
        invocation = self._scope.invocation
        names = [path := profiles_path(invocation)]
        with suppress(Failure):
            names += self._texts(read_mapping(path, path))
        paths = {
            os.path.realpath(os.path.join(base, os.path.expanduser(form)))
            for name in names
            for form in (name, name.rpartition(":")[2])
            for base in (invocation.cwd, self.root)
            if "\0" not in name
        }
        # A database's journal lies beside it under a longer name, and holds its latest writes.
        return {
            found
            for path in filter(os.path.isfile, paths)
            for found in (path, *glob.glob(glob.escape(path) + "[.-]*"))
        }

    def _texts(self, value: Any) -> Iterator[str]:
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                yield from self._texts(item)
        elif isinstance(value, str):
            with suppress(Failure):
                yield str(self._scope.native(value))
