"""Clear a relation's simple tests with one scan.

Most tests pass, and most of a small test's time goes on planning its query. So the built-in column
tests of a relation are first asked together whether any row fails. A test that this does not clear
runs its own query, as it would have anyway.
"""

import threading
from functools import cached_property

from headrace.builtin.data_tests import outside_of
from headrace.compile.scope import RunScope
from headrace.context.generic_tests import render_argument
from headrace.context.macros import BuiltIn
from headrace.context.runtime import Runtime
from headrace.core.errors import Failure
from headrace.core.nodes import GenericTest
from headrace.parse.configs import DEFAULTS

_ARGUMENTS = {
    "unique": {"model", "column_name"},
    "not_null": {"model", "column_name"},
    "accepted_values": {"model", "column_name", "values", "quote"},
}
_SETTINGS = ("where", "limit", "fail_calc", "warn_if", "error_if", "materialized", "sql_header")
_MACROS = ("get_where_subquery", "get_test_sql", "get_limit_subquery_sql", "should_store_failures")
# Each distinct count holds a hash table, so a wide table is scanned several times.
_MOST_TESTS = 16


class _Screen:
    def __init__(self) -> None:
        self.tests: list[GenericTest] = []
        self.lock = threading.Lock()
        self.cleared: set[str] | None = None
        self.sql = ""


class Screens:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @cached_property
    def _by_test(self) -> dict[str, _Screen]:
        runtime, screens = self._runtime, {}
        if runtime.invocation.flags.store_failures or runtime.host:
            return {}
        if not isinstance(runtime.macros.materialization("test"), BuiltIn):
            return {}
        filling: dict[tuple[str, str], _Screen] = {}
        for key, test in runtime.manifest.nodes.items():
            if type(test) is GenericTest and key in runtime.selected and self._is_simple(test):
                relation = (test.package_name, test.test_metadata.kwargs["model"])
                if relation not in filling or len(filling[relation].tests) == _MOST_TESTS:
                    filling[relation] = _Screen()
                filling[relation].tests.append(test)
                screens[key] = filling[relation]
        return screens

    def _is_simple(self, test: GenericTest) -> bool:
        metadata, macros, usual = test.test_metadata, self._runtime.macros, DEFAULTS["test"]
        return (
            metadata.namespace is None
            and metadata.kwargs.keys() <= _ARGUMENTS.get(metadata.name, set())
            and "column_name" in metadata.kwargs
            and len(test.parents) == 1
            and not test.config["store_failures"]
            and all(test.config.get(key) == usual.get(key) for key in _SETTINGS)
            and not any(
                macros.is_overridden(name, test.package_name)
                for name in (f"test_{metadata.name}", *_MACROS)
            )
        )

    def clears(self, scope: RunScope) -> bool:
        """Whether the scope's test is known to pass."""
        key = scope.node.unique_id
        screen = self._by_test.get(key)
        if screen is None or len(screen.tests) == 1:
            return False
        with screen.lock:
            if screen.cleared is None:
                screen.cleared = set()
                try:
                    _run(scope, screen, screen.cleared)
                except Failure:
                    return False  # Each test's own query will show which of them is at fault.
        if key in screen.cleared:
            scope.write_run_file(screen.sql)
        return key in screen.cleared


def _run(scope: RunScope, screen: _Screen, cleared: set[str]) -> None:
    counts = ",\n  ".join([_count(scope, test) for test in screen.tests])
    relation = render_argument(scope, screen.tests[0].test_metadata.kwargs["model"])
    screen.sql = f"select\n  {counts}\nfrom {relation}"
    found = scope.connection.query(screen.sql)[0]
    cleared.update(test.unique_id for test, n in zip(screen.tests, found, strict=False) if n == 0)


def _count(scope: RunScope, test: GenericTest) -> str:
    name, given = test.test_metadata.name, test.test_metadata.kwargs
    column = f"({given['column_name']})"
    if name == "unique":
        return f"count({column}) - count(distinct {column})"
    condition = "is null"
    if name == "accepted_values":
        values, quote = render_argument(scope, [given.get("values"), given.get("quote", True)])
        condition = outside_of(values, quote)
    return f"count(case when {column} {condition} then 1 end)"
