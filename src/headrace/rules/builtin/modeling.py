"""The shape of the graph."""

from collections.abc import Iterator
from itertools import groupby

from headrace.core.nodes import Member, Model
from headrace.core.resources import Source
from headrace.impact.wording import listed
from headrace.rules.project import Project, is_reader
from headrace.rules.rule import Finding, edge, mention, name_of, names_of, rule
from headrace.rules.table_names import hard_coded

_DOWNSTREAM = ("marts", "intermediate")


def _ids(members: list[Member]) -> list[str]:
    return [member.unique_id for member in members]


@rule(
    "modeling",
    evaluator="parent parent_resource_type child child_resource_type distance:integer",
)
def direct_join_to_source(project: Project) -> Iterator[Finding]:
    """A model reads both a source and another model.

    The source's raw columns then get cleaned in the middle of other logic, and again wherever it
    is next used. As in the package, there is a finding for each of the model's parents.
    """
    for model in project.models:
        parents = project.parents(model)
        sources = [parent for parent in parents if isinstance(parent, Source)]
        if sources and any(isinstance(parent, Model) for parent in parents):
            child, raw = name_of(model), listed(names_of(sources))
            for parent in parents:
                name = name_of(parent)
                message = (
                    f"'{child}' joins the source '{name}' straight to other models."
                    if isinstance(parent, Source)
                    else f"'{child}' joins '{name}' straight to a source."
                )
                hint = f"Read {raw} through a staging model."
                yield edge(
                    model, parent, message, hint, name, parent.resource_type, child, "model", 1
                )


@rule("modeling", evaluator="parent parent_resource_type child child_model_type")
def marts_or_intermediate_dependent_on_source(project: Project) -> Iterator[Finding]:
    """A marts or intermediate model reads a source.

    A change to the raw table should need a change to one staging model and to nothing else.
    """
    for parent, child in project.edges:
        if isinstance(parent, Source) and (layer := project.layer(child)) in _DOWNSTREAM:
            source, name = name_of(parent), name_of(child)
            message = f"The {layer} model '{name}' reads the source '{source}'."
            hint = "Read the source's staging model with ref()."
            yield edge(child, parent, message, hint, source, "source", name, layer)


@rule("modeling", evaluator="source_db_location source_names")
def duplicate_sources(project: Project) -> Iterator[Finding]:
    """Several sources name the same table.

    Lineage and freshness then each tell only part of the table's story.
    """

    def location(source: Source) -> str:
        return ".".join(filter(None, (source.database, source.schema, source.identifier)))

    ordered = sorted(project.sources, key=lambda source: (location(source), name_of(source)))
    for where, group in groupby(ordered, location):
        first, *others = group
        if others:
            names = names_of([first, *others])
            yield Finding(
                first,
                f"The sources {listed(names)} all name {where}.",
                "Keep one of them, and point the readers of the others at it.",
                parts=[other.unique_id for other in others],
                related=others,
                row=(where, names),
            )


@rule("modeling", evaluator="model hard_coded_references")
def hard_coded_references(
    project: Project, *, comment_chars: list[str] = ["--"]
) -> Iterator[Finding]:
    """A model names a table, or a var(), after FROM or JOIN.

    The build order, the lineage and the choice of environment all miss such a table. A name with
    no schema counts too, unless it is a CTE or a macro in the model might define it as one.
    """
    for model in project.models:
        if model.language == "sql" and (found := list(hard_coded(model.raw_code, comment_chars))):
            names = sorted({text for text, _ in found}, key=lambda text: (text.lower(), text))
            yield Finding(
                model,
                f"'{name_of(model)}' reads {listed(names)} by a hard-coded name.",
                "Use ref() or source().",
                parts=names,
                line=found[0][1],
                row=(name_of(model), names),
            )


@rule("modeling", evaluator="parent parent_model_type leaf_children")
def model_fanout(project: Project, *, models_fanout_threshold: int = 3) -> Iterator[Finding]:
    """A node feeds many models that nothing reads.

    Such leaves are often one report cut several ways. A model that an exposure or a semantic model
    reads is no leaf.
    """
    read = {parent.unique_id for parent, _ in project.edges}
    for parent in project.of_type("model", "snapshot", "seed", "source"):
        children = project.children(parent)
        leaves = [c for c in children if c.resource_type == "model" and c.unique_id not in read]
        if leaves and len(leaves) >= models_fanout_threshold:
            name, names = name_of(parent), names_of(leaves)
            yield Finding(
                parent,
                f"'{name}' feeds {len(leaves)} models that nothing reads: {listed(names)}.",
                "Merge them, move them to the reporting tool, or declare their exposures.",
                parts=_ids(leaves),
                related=leaves,
                row=(name, project.layer(parent), names),
            )


@rule("modeling", evaluator="child source_parents")
def multiple_sources_joined(project: Project) -> Iterator[Finding]:
    """A node reads more than one source.

    With one staging model for each source, each is cleaned once and can be reused alone.
    """
    for child in project.of_type("model", "snapshot"):
        sources = [parent for parent in project.parents(child) if isinstance(parent, Source)]
        if len(sources) > 1:
            name, names = name_of(child), names_of(sources)
            yield Finding(
                child,
                f"'{name}' reads {len(sources)} sources: {listed(names)}.",
                "Give each source its own staging or base model, and join those.",
                parts=[source.unique_id for source in sources],
                near=mention(sources[1]),
                row=(name, names),
            )


@rule("modeling", evaluator="parent child parent_and_child is_loop_independent:boolean")
def rejoining_of_upstream_concepts(project: Project) -> Iterator[Finding]:
    """A model's only reader also reads that model's parent.

    The model in the middle saves no work, and nothing can be built beside it.
    """
    for middle in project.of_type("model", "snapshot"):
        readers = [each for each in project.children(middle) if project.layer(each)]
        for parent in project.parents(middle) if len(readers) == 1 else ():
            if parent.unique_id in readers[0].parents:
                above, name, below = map(name_of, (parent, middle, readers[0]))
                yield Finding(
                    middle,
                    f"'{name}' is read only by '{below}', which also reads its parent '{above}'.",
                    f"Make '{name}' a CTE of '{below}', or have it pass on what '{below}' needs.",
                    parts=[f"{parent.unique_id} > {readers[0].unique_id}"],
                    related=readers,
                    near=mention(parent),
                    row=(above, below, name, True),
                )


@rule("modeling", evaluator="child")
def root_models(project: Project) -> Iterator[Finding]:
    """A model has no parent.

    It usually reads a table by name, which leaves it out of the build order. Time spines pass.
    """
    for model in project.models:
        if not model.parents and not model.time_spine:
            message = f"'{name_of(model)}' has no ref() or source()."
            hint = "Read its inputs with ref() or source(), or exempt it if it has none."
            yield Finding(model, message, hint, row=(name_of(model),))


@rule("modeling", evaluator="parent model_children")
def source_fanout(project: Project) -> Iterator[Finding]:
    """Several models read one source.

    Each repeats the renaming and casting, and in time they come to disagree.
    """
    for source in project.sources:
        models = [child for child in project.children(source) if child.resource_type == "model"]
        if len(models) > 1:
            name, names = name_of(source), names_of(models)
            yield Finding(
                source,
                f"The source '{name}' is read by {len(models)} models: {listed(names)}.",
                "Read it in one staging model, and have the others ref() that.",
                parts=_ids(models),
                related=models,
                row=(name, names),
            )


@rule("modeling", evaluator="parent parent_model_type child child_model_type")
def staging_dependent_on_marts_or_intermediate(project: Project) -> Iterator[Finding]:
    """A staging model reads a marts or intermediate model.

    Data should flow from staging onward, never back.
    """
    for parent, child in project.edges:
        if project.layer(child) == "staging" and (layer := project.layer(parent)) in _DOWNSTREAM:
            above, name = name_of(parent), name_of(child)
            if isinstance(parent, Model) and isinstance(child, Model):
                message = f"The staging model '{name}' reads the {layer} model '{above}'."
                hint = "Read a source instead, or rename the model for its real layer."
                yield edge(child, parent, message, hint, above, layer, name, "staging")


@rule("modeling", evaluator="parent parent_model_type child child_model_type")
def staging_dependent_on_staging(project: Project) -> Iterator[Finding]:
    """A staging model reads another staging model.

    A staging model stands for one source. It may read a base model.
    """
    for parent, child in project.edges:
        if project.layer(child) == "staging" == project.layer(parent):
            above, name = name_of(parent), name_of(child)
            message = f"The staging model '{name}' reads the staging model '{above}'."
            hint = f"Make '{name}' an intermediate model, or '{above}' a base model."
            yield edge(child, parent, message, hint, above, "staging", name, "staging")


@rule("modeling", evaluator="resource_name file_path join_count:integer")
def too_many_joins(project: Project, *, too_many_joins_threshold: int = 7) -> Iterator[Finding]:
    """A model has many parents.

    It is hard to read and to test. Parents are counted, not JOIN clauses.
    """
    for model in project.models:
        if model.parents and (count := len(model.parents)) >= too_many_joins_threshold:
            yield Finding(
                model,
                f"'{name_of(model)}' has {count} parents; the most allowed is "
                f"{too_many_joins_threshold - 1}.",
                "Join some of them in an intermediate model.",
                parts=model.parents,
                row=(name_of(model), model.original_file_path, count),
            )


@rule("modeling", evaluator="parent")
def unused_sources(project: Project) -> Iterator[Finding]:
    """Nothing reads a source.

    Its tests and freshness checks cost time for no reader. An exposure counts as a reader.
    """
    graph, every = project.manifest.graph, project.manifest.members
    for source in project.sources:
        if not project.children(source):
            # A reader that is left out of the checks may have readers that are not.
            below = graph.descendants([source.unique_id]) & project.members.keys()
            if not any(is_reader(every[key]) for key in below):
                message = f"Nothing reads the source '{name_of(source)}'."
                hint = "Remove it, or add its staging model."
                yield Finding(source, message, hint, row=(name_of(source),))
