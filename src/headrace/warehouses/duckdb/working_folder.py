"""Guard an invocation whose working folder is not the process's, as the Python API allows.

DuckDB looks for a relative path in the process's folder before `file_search_path`, and always
writes there. No setting changes that.
"""

import os
import re

from headrace.core.errors import Refusal

_TEXT = re.compile(r"'((?:[^']|'')*)'")
_WRITTEN = re.compile(
    r"""(?:^|;|\*/)\s*(?:copy\b[^;]*?\bto|export\s+database|attach(?:\s+\w+)*)\s+'([^']+)'""",
    re.I | re.M,
)


def is_relative(path: str) -> bool:
    return not (os.path.isabs(path) or path.startswith("~") or ":" in path or "=" in path)


def refuse_stray_paths(sql: str, cwd: str) -> None:
    """Stop a statement that would read or write the process's file in place of `cwd`'s."""
    twins = (
        path
        for path in _TEXT.findall(sql)
        if os.path.isfile(path) and os.path.isfile(os.path.join(cwd, path))
    )
    for path in filter(is_relative, (*_WRITTEN.findall(sql), *twins)):
        raise Refusal(
            f"DuckDB would take '{path}' to be in {os.getcwd()}, and not in {cwd}.",
            hint="Use an absolute path, or start Python in the runner's folder.",
        )
