"""Materializations that make readers wait."""

from collections.abc import Iterator

from headrace.core.nodes import Model
from headrace.core.resources import Source
from headrace.rules.project import Project
from headrace.rules.rule import Finding, edge, mention, name_of, rule

_NOT_STORED = ("view", "ephemeral")


@rule("performance", evaluator="parent child distance:integer path")
def chained_views_dependencies(
    project: Project, *, chained_views_threshold: int = 5
) -> Iterator[Finding]:
    """A model stands on a long chain of views and ephemeral models.

    Each query of it runs the whole chain again. The finding shows the model's longest chain.
    """
    members = project.manifest.members
    # For each model: how many views lead up to it at most, and the last of them.
    chains: dict[str, tuple[int, str]] = {}
    for key in project.manifest.graph.order:
        model = members[key]
        if not isinstance(model, Model):
            continue
        ways = [
            (chains[parent][0] + 1 if parent in chains else 1, parent)
            for parent in model.parents
            if members[parent].config.get("materialized") in _NOT_STORED
            and (parent in chains or parent in project.members)
        ]
        if ways:
            chains[key] = max(ways)
        too_long = [parent for length, parent in ways if length > chained_views_threshold]
        if too_long and key in project.members:
            path = [key]
            while path[-1] in chains:
                path.append(chains[path[-1]][1])
            names = [name_of(members[step]) for step in reversed(path)]
            shown = names if len(names) < 10 else [*names[:4], "...", *names[-4:]]
            yield Finding(
                model,
                f"'{names[-1]}' stands on a chain of {len(path) - 1} views: {' > '.join(shown)}.",
                "Materialize one of them as a table.",
                parts=too_long,
                related=[members[step] for step in path[1:]],
                near=mention(members[path[1]]),
                row=(names[0], names[-1], len(path) - 1, names),
            )


@rule(
    "performance",
    evaluator="parent_resource_type parent_resource_name exposure_name "
    "parent_model_materialization",
)
def exposure_parents_materializations(project: Project) -> Iterator[Finding]:
    """An exposure reads a source, a view or an ephemeral model.

    Its users wait for the query every time, or see raw data.
    """
    for exposure in project.exposures:
        for parent in project.parents(exposure):
            kind = parent.materialized if isinstance(parent, Model) else None
            if kind in _NOT_STORED or isinstance(parent, Source):
                name = name_of(parent)
                what = "ephemeral model" if kind == "ephemeral" else kind or "source"
                message = f"The exposure '{exposure.name}' reads the {what} '{name}'."
                hint = "Have it read a table or an incremental model."
                row = (parent.resource_type, name, exposure.name, kind)
                yield edge(exposure, parent, message, hint, *row)
