"""Find a diagnostic's line, which is worked out only when it is shown."""

from collections.abc import Iterable


def line_of(text: str, words: Iterable[str]) -> int | None:
    """Search for each word from where the one before it was found; give the last one's line."""
    position = None
    for word in filter(None, words):
        found = text.find(word, position or 0)
        position = position if found < 0 else found
    return None if position is None else text.count("\n", 0, position) + 1
