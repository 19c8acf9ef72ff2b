"""Data tests and freshness checks."""

from collections.abc import Iterator
from typing import Literal

from headrace.core.nodes import Code, GenericTest, Node
from headrace.core.resources import Source
from headrace.lineage import bare_name
from headrace.rules.project import Coverage, Project, tested_column
from headrace.rules.rule import Finding, name_of, rule

_KEY_TESTS = [
    ["dbt.test_unique", "dbt.test_not_null"],
    ["dbt_utils.test_unique_combination_of_columns"],
]


def _calls(test: Code, macro: str) -> bool:
    package, _, name = macro.rpartition(".")
    if isinstance(test, GenericTest) and f"test_{test.test_metadata.name}" == name:
        return test.test_metadata.namespace in (None, package)
    return f"macro.{macro}" in test.depends_on.macros


def _has_key(node: Node | Source, tests: list[Code], sets: list[list[str]]) -> bool:
    groups: dict[str | None, list[Code]] = {}
    for test in tests:
        # As in the package, the tests that stand above the columns also count as one column's.
        above = not getattr(test, "column_name", None)
        for column in {tested_column(test), None} if above else {tested_column(test)}:
            groups.setdefault(column, []).append(test)
    required = {
        bare_name(name)
        for name, column in node.columns.items()
        if any(constraint.type == "not_null" for constraint in column.constraints)
    }
    return any(
        all(any(_calls(test, macro) for test in group) for macro in macros)
        for column, group in groups.items()
        for macros in ([["dbt.test_unique"], *sets] if column in required else sets)
    )


@rule(
    "testing",
    evaluator="resource_name resource_type model_type is_primary_key_tested:boolean "
    "number_of_tests_on_model:integer number_of_constraints_on_model:integer",
)
def missing_primary_key_tests(
    project: Project,
    *,
    primary_key_test_macros: list[list[str]] = _KEY_TESTS,
    enforced_primary_key_node_types: list[Literal["model", "source", "snapshot", "seed"]] = [
        "model"
    ],
) -> Iterator[Finding]:
    """No test shows that a model has one row for each key.

    A join that fans out then doubles totals unnoticed. One column needs every test of one of the
    listed sets, or a `unique` test and a `not_null` constraint.
    """
    for node in project.of_type(*enforced_primary_key_node_types):
        assert isinstance(node, (Node, Source))
        tests = project.tests(node)
        if not _has_key(node, tests, primary_key_test_macros):
            name, tested = name_of(node), {getattr(test, "column_name", None) for test in tests}
            constraints = sum(len(c.constraints) for c in node.columns.values() if c.name in tested)
            yield Finding(
                node,
                f"'{name}' has no test of its primary key.",
                "Add `unique` and `not_null` tests to the column that identifies a row.",
                keys=(),
                row=(name, node.resource_type, project.layer(node), False, len(tests), constraints),
            )


@rule("testing", evaluator="resource_name")
def sources_without_freshness(project: Project) -> Iterator[Finding]:
    """A source has no freshness threshold.

    When its loader stops, every build still succeeds, on old data.
    """
    for source in project.sources:
        limits = ((source.freshness or {}).get(key) or {} for key in ("warn_after", "error_after"))
        if not any(limit.get("count") for limit in limits):
            message = f"The source '{name_of(source)}' has no freshness threshold."
            hint = "Set `freshness` with `warn_after` or `error_after`."
            yield Finding(source, message, hint, row=(name_of(source),))


def shortfall(coverage: Coverage, target: float, having: str, option: str) -> Iterator[Finding]:
    if coverage.percent < target:
        yield Finding(
            None,
            f"{coverage.percent:g}% of the models have {having}; the target is {target:g}%.",
            f"Add {having} to more models, or lower `{option}`.",
            parts=[model.unique_id for model in coverage.lacking],
            related=coverage.lacking,
            near=[option],
        )


@rule("testing", evaluator="")
def test_coverage(project: Project, *, test_coverage_target: float = 100) -> Iterator[Finding]:
    """Too few of the models have a data test.

    Unit tests do not count. A baseline accepts the models that have none today.
    """
    coverage = project.test_coverage
    yield from shortfall(coverage, test_coverage_target, "a data test", "test_coverage_target")
