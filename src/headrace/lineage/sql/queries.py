"""From a query to the table that it gives."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from headrace.lineage.sql.expressions import Expressions, star_of
from headrace.lineage.sql.names import Findings, Frame
from headrace.lineage.sql.sources import Sources
from headrace.lineage.sql.types import Types
from headrace.lineage.sql.values import (
    Columns,
    Rest,
    Table,
    Unsupported,
    Value,
    computed,
    either,
    fingerprint,
    opaque,
)
from headrace.lineage.trace import UNLISTED

_AGGREGATES = (exp.AggFunc, exp.Filter, exp.WithinGroup, exp.Window)
_NAMED_AFTER_COLUMN = (exp.Column, exp.Dot, exp.Cast, exp.Paren)


class Queries:
    def __init__(
        self,
        grammar: Dialect,
        types: Types,
        relation: Callable[[list[str]], Table],
        using_columns_first: bool,
    ) -> None:
        self.findings = Findings()
        self._grammar = grammar
        self._expressions = Expressions(types, self.query)
        self._sources = Sources(self._expressions, self.query, relation, using_columns_first)
        self._picks_columns = False

    def statement(self, node: exp.Expr, sql: str) -> Table:
        self._picks_columns = "columns" in sql.lower()
        return self.query(node, Frame(self.findings, {})).distinct_names()

    def over(self, table: Table, nodes: list[exp.Expr]) -> Value:
        """The value of expressions over a table's columns."""
        frame = Frame(self.findings, {})
        frame.joined = table
        return self._expressions.values(nodes, frame)

    def query(self, node: exp.Expr, outer: Frame) -> Table:
        frame = Frame(self.findings, outer.ctes, outer)
        if clause := node.args.get("with_"):
            outer = self._with(clause, outer)
            frame.ctes = outer.ctes
        if isinstance(node, exp.Select):
            return self._select(node, frame)
        if isinstance(node, exp.SetOperation):
            table = self._set_operation(node, outer)
        elif isinstance(node, exp.Subquery):
            table = self.query(node.this, outer)
        elif isinstance(node, exp.Pivot):
            self._sources.enter(node.this, frame)
            table = self._sources.pivot(frame.joined, "", node, frame)
        elif isinstance(node, exp.Values | exp.Table):
            self._sources.enter(node, frame)
            table = frame.joined
        else:
            raise Unsupported(f"it is not a query ({node.key})")
        frame.joined = table
        return self._ordered(node, table, frame)

    def _with(self, clause: exp.Expr, outer: Frame) -> Frame:
        ctes = dict(outer.ctes)
        frame = Frame(self.findings, ctes, outer)
        for cte in clause.expressions:
            name, body = cte.alias.lower(), cte.this
            names = [each.lower() for each in cte.alias_column_names]
            inner = body.unnest()
            if isinstance(inner, exp.SetOperation) and _is_recursive(inner, name, clause, ctes):
                self._recursive(inner, name, names, ctes, frame)
            else:
                ctes[name] = self.query(body, frame).distinct_names().renamed(names)
        return frame

    def _recursive(
        self, union: exp.Expr, name: str, names: list[str], ctes: dict[str, Table], frame: Frame
    ) -> None:
        """Repeat the step until it reaches no new input."""
        anchor = union.this
        while isinstance(anchor, exp.SetOperation) and _reads(anchor, name):
            anchor = anchor.this
        if clause := union.args.get("with_"):
            table = self.query(anchor, self._with(clause, frame))
        else:
            table = self.query(anchor, frame)
        ctes[name], marked = table.renamed(names), None
        while True:
            before, ctes[name] = ctes[name], self.query(union, frame).renamed(names)
            marked = marked or ctes[name]
            if reach(before) == reach(ctes[name]):
                break
        ctes[name] = with_marks_of(marked, ctes[name])

    def _set_operation(self, node: exp.Expr, outer: Frame) -> Table:
        chain = [node]  # A long union is a deep tree.
        while isinstance(left := chain[-1].this, exp.SetOperation) and not (
            left.args.get("with_") or left.args.get("limit")
        ):
            chain.append(left)
        table = self.query(chain[-1].this, outer)
        for step in reversed(chain):
            right = self.query(step.expression, outer)
            by_name = bool(step.args.get("by_name"))
            both = stacked(table, right, by_name)
            if isinstance(step, exp.Union):
                table = both
            else:
                table = Table(table.columns, table.rests, both.rows, both.mark)
                table = table.chosen_by(both.everything(), "filter", step.key)
            if step.args.get("distinct"):
                table = table.chosen_by(both.everything(), "group")
        return table

    def _select(self, node: exp.Select, frame: Frame) -> Table:
        args, expressions = node.args, self._expressions
        for item in node.expressions:
            if isinstance(item, exp.Alias):
                frame.ahead.setdefault(item.alias.lower(), partial(expressions.value, item, frame))
        if source := args.get("from_"):
            self._sources.enter(source.this, frame)
        for join in (*(args.get("laterals") or ()), *(args.get("joins") or ())):
            self._sources.join(join, frame)
        for pivot in args.get("pivots") or ():
            frame.joined = self._sources.pivot(frame.joined, "", pivot, frame)
        if match := args.get("match"):
            matched = computed([frame.joined.everything()], match.sql(self._grammar))
            frame.joined = frame.joined.holding([], [opaque(matched)]).chosen_by(matched, "group")
            frame.tables[match.alias.lower()] = frame.joined
        if connect := args.get("connect"):
            frame.joined = frame.joined.chosen_by(expressions.values([connect], frame), "join")
        frame.windows = {each.name.lower(): each for each in args.get("windows") or ()}
        frame.aggregates, frame.multipliers, frame.is_joining = False, [], False
        table = frame.joined.holding(*self._select_list(node, frame))
        if frame.multipliers:
            table = table.chosen_by(computed(frame.multipliers), "join")
        if frame.aggregates and not args.get("group"):
            table = table.chosen_by(Value(), "group")
        for key in ("where", "prewhere", "sample"):
            if clause := args.get(key):
                table = table.chosen_by(expressions.values([clause], frame), "filter")
        frame.aliases_compete = True
        if group := args.get("group"):
            table = table.chosen_by(self._group(group, node, table, frame), "group")
        for key, kind in (("having", "filter"), ("qualify", "qualify")):
            if clause := args.get(key):
                table = table.chosen_by(expressions.values([clause], frame), kind, key)
        if distinct := args.get("distinct"):
            on = distinct.args.get("on")
            keys = self._keys(on.expressions or [on], table, frame) if on else table.everything()
            table = table.chosen_by(keys, "group", "distinct")
        if args.get("kind") == "STRUCT":
            table = table.holding(table.columns, [*table.rests, opaque(table.everything())])
        return self._ordered(node, table, frame)

    def _select_list(self, node: exp.Select, frame: Frame) -> tuple[Columns, list[Rest]]:
        columns: Columns = []
        rests: list[Rest] = []
        for item in node.expressions:
            if star_of(item):
                table = self._expressions.starred(item, frame)
            elif self._picks_columns and (picker := _picker(item)):
                table = self._expanded(item, picker, frame)
            elif isinstance(item, exp.Aliases):
                value = self._expressions.value(item.this, frame)
                table = Table([(e.name.lower(), computed([value], e.name)) for e in item.aliases])
            else:
                multipliers = len(frame.multipliers)
                if isinstance(item, exp.Alias):
                    frame.ahead.pop(item.alias.lower(), None)
                value = self._expressions.value(item, frame)
                if isinstance(item, exp.Alias):
                    name = item.alias.lower()
                    frame.aliases[name] = value
                elif len(frame.multipliers) > multipliers:  # It may give several columns.
                    rests.append(opaque(value))
                    continue
                else:
                    name = item.output_name if isinstance(item, _NAMED_AFTER_COLUMN) else ""
                    name = (name or item.sql(self._grammar, comments=False)).lower()
                columns.append((name, value))
                if UNLISTED in name:
                    rest = Rest(value) if name == UNLISTED else opaque(value)
                    rests.append(rest._replace(excluded=frozenset(dict(frame.joined.columns))))
                continue
            columns += table.columns
            rests += table.rests
        if gone := node.args.get("exclude"):
            table = Table(columns, rests).without([each.name.lower() for each in gone])
            return table.columns, list(table.rests)
        return columns, rests

    def _expanded(self, item: exp.Expr, picker: exp.Columns, frame: Frame) -> Table:
        """`max(columns('a.*'))` gives one column for each match."""
        table, expressions = self._expressions.matched(picker, frame), self._expressions
        if item is picker:
            return table
        columns = []
        for name, value in table.columns:
            expressions.expanding = value
            if item.alias:
                match = re.search(picker.this.name if picker.this.is_string else ".*", name, re.I)
                groups = [name, *(match.groups("") if match else ())]
                name = item.alias.lower()
                for number, text in enumerate(groups):
                    name = name.replace(f"\\{number}", text)
            columns.append((name, expressions.value(item, frame)))
            expressions.expanding = None
        return Table(columns, [opaque(expressions.value(item, frame))] if table.is_open else [])

    def _group(self, group: exp.Expr, node: exp.Select, table: Table, frame: Frame) -> Value:
        keys = list(group.iter_expressions())
        if keys or not group.args.get("all"):
            return self._keys(keys, table, frame)
        values = []
        for item in node.expressions:
            if star_of(item):
                values.append(self._expressions.starred(item, frame).everything())
            elif not item.find(*_AGGREGATES):
                values.append(self._expressions.value(item, frame))
            else:
                outside = item.walk(prune=lambda each: isinstance(each, (*_AGGREGATES, exp.Query)))
                found = [each for each in outside if isinstance(each, exp.Column)]
                values += [self._expressions.value(each, frame) for each in found]
        return computed(values)

    def _keys(self, nodes: list[Any], table: Table, frame: Frame) -> Value:
        """The keys of a grouping or an order, which may be positions in the select list."""
        values = []
        for node in nodes:
            if isinstance(node, exp.Ordered):
                how = [str(bool(node.args.get(key))) for key in ("desc", "nulls_first")]
                values.append(computed([self._keys([node.this], table, frame)], *how))
            elif isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
                values.append(computed([self._keys(node.expressions, table, frame)], node.key))
            elif node.is_int and not table.is_open and 0 < int(node.name) <= len(table.columns):
                values.append(table.columns[int(node.name) - 1][1])
            elif node.is_int or (isinstance(node, exp.Var) and node.name.lower() == "all"):
                values.append(computed([table.everything()], node.name))
            else:
                values.append(self._expressions.value(node, frame))
        return computed(values)

    def _ordered(self, node: exp.Expr, table: Table, frame: Frame) -> Table:
        args = node.args
        limits = [args[key] for key in ("limit", "offset") if args.get(key)]
        if order := args.get("order"):
            # Here a name in the output comes before one in the input.
            output = Frame(self.findings, frame.ctes, frame)
            output.joined, output.windows = (
                table.distinct_names().holding(table.columns, []),
                frame.windows,
            )
            output.aliases, output.aliases_compete = dict(frame.joined.columns), True
            keys = self._keys(order.expressions, table, output)
            # An inner order decides what an outer limit, list or row number gives.
            if limits or args.get("distinct") or node.parent is not None:
                table = table.chosen_by(keys, "order")
        if limits:
            table = table.chosen_by(self._expressions.values(limits, frame), "filter")
        return table


def stacked(left: Table, right: Table, by_name: bool) -> Table:
    """The rows of one table after those of another."""
    rests = [*left.rests, *right.rests]
    aligned = left.is_ordered and right.is_ordered and len(left.columns) == len(right.columns)
    if by_name or ((left.is_open or right.is_open) and not aligned):
        # By position, with the order unknown, any column of the second may lie under any name.
        anything = [] if by_name else [right.everything()]
        names = dict.fromkeys(name for name, _ in left.columns + right.columns * by_name)
        columns = [
            (name, either([*_under(left, name), *_under(right, name), *anything])) for name in names
        ]
        if not by_name:
            rests = [*rests, *map(opaque, anything)] if left.is_open else list(left.rests)
    elif len(left.columns) != len(right.columns):
        raise Unsupported(f"it stacks {len(left.columns)} columns on {len(right.columns)}")
    else:
        pairs = zip(left.columns, right.columns, strict=True)
        columns = [(name, either([first, second])) for (name, first), (_, second) in pairs]
    return Table(columns, rests, left.rows | right.rows, fingerprint([left.mark, right.mark]))


def _under(table: Table, name: str) -> list[Value]:
    value = table.listed(name)
    return table.guesses(name) if value is None else [value]


def reach(table: Table) -> object:
    """What a table depends on, to tell when repeating a step adds nothing."""
    rests = {each for rest in table.rests for each in rest.value.inputs}
    return [value.inputs for _, value in table.columns], rests, table.rows


def with_marks_of(marked: Table, table: Table) -> Table:
    """Keep the marks of the first round, so that they do not depend on the number of rounds."""
    pairs = zip(table.columns, marked.columns, strict=False)
    columns = [(name, value._replace(mark=first.mark)) for (name, value), (_, first) in pairs]
    return Table(columns, table.rests, table.rows, marked.mark)


def _picker(item: exp.Expr) -> exp.Columns | None:
    for node in item.walk(prune=lambda each: isinstance(each, exp.Query)):
        if isinstance(node, exp.Columns) and not node.args.get("unpack"):
            return node
    return None


def _reads(node: exp.Expr, name: str) -> bool:
    return any(table.name.lower() == name and not table.db for table in node.find_all(exp.Table))


def _is_recursive(union: exp.Expr, name: str, clause: exp.Expr, ctes: Mapping[str, Table]) -> bool:
    # Some warehouses do not need the keyword.
    return (bool(clause.args.get("recursive")) or name not in ctes) and _reads(union, name)
