"""From an expression to the value that it stands for."""

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from headrace.lineage.sql.names import Frame
from headrace.lineage.sql.types import Types
from headrace.lineage.sql.values import (
    Input,
    Table,
    Unsupported,
    Value,
    computed,
    fingerprint,
    opaque,
)

# Functions that turn one row into several, even in a select list.
_MULTIPLIERS = (exp.Explode, exp.Unnest, exp.ExplodingGenerateSeries, exp.Inline)
_MULTIPLIER_NAMES = re.compile(
    r"jsonb?_(array_elements|each|object_keys|to_recordset|path_query$)|regexp_split_to_table"
    r"|regexp_matches|generate_subscripts|string_to_table|stack$|unlist$|(pos)?explode|inline"
)
_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
# How the walk treats each class of node. Most only have their arguments visited.
_PLAIN, _COLUMN, _LITERAL, _NAME, _PAREN, _AGGREGATE, _SPECIAL = range(7)
_SPECIALS = (
    *(*_QUERIES, *_MULTIPLIERS, exp.Star, exp.Count, exp.Window, exp.Columns, exp.Anonymous),
    *(exp.Comprehension, exp.PositionalColumn, exp.Parameter, exp.Exists, exp.DynamicIdentifier),
)


def name_parts(column: exp.Column) -> list[str]:
    args = column.args
    if "table" not in args or args["table"] is None:
        return [column.name.lower()]
    return [
        part.name.lower() for key in ("catalog", "db", "table", "this") if (part := args.get(key))
    ]


def star_of(node: exp.Expr) -> exp.Star | None:
    """The star in `*`, `t.*` or `(value).*`."""
    for part in (node, node.this if isinstance(node, exp.Column) else None):
        if isinstance(part, exp.Star):
            return part
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Star):
        return node.expression
    return None


def _treatment(kind: type) -> int:
    for classes, treatment in (
        (exp.Column, _COLUMN),
        (exp.Literal, _LITERAL),
        ((exp.Identifier, exp.Var), _NAME),
        (exp.Paren, _PAREN),
        (_SPECIALS, _SPECIAL),
        (exp.AggFunc, _AGGREGATE),
    ):
        if issubclass(kind, classes):
            return treatment
    return _PLAIN


class Expressions:
    def __init__(self, types: Types, query: Callable[[exp.Expr, Frame], Table]) -> None:
        self._types = types
        self._query = query
        self._treatments: dict[type, int] = {}
        # While `columns(...)` is being expanded, the column that it stands for.
        self.expanding: Value | None = None

    def value(self, node: exp.Expr, frame: Frame) -> Value:
        while isinstance(node, exp.Paren | exp.Alias):
            node = node.this
        if type(node) is exp.Column and type(node.this) is exp.Identifier:
            return frame.resolve(name_parts(node))
        if isinstance(node, exp.Columns) and self.expanding:
            return self.expanding
        types: dict[int, str | None] = {}
        inputs, mark = self._walk([node], frame, types)
        kind = self._types.of(node, types)
        if isinstance(node, exp.Cast) and type(node.this) is exp.Column:
            source = self.value(node.this, frame)
            if kind is None or kind == source.type:  # A cast that changes nothing.
                return Value(source.inputs, mark, source.type)
        return Value(inputs, mark, kind)

    def values(self, nodes: list[Any], frame: Frame) -> Value:
        """One value computed from several expressions."""
        return Value(*self._walk([node for node in nodes if node], frame, {}))

    def _walk(
        self, pending: list[Any], frame: Frame, types: dict[int, str | None]
    ) -> tuple[frozenset[Input], str]:
        inputs: set[Input] = set()
        words: list[str] = []
        treatments = self._treatments
        while pending:
            node = pending.pop()
            treatment = treatments.get(type(node))
            if treatment is None:
                treatment = treatments[type(node)] = _treatment(type(node))
            value = None
            if treatment == _COLUMN:
                value = self._column(node, frame)
                types[id(node)] = value.type
            elif treatment == _LITERAL:
                words.append(repr(node.this) if node.is_string else node.this)
                continue
            elif treatment == _NAME:
                words.append(node.name if node.args.get("quoted") else node.name.lower())
                continue
            elif treatment == _PAREN:
                pending.append(node.this)
                continue
            elif treatment == _AGGREGATE:
                frame.aggregates = True
            elif treatment == _SPECIAL:
                value = self._special(node, frame)
            if value is None:
                _open(node, words, pending)
            else:
                inputs |= value.inputs
                words.append(value.mark)
        return frozenset([(node, name, True) for node, name, _ in inputs]), fingerprint(words)

    def _arguments(self, node: exp.Expr, frame: Frame) -> Value:
        words: list[str] = []
        pending: list[Any] = []
        _open(node, words, pending)
        return computed([self.values(pending, frame)], *words)

    def _column(self, node: exp.Column, frame: Frame) -> Value:
        if isinstance(node.this, exp.Star):
            return self.starred(node, frame).everything()
        if isinstance(node.this, exp.Parameter):
            return _at_position(frame.table(node.table.lower()) or frame.joined, node.this.name)
        return frame.resolve(name_parts(node))

    def _special(self, node: exp.Expr, frame: Frame) -> Value | None:
        """The value of a node that needs care, or None to visit its arguments as usual."""
        if isinstance(node, exp.Anonymous):
            if not _MULTIPLIER_NAMES.match(node.name.lower()):
                return computed([self.values(node.expressions, frame)], node.name.lower())
        elif isinstance(node, exp.Count):
            frame.aggregates = True
            return Value(mark="count") if isinstance(node.this, exp.Star) else None
        elif isinstance(node, exp.Window):
            return self._window(node, frame)
        elif isinstance(node, exp.Exists) and isinstance(node.this, _QUERIES):
            return computed([self._query(node.this, frame).row_value()], "exists")
        elif isinstance(node, _QUERIES):
            table = self._query(node, frame)
            return computed([table.everything(), table.row_value()])
        elif isinstance(node, exp.Star):
            is_field = isinstance(node.parent, exp.Dot | exp.Bracket)
            return None if is_field else self.starred(node, frame).everything()
        elif isinstance(node, exp.Columns):
            return self.expanding or self.matched(node, frame).everything()
        elif isinstance(node, exp.Comprehension):
            inner = Frame(frame.findings, frame.ctes, frame)
            variables = filter(None, (node.expression, node.args.get("position")))
            inner.aliases = {each.name.lower(): Value(mark="item") for each in variables}
            body = self.values([node.this, node.args.get("condition")], inner)
            return computed([body, self.value(node.args["iterator"], frame)])
        elif isinstance(node, exp.PositionalColumn | exp.Parameter):
            return _at_position(frame.joined, node.name) if node.name.isdecimal() else None
        elif isinstance(node, exp.DynamicIdentifier):
            return computed([frame.joined.everything()], node.name)
        if isinstance(node, (*_MULTIPLIERS, exp.Anonymous)):
            frame.multipliers.append(self._arguments(node, frame))
            return frame.multipliers[-1]
        return None

    def _window(self, node: exp.Window, frame: Frame) -> Value:
        aggregates, parts = frame.aggregates, []
        window: Any = node
        seen: set[str] = set()
        while window is not None:
            given = [window.args.get(key) for key in ("order", "spec")]
            parts += [*(window.args.get("partition_by") or ()), exp.Null(), *given]
            base = window.args["alias"].name.lower() if window.args.get("alias") else ""
            window = None if base in seen else frame.windows.get(base)
            seen.add(base)
        value = computed([self.values([node.this, *parts], frame)], "over")
        frame.aggregates = aggregates
        return value

    def starred(self, node: exp.Expr, frame: Frame) -> Table:
        """The columns of a star, after its exclude, replace, rename and ilike."""
        star = star_of(node)
        assert star is not None
        if isinstance(node, exp.Star):
            table = frame.joined
        else:
            owner = node.this.unnest() if isinstance(node, exp.Dot) else None
            if isinstance(node, exp.Column):
                parts = name_parts(node)[:-1]
            else:
                parts = name_parts(owner) if isinstance(owner, exp.Column) else []
            found = frame.table(parts[-1]) if parts else None
            if found is None:
                return self._fields(self.value(owner, frame) if owner else frame.resolve(parts))
            table = found
        return self._modified(table, star, frame) if any(star.args.values()) else table

    def _fields(self, struct: Value) -> Table:
        names = self._types.fields(struct.type)
        columns = [(name, computed([struct], name, type=kind)) for name, kind in names]
        return Table(columns, [] if columns else [opaque(struct)])

    def _modified(self, table: Table, star: exp.Star, frame: Frame) -> Table:
        whole = table
        if pattern := star.args.get("ilike"):
            wanted = re.escape(pattern.name.lower()).replace("%", ".*").replace("_", ".")
            table = table.holding([c for c in table.columns if re.fullmatch(wanted, c[0])])
        for gone in star.args.get("except_") or ():
            name = gone.name.lower()
            if isinstance(gone, exp.Column) and gone.table:
                pair = (name, self.value(gone, frame))
                table = table.holding([other for other in table.columns if other != pair])
            else:
                frame.column_of(whole, name)  # Excluding a column that is gone is an error.
                table = table.without([name])
        for alias in star.args.get("replace") or ():
            name = alias.alias.lower()
            frame.column_of(whole, name)
            table = _substituted(table, name, name, self.value(alias.this, frame))
        for alias in star.args.get("rename") or ():
            name = alias.this.name.lower()
            table = _substituted(table, name, alias.alias.lower(), frame.column_of(table, name))
        return table

    def matched(self, node: exp.Columns, frame: Frame) -> Table:
        """The columns that `columns(...)` picks."""
        chooser, table = node.this, frame.joined
        if star_of(chooser):
            return self.starred(chooser, frame)
        if isinstance(chooser, exp.Array) and all(e.is_string for e in chooser.expressions):
            names = [each.name.lower() for each in chooser.expressions]
            return Table([(name, frame.column(name)) for name in names])
        if chooser.is_string:
            try:
                return table.holding(
                    [c for c in table.columns if re.search(chooser.name, c[0], re.I)]
                )
            except re.error:
                pass
        raise Unsupported("it picks columns by a rule that cannot be followed")


def _open(node: exp.Expr, words: list[str], pending: list[Any]) -> None:
    """Queue a node's arguments, and note enough of its shape to tell it from any other."""
    words.append(node.key)
    for key, argument in node.args.items():
        if argument is None or argument is False:
            continue
        if isinstance(argument, exp.Expr):
            words.append(key)
            pending.append(argument)
        elif type(argument) is not list:
            words.append(f"{key}={argument}")
        elif argument:
            words.append(f"{key}{len(argument)}")
            for item in argument:
                if isinstance(item, exp.Expr):
                    pending.append(item)
                else:
                    words.append(str(item))


def _substituted(table: Table, old: str, new: str, value: Value) -> Table:
    columns = [(new, value) if pair[0] == old else pair for pair in table.columns]
    if table.listed(old) is None:
        columns.append((new, value))
    return table.without([old]).holding(columns)


def _at_position(table: Table, position: str) -> Value:
    if position.isdecimal() and not table.is_open and 0 < int(position) <= len(table.columns):
        return table.columns[int(position) - 1][1]
    return computed([table.everything()], position)
