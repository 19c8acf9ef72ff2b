"""Turn a template into shapes: its tags, with every literal lifted out.

`{{ ref('a') }}` and `{{ ref("b") }}` have the same shape, and so do two loops that differ only in
their SQL. Compiling is what makes Jinja slow, so each shape is compiled once. A shape has one tag
on each line, and the string 'N' stands for literal number N.
"""

import re
from collections.abc import Iterator
from typing import Any

from headrace.core.errors import CompileError
from headrace.jinja.scan import EXPRESSION, STATEMENT, STRING, TEXT, Token, keyword, scan

_LITERAL = re.compile(
    rf"((?:{STRING})(?:\s*(?:{STRING}))*+|(?<![\w.])(?<![\d.][eE][-+])[1-9]\d{{0,17}}(?![\w.]))",
    re.S,
)
_STRING = re.compile(STRING, re.S)
_ASSIGNMENT = re.compile(r"set\s[\w\s,.()]*=")
_OPENERS = frozenset({"if", "for", "macro", "call", "filter", "with", "autoescape"})
_DEFINITION = re.compile(r"(macro|test|materialization)\s+\w+\s*(.*?):?$", re.S)
_ANNOTATION = re.compile(r"([(,]\s*\w+)\s*:\s*\w+(?:\[[\w\s,\[\]]*\])?(?=\s*[,=)])")

# The first character of each line of a shape.
TEXT_LINE, PRINT, STATEMENT_LINE = "t=%"
# A shape, its literals, and the offset in the source of each of its lines.
Piece = tuple[str, list[Any], list[int]]


def pieces(source: str) -> Iterator[str | Piece]:
    """Yield top-level text as it is, and each top-level tag or block as a piece."""
    tokens = list(scan(source))
    # A macro closes over the variables around it, so such a template stays in one piece.
    if "endmacro" in source:
        yield piece(tokens)
        return
    depth = start = 0
    for index, token in enumerate(tokens):
        if token[0] == STATEMENT:
            word = keyword(token[1])
            if _opens(word, token[1]):
                depth += 1
            elif word.startswith("end"):
                depth -= 1
        if depth <= 0:
            yield token[1] if token[0] == TEXT else piece(tokens[start : index + 1])
            depth, start = 0, index + 1
    if start < len(tokens):
        yield piece(tokens[start:])


def _opens(word: str, statement: str) -> bool:
    return word in _OPENERS or (word == "set" and not _ASSIGNMENT.match(statement))


def unclosed(shape: str) -> tuple[str, int] | None:
    """The keyword and line of a block that lacks its end tag, if that is what is wrong."""
    opened: list[tuple[str, int]] = []
    for number, line in enumerate(shape.split("\n"), 1):
        word = keyword(line[1:]) if line.startswith(STATEMENT_LINE) else ""
        if _opens(word, line[1:]):
            opened.append((word, number))
        elif word.startswith("end"):
            if all(word != f"end{each}" for each, _ in opened):
                return None
            if word != f"end{opened[-1][0]}":
                break
            opened.pop()
    return opened[-1] if opened else None


def macro_piece(source: str) -> Piece:
    """The piece that defines a macro, test or materialization under the name `_macro`."""
    first, *body, last = scan(source)
    kind, signature = _DEFINITION.match(first[1]).groups()  # type: ignore[union-attr]
    if kind == "materialization":
        signature = "()"
    elif ":" in signature and "{" not in signature:
        signature = _ANNOTATION.sub(r"\1", signature)
    opening = (STATEMENT, f"macro _macro{signature}", first[2], first[3])
    return piece([opening, *body, (STATEMENT, "endmacro", last[2], last[3])])


def piece(tokens: list[Token]) -> Piece:
    lines: list[str] = []
    literals: list[Any] = []
    for kind, content, _, _ in tokens:
        if kind == TEXT:
            lines.append(f"{TEXT_LINE}{len(literals)}")
            literals.append(content)
            continue
        parts = _LITERAL.split(content)
        for index in range(1, len(parts), 2):
            literal, parts[index] = parts[index], f"'{len(literals)}'"
            literals.append(_value(literal))
        code = " ".join("".join(parts).split())
        lines.append((PRINT if kind == EXPRESSION else STATEMENT_LINE) + code)
    return "\n".join(lines), literals, [token[2] for token in tokens]


def _value(literal: str) -> Any:
    quote = literal[0]
    if quote not in "'\"":
        return int(literal)
    if "\\" not in literal and literal.find(quote, 1) == len(literal) - 1:
        return literal[1:-1]
    try:
        return "".join(
            part[1:-1].encode("ascii", "backslashreplace").decode("unicode-escape")
            for part in _STRING.findall(literal)
        )
    except UnicodeDecodeError as error:
        raise CompileError(f"Bad escape in {literal}: {error.reason}.", near=[literal]) from None
