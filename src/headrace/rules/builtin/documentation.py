"""Descriptions."""

from collections.abc import Iterator

from headrace.core.nodes import Resource
from headrace.core.resources import Source
from headrace.rules.builtin.testing import shortfall
from headrace.rules.project import Project
from headrace.rules.rule import Finding, name_of, rule


@rule("documentation", evaluator="resource_name model_type")
def undocumented_models(project: Project) -> Iterator[Finding]:
    """A model has no description.

    Its readers have to work out from the SQL what a row stands for.
    """
    for model in project.models:
        if not model.description:
            name = name_of(model)
            hint = "Add a `description` that says what one row is."
            row = (name, project.layer(model))
            yield Finding(model, f"'{name}' has no description.", hint, keys=(), row=row)


@rule("documentation", evaluator="source_name")
def undocumented_sources(project: Project) -> Iterator[Finding]:
    """A source, the group of tables, has no description.

    Nothing then says which system the data comes from.
    """
    groups: dict[str, list[Source]] = {}
    for table in project.sources:
        if not table.source_description:
            groups.setdefault(table.source_name, []).append(table)
    for name, tables in groups.items():
        group = Resource(
            name=name,
            resource_type="source",
            package_name=tables[0].package_name,
            path=tables[0].path,
            original_file_path=tables[0].original_file_path,
            unique_id=f"source.{tables[0].package_name}.{name}",
        )
        message = f"The source '{name}' has no description."
        hint = "Add a `description` that says where the data comes from."
        yield Finding(group, message, hint, related=tables, row=(name,))


@rule("documentation", evaluator="resource_name")
def undocumented_source_tables(project: Project) -> Iterator[Finding]:
    """A source's table has no description.

    No SQL in the project explains a raw table.
    """
    for source in project.sources:
        if not source.description:
            message = f"The source table '{name_of(source)}' has no description."
            hint = "Add a `description` that says what one row is."
            yield Finding(source, message, hint, row=(name_of(source),))


@rule("documentation", evaluator="")
def documentation_coverage(
    project: Project, *, documentation_coverage_target: float = 100
) -> Iterator[Finding]:
    """Too few of the models have a description.

    A baseline accepts the models that have none today.
    """
    coverage, target = project.documentation_coverage, documentation_coverage_target
    yield from shortfall(coverage, target, "a description", "documentation_coverage_target")


@rule("documentation")
def columns_without_descriptions(project: Project) -> Iterator[Finding]:
    """A column that a model's YAML declares has no description.

    For columns that the YAML leaves out, see `undeclared_columns`.
    """
    for model in project.models:
        for name, column in model.columns.items():
            if not column.description.strip():
                message = f"The column '{name}' of '{name_of(model)}' has no description."
                yield Finding(model, message, "Add a `description`.", name)
