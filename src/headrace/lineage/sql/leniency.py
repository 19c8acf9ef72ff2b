"""What the parser forgives. It gives a tree for much that no warehouse would run."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import Token, TokenType

_COMMA, _AS = TokenType.COMMA, TokenType.ALIAS
_BEFORE_A_LIST = frozenset(
    {
        *(_COMMA, TokenType.SELECT, TokenType.DISTINCT, TokenType.L_PAREN, TokenType.L_BRACKET),
        *(TokenType.GROUP_BY, TokenType.ORDER_BY, TokenType.PARTITION_BY),
    }
)
_AFTER_A_NAME = frozenset(
    {_COMMA, _AS, TokenType.R_PAREN, TokenType.FROM, TokenType.WHERE, TokenType.SEMICOLON, None}
)
_BEFORE_A_VALUE = _BEFORE_A_LIST | {TokenType.WITH}
# The parser takes these for aliases, as in a `group by` that has lost half of itself.
_RESERVED = frozenset(
    {"group", "order", "by", "over", "filter", "null", "cast", "case", "end", "limit", "all", "is"}
)
# Printing a tree adds and drops these for sound SQL too: `x::int` is printed as a cast.
_RESPELT = frozenset(
    {
        *(_AS, TokenType.DCOLON, TokenType.SEMICOLON, TokenType.VAR, TokenType.IDENTIFIER),
        *(TokenType.STRING, TokenType.NUMBER, TokenType.FIRST, TokenType.STAR),
        *(TokenType.L_PAREN, TokenType.R_PAREN),
    }
)


def slips(tokens: list[Token]) -> Iterator[str]:
    """Faults in any grammar. No line is given, so that two versions can be compared."""
    kinds = [*(token.token_type for token in tokens), None]
    for at, kind in enumerate(kinds):
        if kind is _COMMA and at and kinds[at - 1] in _BEFORE_A_LIST:
            start = at - 1 - (at > 1 and kinds[at - 1] is _COMMA)
            yield f"a stray comma after '{''.join(token.text for token in tokens[start:at])}'"
        elif kind is _AS and at and kinds[at + 1] in _AFTER_A_NAME:
            yield f"no name after '{tokens[at - 1].text} as'"
        elif (
            kind is _AS
            and (not at or kinds[at - 1] in _BEFORE_A_VALUE)
            and "".join(token.text.lower() for token in tokens[at + 1 : at + 2])
            not in ("struct", "value")
        ):
            yield "a stray 'as'"
    if kinds.count(TokenType.L_PAREN) != kinds.count(TokenType.R_PAREN):
        yield "brackets that do not pair up"


def liberties(grammar: Dialect, sql: str, tree: exp.Expr) -> Counter[str]:
    """The words that the parser dropped or supplied, found by printing its tree.

    Some only respell sound SQL, so this means something only beside that of another version.
    """
    written = grammar.tokenize(sql)
    printed = grammar.tokenize(tree.sql(grammar, comments=False))
    ignored = _RESPELT | grammar.parser_class.TYPE_TOKENS
    words = {token.token_type: token.text.lower() for token in (*printed, *written)}
    before, after = (
        Counter(token.token_type for token in tokens if token.token_type not in ignored)
        for tokens in (written, printed)
    )
    del after[TokenType.SELECT], before[TokenType.SELECT]  # A query may start with `from`.
    found = Counter({f"an extra '{words[kind]}'": n for kind, n in (before - after).items()})
    found.update({f"a missing '{words[kind]}'": n for kind, n in (after - before).items()})
    found["a missing 'as'"] = _pairs(printed, TokenType.L_PAREN) - _pairs(
        written, TokenType.L_PAREN
    )
    found["an extra 'as'"] = _pairs(written, TokenType.SELECT)
    found.update(_oddities(tree))
    return +found


def _oddities(tree: exp.Expr) -> Iterator[str]:
    """What the parser keeps, though it means nothing and so leaves no mark in a trace."""
    windows = {each.name.lower() for each in tree.find_all(exp.Window) if each.arg_key == "windows"}
    for node in tree.walk():
        if isinstance(node, exp.Group | exp.Order) and not any(node.args.values()):
            yield "an empty clause"
        elif isinstance(node, exp.Group) and node.expressions and node.args.get("all") is not None:
            yield "an extra word after 'group by'"
        elif isinstance(node, exp.Join) and node.side and node.kind in ("INNER", "CROSS"):
            yield f"a '{node.side} {node.kind} join'".lower()
        elif isinstance(node, exp.Join) and not node.side and node.kind == "OUTER":
            yield "an 'outer join' with no side"
        elif isinstance(node, exp.SetOperation) and (node.side or node.kind):
            yield f"an extra word before '{node.key}'"
        elif isinstance(node, exp.Window) and node.alias and node.alias.lower() not in windows:
            yield f"an undefined window '{node.alias}'"
        elif isinstance(node, exp.Alias | exp.TableAlias):
            name = node.args.get("alias") if isinstance(node, exp.Alias) else node.this
            if name and not name.args.get("quoted") and name.name.lower() in _RESERVED:
                yield f"the keyword '{name.name.lower()}' for a name"


def _pairs(tokens: list[Token], following: TokenType) -> int:
    """How many times `as` comes before a kind of token."""
    kinds = [token.token_type for token in tokens]
    return list(pairwise(kinds)).count((_AS, following))
