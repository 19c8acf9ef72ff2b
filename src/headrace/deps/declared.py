"""The entries of packages.yml, dependencies.yml and package-lock.yml."""

import os
import re
from typing import Any, NoReturn

from msgspec import Struct

from headrace.core.errors import Failure, ProjectError, suggestion
from headrace.core.invocation import MASK, Invocation
from headrace.deps.versions import Bound, parse_bound, range_texts
from headrace.jinja.scope import Scope
from headrace.project.project import read_mapping

FILES = ("packages.yml", "dependencies.yml")
_FROM_GIT = {"revision": None, "warn-unpinned": None, "subdirectory": None}
# For each kind of entry, named by its first key: its other keys, with their defaults.
KINDS: dict[str, dict[str, Any]] = {
    "package": {"version": None, "install_prerelease": False},
    "git": _FROM_GIT,
    "private": {"provider": None, **_FROM_GIT},
    "tarball": {},
    "local": {},
}
_SWITCHES = ("install_prerelease", "warn-unpinned")
_PROVIDERS = {
    "github": "git@github.com:{}.git",
    "gitlab": "git@gitlab.com:{}.git",
    "ado": "git@ssh.dev.azure.com:v3/{}",
    "azure_devops": "git@ssh.dev.azure.com:v3/{}",
}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=\?)[^\s'\"]+")


class PackageError(Failure):
    code = "Package error"


class Entry(Struct):
    """One request for a package. `fields` may hold secrets; `written` is the text before Jinja."""

    kind: str
    fields: dict[str, Any]
    written: dict[str, Any]
    # A file of the root project, or the name of the package that asks.
    asker: str
    file: str | None = None
    # The address as messages may show it.
    shown: str = ""

    @property
    def address(self) -> str:
        return str(self.fields[self.kind])

    @property
    def label(self) -> str:
        return self.shown + (f" ({self.subdirectory})" if self.subdirectory else "")

    @property
    def url(self) -> str:
        if self.kind == "private":
            return _PROVIDERS[self.fields.get("provider") or "github"].format(self.address)
        return self.address

    @property
    def subdirectory(self) -> str:
        return str(self.fields.get("subdirectory") or "")

    @property
    def revision(self) -> str | None:
        revision = self.fields.get("revision")
        return None if revision in (None, "") else str(revision)

    @property
    def bounds(self) -> list[Bound]:
        return [bound for text in self.range if (bound := parse_bound(text))]

    @property
    def range(self) -> list[str]:
        return range_texts(self.fields["version"])

    @property
    def key(self) -> tuple[str, ...]:
        """Entries with equal keys ask for the same package."""
        if self.kind in ("git", "private"):
            url = self.url.rstrip("/").removesuffix(".git")
            return "git", url, os.path.normpath(self.subdirectory)
        if self.kind == "local":
            return "local", os.path.normpath(self.address)
        return self.kind, str(self.fields["name"]) if self.kind == "tarball" else self.address

    def refuse(self, message: str, hint: str | None = None) -> NoReturn:
        if self.file is None:
            message += f"\nThe package {self.asker} asks for it."
        near = [self.written.get(self.kind, self.kind)]
        raise PackageError(message, file=self.file, near=near, hint=hint) from None


def masked(text: str, invocation: Invocation | None) -> str:
    """Hide the parts of any address that may be credentials.

    Known secrets go first: one that is partly hidden could no longer be recognised.
    """
    return _CREDENTIALS.sub(MASK, invocation.scrub_message(text) if invocation else text)


def declaring_file(folder: str, prefix: str = "") -> tuple[str, Any]:
    """The file that lists a project's packages, and the list as it is written."""
    found = {
        file: read_mapping(path, prefix + file)
        for file in FILES
        if os.path.isfile(path := os.path.join(folder, file))
    }
    listing = [file for file in found if "packages" in found[file]]
    if len(listing) > 1:
        message = "Packages are listed in both packages.yml and dependencies.yml. Keep one list."
        raise ProjectError(message, file=prefix + FILES[1], near=["packages"])
    if listing:
        return listing[0], found[listing[0]]["packages"] or []
    if stray := list(found.get(FILES[0], ())):
        message = f"The file has '{stray[0]}' but no `packages:` list."
        raise ProjectError(message, file=prefix + FILES[0], near=stray[:1])
    return FILES[0], []


def read_entries(listed: Any, scope: Scope | None, asker: str, file: str | None) -> list[Entry]:
    """Check and render a list of packages. Without a scope, the list is taken as it is."""
    if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
        message = f"`packages` in {asker} must be a list of entries, such as `- local: ../shared`."
        raise PackageError(message, file=file, near=["packages"])
    entries = []
    for written in listed:
        kinds = [kind for kind in KINDS if kind in written]
        if len(kinds) != 1:
            message = f"Each entry in {asker} needs exactly one of {', '.join(KINDS)}."
            raise PackageError(message, file=file, near=list(written)[:1])
        try:
            fields = scope.deep(written) if scope else written
        except Failure as failure:
            raise failure.at(file or asker) from None
        shown = masked(str(fields[kinds[0]]), scope.invocation if scope else None)
        entries.append(entry := Entry(kinds[0], fields, written, asker, file, shown))
        _check(entry)
    return entries


def declared_in(folder: str, scope: Scope, package: str | None = None) -> list[Entry]:
    """What the root project asks for, or the named package."""
    file, listed = declaring_file(folder, f"{package}/" if package else "")
    return read_entries(listed, scope, package or file, None if package else file)


def _check(entry: Entry) -> None:
    kind, fields = entry.kind, entry.fields
    known = [kind, "name", *KINDS[kind]]
    for key, value in fields.items():
        if key not in known:
            if entry.file:  # A package's own list is not the user's to correct.
                entry.refuse(f"A `{kind}` entry has no key '{key}'.", suggestion(key, known))
        elif key in _SWITCHES:
            if not isinstance(value, bool | None):
                entry.refuse(f"`{key}` must be true or false.")
        elif key != "version" and (isinstance(value, list | dict) or "\0" in str(value)):
            entry.refuse(f"`{key}` must be text.")
    if not isinstance(fields[kind], str) or not fields[kind].strip():
        entry.refuse(f"`{kind}` has no value.")
    if kind == "package":
        if not _HUB_NAME.fullmatch(entry.address):
            entry.refuse(f"'{entry.label}' is not a hub name, which has the form owner/package.")
        if not fields.get("version"):
            entry.refuse(f"{entry.label} needs a `version`.")
        for text in entry.range:
            if parse_bound(text) is None:
                hint = 'Write three numbers, as in 1.2.0 or [">=1.2.0", "<2.0.0"].'
                entry.refuse(f"'{text}' is not a version of {entry.label}.", hint)
    elif kind == "tarball" and not fields.get("name"):
        entry.refuse("A tarball needs a `name`, which is the folder it is installed in.")
    elif kind == "private":
        provider = fields.get("provider") or "github"
        if provider not in _PROVIDERS:
            entry.refuse(f"`provider` must be one of {', '.join(_PROVIDERS)}.")
        form = "owner/repository" if provider.startswith("git") else "owner/project/repository"
        if entry.address.count("/") < form.count("/"):
            entry.refuse(f"A private package on {provider} has the form {form}.")
