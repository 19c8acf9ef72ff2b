"""What a project promises to those outside it."""

from collections.abc import Iterator

from headrace.core.nodes import Model
from headrace.impact.wording import listed
from headrace.rules.project import Project
from headrace.rules.rule import Finding, edge, name_of, rule

ENFORCE = "Set `contract: {enforced: true}` in its config, and give each column a data_type."


@rule("governance", evaluator="resource_name is_public:boolean is_contract_enforced:boolean")
def public_models_without_contract(project: Project) -> Iterator[Finding]:
    """A public model has no enforced contract.

    Its columns can change under readers that this project cannot see.
    """
    for model in project.models:
        if model.access == "public" and not model.contract.enforced:
            message = f"The public model '{name_of(model)}' has no enforced contract."
            yield Finding(model, message, ENFORCE, keys=(), row=(name_of(model), True, False))


@rule(
    "governance",
    evaluator="resource_name access is_described:boolean total_defined_columns:integer "
    "total_described_columns:integer",
)
def undocumented_public_models(project: Project) -> Iterator[Finding]:
    """A public model lacks a description, declares no columns, or has an undescribed column.

    Its readers are in other teams, and cannot be expected to read its SQL.
    """
    for model in project.models:
        if model.access != "public":
            continue
        name, count = name_of(model), len(model.columns)
        bare = [column.name for column in model.columns.values() if not column.description]
        gaps = ["a description"] * (not model.description) + ["declared columns"] * (not count)
        if gaps or bare:
            lacks = " and ".join(gaps + [f"descriptions of {listed(bare)}"] * bool(bare))
            yield Finding(
                model,
                f"The public model '{name}' lacks {lacks}.",
                "Describe the model and each of its columns.",
                parts=gaps + bare,
                keys=(),
                row=(name, "public", bool(model.description), count, count - len(bare)),
            )


@rule(
    "governance",
    evaluator="exposure_name parent_resource_name parent_access parent_resource_type",
)
def exposures_dependent_on_private_models(project: Project) -> Iterator[Finding]:
    """An exposure reads something other than a public model.

    Only a public model is promised to stay as it is.
    """
    for exposure in project.exposures:
        for parent in project.parents(exposure):
            access = parent.access if isinstance(parent, Model) else None
            if access != "public":
                name, kind = name_of(parent), parent.resource_type
                what = f"{access} model" if access else kind
                message = f"The exposure '{exposure.name}' reads the {what} '{name}'."
                hint = "Have it read a model with `access: public`."
                yield edge(exposure, parent, message, hint, exposure.name, name, access, kind)
