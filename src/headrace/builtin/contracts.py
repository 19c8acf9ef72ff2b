"""A contract's check of names and types, and its constraints as SQL."""

import re
from typing import Any

from headrace.builtin.registry import dispatched, macro
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError
from headrace.core.nodes import ColumnInfo, Constraint, Model, ModelConstraint
from headrace.core.text_table import text_table
from headrace.warehouses.relation import quote

_KEYWORDS = {"not_null": "not null", "unique": "unique", "primary_key": "primary key"}


def _name(column: ColumnInfo) -> str:
    return quote(column.name) if column.quote else column.name


def _type(scope: NodeScope, column: ColumnInfo) -> str:
    declared = str(column.data_type)
    aliased = scope.settings["contract"].get("alias_types", True)
    return scope.dialect.column.translate_type(declared) if aliased else declared


def _compared(scope: NodeScope, dtype: str) -> str:
    return dtype if scope.dialect.contracts_compare_sizes else re.sub(r"\([\d, ]*\)", "", dtype)


@dispatched
def get_assert_columns_equivalent(scope: NodeScope, sql: Any) -> str:
    return assert_columns_equivalent(scope, sql)


@macro
def assert_columns_equivalent(scope: NodeScope, sql: Any) -> str:
    columns = list(scope.node.columns.values())
    untyped = [column.name for column in columns if not column.data_type]
    if not columns or untyped:
        lacking = f"a data_type for {', '.join(untyped)}" if untyped else "its columns"
        raise CompileError(f"The model has an enforced contract, so its YAML must give {lacking}.")
    casts = ", ".join(f"cast(null as {_type(scope, c)}) as {_name(c)}" for c in columns)
    promised = {
        c.name: _compared(scope, c.dtype) for c in scope.connection.describe(f"select {casts}")
    }
    actual = {c.name: _compared(scope, c.dtype) for c in scope.connection.describe(str(sql))}
    if promised != actual:
        raise mismatch(promised, actual)
    return ""


def mismatch(promised: dict[str, str], actual: dict[str, str]) -> CompileError:
    """The error for a model whose column types, by name, are not those of its contract."""
    rows = []
    for name in sorted(promised.keys() | actual.keys()):
        if name not in actual:
            rows.append((name, "", promised[name], "missing in definition"))
        elif name not in promised:
            rows.append((name, actual[name], "", "missing in contract"))
        elif actual[name] != promised[name]:
            rows.append((name, actual[name], promised[name], "data type mismatch"))
    table = text_table(("column_name", "definition_type", "contract_type", "mismatch_reason"), rows)
    return CompileError(
        f"The model's columns do not match its enforced contract.\n{table}",
        near=[row[0] for row in rows[:1]],
    )


@dispatched
def get_select_subquery(scope: NodeScope, sql: Any) -> str:
    names = ", ".join(map(_name, scope.node.columns.values()))
    return f"select {names} from (\n{sql}\n) as model_subq"


@dispatched
def get_table_columns_and_constraints(scope: NodeScope) -> str:
    return table_columns_and_constraints(scope)


@macro
def table_columns_and_constraints(scope: NodeScope) -> str:
    node = scope.node
    lines = [
        " ".join([_name(c), _type(scope, c), *(_clause(scope, k) for k in c.constraints)]).strip()
        for c in node.columns.values()
    ]
    lines += [_clause(scope, k) for k in node.constraints] if isinstance(node, Model) else []
    return "(\n  " + ",\n  ".join(filter(None, lines)) + "\n)"


def constraints_of(node: Any) -> list[Constraint]:
    own = [constraint for column in node.columns.values() for constraint in column.constraints]
    return own + getattr(node, "constraints", [])


def _clause(scope: NodeScope, constraint: Constraint) -> str:
    kind, expression = constraint.type, constraint.expression or ""
    support = scope.dialect.constraints.get(kind, "enforced" if kind == "custom" else None)
    if support is None:
        if constraint.warn_unsupported:
            scope.warn(f"{scope.dialect.name} has no {kind} constraint.", "ConstraintNotSupported")
        return ""
    if support != "enforced" and constraint.warn_unenforced:
        scope.warn(f"{scope.dialect.name} does not enforce {kind}.", "ConstraintNotEnforced")
    names = constraint.columns if isinstance(constraint, ModelConstraint) else None
    listed = f" ({', '.join(names)})" if names else ""
    if kind == "not_null" and names:
        clause = f"check ({' and '.join(f'{name} is not null' for name in names)})"
    elif kind in _KEYWORDS:
        clause = f"{_KEYWORDS[kind]}{listed} {expression}"
    elif kind == "foreign_key" and (constraint.to or expression):
        parent = _parent(scope, constraint) if constraint.to else expression
        clause = f"{'foreign key' if names else ''}{listed} references {parent}"
    elif not expression:
        raise CompileError(f"A {kind} constraint needs an `expression`.")
    else:
        clause = f"check ({expression})" if kind == "check" else expression
    named = f"constraint {constraint.name} " if constraint.name and names is not None else ""
    return (named + clause).strip()


def _parent(scope: NodeScope, constraint: Constraint) -> str:
    parent = scope.native("{{ " + str(constraint.to) + " }}")
    if not isinstance(parent, str):
        # A key cannot cross databases, and DuckDB refuses a name that could.
        parent = parent.include(database=parent.database != scope.relation.database).render()
    columns = f" ({', '.join(constraint.to_columns)})" if constraint.to_columns else ""
    return f"{parent}{columns}"
