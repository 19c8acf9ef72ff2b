"""From the entries that ask for one package to the exact thing that meets them, and its files."""

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from headrace.core.errors import Diagnostic
from headrace.deps import lock
from headrace.deps.declared import Entry, PackageError, declared_in, masked, read_entries
from headrace.deps.versions import parse_version
from headrace.jinja.scope import Scope
from headrace.project.git import Checkout, Git, GitError
from headrace.project.paths import is_within
from headrace.project.project import FILE, read_mapping

if TYPE_CHECKING:
    from headrace.deps.hub import Listing

T = TypeVar("T")
_FOLDER_NAME = re.compile(r"(?!__)\w[\w.-]*")
# What git would read as an option or as a refspec, and not as one name.
_NOT_A_REVISION = re.compile(r"^[-+^]|[:*\s]")
_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
_ATTEMPTS = 3


class Package(Struct):
    entry: Entry
    name: str
    # What the lock file adds to the address: a version, or a commit.
    pin: dict[str, str] = {}
    # Its files, once they are on this machine. Until then, `url` says where they are.
    folder: str | None = None
    url: str | None = None
    needs: list[Entry] = []
    note: str = ""
    warnings: list[Diagnostic] = []

    @property
    def locked(self) -> dict[str, str]:
        entry = self.entry
        source = entry.fields if entry.kind in ("package", "local") else entry.written
        fields = {key: source.get(key) for key in (entry.kind, "provider", "subdirectory")}
        return {k: str(v) for k, v in fields.items() if v} | self.pin | {"name": self.name}


class Sources:
    """Each package is fetched at most once. Different packages may be asked for in parallel."""

    def __init__(self, scope: Scope, scratch: str, check_engine: bool) -> None:
        self._scope = scope
        self._invocation = scope.invocation
        self._scratch = os.path.realpath(scratch)
        self._check_engine = check_engine
        self._listings: dict[str, Listing] = {}
        self._fetched: dict[tuple[Any, ...], Package] = {}

    def find(self, entries: list[Entry]) -> Package:
        first = entries[0]
        try:
            if first.kind == "package":
                return self._from_hub(entries)
            revision = _agreed_revision(entries)
            if (key := (*first.key, revision)) not in self._fetched:
                self._fetched[key] = self._fetch(entries, revision)
            return self._fetched[key]
        except PackageError as failure:
            raise _placed(failure, first) from None

    def complete(self, package: Package) -> None:
        """Download a hub package. Resolving it took only the hub's word."""
        if package.folder is None and package.url is not None:
            try:
                package.folder = self._download(package.url, package.entry.label)
            except PackageError as failure:
                raise _placed(failure, package.entry) from None
            self._confine(package, package.folder)

    def _from_hub(self, entries: list[Entry]) -> Package:
        from headrace.deps.hub import fetch_listing

        first = entries[0]
        if first.address not in self._listings:
            listing = _with_retries(lambda: fetch_listing(self._invocation, first))
            self._listings[first.address] = listing
        listing = self._listings[first.address]
        version = listing.choose(entries, self._check_engine and first.file != lock.FILE)
        release = listing.versions[version]
        package = Package(first, _folder_name(release.name), {"version": version}, note=version)
        package.url = release.downloads.tarball
        package.needs = read_entries(release.packages or [], None, first.label, None)
        newest, own = listing.newest_final(), parse_version(version)
        if newest and own and newest[0] > own:
            package.note += f" ({newest[1]} is available)"
        if listing.new_name:
            message = f"The package {first.label} is now {listing.new_name}."
            hint = "Change its name in the list of packages to get its newer versions."
            code = "PackageRedirectDeprecation"
            package.warnings.append(
                Diagnostic(message, code, first.file, None, (first.address,), hint)
            )
        return package

    def _fetch(self, entries: list[Entry], revision: str) -> Package:
        first = entries[0]
        package = Package(first, "", note=f"from {first.label}")
        if first.kind == "local":
            folder = local_folder(self._invocation.root, first)
        elif first.kind == "tarball":
            folder = self._download(first.address, first.label)
        else:
            folder, commit = self._clone(first, revision)
            package.pin = {"revision": commit}
            package.note += f" at {commit[:10]}"
            package.warnings += _unpinned(entries, revision)
        package.folder = folder
        if first.kind != "local":
            self._confine(package, folder)
        if not os.path.isfile(path := os.path.join(folder, FILE)):
            raise PackageError(f"There is no {FILE} in {first.label}.")
        named = first.fields if first.kind == "tarball" else read_mapping(path, first.label)
        package.name = _folder_name(self._scope.deep(named.get("name")))
        # A lock lists everything, so what a download asks for need not even render.
        if first.kind == "local" or first.file != lock.FILE:
            package.needs = declared_in(folder, self._scope, package.name)
        if first.kind == "local":
            package.needs = [beside(self._invocation.root, folder, n) for n in package.needs]
        return package

    def _confine(self, package: Package, folder: str) -> None:
        from headrace.deps.archive import drop_escaping_links

        if dropped := drop_escaping_links(folder):
            message = (
                f"Links that lead out of {package.entry.label} were left out: {', '.join(dropped)}."
            )
            package.warnings.append(Diagnostic(message, "PackageLinkDropped"))

    def _download(self, url: str, label: str) -> str:
        from headrace.deps.archive import unpack
        from headrace.deps.download import save

        def attempt() -> str:
            folder = tempfile.mkdtemp(dir=self._scratch)
            return unpack(save(self._invocation, url, folder), os.path.join(folder, "files"), label)

        return _with_retries(attempt)

    def _clone(self, entry: Entry, revision: str) -> tuple[str, str]:
        url = entry.url
        if url.startswith("-") or _NOT_A_REVISION.search(revision):
            raise PackageError(f"'{entry.label}' at '{revision}' is not a repository and revision.")
        if os.path.exists(nearby := os.path.join(self._invocation.root, os.path.expanduser(url))):
            url = nearby
        git = Git(tempfile.mkdtemp(dir=self._scratch), self._invocation.env)
        try:
            git.run("init", "--quiet", "--template=")
            git.run("remote", "add", "--", "origin", url)
            commit = _fetch_commit(git, revision)
            if commit is None:
                raise PackageError(f"{entry.label} has no tag, branch or commit '{revision}'.")
            checkout = Checkout(git, commit, tempfile.mkdtemp(dir=self._scratch))
            checkout.add(folder := os.path.join(checkout.folder, entry.subdirectory))
        except GitError as error:
            cause = masked(str(error), self._invocation)
            raise PackageError(f"Cannot fetch {entry.label}: {cause}") from None
        if not is_within(folder := os.path.realpath(folder), checkout.folder):
            raise PackageError(f"The subdirectory of {entry.label} is outside its repository.")
        return folder, commit


def local_folder(root: str, entry: Entry) -> str:
    return os.path.normpath(os.path.join(root, os.path.expanduser(entry.address)))


def beside(root: str, folder: str, entry: Entry) -> Entry:
    """dbt reads a package's `local` paths from the root project. Its own folder is tried second."""
    if entry.kind == "local" and not os.path.isfile(os.path.join(local_folder(root, entry), FILE)):
        own = local_folder(folder, entry)
        if os.path.isfile(os.path.join(own, FILE)):
            entry.fields = entry.fields | {"local": os.path.relpath(own, root).replace(os.sep, "/")}
    return entry


def _fetch_commit(git: Git, revision: str) -> str | None:
    with suppress(GitError):
        git.run("fetch", "--quiet", "--depth=1", "--no-tags", "--", "origin", revision)
        return git.commit("FETCH_HEAD")
    # A short commit id cannot be asked for, and some servers give no shallow copies.
    git.run("fetch", "--quiet", "--tags", "origin", "+HEAD:refs/remotes/origin/HEAD", _BRANCHES)
    return git.commit(f"refs/tags/{revision}") or (
        git.commit(f"refs/remotes/origin/{revision}") or git.commit(revision)
    )


def _agreed_revision(entries: list[Entry]) -> str:
    asked = {entry.revision: entry.asker for entry in entries if entry.revision}
    if len(asked) > 1:
        listed = "".join(f"\n{asker} asks for {revision}" for revision, asker in asked.items())
        raise PackageError(f"{entries[0].label} is wanted at more than one revision.{listed}")
    return next(iter(asked), "HEAD")


def _unpinned(entries: list[Entry], revision: str) -> list[Diagnostic]:
    first = entries[0]
    if revision not in ("HEAD", "main", "master") or any(
        entry.fields.get("warn-unpinned") is False for entry in entries
    ):
        return []
    message = f"{first.label} follows {revision}, so an upgrade may bring any change."
    hint = "Set `revision` to a tag or a commit, or set `warn-unpinned: false`."
    return [Diagnostic(message, "DepsUnpinned", first.file, None, (first.address,), hint)]


def _folder_name(name: object) -> str:
    if not isinstance(name, str) or not _FOLDER_NAME.fullmatch(name):
        raise PackageError(f"{name!r} cannot be a package's name.")
    return name


def _placed(failure: PackageError, entry: Entry) -> PackageError:
    if entry.file:
        failure.at(entry.file, entry.written[entry.kind])
    else:
        failure.diagnostic.trail = (f"needed by the package {entry.asker}",)
    return failure


def _with_retries(action: Callable[[], T]) -> T:
    from headrace.deps.download import Damaged

    for _ in range(_ATTEMPTS - 1):
        with suppress(Damaged):
            return action()
    return action()
