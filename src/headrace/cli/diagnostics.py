"""The one place where a diagnostic becomes text."""

import os

from headrace.core.errors import Diagnostic
from headrace.core.positions import line_of

# Lines of these files may hold a password.
_PRIVATE = ("profiles.yml", "packages.yml", "dependencies.yml", "package-lock.yml", ".env")
_LARGEST = 4 << 20


def describe(diagnostic: Diagnostic, root: str) -> str:
    lines = diagnostic.message.splitlines() or [""]
    lines[1:] = [f"  {line}".rstrip() for line in lines[1:]]
    if diagnostic.file:
        lines += _place(diagnostic, diagnostic.file, root)
    lines += [f"  {step}" for step in diagnostic.trail]
    if diagnostic.hint:
        lines.append(f"  hint: {diagnostic.hint}")
    return "\n".join(lines)


def _place(diagnostic: Diagnostic, file: str, root: str) -> list[str]:
    path = os.path.join(root, file)
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as opened:
            text = opened.read(_LARGEST)
    except OSError:
        text = ""
    line = diagnostic.line or line_of(text, diagnostic.near)
    shown = os.path.relpath(path, root) if path.startswith(root + os.sep) else file
    if line is None:
        return [f"  --> {shown}"]
    source = text.split("\n")[line - 1 : line]
    if not source or not source[0].strip() or file.endswith(_PRIVATE) or "\0" in source[0]:
        return [f"  --> {shown}:{line}"]
    return [f"  --> {shown}:{line}", f"  {line:>4} | {source[0].rstrip()[:200]}"]
