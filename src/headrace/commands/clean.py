"""Remove the folders in `clean-targets`. All are checked before any is touched."""

import os
import shutil
from collections.abc import Collection

from msgspec import Struct

from headrace.core.errors import Refusal
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.deps.protected import Protected
from headrace.project.paths import holds, is_within
from headrace.project.profile import SecretScope
from headrace.project.project import FILE
from headrace.project.workspace import load_root_alone


class Options(Struct):
    clean_project_files_only: bool = True


def run(invocation: Invocation) -> Outcome:
    templates, root = load_root_alone(invocation)
    protected = Protected(root, SecretScope(templates, invocation.flags.vars))
    names = root.settings.clean_targets
    if names is None:
        names = [invocation.flags.target_path or root.settings.target_path]
    confined = invocation.options_as(Options).clean_project_files_only
    for name in names:
        if reason := _objection(protected.place(name), protected, confined):
            raise Refusal(
                f"'{name}' cannot be cleaned: {reason}. Nothing was removed.",
                file=FILE,
                near=["clean-targets", name],
                hint="List only folders of generated files under `clean-targets`.",
            )
    for name in names:
        path = protected.place(name)
        if os.path.islink(path):
            os.unlink(path)
            invocation.info(f"Removed the link {name}, but not what it leads to")
        elif os.path.isdir(path):
            kept = sorted(file for file in protected.files if holds(path, file))
            _remove(path, kept)
            but = ", ".join(os.path.relpath(file, protected.root) for file in kept)
            invocation.info(
                f"Emptied {name}, but kept what the profile needs: {but}"
                if kept
                else f"Removed {name}"
            )
        elif os.path.exists(path):
            invocation.info(f"Left {name}, which is not a folder")
    return Outcome()


def _objection(path: str, protected: Protected, confined: bool) -> str | None:
    if confined and not is_within(path, protected.root):
        return "it is outside the project (--no-clean-project-files-only allows that)"
    if not os.path.lexists(path):
        return None
    if os.path.realpath(parent := os.path.dirname(path)) != parent:
        return "it is behind a link"
    if reason := protected.objection(path):
        return reason
    for parent, folders, files in () if os.path.islink(path) else os.walk(path):
        if is_within(parent, protected.packages):
            folders.clear()  # dbt installs a git package as a clone.
        elif ".git" in folders or ".git" in files:
            return f"it holds the git repository {os.path.relpath(parent, protected.root)}"
    return None


def _remove(path: str, kept: Collection[str]) -> None:
    is_needed = any(holds(path, file) for file in kept)
    if os.path.islink(path) or not os.path.isdir(path):
        if not is_needed:
            os.unlink(path)
    elif is_needed:
        for name in os.listdir(path):
            _remove(os.path.join(path, name), kept)
    else:
        shutil.rmtree(path)
