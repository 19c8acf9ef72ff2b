"""From a node's compiled SQL to its trace."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError

from headrace.lineage.request import Branch, Parent, Request, names_of
from headrace.lineage.sql.doubts import is_surely_a_column
from headrace.lineage.sql.leniency import liberties, slips
from headrace.lineage.sql.queries import Queries, reach, stacked, with_marks_of
from headrace.lineage.sql.types import Types
from headrace.lineage.sql.values import (
    ROWS,
    Input,
    Rest,
    Table,
    Unsupported,
    Value,
    computed,
    either,
    opaque,
)
from headrace.lineage.trace import ALL, UNLISTED, Column, Edge, Missing, Trace, Unknown

NESTING = 150
LOOSE_JOINS = 12
_JOINS = re.compile(
    r"'[^']*+'|--[^\n]*+|\b(?:(?:cross|natural|positional)(?:\s+\w+){0,2}?\s+join"
    r"|(join)|(on|using|union|where))\b",
    re.I,
)
_NOT_ONE_ROW = (exp.Window, exp.Explode, exp.Unnest, exp.ExplodingGenerateSeries, exp.Columns)
# Nesting without brackets: types within types, and queries that start with `from`.
_UNBRACKETED = re.compile(rf"(?:\b(?:array|struct|map)\s*+<[^<>]*?|\bfrom\s++){{{NESTING}}}", re.I)
_BRACKETS = re.compile(r"'[^']*+'|--[^\n]*+|([(\[{]|\bcase\b)|([)\]}]|\bend\b)", re.I)


class Analyser:
    """One for each grammar: it keeps what can be shared between nodes."""

    def __init__(self, grammar: str) -> None:
        self._grammar = Dialect.get_or_raise(grammar)
        self._types = Types(self._grammar)

    def analyse(self, request: Request) -> Trace:
        """A trace that failed outright has `unknown` and no `mark`."""
        try:
            with _quiet():
                return self._trace(request)
        except ParseError as error:
            found = error.errors[0] if error.errors else {}
            place = f" at line {found.get('line')}, near '{found.get('highlight')}'" * bool(found)
            unknown = Unknown("syntax", f"its compiled SQL cannot be parsed{place}")
        except SqlglotError:
            unknown = Unknown("syntax", "its compiled SQL cannot be parsed")
        except Unsupported as error:
            unknown = Unknown("unsupported", str(error))
        except RecursionError:
            unknown = Unknown("unsupported", "its SQL is nested too deeply")
        except (AttributeError, LookupError, TypeError, ValueError):
            # The parser accepts much that is not SQL, and gives trees with parts missing.
            unknown = Unknown("unsupported", "its SQL has a form that cannot be followed")
        return Trace(unknown=unknown)

    def one_row(self, sql: str) -> list[str]:
        """The names of a query's columns, if it gives exactly one row whatever the data."""
        try:
            with _quiet():
                query = self._parse(sql)
        except (SqlglotError, Unsupported, RecursionError):
            return []
        clauses = {key for key, value in query.args.items() if value}
        if not isinstance(query, exp.Select) or query.is_star or query.find(*_NOT_ONE_ROW):
            return []
        found = [each for item in query.expressions for each in item.find_all(exp.AggFunc)]
        is_summary = any(each.parent_select is query for each in found)
        allowed = {"expressions", *(("from_", "joins", "where", "with_") if is_summary else ())}
        return [item.output_name or item.key for item in query.expressions] * (clauses <= allowed)

    def liberties(self, sql: str) -> Counter[str]:
        """What the parser dropped from, or added to, SQL that has been traced."""
        try:
            with _quiet():
                return liberties(self._grammar, sql, self._parse(sql))
        except (SqlglotError, RecursionError, AttributeError, LookupError, TypeError, ValueError):
            return Counter(["a form that cannot be compared"])

    def _parse(self, sql: str, faults: list[str] | None = None) -> exp.Expr:
        _check_nesting(sql)
        _check_joins(sql)
        tokens = self._grammar.tokenize(sql)
        if faults is not None:
            faults += slips(tokens)
        parsed = self._grammar.parser().parse(tokens, sql)
        found = [s for s in parsed if s and not isinstance(s, exp.Semicolon)]
        if len(found) != 1:
            raise Unsupported(f"it holds {len(found)} statements, not one")
        return found[0]

    def _trace(self, request: Request) -> Trace:
        relations = _Relations(request)
        queries = Queries(self._grammar, self._types, relations.find, request.using_columns_first)
        faults: list[str] = []
        texts = dict.fromkeys(sql for b in request.branches for sql in (b.sql, *b.queries))
        trees = {sql: self._parse(sql, faults) for sql in texts}

        def evaluate(branch: Branch) -> Table:
            table = queries.statement(trees[branch.sql], branch.sql)
            for sql in branch.queries:
                asked = queries.statement(trees[sql], sql)
                table = table.chosen_by(computed([asked.everything(), asked.row_value()]), "filter")
            return table

        table = evaluate(request.branches[0])
        for later in request.branches[1:]:
            built, marked = table, None
            while True:  # A run reads what the runs before it wrote.
                relations.own = table
                table = _both(built, evaluate(later))
                marked = marked or table
                if not relations.read_own or reach(table) == reach(relations.own):
                    break
            table = with_marks_of(marked, table)
        if request.keys:
            listed = self._parse(f"select {', '.join(request.keys)}").expressions
            keys = queries.over(table, list(listed))
            table = table.chosen_by(keys, "group")
            added = [(name, computed([keys], str(at))) for at, name in enumerate(request.added)]
            table = table.holding(table.columns + added).distinct_names()
        trace = _as_trace(table, queries.findings.named)
        trace.rows += [Edge(node, ALL, "unlisted") for node in request.assumed]
        trace.outside = sorted(relations.outside)
        trace.starred, trace.slips = _starred([table]), faults
        for name, searched in queries.findings.unresolved.items():
            choices = sorted({column for each in searched for column, _ in each.columns})
            # Some warehouses name a column that has no alias after its function.
            is_column = not any(f"{name}(" in choice for choice in choices)
            is_column = is_column and is_surely_a_column(name, trees.values())
            trace.missing.append(Missing(name, _starred(searched), choices, is_column))
        if trace.missing:
            message = f"it reads '{trace.missing[0].name}', which none of its inputs has"
            trace.unknown = Unknown("name", message)
        return trace


class _Relations:
    """The tables that names in the SQL stand for."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._by_name: dict[str, list[Parent]] = {}
        for parent in request.parents:
            for name in set(names_of(parent.key)):
                self._by_name.setdefault(name, []).append(parent)
        self.own: Table | None = None
        self.read_own = False
        self.outside: set[str] = set()

    def find(self, parts: list[str]) -> Table:
        name = ".".join(parts)
        if parents := self._by_name.get(name):
            return _both(*map(_table_of, parents))
        if self.own is not None and name in names_of(self._request.own_key):
            self.read_own = True
            return self.own
        self.outside.add(name)
        return Table([], [opaque(Value(mark=name))], (), name)


def _table_of(parent: Parent) -> Table:
    node = parent.node

    def read(name: str, kind: str | None = None) -> Value:
        return Value(
            frozenset([(node, name, False)]), f"{parent.label}.{name}", kind and kind.lower()
        )

    rests = [Rest(read(ALL), not parent.complete, frozenset(parent.excluded))]
    if parent.excluded:
        rests.append(Rest(read(ALL), False))
    columns = [(name, read(name, kind)) for name, kind in parent.columns]
    return Table(columns, rests, [(node, ROWS, "")], parent.label)


def _both(table: Table, *others: Table) -> Table:
    for other in others:
        table = stacked(table, other, by_name=True)
    return table


def _starred(tables: list[Table]) -> list[str]:
    """The parents that give these tables all of their columns."""
    rests = [rest for table in tables for rest in table.rests]
    return sorted({node for rest in rests for node, _, _ in rest.value.inputs})


def _edges(name: str, inputs: Iterable[Input]) -> list[Edge]:
    kinds = {}
    for node, column, changed in sorted(inputs):  # A computed use comes last, and wins.
        if column != ROWS:
            kinds[node, column] = "derive" if changed else "copy" if column == name else "rename"
    return [Edge(node, column, kind) for (node, column), kind in kinds.items()]


def _as_trace(table: Table, named: set[Input]) -> Trace:
    columns = [
        Column(name, None if v.type == "null" else v.type, _edges(name, v.inputs), v.mark)
        for name, v in table.columns
        if UNLISTED not in name
    ]
    trace = Trace(columns, mark=table.mark or "one row")
    values = [value for _, value in table.columns]
    if rests := [rest for rest in table.rests if rest.is_open]:
        values.append(others := either([rest.value for rest in rests]))
        mark = "|".join(dict.fromkeys(rest.value.mark for rest in rests))
        trace.others = Column(ALL, None, _edges(ALL, others.inputs), mark)
        trace.excluded = sorted(frozenset.intersection(*[rest.excluded for rest in rests]))
    trace.rows = [Edge(*row) for row in sorted(table.rows) if row[1] != ROWS]
    trace.reads = sorted(
        {(node, name) for node, name, changed in named if not changed and name != ALL}
    )
    used = {node for value in values for node, _, _ in value.inputs}
    trace.tables = sorted(used.union([node for node, _, _ in table.rows]))
    return trace


def _check_nesting(sql: str) -> None:
    """The compiled parser recurses without a limit of its own."""
    depth, too_deep = 0, f"its SQL is nested more than {NESTING} levels deep"
    if sum(map(sql.lower().count, ("(", "[", "{", "<", "case", "from"))) > NESTING:
        if _UNBRACKETED.search(sql):
            raise Unsupported(too_deep)
        for opening, closing in _BRACKETS.findall(sql):
            depth = max(0, depth + bool(opening) - bool(closing))
            if depth > NESTING:
                raise Unsupported(too_deep)


def _check_joins(sql: str) -> None:
    """Each further join with no condition doubles the time that the parser takes."""
    count = 0
    if sql.lower().count("join") > LOOSE_JOINS:
        for join, closing in _JOINS.findall(sql):
            count = max(0, count + bool(join) - bool(closing))
            if count > LOOSE_JOINS:
                raise Unsupported(
                    f"it has more than {LOOSE_JOINS} joins in a row with no condition"
                )


@contextmanager
def _quiet() -> Iterator[None]:
    """sqlglot logs what it does not understand. The trace says so instead."""
    logger = logging.getLogger("sqlglot")
    disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = disabled
