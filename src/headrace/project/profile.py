"""profiles.yml: which warehouse a run uses."""

import os
from typing import Any

from msgspec import Struct

from headrace.core.errors import Diagnostic, Failure, ProjectError, UsageError, nearest, suggestion
from headrace.core.invocation import Invocation
from headrace.jinja.scope import Scope, Templates, exposed
from headrace.project.project import read_mapping
from headrace.warehouses import dialect_named
from headrace.warehouses.dialect import Dialect

FILE = "profiles.yml"
# The commands that can do their work with no connection, and so with no credentials.
_OFFLINE = ("parse", "list", "lineage", "impact", "check", "exposures", "generate")
# The keys of a target that say where tables go.
_PLACING = ("path", "database", "schema", "host", "port")


class SecretScope(Scope):
    """The scope of profiles.yml and packages.yml, the only files that may read secrets."""

    allows_secrets = True


class _Forgiving(SecretScope):
    """An unset variable reads as its own name, and is noted."""

    def __init__(self, templates: Templates) -> None:
        super().__init__(templates, templates.invocation.flags.vars)
        self.unset: list[str] = []

    @exposed
    def env_var(self, var: str, default: Any = None) -> Any:
        if default is None and var not in self.env:
            self.unset.append(var)
            return var.lower()
        return super().env_var(var, default)


class Profile(Struct):
    name: str
    path: str
    dialect: Dialect
    _output: dict[str, Any]
    # What templates see as `target`.
    target: dict[str, Any]
    unrendered_outputs: dict[str, Any]
    # Why this profile must not be used to connect, if it is a stand-in or lacks a variable.
    lacks: str | None = None

    @property
    def output(self) -> dict[str, Any]:
        """The chosen output in full, for connecting. It holds credentials."""
        if self.lacks:
            raise UsageError(f"Cannot connect to the warehouse: {self.lacks}.")
        return self._output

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
    """With --adapter, a stand-in serves unless there is a profile of that type."""
    flags = templates.invocation.flags
    path = profiles_path(templates.invocation)
    if not flags.adapter:
        return _from_file(templates, name, path)
    dialect = dialect_named(flags.adapter.lower())
    try:
        if (profile := _from_file(templates, name, path)).dialect is dialect:
            return profile
    except _Missing:
        pass
    if flags.which not in _OFFLINE:
        raise UsageError(
            f"{flags.which} needs a {dialect.name} profile, and --adapter cannot stand in for it.",
            hint="--adapter serves the commands that need no connection, such as ls and impact.",
        )
    output, name = dialect.stand_in(), name or "default"
    target = _target(templates.invocation, dialect, output, name, flags.target or "default")
    return Profile(name, path, dialect, output, target, {}, "--adapter stands in for the profile")


class _Missing(ProjectError):
    """There is no such profile, as opposed to a faulty one."""


def _from_file(templates: Templates, name: str | None, path: str) -> Profile:
    if not name:
        raise _Missing("No profile is named.", hint="Set `profile:` in dbt_project.yml.")
    if not os.path.isfile(path):
        hint = "Put it beside dbt_project.yml or in ~/.dbt, or use --profiles-dir."
        named = templates.invocation.flags.profiles_dir
        where = path if named else f"{FILE} in the project, the working folder or ~/.dbt"
        if templates.invocation.flags.which in _OFFLINE:
            hint += " This command can do with --adapter TYPE instead."
        raise _Missing(f"There is no {where}.", hint=hint)
    profiles = read_mapping(path, path)
    if not isinstance(profiles.get(name), dict):
        meant = suggestion(name, map(str, profiles))
        raise _Missing(f"There is no profile named '{name}'.", file=path, hint=meant)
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
        if invocation.flags.which in _OFFLINE:
            output, unset = _without_credentials(templates, outputs[chosen])
        else:
            output, unset = scope.deep(outputs[chosen]), []
        if "type" not in output:
            raise ProjectError(f"The target '{chosen}' has no `type:`.")
        dialect = dialect_named(str(output["type"]))
        _check_keys(invocation, dialect, outputs[chosen], (path, name, f"{chosen}:"))
        for secret in dialect.secrets(output):
            if str(secret) not in map(str.lower, unset):
                invocation.keep_credential(secret)
        target = _target(invocation, dialect, output, name, chosen)
    except Failure as failure:
        raise failure.at(path, name, f"{chosen}:") from None
    for variable in unset:
        if variable.lower() in f"{target['database']}.{target['schema']}":
            message = f"The variable '{variable}' is not set, so relations are named after it."
            invocation.warn(Diagnostic(message, "ProfileVariableUnset", path, near=(variable,)))
    lacks = f"the environment variable '{unset[0]}' is not set" if unset else None
    return Profile(name, path, dialect, output, target, outputs, lacks)


def _check_keys(
    invocation: Invocation, dialect: Dialect, output: dict[str, Any], place: tuple[str, ...]
) -> None:
    """Projects keep keys of their own in a target, so only a near miss of a real one counts."""
    known = {"type", "threads", *dialect.profile_keys}
    for key in map(str, output) if dialect.profile_keys else ():
        if key not in known and (meant := nearest(key.lower(), known - output.keys(), 0.8)):
            message, hint = f"The key '{key}' has no effect.", f"Did you mean '{meant}'?"
            if meant in _PLACING and invocation.flags.which not in _OFFLINE:
                message += " Tables would be built in the wrong place."
                raise ProjectError(message, near=[key], hint=hint)
            near = (*place[1:], key)
            invocation.warn(Diagnostic(message, "ProfileKeyUnused", place[0], None, near, hint))


def _without_credentials(
    templates: Templates, raw: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Render an output as far as the environment allows, and list the variables that it lacks."""
    scope = _Forgiving(templates)
    output: dict[str, Any] = {}
    for key, value in raw.items():
        before = len(scope.unset)
        try:
            rendered = scope.deep({key: value})
        except Failure:
            if len(scope.unset) == before:
                raise
            continue  # As when a name does not pass for a number.
        if len(scope.unset) > before and key == "type":
            raise _Missing(f"The environment variable '{scope.unset[-1]}' is required but not set.")
        if len(scope.unset) == before or key != "threads":
            output |= rendered
    return output, scope.unset


def _target(
    invocation: Invocation, dialect: Dialect, output: dict[str, Any], profile: str, name: str
) -> dict[str, Any]:
    threads = invocation.flags.threads or output.get("threads", 1)
    if not str(threads).isdecimal() or int(threads) < 1:
        raise ProjectError("`threads` must be a whole number above zero.", near=["threads"])
    return dialect.target_fields(output) | {
        "type": dialect.name,
        "threads": int(threads),
        "name": name,
        "target_name": name,
        "profile_name": profile,
    }
