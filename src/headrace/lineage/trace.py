"""What lineage knows of one node. Everything here is plain data, and is cached as it stands."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from msgspec import Struct

ALL = "*"
# The kinds of member that have columns.
RELATIONS = ("model", "seed", "snapshot", "source")
# A template that lists a relation's columns sees this name last, where there may be more.
UNLISTED = "headrace_unlisted"
Cause = Literal["python", "live query", "input columns", "compile", "syntax", "unsupported", "name"]


def bare_name(name: object) -> str:
    """A column's name as lineage spells it."""
    return str(name).strip(' "`').lower()


def whole_name(name: str) -> str:
    """The column that a name in YAML is about: `a.b` is a field of `a`, and `"a.b"` is a column."""
    is_quoted = name.count('"') == 2 and name.strip()[0] == name.strip()[-1] == '"'
    return bare_name(name if is_quoted else name.partition(".")[0])


class Edge(Struct, frozen=True, order=True, array_like=True):
    """A parent's column, and how it is used.

    For a column, `kind` is copy, rename or derive. For rows, it is join, filter, group (which
    covers `distinct` and the key of a merge or snapshot), qualify or order. The kind `unlisted`
    says that a template might choose other SQL if it knew the parent's unlisted columns.
    """

    node: str
    column: str
    kind: str


class Column(Struct, array_like=True):
    name: str
    # Given only where it is certain. Compare two types with `dialect.types`.
    type: str | None = None
    inputs: list[Edge] = []
    # Equal for two versions of a node when both compute the column alike from their parents.
    mark: str = ""


class Unknown(Struct, array_like=True):
    cause: Cause
    message: str


class Missing(Struct, array_like=True):
    """A name that the SQL reads and that none of its inputs has."""

    name: str
    # The nodes whose columns were searched for it.
    parents: list[str]
    # The names that could have been read there.
    choices: list[str]
    # False if it may be no column at all, but a word that the warehouse knows.
    is_column: bool


class Untraceable(BaseException):
    """Not an Exception, so that no template or engine code mistakes it for its own failure."""

    def __init__(self, cause: Cause, message: str) -> None:
        self.unknown = Unknown(cause, message)


class Trace(Struct, array_like=True, dict=True):
    columns: list[Column] = []
    # Where the columns that are not listed come from; None if there are no others. In its
    # inputs, a copy of ALL stands for the parent's column of the same name.
    others: Column | None = None
    # Names that `others` does not cover, as after `select * exclude (...)`.
    excluded: list[str] = []
    rows: list[Edge] = []
    reads: list[tuple[str, str]] = []
    tables: list[str] = []
    # The names of relations that the SQL reads and that are not in the project.
    outside: list[str] = []
    # Equal for two versions of a node when both choose their rows alike.
    mark: str = ""
    # An unknown node may still list columns and edges. Count it as reading all of its parents.
    unknown: Unknown | None = None
    missing: list[Missing] = []
    # The nodes whose columns it takes by `select *`.
    starred: list[str] = []
    # Faults in its SQL that the parser passed over.
    slips: list[str] = []

    @property
    def complete(self) -> bool:
        return self.others is None

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column | None:
        name = name.lower()
        found, others = self.by_name.get(name), self.others
        if found is not None or others is None or name in self.excluded:
            return found
        inputs = [
            Edge(edge.node, name, "copy") if edge.kind == "copy" else edge for edge in others.inputs
        ]
        return Column(name, None, inputs, others.mark.replace(ALL, name))

    def not_produced(self, declared: Iterable[str]) -> list[str]:
        """Those of the names in YAML that are neither a column nor a field of one."""
        return [
            name
            for name in declared
            if self.column(bare_name(name)) is None and self.column(whole_name(name)) is None
        ]

    def not_declared(self, declared: Iterable[str]) -> list[str]:
        """The columns that none of the names in YAML is about."""
        known = {spelling for name in declared for spelling in (bare_name(name), whole_name(name))}
        return [column.name for column in self.columns if column.name not in known]
