"""Unpack a package's archive. Nothing in it can name, or link to, a place outside its folder."""

import lzma
import os
import shutil
import tarfile
import zlib
from pathlib import PureWindowsPath

from headrace.deps.declared import PackageError
from headrace.deps.download import Damaged
from headrace.project.paths import is_within
from headrace.project.project import FILE

UNPACKED_BYTES = 2 << 30
UNPACKED_FILES = 100_000


def unpack(archive: str, folder: str, label: str) -> str:
    """Unpack into a new folder, and return the project's folder within it."""
    os.mkdir(folder)
    try:
        with tarfile.open(archive) as opened:
            _extract(opened, os.path.realpath(folder), label)
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, KeyError, RecursionError):
        raise Damaged(f"The download of {label} is not a whole tar archive.") from None
    except OSError as error:
        kind = PackageError if error.errno else Damaged  # A bad checksum has no error number.
        raise kind(f"Cannot unpack {label}: {error.strerror or error}.") from None
    places = [folder, *(entry.path for entry in os.scandir(folder) if not entry.is_symlink())]
    projects = [place for place in places if os.path.isfile(os.path.join(place, FILE))]
    if not projects or (len(projects) > 1 and projects[0] != folder):
        raise PackageError(f"The archive of {label} must hold one folder with a {FILE} in it.")
    return projects[0]


def _extract(opened: tarfile.TarFile, folder: str, label: str) -> None:
    links: dict[str, str] = {}
    room = UNPACKED_BYTES
    for count, member in enumerate(opened, 1):
        # Windows' rules are the wider: they know drives, and both kinds of slash.
        name = PureWindowsPath(member.name)
        if name.anchor or ".." in name.parts:
            raise PackageError(
                f"The archive of {label} has a path that leads outside it: {member.name!r}."
            )
        path = os.path.join(folder, *name.parts)
        room -= opened.getmember(member.linkname).size if member.islnk() else member.size
        if room < 0 or count > UNPACKED_FILES:
            raise PackageError(
                f"The archive of {label} holds more than {UNPACKED_BYTES >> 30} GiB "
                f"or {UNPACKED_FILES:,} files."
            )
        if member.issym():
            links[path] = member.linkname
        elif (member.isfile() or member.islnk()) and (content := opened.extractfile(member)):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                shutil.copyfileobj(content, file)
            if member.mode & 0o100:
                os.chmod(path, 0o755)
    # A compressed stream's checksum is checked only at its very end.
    while opened.fileobj and room > 0 and (rest := opened.fileobj.read(1 << 20)):
        room -= len(rest)
    # Links come last, so that no file is ever written through one.
    for path, target in links.items():
        parent = os.path.dirname(path)
        if os.path.realpath(parent) == parent and not os.path.lexists(path):
            os.makedirs(parent, exist_ok=True)
            os.symlink(target, path)


def drop_escaping_links(folder: str) -> list[str]:
    """Remove the links that lead out of a package, and return their paths within it."""
    folder = os.path.realpath(folder)
    escaping = [
        path
        for parent, folders, files in os.walk(folder)
        for name in (*folders, *files)
        if os.path.islink(path := os.path.join(parent, name))
        and not is_within(os.path.realpath(path), folder)
    ]
    for path in escaping:
        os.unlink(path)
    return sorted(os.path.relpath(path, folder) for path in escaping)
