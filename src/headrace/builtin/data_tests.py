"""The four built-in generic tests, and the SQL around every test."""

from typing import Any

from headrace.builtin.registry import dispatched, macro
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError


@macro
def should_store_failures(scope: NodeScope) -> bool:
    if not scope.execute:
        return False
    wanted = scope.settings.get("store_failures")
    return bool(scope.invocation.flags.store_failures if wanted is None else wanted)


@dispatched
def get_where_subquery(scope: NodeScope, relation: Any) -> Any:
    where = scope.settings.get("where") if scope.execute else None
    return f"(select * from {relation} where {where}\n) dbt_subquery" if where else relation


@dispatched
def get_limit_subquery_sql(scope: NodeScope, sql: Any, limit: Any) -> str:
    return str(sql) if limit is None else f"select * from (\n{sql}\n) as limited limit {limit}"


@dispatched
def get_test_sql(
    scope: NodeScope, main_sql: Any, fail_calc: Any, warn_if: Any, error_if: Any, limit: Any
) -> str:
    return (
        f"select {fail_calc} as failures, {fail_calc} {warn_if} as should_warn, "
        f"{fail_calc} {error_if} as should_error\n"
        f"from (\n{get_limit_subquery_sql(scope, main_sql, limit)}\n) dbt_internal_test"
    )


def _require(scope: NodeScope, **arguments: Any) -> None:
    for name, value in arguments.items() if scope.execute else ():
        if value is None or value == "":
            hint = "Indent the test under a column." if name == "column_name" else None
            raise CompileError(f"The test needs `{name}`.", hint=hint)


@dispatched
def test_unique(scope: NodeScope, model: Any, column_name: Any) -> str:
    _require(scope, column_name=column_name)
    return (
        f"select {column_name} as unique_field, count(*) as n_records\nfrom {model}\n"
        f"where {column_name} is not null\ngroup by {column_name}\nhaving count(*) > 1"
    )


@dispatched
def test_not_null(scope: NodeScope, model: Any, column_name: Any) -> str:
    _require(scope, column_name=column_name)
    columns = "*" if scope.call("should_store_failures") else column_name
    return f"select {columns}\nfrom {model}\nwhere {column_name} is null"


@dispatched
def test_accepted_values(
    scope: NodeScope, model: Any, column_name: Any, values: Any, quote: Any = True
) -> str:
    _require(scope, column_name=column_name)
    outside = outside_of(values, quote) if scope.execute else ""
    return (
        f"select {column_name} as value_field, count(*) as n_records\nfrom {model}\n"
        f"where ({column_name}) {outside}\ngroup by {column_name}"
    )


def outside_of(values: Any, quote: Any) -> str:
    if isinstance(values, (str, int, float)) or not values:
        raise CompileError("accepted_values needs `values`: a list with at least one entry.")
    # NOT IN with a null in its list matches nothing, so the test could never fail.
    listed = [_text(value) if quote else str(value) for value in values if value is not None]
    listed = [value for value in listed if value.lower() != "null"]
    return f"not in ({', '.join(listed)})" if listed else "is not null"


def _text(value: Any) -> str:
    """Projects double an apostrophe to get past dbt, so a doubled one counts as one."""
    return "'" + str(value).replace("''", "'").replace("'", "''") + "'"


@dispatched
def test_relationships(scope: NodeScope, model: Any, column_name: Any, to: Any, field: Any) -> str:
    _require(scope, column_name=column_name, to=to, field=field)
    return (
        f"select from_field\nfrom (select {column_name} as from_field from {model}) as child\n"
        f"left join (select {field} as to_field from {to}) as parent on from_field = to_field\n"
        "where from_field is not null and to_field is null"
    )
