"""Questions about where a path lies."""

import os


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it, going by the names alone."""
    path, folder = os.path.normcase(os.path.normpath(path)), os.path.normcase(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def holds(folder: str, path: str) -> bool:
    """Whether an existing folder is `path` or lies above it, however either is spelled.

    Names are not enough where the file system ignores letter case.
    """
    while not (os.path.exists(path) and os.path.exists(folder) and os.path.samefile(path, folder)):
        path, below = os.path.dirname(path), path
        if path == below:
            return False
    return True
