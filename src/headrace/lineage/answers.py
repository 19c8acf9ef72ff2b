"""A query with one row can go unanswered, if the template only quotes the result in its SQL."""

import re
from typing import Any, NoReturn

from headrace.lineage.trace import Untraceable

_TEXT = "headrace_answer"
_QUOTED = re.compile(r"""--[^\n]*+|/\*.*?\*/|"[^"]*+"|('[^']*+')""", re.S)


def needs_query(*_: object) -> NoReturn:
    raise Untraceable("live query", "its SQL depends on the result of a query")


class _Answer(str):
    """Text that can be written out, but not looked at."""

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = needs_query
    __bool__ = __len__ = __iter__ = __getitem__ = __contains__ = needs_query
    __int__ = __float__ = __add__ = __radd__ = __sub__ = __mul__ = __truediv__ = needs_query

    def __str__(self) -> str:
        return self

    def __getattribute__(self, name: str) -> Any:
        return super().__getattribute__(name) if name.startswith("_") else needs_query()


def unseen() -> str:
    return _Answer(_TEXT)


def is_only_quoted(sql: str, with_nulls: str) -> bool:
    """`with_nulls` is the SQL that the template writes when each answer is null."""
    count = sql.count(_TEXT)
    quoted = sum(text.count(_TEXT) for text in _QUOTED.findall(sql))
    return 0 < count == quoted and sql.replace(_TEXT, "None") == with_nulls
