"""Highlighting rules, as data for web/highlight.js.

Highlighting all of a large project's code would take far longer than the rest of the site, so the
browser runs the rules on the code that it shows. The rules for SQL are Pygments'.
"""

import keyword
from typing import Any

from pygments.lexer import words
from pygments.lexers.sql import SqlLexer
from pygments.token import Comment, Keyword, Name, Number, String

# A pattern, the style of what it matches, and the state to enter (or "#pop" to leave this one).
Rule = tuple[str, str, str]
Grammar = dict[str, list[Rule]]

_STYLES = (
    (Comment, "comment"),
    (Keyword, "keyword"),
    (Name.Builtin, "type"),
    (Number, "number"),
    (String.Single, "string"),
)
_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_CALL = (r"[A-Za-z_]\w*(?=\()", "call", "")
_JINJA: list[Rule] = [
    (r"[%}]\}", "jinja", "#pop"),
    (r"\{", "jinja", "braces"),
    (_QUOTED, "string", ""),
    (r"\w+|[\s\S]", "jinja", ""),
]
# Pygments knows neither Jinja in SQL nor these clauses, and takes any short alias for a keyword.
_BEFORE_SQL: list[Rule] = [
    (r"\{#[\s\S]*?#\}", "comment", ""),
    (r"\{[{%]", "jinja", "jinja"),
    (r"(?:over|partition|qualify|window|unbounded|preceding|following|nulls)\b", "keyword", ""),
    (r"\.[a-z_]\w*|[a-z_]\w*(?=\.)|[a-z]\b", "", ""),
    _CALL,
]
_PYTHON: list[Rule] = [
    (r"#.*", "comment", ""),
    (rf"""\"{{3}}[\s\S]*?\"{{3}}|'{{3}}[\s\S]*?'{{3}}|{_QUOTED}""", "string", ""),
    (rf"(?:{'|'.join(keyword.kwlist)})\b", "keyword", ""),
    (r"\d[\d_.]*", "number", ""),
    _CALL,
    (r"\w+", "", ""),
]


def grammars() -> dict[str, Grammar]:
    states: dict[str, Any] = SqlLexer.tokens
    sql = {state: [_rule(*rule) for rule in rules] for state, rules in states.items()}
    sql["root"] = _BEFORE_SQL + sql["root"]
    sql["jinja"], sql["braces"] = _JINJA, [(r"\}", "jinja", "#pop"), *_JINJA[1:]]
    return {"sql": sql, "python": {"root": _PYTHON}}


def _rule(pattern: Any, token: Any, state: str = "") -> Rule:
    if isinstance(pattern, words):
        pattern = f"{pattern.prefix}(?:{'|'.join(pattern.words)}){pattern.suffix}"
    return pattern, next((style for kind, style in _STYLES if token in kind), ""), state
