"""Whether a name that no input has is surely meant as a column, and so is a mistake."""

import re
from collections.abc import Iterable

from sqlglot import exp

# Pseudo-columns, functions with no brackets, and the names that warehouses give to unnamed columns.
_OF_THE_WAREHOUSE = re.compile(
    r"_.*|.*\W.*|(current|connect_by|session|system|utc)_\w+|(sys|local)(date|time\w*)"
    r"|row(num|_id)|[xc](min|max)|(table)?oid|(insert|delete)xid|file(name|_row_number|_index)"
    r"|(col|column|unnamed)_?\d*|f\d+_|case|array|row|exists|default|unknown|infinity|nan",
    re.S,
)
_DATE_PART = re.compile(
    r"[a-z]{1,4}|(iso_?)?(year|quarter|month|week|day|hour|minute|epoch|timezone|centur|decade"
    r"|mill|micro|nano|[mun]sec)\w*|(mon|tues|wednes|thurs|fri|satur|sun)day"
)
_ABOUT_TIME = re.compile("date|time|trunc|extract|day|week|interval")
# Where a bare word may be a keyword, a parameter or a variable.
_TAKE_WORDS = (exp.Anonymous, exp.AnonymousAggFunc, exp.Collate, exp.Kwarg, exp.PropertyEQ)
# What gives columns whose names differ between warehouses.
_NAME_COLUMNS = (exp.Pivot, exp.UDTF, exp.Connect, exp.MatchRecognize, exp.Columns)


def is_surely_a_column(name: str, trees: Iterable[exp.Expr]) -> bool:
    if _OF_THE_WAREHOUSE.fullmatch(name):
        return False
    for tree in trees:
        for node in tree.walk():
            if isinstance(node, _NAME_COLUMNS):
                return False
            if isinstance(node, exp.Table) and isinstance(node.this, exp.Func):
                return False
            if isinstance(node, exp.Column) and _may_be_a_word(name, node):
                return False
    return True


def _may_be_a_word(name: str, column: exp.Column) -> bool:
    parts, parent = [part.name.lower() for part in column.parts], column.parent
    if parts[0] != name:
        return False
    if len(parts) > 1:
        return parts[-1] in ("nextval", "currval")
    if isinstance(parent, _TAKE_WORDS) or column.find_ancestor(exp.Lambda, exp.JSONExtract):
        return True
    return bool(parent and _ABOUT_TIME.search(parent.key) and _DATE_PART.fullmatch(name))
