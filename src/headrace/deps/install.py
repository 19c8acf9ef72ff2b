"""Put packages in place: all of them, or none.

Everything is first assembled inside the packages folder, under a name that no engine reads. Then
renames alone exchange the old for the new, and they are undone if one fails.
"""

import os
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from headrace.core.errors import Refusal
from headrace.deps.declared import PackageError
from headrace.deps.protected import Protected, is_package
from headrace.deps.sources import Package
from headrace.project.paths import holds, is_within
from headrace.project.project import FILE

_STAGING = "__installing"
_SETTING = "packages-install-path"


def check_folder(protected: Protected) -> None:
    folder = protected.packages
    is_linked = os.path.realpath(folder) != folder
    if reason := "it is behind a link" if is_linked else protected.objection(folder):
        raise Refusal(
            f"Packages cannot be installed in {os.path.relpath(folder, protected.root)}: {reason}.",
            file=FILE,
            near=[_SETTING],
            hint=f"Set `{_SETTING}` to a folder that holds nothing else.",
        )


def install(packages: list[Package], protected: Protected, earlier: Collection[str]) -> None:
    """`earlier` names the packages of the previous lock."""
    folder = protected.packages
    if not packages and not os.path.isdir(folder):
        return
    os.makedirs(folder, exist_ok=True)
    staging = os.path.join(folder, _STAGING)
    new, old = os.path.join(staging, "new"), os.path.join(staging, "old")
    with _exclusive(folder):
        outgoing = _outgoing({package.name for package in packages}, protected, earlier)
        _remove(staging)
        os.makedirs(new)
        try:
            for package in packages:
                _stage(package, os.path.join(new, package.name), protected)
            # While `old` exists, the packages may be incomplete, and parsing refuses them.
            os.mkdir(old)
            moves = [(folder, old, name) for name in outgoing]
            _exchange(moves + [(new, folder, package.name) for package in packages])
            os.rename(old, os.path.join(staging, "replaced"))
        finally:
            _remove(staging)


def _outgoing(incoming: set[str], protected: Protected, earlier: Collection[str]) -> list[str]:
    """The packages to replace or retire. Anything else in the folder stays."""
    folder, names = protected.packages, []
    is_shared = not is_within(folder, protected.root)
    for name in sorted(set(os.listdir(folder)) - {_STAGING}):
        path = os.path.join(folder, name)
        if os.path.islink(path) or name in earlier:
            is_ours = is_package(path) or os.path.isdir(path)
        elif is_shared:
            is_clone = os.path.exists(os.path.join(path, ".git"))
            is_ours = name in incoming and is_package(path) and not is_clone
        else:
            is_ours = is_package(path) or (os.path.isdir(path) and not os.listdir(path))
        if not os.path.islink(path) and any(holds(path, file) for file in protected.files):
            is_ours = False
        if is_ours:
            names.append(name)
        elif name in incoming:
            raise Refusal(
                f"{path} is in the way of the package {name}, and may hold files of your own.",
                hint="Move it or remove it.",
            )
    return names


def _stage(package: Package, place: str, protected: Protected) -> None:
    assert package.folder is not None
    if package.entry.kind != "local":
        shutil.move(package.folder, place)
        return
    source = os.path.realpath(package.folder)
    # A relative link still holds when the project is moved, or mounted in a container.
    is_portable = is_within(protected.packages, protected.root) and not os.path.isabs(
        os.path.expanduser(package.entry.address)
    )
    target = os.path.relpath(source, protected.packages) if is_portable else source
    try:
        os.symlink(target, place, target_is_directory=True)
    except OSError:  # Windows gives links only to some users.
        skipped = shutil.ignore_patterns(".git", os.path.basename(protected.packages))
        shutil.copytree(source, place, ignore=skipped)


def _exchange(moves: list[tuple[str, str, str]]) -> None:
    begun = []
    try:
        for source, destination, name in moves:
            begun.append((os.path.join(source, name), os.path.join(destination, name)))
            os.rename(*begun[-1])
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                os.rename(destination, source)
        raise


def _remove(path: str) -> None:
    if os.path.islink(path):
        os.unlink(path)
    shutil.rmtree(path, ignore_errors=True)


@contextmanager
def _exclusive(folder: str) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise PackageError(f"Another process is installing packages in {folder}.") from None
        yield
    finally:
        os.close(descriptor)
