"""Check each thing that a run needs, and say which is at fault. No credential is shown."""

import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from headrace import DBT_VERSION, __version__
from headrace.core.errors import Failure
from headrace.core.invocation import MASK, Invocation
from headrace.core.results import Outcome
from headrace.core.values import plural
from headrace.deps.declared import declared_in, masked
from headrace.jinja.scope import Scope, Templates
from headrace.project.git import Git
from headrace.project.profile import Profile, SecretScope, load_profile, profiles_path
from headrace.project.project import FILE, find_root
from headrace.project.workspace import load_root_alone, load_workspace, open_root

_REPEATED = ("name", "target_name", "profile_name")


class Options(Struct):
    config_dir: bool = False
    connection: bool = False


def run(invocation: Invocation) -> Outcome:
    options = invocation.options_as(Options)
    if options.config_dir:
        with suppress(Failure):
            invocation.root = find_root(invocation)
        invocation.answer(os.path.dirname(os.path.abspath(profiles_path(invocation))))
        return Outcome()
    checks = _Checks(invocation)
    checks.show("headrace", f"{__version__} (runs dbt {DBT_VERSION} projects)")
    checks.show("python", f"{platform.python_version()} at {sys.executable}")
    checks.show("system", platform.platform())
    if not options.connection and checks.check("project", checks.project):
        checks.check("git", checks.git)
    if checks.check("profile", checks.profile):
        checks.show_target()
        if not options.connection and not checks.failed:
            checks.check("packages", checks.packages)
        checks.check("connection", checks.connection)
    invocation.answer(
        f"{plural(checks.failed, 'check')} failed." if checks.failed else "All checks passed."
    )
    return Outcome(success=not checks.failed)


class _Checks:
    _profile: Profile

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self.failed = 0

    def show(self, label: str, text: object) -> None:
        self._invocation.answer(self._invocation.scrub_message(f"{label:<11} {text}"))

    def check(self, label: str, action: Callable[[], str]) -> bool:
        try:
            self.show(label, f"OK, {action()}")
        except Failure as failure:
            self.failed += 1
            self.show(label, "FAILED")
            self._invocation.error(failure.diagnostic)
            return False
        return True

    def project(self) -> str:
        _, root = load_root_alone(self._invocation)
        return f"{root.name} in {os.path.join(root.root, FILE)}"

    def git(self) -> str:
        invocation = self._invocation
        scope = SecretScope(Templates(invocation), invocation.flags.vars)
        try:
            return Git(invocation.root, invocation.env).run("--version")
        except Failure:
            if any(entry.key[0] == "git" for entry in declared_in(invocation.root, scope)):
                raise
            return "not installed, and no package needs it"

    def profile(self) -> str:
        invocation, name = self._invocation, self._invocation.flags.profile
        templates = Templates(invocation)
        if name:
            with suppress(Failure):
                invocation.root = find_root(invocation)
        else:
            templates, raw, variables, _ = open_root(invocation)
            name = Scope(templates, variables).deep(raw.get("profile"))
        self._profile = profile = load_profile(templates, name)
        return f"{profile.name}, target {profile.target['name']}, in {profile.path}"

    def show_target(self) -> None:
        """Only plain fields that templates may see. Settings and attachments can hold anything."""
        profile = self._profile
        secrets = [str(secret) for secret in profile.dialect.secrets(profile.output) if secret]
        for key, value in profile.target.items():
            if key not in _REPEATED and value and isinstance(value, str | int):
                text = masked(str(value), self._invocation)
                self._invocation.answer(
                    self._invocation.scrub_message(f"  {key}: {MASK if text in secrets else text}")
                )

    def packages(self) -> str:
        names = list(load_workspace(self._invocation).projects)[1:]
        return ", ".join(names) or "none"

    def connection(self) -> str:
        profile = self._profile
        try:
            warehouse = profile.dialect.open(profile.output, self._invocation)
        except Failure as failure:
            raise failure.at(profile.path, profile.name, f"{profile.target['name']}:") from None
        try:
            warehouse.connection.query("select 1 as id")
        finally:
            warehouse.close()
        return "a query ran"
