"""Find the tables that a model's code names outright, without compiling it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

# Each Jinja tag becomes a run of one character, so that offsets hold and SQL can be tokenised.
_KNOWN, _VAR, _OPAQUE = "\x01", "\x02", "\x03"
_TAG = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)", re.S)
_CALL = re.compile(r"\{\{-?\s*(?:(config)\s*\(|(var)\s*\(|(?:ref|source)\s*\(|this\b)")
_PART = r"""(?:\w+(?:-\w+)*|"[^"\n]*"|'\w+'|`[^`\n]*`|\[[A-Za-z_][\w ]*\])"""
_NAME = rf"{_PART}(?:\.{_PART})*"
# In some warehouses a backslash escapes a quote. Before a letter, it is taken to.
_STRING = r"'(?:\\'(?=\w)|[^'])*+'"
_TARGET = re.compile(rf"\b(?:from|join)\s+(\w+|[^\s({_KNOWN}{_OPAQUE}])(\.?)", re.I)
_DEFINED = re.compile(
    r"""\b(\w++)["`\]]?\s*(?:\([\w\s,"`]*\)\s*)?\bas\s*(?:(?:not\s+)?materialized\s*)?[(\x03]"""
)
_CALLS_WITH_FROM = frozenset({"extract", "trim", "substring", "substr", "overlay", "position"})
_NOT_TABLES = frozenset({"lateral", "values", "unnest", "table", "only", "dual", "select"})
_NOT_TABLES |= {"first", "last"}


class _Level(Struct):
    """What is known inside one pair of brackets."""

    opener: str = ""
    has_select: bool = False
    tokens: int = 0


def hard_coded(code: str, comments: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Each table name or var() after FROM or JOIN, with its line."""
    sql = _TAG.sub(_mask, code)
    targets = _TARGET.findall(sql)
    if not targets:
        return
    defined = set(_DEFINED.findall(sql.lower()))
    if all(name.lower() in defined and not dot for name, dot in targets):
        return
    starts = "|".join(map(re.escape, filter(None, comments))) or "--"
    comment = rf"((?:{starts})[^\n]*|/\*.*?(?:\*/|\Z))"
    pattern = rf"{comment}|{_NAME}|{_STRING}|{_KNOWN}+|{_VAR}+|{_OPAQUE}+|\S"
    tokens = [token for token in re.finditer(pattern, sql, re.S) if not token[1]]
    words = [token[0].lower() for token in tokens]
    positions, macros_define = _targets(words)
    defined |= _names_of_queries(words)
    aliases = _aliases(words, positions)
    for index in positions:
        token, word = tokens[index], words[index]
        if word[0] == _VAR:
            is_table = not sql.startswith((".", "_"), token.end())
        elif sql.startswith((".", _KNOWN, _VAR, _OPAQUE), token.end()):
            is_table = False  # Jinja supplies the rest of the name.
        elif words[index + 1 : index + 2] == ["("] or word in _NOT_TABLES:
            is_table = False
        elif "." in word and word[0] != "'":
            first = word.partition(".")[0]
            # `join orders.items` unnests a column of something that the query already reads.
            is_table = first not in aliases or word.count(".") > 1 or words[index - 1] == "from"
        else:
            name = word.strip("\"`[]'")
            is_name = len(word) > 1 or word.isalpha()
            is_table = is_name and word[0] not in (_KNOWN, _OPAQUE) and not word[0].isdigit()
            is_table = is_table and name not in defined and not macros_define
        if is_table:
            text = " ".join(code[token.start() : token.end()].split())
            yield text, code.count("\n", 0, token.start()) + 1


def _mask(tag: re.Match[str]) -> str:
    text = tag[0]
    call = _CALL.match(text)
    if text[1] != "{" or (call and call[1]):
        return " " * len(text)
    return (_OPAQUE if call is None else _VAR if call[2] else _KNOWN) * len(text)


def _targets(words: list[str]) -> tuple[list[int], bool]:
    """Where a table is expected, and whether a macro stands where it could define a CTE."""
    found, macros_define = [], False
    levels = [_Level("as")]
    for index, word in enumerate(words[:-1]):
        level, before = levels[-1], words[index - 1] if index else ""
        if word == "(":
            levels.append(_Level(before))
        elif word == ")" and len(levels) > 1:
            levels.pop()
        elif word in ("select", "delete"):
            level.has_select = True
        elif word[0] == _OPAQUE and level.opener == "as" and not level.has_select:
            macros_define |= words[index + 1] != ")"
        elif word == "join":
            found += [index + 1] * (before != "array")
        elif word == "from" and before != "distinct" and level.opener not in _CALLS_WITH_FROM:
            found += [index + 1] * (level.has_select or not level.tokens or before == ")")
        level.tokens += 1
    return found, macros_define


def _names_of_queries(words: list[str]) -> set[str]:
    """CTEs whose name and `as (` have a comment between them."""
    triples = zip(words, words[1:], words[2:], strict=False)
    return {name.strip('"`[]') for name, keyword, then in triples if (keyword, then) == ("as", "(")}


def _aliases(words: list[str], positions: list[int]) -> set[str]:
    found = set()
    for index in positions:
        following = [word for word in words[index + 1 : index + 3] if word != "as"]
        found |= {words[index], *following[:1]}
    return found
