"""A project's own words in a report: on one line, cut short, and never read as Markdown."""

import re
from collections.abc import Iterable

CELL_LETTERS = 400
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_SYNTAX = re.compile(r"[\\`*\[\]<>|&~!$]|(?<![^\W_])_|_(?![^\W_])")
_QUOTED = re.compile(r"(?<!\w)'([^']+)'(?!\w)")
_LIVE = re.compile(r"(?<=[@#])|(?<=:)(?=//)|(?<=www)(?=\.)")


def one_line(text: object) -> str:
    """A project's own words must not move the cursor or start a line."""
    return _CONTROL.sub(" ", str(text))


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names for a message, cut short if there are many."""
    every = list(names)
    more = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def code(text: object) -> str:
    words = one_line(text)
    words = words[:CELL_LETTERS] + "..." * (len(words) > CELL_LETTERS)
    fence = "`" * (max(map(len, re.findall("`+", words)), default=0) + 1)
    space = " " * (len(fence) > 1)
    return f"{fence}{space}{words}{space}{fence}".replace("|", "\\|")


def prose(text: str) -> str:
    """A message, with the names that it quotes set as code."""
    parts = _QUOTED.split(one_line(text)[: 2 * CELL_LETTERS])
    plain = [_LIVE.sub("&#8203;", _SYNTAX.sub(r"\\\g<0>", part)) for part in parts]
    return "".join(code(part) if at % 2 else plain[at] for at, part in enumerate(parts))
