"""Parse a shape with Jinja's parser.

A shape has no text, strings, comments or whitespace rules left, so one pattern finds its tokens, at
a fraction of the cost of Jinja's lexer.
"""

import re
from ast import literal_eval
from collections.abc import Iterator

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import Token, TokenStream, operators
from jinja2.parser import Parser

from headrace.jinja.shapes import PRINT, TEXT_LINE

_DIGITS = r"\d+(?:_\d+)*"
_TOKEN = re.compile(
    r"([^\W\d]\w*)|'(\d+)'"
    rf"|((?<!\.){_DIGITS}(?:(?:\.{_DIGITS})?[eE][-+]?{_DIGITS}|\.{_DIGITS}))"
    rf"|(0[box][\da-f_]+|{_DIGITS})|(\*\*|//|[=!<>]=|\S)",
    re.I,
)
_SIMPLE = frozenset({"name", "string"})
_ENDINGS = frozenset(
    {"comma", "rparen", "rbracket", "rbrace", "colon", "variable_end", "block_end"}
)


def parse_shape(environment: Environment, shape: str) -> nodes.Template:
    parser = _Parser(environment, "")
    parser.stream = TokenStream(_tokens(shape), None, None)
    return nodes.Template(parser.subparse(), lineno=1)


class _Parser(Parser):
    def parse_expression(self, with_condexpr: bool = True) -> nodes.Expr:
        # Most expressions are one token, and need no descent through every level of precedence.
        if self.stream.current.type in _SIMPLE and self.stream.look().type in _ENDINGS:
            return self.parse_primary()
        return super().parse_expression(with_condexpr)


def _tokens(shape: str) -> Iterator[Token]:
    for number, line in enumerate(shape.split("\n"), 1):
        if line.startswith(TEXT_LINE):
            yield Token(number, "data", line[1:])
            continue
        tag = "variable" if line.startswith(PRINT) else "block"
        yield Token(number, f"{tag}_begin", "")
        for name, literal, fraction, whole, operator in _TOKEN.findall(line, 1):
            if name:
                yield Token(number, "name", name)
            elif literal:
                yield Token(number, "string", literal)
            elif operator in operators:
                yield Token(number, operators[operator], operator)
            elif operator or (whole.isdecimal() and whole[0] == "0" and int(whole)):
                raise TemplateSyntaxError(f"unexpected '{operator or whole}'", number)
            else:
                yield Token(
                    number, "integer" if whole else "float", literal_eval(whole or fraction)
                )
        yield Token(number, f"{tag}_end", "")
