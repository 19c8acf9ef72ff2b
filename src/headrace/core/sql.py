"""The little that the engine needs to know of SQL text: where its comments and its end are."""

import re

FILLER = r"(?:\s++|--[^\n]*+|/\*.*?\*/)*+"
_BLANK = re.compile(rf"(?:{FILLER};)*+{FILLER}\Z", re.S)
_TOKEN = re.compile(r"""--[^\n]*+|/\*.*?\*/|'[^']*+'|"[^"]*+"|\$(\w*)\$.*?\$\1\$|(;)""", re.S)


def is_blank(sql: str) -> bool:
    return _BLANK.match(sql) is not None


def without_terminator(sql: str) -> str:
    """Drop the semicolon that ends a query, so that the query can go inside another."""
    if ";" in sql:
        for token in _TOKEN.finditer(sql):
            if token[2] and _BLANK.match(sql, token.start()):
                return sql[: token.start()]
    return sql
