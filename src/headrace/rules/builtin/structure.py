"""Names and folders."""

from collections.abc import Iterator

from headrace.core.nodes import GenericTest, Member
from headrace.rules.conventions import directory, file_name, like
from headrace.rules.project import Project
from headrace.rules.rule import Finding, name_of, rule


def _is_under(member: Member, source_name: str) -> bool:
    # LIKE, as in the package: the source `web_shop` may live in `web-shop/` or `web/shop/`.
    return like(f"%{source_name}%").match(directory(member)) is not None


def _staging_folder(project: Project) -> str:
    return project.conventions.folders.get("staging", "staging")


@rule("structure", evaluator="resource_name prefix model_type appropriate_prefixes")
def model_naming_conventions(project: Project) -> Iterator[Finding]:
    """A model's name starts with no layer's prefix.

    In the warehouse, the prefix is all that tells a finished table from a step on the way. The
    prefixes are the vars `<layer>_prefixes`. Time spines pass.
    """
    conventions = project.conventions
    for model in project.models:
        if conventions.layer_by_prefix(model) is None and not model.time_spine:
            name, layer = name_of(model), str(project.layer(model))
            wanted = sorted(conventions.prefixes.get(layer, ()))
            yield Finding(
                model,
                f"'{name}' lacks a prefix of its layer, {layer}.",
                f"Start its name with {' or '.join(wanted)}."
                if wanted
                else f"Set the var `{layer}_prefixes`.",
                row=(name, f"{model.name.partition('_')[0]}_", layer, wanted or None),
            )


@rule(
    "structure",
    evaluator="resource_name resource_type model_type current_file_path change_file_path_to",
)
def model_directories(project: Project) -> Iterator[Finding]:
    """A model is in another layer's folder, or a staging model is not in its source's.

    Configs and selectors go by folder, so such a model gets the wrong ones. Every source upstream
    of a staging model counts, at any distance.
    """
    conventions, manifest = project.conventions, project.manifest
    upstream: dict[str, frozenset[str]] = {}
    for key in manifest.graph.order:
        member = manifest.members[key]
        if key in manifest.sources:
            upstream[key] = frozenset([manifest.sources[key].source_name])
        elif member.resource_type in ("model", "snapshot"):
            upstream[key] = frozenset().union(*(upstream.get(p, ()) for p in member.parents))
    for node in project.of_type("model", "snapshot"):
        name, layer = name_of(node), str(project.layer(node))
        known = (name, node.resource_type, layer, node.original_file_path)
        is_staging = layer == "staging" and node.resource_type == "model"
        for source in sorted(upstream[node.unique_id]) if is_staging else ():
            if not _is_under(node, source):
                path = f"models/{_staging_folder(project)}/{source}/{file_name(node)}"
                message = f"'{name}' stages the source '{source}', but is not in its folder."
                yield Finding(
                    node, message, f"Move it to {path}.", None, [source], row=(*known, path)
                )
        if (found := conventions.layer_by_folder(node)) not in (None, layer):
            folder = conventions.folders.get(layer)
            moved = folder and f"models/.../{folder}/.../{file_name(node)}"
            yield Finding(
                node,
                f"'{name}' is named as a model of the layer {layer}, but is in the {found} folder.",
                f"Rename it, or move it {f'to {moved}' if moved else 'out of that folder'}.",
                row=(*known, moved),
            )


@rule("structure", evaluator="resource_name resource_type current_file_path change_file_path_to")
def source_directories(project: Project) -> Iterator[Finding]:
    """A source is declared outside a folder of its name.

    Its YAML belongs beside the models that stage it.
    """
    for source in project.sources:
        if not _is_under(source, source.source_name):
            name = name_of(source)
            path = f"models/{_staging_folder(project)}/{source.source_name}/{file_name(source)}"
            message = f"The source '{name}' is declared outside a folder of its name."
            row = (name, "source", source.original_file_path, path)
            yield Finding(source, message, f"Move it to {path}.", row=row)


@rule("structure", evaluator="test_name model_name current_test_directory change_test_directory_to")
def test_directories(project: Project) -> Iterator[Finding]:
    """A model's test is declared in another folder than the model.

    Whoever edits the model does not see it.
    """
    for model in project.models:
        for test in project.tests(model):
            if isinstance(test, GenericTest) and directory(test) != directory(model):
                name, wanted = name_of(model), directory(model)
                yield Finding(
                    model,
                    f"The test '{test.name}' is not declared in the folder of '{name}'.",
                    f"Move the model's YAML entry to a file in {wanted}.",
                    parts=[test.name],
                    related=[test],
                    keys=("columns", test.column_name) if test.column_name else (),
                    row=(test.name, name, directory(test), wanted),
                )


@rule("structure")
def staging_directories(project: Project) -> Iterator[Finding]:
    """A model with a staging prefix is outside the staging folder.

    It misses the folder's configs. The folder is the var `staging_folder_name`.
    """
    folder = _staging_folder(project)
    for model in project.models:
        if project.layer(model) == "staging" and f"/{folder}/" not in f"/{directory(model)}":
            message = f"The staging model '{name_of(model)}' is outside the {folder} folder."
            yield Finding(model, message, f"Move it under models/{folder}/, or rename it.")
