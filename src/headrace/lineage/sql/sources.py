"""The `from` clause: tables, subqueries, table functions, and the joins between them."""

from collections.abc import Callable
from copy import copy

from sqlglot import exp

from headrace.lineage.sql.expressions import Expressions
from headrace.lineage.sql.names import Frame
from headrace.lineage.sql.pivots import pivoted
from headrace.lineage.sql.values import (
    Table,
    Unsupported,
    Value,
    choosing,
    common_type,
    computed,
    fingerprint,
    opaque,
)

_FLATTEN = ("seq", "key", "path", "index", "value", "this")
_SERIES = (exp.GenerateSeries, exp.ExplodingGenerateSeries)


def _alias_of(node: exp.Expr) -> tuple[str, list[str]]:
    alias = node.args.get("alias")
    if not isinstance(alias, exp.TableAlias):
        return "", []
    return alias.name.lower(), [column.name.lower() for column in alias.columns]


class Sources:
    def __init__(
        self,
        expressions: Expressions,
        query: Callable[[exp.Expr, Frame], Table],
        relation: Callable[[list[str]], Table],
        using_columns_first: bool,
    ) -> None:
        self._expressions = expressions
        self._query = query
        self._relation = relation
        self._using_columns_first = using_columns_first

    def enter(self, node: exp.Expr, frame: Frame) -> None:
        """Make `node`, with any joins attached to it, the frame's first table."""
        frame.joined = self._read(node, frame)
        for join in node.args.get("joins") or ():
            self.join(join, frame)

    def _read(self, node: exp.Expr, frame: Frame) -> Table:
        """The table that one item of the clause gives. Its name is added to the frame."""
        name, names = _alias_of(node)
        inner = node.this
        if isinstance(node, exp.Subquery) and (
            isinstance(inner, exp.Table)
            or (isinstance(inner, exp.Subquery) and inner.args.get("joins"))
        ):
            before = frame.joined
            self.enter(inner, frame)
            table, frame.joined = frame.joined.renamed(names), before
        elif isinstance(node, exp.Subquery):
            neighbours = copy(frame)
            neighbours.is_fallback = True
            table = self._query(inner, neighbours).distinct_names().renamed(names)
        elif isinstance(node, exp.Lateral) and isinstance(inner, exp.Subquery):
            name, names = (name, names) if name else _alias_of(inner)
            table = self._query(inner.this, frame).distinct_names().renamed(names)
        elif isinstance(node, exp.Values):
            table = self.rows_of(node, frame).renamed(names)
        elif isinstance(node, exp.Table) and isinstance(inner, exp.Identifier | exp.Dot):
            parts = [part.name.lower() for part in node.parts]
            table, name = self._named(parts, frame).renamed(names), name or parts[-1]
        elif isinstance(inner, exp.DynamicIdentifier) and inner.this.is_string:
            parts = [part.strip('"') for part in inner.name.lower().split(".")]
            table, name = self._named(parts, frame).renamed(names), name or parts[-1]
        else:
            table = self._function(node, frame, name, names)
        for key in ("sample", "when", "version"):
            if clause := node.args.get(key):
                table = table.chosen_by(self._expressions.values([clause], frame), "filter")
        for pivot in node.args.get("pivots") or ():
            table = self.pivot(table, name, pivot, frame)
            name = _alias_of(pivot)[0] or name
        if name:
            frame.tables[name] = table
        return table

    def pivot(self, table: Table, name: str, pivot: exp.Expr, frame: Frame) -> Table:
        alone = Frame(frame.findings, frame.ctes, frame.outer)
        alone.joined, alone.tables = table, frame.tables | {name: table}
        return pivoted(table, pivot, alone, self._expressions).renamed(_alias_of(pivot)[1])

    def _named(self, parts: list[str], frame: Frame) -> Table:
        if len(parts) == 1 and parts[0] in frame.ctes:
            return frame.ctes[parts[0]]
        if len(parts) > 1 and frame.table(parts[0]) is not None:
            # `from orders as o, o.items` reads an array, unless a relation has that name.
            table = self._relation(parts)
            if not table.rows:
                value = frame.resolve(parts)
                return Table([], [opaque(value)]).chosen_by(value, "join")
        return self._relation(parts)

    def rows_of(self, node: exp.Values, frame: Frame) -> Table:
        rows = [
            row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions
        ]
        columns = []
        for at, cells in enumerate(zip(*rows, strict=False)):
            values = [self._expressions.value(cell, frame) for cell in cells]
            value = computed(values, type=common_type([each.type for each in values]))
            columns.append((f"column{at + 1}", value))
        # Warehouses number unnamed columns in different ways.
        rests = [] if _alias_of(node)[1] else [opaque(computed([value for _, value in columns]))]
        return Table(columns, rests, (), f"values {len(rows)}")

    def _function(self, node: exp.Expr, frame: Frame, name: str, names: list[str]) -> Table:
        call = node if isinstance(node, exp.Unnest) else node.this
        if not isinstance(call, exp.Func):
            raise Unsupported(f"it reads from a {node.key} that cannot be followed")
        arguments = Frame(frame.findings, frame.ctes, frame)
        given = [part for part in call.iter_expressions() if part.arg_key not in ("alias", "joins")]
        called = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
        if called in ("query", "query_table"):
            raise Unsupported(f"it reads from {called}()")
        value = computed([self._expressions.values(given, arguments)], called)
        # The elements may be structs, whose fields are then columns.
        is_open = not names or (isinstance(call, exp.Unnest) and not name)
        if not names and isinstance(call, exp.Explode) and isinstance(node, exp.TableFromRows):
            names, is_open = list(_FLATTEN), False
        elif not names and isinstance(call, exp.SplitToTable):
            names, is_open = ["seq", "index", "value"], False
        elif not names and isinstance(call, exp.Generator):
            is_open = False
        elif not names and isinstance(call, exp.ExplodingGenerateSeries):
            names, is_open = [name or "generate_series"], False
        elif not names and isinstance(call, _SERIES):
            names = ["range" if call.args.get("is_end_exclusive") else "generate_series"]
            is_open = False
        elif not isinstance(call, (*_SERIES, exp.Explode, exp.Unnest, exp.Generator)):
            is_open = True
        if offset := call.args.get("offset"):
            names = [*names, offset.name.lower() if isinstance(offset, exp.Expr) else "offset"]
        columns = [(each, computed([value], str(at))) for at, each in enumerate(names)]
        return Table(columns, [opaque(value)] * is_open).chosen_by(value, "join")

    def join(self, join: exp.Expr, frame: Frame) -> None:
        """Add a join, or a lateral view, to the frame."""
        is_view = not isinstance(join, exp.Join)
        item = join if is_view else join.this
        left = frame.joined
        self.enter(item, frame)
        right = frame.joined
        how = [join.text(key).lower() for key in ("side", "kind", "method")]
        shared = [each.name.lower() for each in join.args.get("using") or ()]
        conditions: list[Value] = []
        if how[2] == "natural":
            if left.is_open or right.is_open:
                conditions += [left.everything(), right.everything()]
            shared = [name for name, _ in left.columns if right.listed(name)]
        merged = {}
        for name in shared:
            pair = [frame.column_of(left, name), frame.column_of(right, name)]
            conditions += pair
            both = computed(pair, type=common_type([value.type for value in pair]))
            merged[name] = both if how[0] == "full" else pair[how[0] == "right"]
        if self._using_columns_first:
            columns = [*merged.items(), *(c for c in left.columns if c[0] not in merged)]
        else:
            columns = [(name, merged.get(name, value)) for name, value in left.columns]
            columns += [pair for pair in merged.items() if left.listed(pair[0]) is None]
        columns += [pair for pair in right.columns if pair[0] not in merged]
        frame.joined = Table(columns, [*left.rests, *right.rests])
        clauses = [join.args.get("on"), join.args.get("match_condition")]
        condition = computed([*conditions, self._expressions.values(clauses, frame)])
        shown = left if how[1] in ("semi", "anti") else frame.joined
        words = [word for word in how if word not in ("", "inner", "outer", "cross")]
        words += ["outer"] * bool(item.args.get("outer"))
        frame.joined = Table(
            shown.columns,
            shown.rests,
            left.rows | right.rows | choosing(condition, "join"),
            fingerprint([left.mark, right.mark, condition.mark, *words]),
        )
