"""Install the project's packages."""

import os

from headrace.core.errors import ProjectError
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.project.profile import SecretScope
from headrace.project.project import FILE, read_mapping
from headrace.project.workspace import load_root_alone


def run(invocation: Invocation) -> Outcome:
    templates, root = load_root_alone(invocation)
    scope = SecretScope(templates, invocation.flags.vars)
    folder = os.path.join(root.root, root.settings.packages_install_path)
    pending = [root.root]
    for project in pending:
        for file in ("packages.yml", "dependencies.yml"):
            if os.path.isfile(path := os.path.join(project, file)):
                for entry in scope.deep(read_mapping(path, file).get("packages") or []):
                    if "local" not in entry:
                        raise ProjectError("Only local packages are supported.", file=file)
                    found = os.path.realpath(os.path.join(root.root, entry["local"]))
                    if found not in pending:
                        pending.append(found)
    for project in pending[1:]:
        name = read_mapping(os.path.join(project, FILE), os.path.join(project, FILE))["name"]
        os.makedirs(folder, exist_ok=True)
        if os.path.islink(link := os.path.join(folder, name)):
            os.unlink(link)
        os.symlink(project, link)
        invocation.info(f"Installed {name}")
    return Outcome()
