"""What column lineage shows, before anything is built."""

from collections.abc import Iterator

from headrace.core.errors import suggestion
from headrace.core.nodes import Code, Member, Resource
from headrace.core.resources import Exposure, Source
from headrace.lineage import ALL, bare_name
from headrace.rules.project import Project
from headrace.rules.rule import Finding, name_of, rule
from headrace.warehouses.dialect import Dialect


def _types_differ(dialect: Dialect, promised: str, inferred: str) -> bool:
    first, second = dialect.types.parse(promised), dialect.types.parse(inferred)
    # Lineage knows a decimal's sizes, but not a text's length.
    by_size = first.name == "decimal" and dialect.contracts_compare_sizes
    return first != second if by_size else first.name != second.name


@rule("contracts")
def contract_drift(project: Project) -> Iterator[Finding]:
    """A contract's columns differ from those that the model's SQL gives.

    The build would fail. Types are compared only where the SQL makes them certain, as a cast does.
    """
    for model in project.models:
        if not (model.contract.enforced and model.columns):
            continue
        trace, who = project.trace(model), name_of(model)
        if trace.unknown:
            continue
        for name in trace.not_produced(model.columns):
            message = f"The contract of '{who}' has the column '{name}', but its SQL does not."
            yield Finding(model, message, "Select it, or drop it in a new version.", name, ["gone"])
        for name in trace.not_declared(model.columns):
            message = f"The SQL of '{who}' gives the column '{name}', which its contract lacks."
            yield Finding(
                model, message, "Declare it, or leave it out.", name, ["new"], near=[name]
            )
        for name, declared in model.columns.items():
            column, promised = trace.column(bare_name(name)), declared.data_type
            if not (column and column.type and promised):
                continue
            if _types_differ(project.runtime.dialect, promised, column.type):
                yield Finding(
                    model,
                    f"The contract of '{who}' says that '{name}' is {promised}, but its SQL gives "
                    f"{column.type}.",
                    f"Cast it to {promised}, or correct the data_type.",
                    name,
                    ["type"],
                    keys=("columns", name, "data_type"),
                )


@rule("lineage")
def missing_columns(project: Project, scope: list[Resource]) -> Iterator[Finding]:
    """A model reads a column that none of its inputs has.

    The build would fail. A column counts as missing only where SQL or a seed gives all the columns
    of those inputs. A source's YAML or catalog is not enough.
    """
    for member in scope:
        for missing in project.missing_columns(member) if isinstance(member, Code) else ():
            name, parents = missing.name, [project.manifest.members[k] for k in missing.parents]
            lacking = (
                f"'{name_of(parents[0])}' does not have"
                if len(parents) == 1
                else "none of its inputs has"
            )
            message = f"'{name_of(member)}' reads the column '{name}', which {lacking}."
            hint = suggestion(name, missing.choices) or "Correct the name, or restore the column."
            yield Finding(member, message, hint, name, related=parents, near=[name])


@rule("lineage")
def documented_columns_not_produced(project: Project) -> Iterator[Finding]:
    """A model's YAML declares a column that its SQL does not give.

    The entry is left over from a rename, and its tests fail. Contracts are `contract_drift`'s.
    """
    for model in project.models:
        if model.columns and not model.contract.enforced:
            trace = project.trace(model)
            for name in () if trace.unknown else trace.not_produced(model.columns):
                message = (
                    f"The YAML of '{name_of(model)}' has the column '{name}', but its SQL does not."
                )
                yield Finding(model, message, "Rename the entry, or remove it.", name)


@rule("lineage", by_default=False)
def undeclared_columns(project: Project, scope: list[Resource]) -> Iterator[Finding]:
    """A model or seed has a column that its YAML does not declare.

    Such a column has no description and no test.
    """
    for member in scope:
        if isinstance(member, Member) and not (trace := project.trace(member)).unknown:
            for name in trace.not_declared(getattr(member, "columns", ())):
                message = f"The column '{name}' of '{name_of(member)}' is not in its YAML."
                yield Finding(member, message, "Add it under `columns`.", name, keys=["columns"])


@rule("lineage", by_default=False)
def unused_columns(project: Project) -> Iterator[Finding]:
    """No reader of a model or source uses one of its columns.

    A column is used if a reader passes it on, computes from it, or joins, filters or groups by it.
    An exposure uses its `meta.referenced_columns` or, with none, every column. A model's primary
    key passes. So do public models, nodes that nothing reads, and those with a reader that cannot
    be traced.
    """
    for member in (*project.sources, *project.models):
        key = member.unique_id
        readers = [
            each
            for each in project.readers(member)
            if each.resource_type not in ("test", "unit_test")
        ]
        if not readers or getattr(member, "access", None) == "public":
            continue
        used = set(map(bare_name, getattr(member, "primary_key", ())))
        for reader in readers:
            trace = project.trace(reader)
            if trace.unknown or not isinstance(reader, (Code, Exposure)):
                used.add(ALL)
            elif isinstance(reader, Exposure):
                used |= {name for parent, name in trace.reads if parent == key}
            outputs = [*trace.columns, *([trace.others] if trace.others else ())]
            edges = [*trace.rows, *(edge for column in outputs for edge in column.inputs)]
            used |= {edge.column for edge in edges if edge.node == key}
        for column in () if ALL in used else project.trace(member).columns:
            if (name := column.name) not in used:
                message = f"No reader of '{name_of(member)}' uses its column '{name}'."
                near = () if isinstance(member, Source) else [name]
                yield Finding(member, message, "Remove it.", name, related=readers, near=near)
