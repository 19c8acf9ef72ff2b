"""Run a command on a pseudo-terminal, as a person would."""

import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress

from harness.project import COMMAND

_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def on_terminal(project, arguments, env=None):
    """Return the exit code and everything written to the terminal, with its escape codes."""
    inherited = {name: value for name, value in project.env.items() if name != "NO_COLOR"}
    screen, child_side = pty.openpty()
    with subprocess.Popen(
        COMMAND + shlex.split(arguments),
        cwd=project.root,
        env=inherited | {"TERM": "xterm-256color", "COLUMNS": "100"} | (env or {}),
        stdin=child_side,
        stdout=child_side,
        stderr=child_side,
    ) as child:
        os.close(child_side)
        written = b""
        # Linux reports the end of a terminal's output as an error.
        with suppress(OSError):
            while chunk := os.read(screen, 65536):
                written += chunk
        os.close(screen)
    return child.returncode, written.decode()


def without_escapes(text):
    return _ESCAPE.sub("", text)
