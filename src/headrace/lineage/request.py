"""All that tracing one node's SQL depends on. Its digest is the key in the cache."""

from msgspec import Struct

# Database, schema and identifier, in lower case.
Key = tuple[str, str, str]


def names_of(key: Key) -> list[str]:
    """The ways in which SQL can name a relation, fullest first."""
    return [".".join(filter(None, key[start:])) for start in range(3)]


class Parent(Struct, array_like=True):
    node: str
    # What stands for the node in marks.
    label: str
    key: Key
    columns: list[tuple[str, str | None]]
    complete: bool
    excluded: list[str]


class Branch(Struct, array_like=True):
    sql: str
    # The queries whose results the template quotes in `sql`.
    queries: list[str]


class Request(Struct, array_like=True):
    grammar: str
    using_columns_first: bool
    own_key: Key
    parents: list[Parent]
    # The SQL of the first build, then of later builds if that differs.
    branches: list[Branch]
    # Expressions over the output by which the materialization matches or versions rows.
    keys: list[str]
    # Columns that the materialization adds, which follow from `keys`.
    added: list[str]
    # Parents that may have more columns than a template was told of.
    assumed: list[str]
