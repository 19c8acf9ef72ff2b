"""Split a template into text and tags, without Jinja's much slower lexer."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from headrace.core.errors import CompileError

TEXT, EXPRESSION, STATEMENT = range(3)
STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""

_OPENING = re.compile(r"\{([{%#])([-+]?)")
_UNTIL_BRACE = re.compile(rf"""(?:[^'"{{}}]++|{STRING})*+""", re.S)
_UNTIL_PERCENT = re.compile(rf"""(?:[^'"%]++|{STRING}|%(?!\}}))*+""", re.S)
_END_RAW = re.compile(r"\{%([-+]?)\s*endraw\s*([-+]?)%\}")
_KEYWORD = re.compile(r"\w*")
_SPACE = re.compile(r"\s*")
_BLOCK_NAME = re.compile(r"\w+\s+(\w+)")

# Kind, content, and the offsets at which the token starts and ends.
Token = tuple[int, str, int, int]


class Block(NamedTuple):
    kind: str
    name: str
    source: str
    body: str
    line: int


def has_jinja(text: str) -> bool:
    return "{" in text and _OPENING.search(text) is not None


def keyword(statement: str) -> str:
    return _KEYWORD.match(statement).group()  # type: ignore[union-attr]


def line_at(source: str, offset: int) -> int:
    return source.count("\n", 0, offset) + 1


def scan(source: str) -> Iterator[Token]:
    """Yield tokens with comments dropped, `raw` turned to text and `-` trimming applied."""
    position = 0
    while opening := _OPENING.search(source, position):
        start, inner = opening.span()
        mark, sign = opening.groups()
        text = source[position:start]
        if text := text.rstrip() if sign == "-" else text:
            yield TEXT, text, position, start
        end = _find_end(source, mark, inner)
        if end < 0:
            raise CompileError(f"'{{{mark}' is never closed.", line=line_at(source, start))
        position = end + 2
        trim = end > inner and source[end - 1] == "-"
        if trim or (mark == "%" and source[end - 1] == "+"):
            end -= 1
        content = source[inner:end].strip()
        if mark == "{":
            yield EXPRESSION, content, start, position
        elif mark == "%" and content == "raw":
            closing = _END_RAW.search(source, position)
            if closing is None:
                raise CompileError("'raw' has no 'endraw'.", line=line_at(source, start))
            text = source[position : closing.start()]
            text = text.lstrip() if trim else text
            yield TEXT, text.rstrip() if closing[1] == "-" else text, position, closing.start()
            position, trim = closing.end(), closing[2] == "-"
        elif mark == "%":
            yield STATEMENT, content, start, position
        if trim:
            position = _SPACE.match(source, position).end()  # type: ignore[union-attr]
    if position < len(source):
        yield TEXT, source[position:], position, len(source)


def _find_end(source: str, mark: str, position: int) -> int:
    if mark == "#":
        return source.find("#}", position)
    if mark == "%":
        position = _UNTIL_PERCENT.match(source, position).end()  # type: ignore[union-attr]
        return position if source.startswith("%}", position) else -1
    depth = 0
    while True:
        position = _UNTIL_BRACE.match(source, position).end()  # type: ignore[union-attr]
        if depth <= 0 and source.startswith("}}", position):
            return position
        found = source[position : position + 1]
        if found not in ("{", "}"):
            return -1
        depth += 1 if found == "{" else -1
        position += 1


def blocks(source: str, kinds: Collection[str]) -> Iterator[Block]:
    """Yield the top-level blocks of the given kinds, ignoring whatever lies between them."""
    kind = name = ""
    start = inner = counted = 0
    line = 1
    for token, content, begin, end in scan(source):
        if token != STATEMENT:
            continue
        word = keyword(content)
        if word in kinds and (named := _BLOCK_NAME.match(content)):
            if kind:
                break
            line += source.count("\n", counted, begin)
            kind, name, start, inner, counted = word, named[1], begin, end, begin
        elif kind and word == "end" + kind:
            body = source[inner:begin]
            body = body.lstrip() if source[inner - 3] == "-" else body
            body = body.rstrip() if source[begin + 2] == "-" else body
            yield Block(kind, name, source[start:end], body, line)
            kind = ""
    if kind:
        raise CompileError(f"The {kind} '{name}' has no 'end{kind}'.", line=line)
