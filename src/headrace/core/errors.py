"""The one diagnostic type, and the exception that carries it."""

from collections.abc import Iterable

from msgspec import Struct


class Diagnostic(Struct, omit_defaults=True):
    """Something to tell the user about a place in the project.

    `file` is relative to the root project. When `line` is unknown, `near` holds words that are
    searched for in order; the last one found gives the line.
    """

    message: str
    code: str = "Error"
    file: str | None = None
    line: int | None = None
    near: tuple[str, ...] = ()
    hint: str | None = None
    trail: tuple[str, ...] = ()


class Failure(Exception):
    """An error that the user can act on. It is shown without a traceback."""

    code = "Error"

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        line: int | None = None,
        near: Iterable[object] = (),
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        words = tuple(map(str, near))
        self.diagnostic = Diagnostic(message, self.code, file, line, words, hint)

    def at(self, file: str, *near: object) -> "Failure":
        """Give the failure a place, unless it has one."""
        found = self.diagnostic
        if found.file is None:
            found.file, found.near = file, (*map(str, near), *found.near)
        return self


class ProjectError(Failure):
    code = "Project error"


class CompileError(Failure):
    code = "Compilation error"


class DatabaseError(Failure):
    code = "Database error"


class Refusal(Failure):
    """A guard stopped something that would have lost or corrupted data."""

    code = "Refused"


class UsageError(Failure):
    code = "Usage error"


def nearest(name: object, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    matches = get_close_matches(str(name), list(valid), n=1, cutoff=cutoff)
    return matches[0] if matches else None


def suggestion(name: object, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    match = nearest(name, valid, cutoff)
    return None if match is None else f"Did you mean '{match}'?"
