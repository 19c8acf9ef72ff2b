"""profiles.yml: which warehouse a run uses."""

import os
from typing import Any

from msgspec import Struct

from headrace.core.errors import Failure, ProjectError, suggestion
from headrace.core.invocation import Invocation
from headrace.jinja.scope import Scope, Templates
from headrace.project.project import read_mapping
from headrace.warehouses import dialect_named
from headrace.warehouses.dialect import Dialect

FILE = "profiles.yml"


class SecretScope(Scope):
    """The scope of profiles.yml and packages.yml, the only files that may read secrets."""

    allows_secrets = True


class Profile(Struct):
    name: str
    path: str
    dialect: Dialect
    # The chosen output in full. It holds credentials.
    output: dict[str, Any]
    # What templates see as `target`.
    target: dict[str, Any]
    unrendered_outputs: dict[str, Any]

    def other_outputs(self, templates: Templates) -> list[dict[str, Any]]:
        """The other targets on the same kind of warehouse, where they can be rendered here."""
        scope = SecretScope(templates, templates.invocation.flags.vars)
        found = []
        for name, output in self.unrendered_outputs.items():
            if name != self.target["name"] and isinstance(output, dict):
                try:
                    found.append(scope.deep(output))
                except Failure:
                    continue
        return [output for output in found if output.get("type") == self.dialect.name]


def profiles_path(invocation: Invocation) -> str:
    if given := invocation.flags.profiles_dir:
        return os.path.join(invocation.cwd, os.path.expanduser(given), FILE)
    home = invocation.env.get("HOME") or os.path.expanduser("~")
    folders = (invocation.root, invocation.cwd, os.path.join(home, ".dbt"))
    paths = [os.path.join(folder, FILE) for folder in folders]
    return next(filter(os.path.isfile, paths), paths[-1])


def load_profile(templates: Templates, name: str | None) -> Profile:
    path = profiles_path(templates.invocation)
    if not name:
        raise ProjectError("No profile is named.", hint="Set `profile:` in dbt_project.yml.")
    if not os.path.isfile(path):
        hint = "Put it beside dbt_project.yml or in ~/.dbt, or use --profiles-dir."
        raise ProjectError(f"There is no {path}.", hint=hint)
    profiles = read_mapping(path, path)
    if not isinstance(profiles.get(name), dict):
        hint = suggestion(name, map(str, profiles))
        raise ProjectError(f"There is no profile named '{name}'.", file=path, hint=hint)
    try:
        return _choose(templates, name, path, profiles[name])
    except Failure as failure:
        raise failure.at(path, name) from None


def _choose(templates: Templates, name: str, path: str, raw: dict[str, Any]) -> Profile:
    invocation = templates.invocation
    scope = SecretScope(templates, invocation.flags.vars)
    chosen = invocation.flags.target or str(scope.deep(raw.get("target", "default")))
    outputs = raw.get("outputs")
    if not isinstance(outputs, dict):
        raise ProjectError(f"The profile '{name}' has no `outputs:`.")
    outputs = {str(key): value for key, value in outputs.items()}
    if not isinstance(outputs.get(chosen), dict):
        hint = f"Its targets are {', '.join(outputs)}."
        raise ProjectError(f"The profile '{name}' has no target named '{chosen}'.", hint=hint)
    try:
        output = scope.deep(outputs[chosen])
        if "type" not in output:
            raise ProjectError(f"The target '{chosen}' has no `type:`.")
        dialect = dialect_named(str(output["type"]))
        for secret in dialect.secrets(output):
            invocation.keep_credential(secret)
        threads = invocation.flags.threads or output.get("threads", 1)
        if not str(threads).isdecimal() or int(threads) < 1:
            raise ProjectError("`threads` must be a whole number above zero.", near=["threads"])
        target = dialect.target_fields(output) | {
            "type": dialect.name,
            "threads": int(threads),
            "name": chosen,
            "target_name": chosen,
            "profile_name": name,
        }
    except Failure as failure:
        raise failure.at(path, name, f"{chosen}:") from None
    return Profile(name, path, dialect, output, target, outputs)
