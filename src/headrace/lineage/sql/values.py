"""What an expression or a table stands for, in terms of the node's parents."""

from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

from headrace.lineage.trace import ALL, UNLISTED

# A parent, its column, and whether the value was computed on the way.
Input = tuple[str, str, bool]
# A parent, its column, and the clause in which it chooses rows.
RowInput = tuple[str, str, str]
# In place of a column: the parent's rows themselves.
ROWS = ""
_NOTHING: frozenset[Input] = frozenset()


class Unsupported(Exception):
    """SQL that parses, but whose effect on columns cannot be followed."""


def fingerprint(words: Iterable[str]) -> str:
    return blake2b("\0".join(words).encode(errors="replace"), digest_size=8).hexdigest()


class Value(NamedTuple):
    """`mark` is built from the marks of what is read, so aliases and layout leave no trace."""

    inputs: frozenset[Input] = _NOTHING
    mark: str = ""
    type: str | None = None


def computed(values: Collection[Value], *words: str, type: str | None = None) -> Value:
    inputs = frozenset([(node, name, True) for value in values for node, name, _ in value.inputs])
    return Value(inputs, fingerprint([*words, *[value.mark for value in values]]), type)


def common_type(types: Iterable[str | None]) -> str | None:
    found = set(types) - {"null"}
    return found.pop() if len(found) == 1 else None if found else "null"


def either(values: Sequence[Value]) -> Value:
    """A value that is one of several, as in a union."""
    if len(values) == 1:
        return values[0]
    marks = [value.mark for value in values]
    return Value(
        _NOTHING.union(*[value.inputs for value in values]),
        marks[0] if len(set(marks)) == 1 else fingerprint(marks),
        common_type([value.type for value in values]),
    )


def choosing(value: Value, clause: str) -> set[RowInput]:
    return {(node, name, clause) for node, name, _ in value.inputs}


class Rest(NamedTuple):
    """The columns that a table has, or would have, beyond those listed.

    In `value`, an uncomputed ALL stands for the parent's column of the name asked for. A rest that
    is not open holds no columns; it only says which parent a missing name was expected from.
    """

    value: Value
    is_open: bool = True
    excluded: frozenset[str] = frozenset()

    def named(self, name: str) -> Value:
        if name == UNLISTED:
            return self.value
        inputs = [(n, c if changed else name, changed) for n, c, changed in self.value.inputs]
        return Value(frozenset(inputs), self.value.mark.replace(ALL, name))


def opaque(value: Value) -> Rest:
    """Columns of unknown names, each computed from `value`."""
    return Rest(Value(computed([value]).inputs, f"{value.mark}.{ALL}"))


Columns = list[tuple[str, Value]]


class Table:
    __slots__ = ("_index", "columns", "mark", "rests", "rows")

    def __init__(
        self,
        columns: Columns,
        rests: Sequence[Rest] = (),
        rows: Iterable[RowInput] = (),
        mark: str = "",
    ) -> None:
        self.columns = columns
        self.rests = rests if len(rests) < 2 else list(dict.fromkeys(rests))
        self.rows = frozenset(rows)
        self.mark = mark
        self._index: dict[str, Value] | None = None

    @property
    def is_open(self) -> bool:
        return any(rest.is_open for rest in self.rests)

    @property
    def is_ordered(self) -> bool:
        """Whether each column's position is known, or is held for it by a template."""
        return not self.is_open or any(UNLISTED in name for name, _ in self.columns)

    def listed(self, name: str) -> Value | None:
        if self._index is None:
            self._index = dict(self.columns)
            if len(self._index) < len(self.columns):
                groups: dict[str, list[Value]] = {}
                for key, value in self.columns:
                    groups.setdefault(key, []).append(value)
                self._index = {key: either(values) for key, values in groups.items()}
        return self._index.get(name)

    def guesses(self, name: str) -> list[Value]:
        """What a name that is not listed may stand for."""
        return [r.named(name) for r in self.rests if r.is_open and name not in r.excluded]

    def expected(self, name: str) -> list[Value]:
        """The parents' columns that a name would stand for, if they had it."""
        return [r.named(name) for r in self.rests if not r.is_open and name not in r.excluded]

    def everything(self) -> Value:
        values = [value for _, value in self.columns]
        return computed(values + [rest.value for rest in self.rests if rest.is_open], ALL)

    def row_value(self) -> Value:
        """A value that depends on which rows there are."""
        return Value(frozenset([(node, name, True) for node, name, _ in self.rows]), self.mark)

    def holding(self, columns: Columns, rests: Sequence[Rest] | None = None) -> "Table":
        return Table(columns, self.rests if rests is None else rests, self.rows, self.mark)

    def chosen_by(self, value: Value, clause: str, *words: str) -> "Table":
        """The same columns, with rows that also depend on `value`."""
        mark = fingerprint([self.mark, clause, value.mark, *words])
        return Table(self.columns, self.rests, self.rows | choosing(value, clause), mark)

    def without(self, names: Collection[str]) -> "Table":
        rests = [rest._replace(excluded=rest.excluded.union(names)) for rest in self.rests]
        return self.holding([pair for pair in self.columns if pair[0] not in names], rests)

    def renamed(self, names: Sequence[str]) -> "Table":
        """Give the first columns new names, as `AS t(a, b)` does."""
        if not names:
            return self
        if self.is_open:  # The order of its columns is not known.
            anything = self.everything()
            columns = [(name, computed([anything], str(at))) for at, name in enumerate(names)]
            return self.holding(columns + [pair for pair in self.columns if pair[0] not in names])
        if len(names) > len(self.columns):
            raise Unsupported(f"it gives {len(names)} names to {len(self.columns)} columns")
        values = [value for _, value in self.columns]
        return self.holding([*zip(names, values, strict=False), *self.columns[len(names) :]])

    def distinct_names(self) -> "Table":
        """Number the repeats of a name, as the warehouses that allow them do."""
        seen = dict(self.columns)
        if len(seen) == len(self.columns):
            return self
        seen = {}
        for name, value in self.columns:
            free, count = name, 0
            while free in seen:
                count += 1
                free = f"{name}_{count}"
            seen[free] = value
        return self.holding(list(seen.items()))
