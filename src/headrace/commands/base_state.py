"""--base GIT_REF: the project as it was at a commit, with today's profile, target and vars."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import msgspec
from msgspec import Struct

from headrace.artifacts.manifest import write_manifest
from headrace.artifacts.saved import Saved, SavedManifest, SavedResults
from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic, Failure, UsageError, suggestion
from headrace.core.events import Event
from headrace.core.files import digest, read_bytes, read_text, write_atomically
from headrace.core.invocation import Invocation
from headrace.core.positions import line_of
from headrace.parse.cache import Cache, engine_version
from headrace.parse.loader import Loader
from headrace.project.discovery import discover
from headrace.project.git import Checkout, Git, GitError
from headrace.project.project import FILE
from headrace.project.workspace import load_root_alone, load_workspace

if TYPE_CHECKING:
    from headrace.commands.session import Session

_CACHE_FILE = "headrace-base.cache"
_PACKAGE_LISTS = ("packages.yml", "dependencies.yml", "package-lock.yml")
_TRUNKS = ("main", "master", "trunk")
_FLAG = re.compile(r"flags\W+([A-Z_]+)")
# What the old project warns of is no longer anyone's to fix.
_QUIET = {"warn_error": False, "warn_error_options": {}}


class _Record(Struct, array_like=True):
    """A commit's manifest. It holds while the inputs that `reads` names still give `key`."""

    reads: list[str]
    key: str
    warnings: list[Diagnostic]
    manifest: memoryview


class _SavedCommit(Saved):
    """A commit has no results of runs. Those come from --state, if that is given too."""

    def __init__(self, manifest: SavedManifest, results: Saved | None) -> None:
        super().__init__("")
        self.manifest = manifest
        self._results = results

    @cached_property
    def run_results(self) -> SavedResults:
        return (self._results or self._refuse()).run_results

    @cached_property
    def sources(self) -> SavedResults:
        return (self._results or self._refuse()).sources

    def _refuse(self) -> NoReturn:
        raise UsageError(
            "--base gives a commit's code, but no results of runs.",
            hint="Add --state FOLDER for `result:` and `source_status:`.",
        )


class _WatchedEnvironment(dict[str, str]):
    """Notes the variables that are read, since rendering dbt_project.yml keeps no such record."""

    def __init__(self, values: dict[str, str]) -> None:
        super().__init__(values)
        self.read: set[str] = set()

    def get(self, name: str, default: object = None) -> object:  # type: ignore[override]
        self.read.add(name)
        return super().get(name, default)


def saved_at(session: "Session", ref: str) -> Saved:
    """The state at a commit. The last one used is kept in the target folder."""
    base = _Base(session, ref)
    results = session.saved(session.flags.state) if session.flags.state else None
    if cached := base.cached():
        manifest, warnings = cached
        for warning in warnings:
            session.invocation.warn(warning)
        return _SavedCommit(manifest, results)
    with base.parsed() as runtime:
        return _SavedCommit(base.keep(runtime), results)


@contextmanager
def project_at(session: "Session", ref: str) -> Iterator[tuple[SavedManifest, Runtime]]:
    """The state at a commit, and its project ready to compile. The files last for the block."""
    base = _Base(session, ref)
    with base.parsed() as runtime:
        cached = base.cached()
        yield cached[0] if cached else base.keep(runtime), runtime


class _Base:
    def __init__(self, session: "Session", ref: str) -> None:
        self._loader = session.loader
        self._workspace = workspace = session.runtime.workspace
        self._invocation = invocation = session.invocation
        self._path = os.path.join(workspace.target_folder, _CACHE_FILE)
        self._ref = ref
        root = os.path.realpath(workspace.root.root)
        try:
            top = Git(root, invocation.env).run("rev-parse", "--show-toplevel")
        except GitError as error:
            raise UsageError(f"--base needs a git repository: {error}") from None
        self._git = Git(os.path.realpath(top), invocation.env)
        self._subfolder = os.path.relpath(root, self._git.folder)
        commit = self._git.commit(ref)
        if commit is None:
            raise UsageError(
                f"--base: the repository has no commit '{ref}'.",
                hint=_similar_ref(self._git, ref)
                or "A CI checkout often has one commit only. Fetch the other, as with "
                "`git fetch origin main`, and use --base origin/main.",
            )
        self._commit = commit
        self._warnings: list[Diagnostic] = []
        # The outside values that parsing read; None if another parse might differ regardless.
        self._reads: list[str] | None = None

    def cached(self) -> tuple[SavedManifest, list[Diagnostic]] | None:
        with suppress(OSError, msgspec.DecodeError), open(self._path, "rb") as file:
            record = msgspec.msgpack.decode(file.read(), type=_Record)
            if self._invocation.flags.partial_parse and record.key == self._key(record.reads):
                return msgspec.json.decode(record.manifest, type=SavedManifest), record.warnings
        return None

    def keep(self, runtime: Runtime) -> SavedManifest:
        """The manifest of what `parsed` gave. It is cached if a later parse would give the same."""
        write_manifest(runtime)
        written = os.path.join(runtime.workspace.target_folder, "manifest.json")
        data = read_bytes(written, written, limited=False)
        if self._reads is not None:
            record = _Record(self._reads, self._key(self._reads), self._warnings, memoryview(data))
            with suppress(Failure, OSError):  # A run does not need its cache.
                write_atomically(self._path, msgspec.msgpack.encode(record))
        return msgspec.json.decode(data, type=SavedManifest)

    def _key(self, reads: Iterable[str]) -> str:
        workspace, invocation = self._workspace, self._invocation
        values = [
            invocation.env.get(name) if kind == "env" else getattr(invocation.flags, name, None)
            for kind, _, name in (read.partition(":") for read in reads)
        ]
        given = (workspace.target, invocation.flags.vars, invocation.custom_env, values)
        place = (engine_version(), workspace.root.root, self._commit)
        return digest(repr((place, given, list(self._package_stamps()))))

    def _package_stamps(self) -> Iterator[object]:
        root, *packages = self._workspace.projects.values()
        paths = [os.path.join(root.root, file) for file in _PACKAGE_LISTS]
        for package in packages:
            paths += (os.path.join(package.root, FILE), *(f.absolute for f in discover(package)))
        for path in paths:
            with suppress(OSError):
                status = os.stat(path)
                yield path, status.st_ino, status.st_ctime_ns, status.st_size

    @contextmanager
    def parsed(self) -> Iterator[Runtime]:
        with tempfile.TemporaryDirectory(prefix="headrace-base-") as scratch:
            checkout = Checkout(self._git, self._commit, scratch)
            root = os.path.normpath(os.path.join(checkout.folder, self._subfolder))
            try:
                runtime = self._load(checkout, root, os.path.join(scratch, "target"))
            except Failure as failure:
                raise self._dated(failure, root) from None
            for warning in self._warnings:
                self._invocation.warn(warning)
            try:
                yield runtime
            finally:
                runtime.close()

    def _load(self, checkout: Checkout, root: str, target_path: str) -> Runtime:
        from headrace.deps.past import provide_packages

        current = self._workspace
        checkout.add(root)
        if not os.path.isfile(os.path.join(root, FILE)) or os.path.realpath(root) != root:
            raise UsageError(f"There is no {os.path.normpath(f'{self._subfolder}/{FILE}')}.")
        twin = _twin(
            self._invocation,
            project_dir=root,
            profiles_dir=os.path.dirname(current.profile.path),
            profile=current.profile.name,
            target=current.target["name"],
            target_path=target_path,
            write_json=True,
        )
        twin.env = env = _WatchedEnvironment(twin.env)
        templates, project = load_root_alone(twin)
        self._warnings = provide_packages(project, templates, checkout, self._git.folder, current)
        workspace = load_workspace(twin)
        for each in workspace.projects.values():
            for folder in (*each.settings.source_paths, *(each.settings.docs_paths or ())):
                if os.path.isabs(folder) or ".." in folder:
                    checkout.add(os.path.join(os.path.realpath(each.root), folder))
        loader = Loader(workspace)
        # Most files have not changed, so today's parse answers for them, by their content.
        self._loader.cache.save()
        today = Cache(current.target_folder, twin.flags.partial_parse)
        loader.cache.previous = today.previous
        loader.cache.code.update(today.code)
        runtime = loader.load()
        reads = {key for keys in runtime.manifest.reads.values() for key in keys}
        if not checkout.is_loose and "invocation:" not in reads:
            written = repr([each.unrendered for each in workspace.projects.values()])
            names = (name for name in env.read if not _is_credential(twin, name))
            self._reads = sorted(
                {read for read in reads if read.startswith(("env:", "flag:"))}
                | {f"env:{name}" for name in names}
                | {f"flag:{name.lower()}" for name in _FLAG.findall(written)}
            )
        return runtime

    def _dated(self, failure: Failure, root: str) -> Failure:
        """Put the place in the message, or today's file would be quoted for the commit's fault."""
        found = failure.diagnostic
        place = ""
        if found.file:
            if found.line is None:
                with suppress(Failure):
                    text = read_text(os.path.join(root, found.file), found.file)
                    found.line = line_of(text, found.near)
            place = f" in {found.file}" + (f":{found.line}" if found.line else "")
        found.message = f"At {self._ref} ({self._commit[:10]}){place}: {found.message}"
        found.file = found.line = None
        return failure


def _similar_ref(git: Git, ref: str) -> str | None:
    """The branch or tag that may be meant: the other usual trunk, a remote's, or a near name."""
    try:
        names = git.run("for-each-ref", "--format=%(refname:short)").splitlines()
    except GitError:
        return None
    remote, slash, branch = ref.rpartition("/")
    trunks = [remote + slash + trunk for trunk in _TRUNKS] if branch in _TRUNKS else []
    for name in (f"origin/{ref}", *trunks, *(f"origin/{trunk}" for trunk in trunks)):
        if name in names:
            return f"Did you mean '{name}'?"
    # A remote's branch that is not here has more likely not been fetched than been misspelt.
    peers = [name for name in names if name.rpartition("/")[0] == remote]
    return suggestion(ref, peers, 0.85 if remote else 0.7)


def _twin(invocation: Invocation, **options: object) -> Invocation:
    """The same run, for reading another copy of the project. It speaks only to the debug log."""

    def sink(event: Event) -> None:
        if event.level == "debug":
            invocation.sink(event)

    twin = Invocation(invocation.options | _QUIET | options, invocation.env, invocation.cwd, sink)
    twin.id, twin.started_at = invocation.id, invocation.started_at
    return twin


def _is_credential(invocation: Invocation, name: str) -> bool:
    value = invocation.env.get(name, "")
    return invocation.scrub_message(value) != value
