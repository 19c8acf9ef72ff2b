"""What must hold across a whole project before anything runs."""

from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic, ProjectError, suggestion
from headrace.core.manifest import Manifest
from headrace.core.nodes import Model, Node
from headrace.parse.references import is_deprecated


def check(runtime: Runtime) -> None:
    manifest = runtime.manifest
    groups = {group.name for group in manifest.groups.values()}
    relations: dict[str, Node] = {}
    for node in manifest.nodes.values():
        if node.group and node.group not in groups:
            message = f"'{node.name}' is in the group '{node.group}', which is not defined."
            hint = suggestion(node.group, groups)
            raise ProjectError(message, file=manifest.file_of(node), near=[node.group], hint=hint)
        if node.relation_name and node.resource_type != "test":
            # Warehouses that ignore letter case would write both nodes to one table.
            other = relations.setdefault(node.relation_name.lower(), node)
            if other is not node:
                raise ProjectError(
                    f"'{node.name}' and '{other.name}' ({manifest.file_of(other)}) would both be "
                    f"built as {node.relation_name}.",
                    file=manifest.file_of(node),
                    hint="Give one of them another alias or schema.",
                )
        if type(node) is Model:
            _check_model(runtime, node)
    _check_names(manifest)
    if cycle := manifest.graph.cycle():
        file = manifest.file_of(manifest.members[cycle[0]])
        near = [manifest.members[cycle[-2]].name]
        raise ProjectError(f"Found a cycle: {' --> '.join(cycle)}", file=file, near=near)


def _check_names(manifest: Manifest) -> None:
    for name, nodes in manifest.by_ref.items():
        seen: dict[str, Node] = {}
        for node in nodes if len(nodes) > 1 else ():
            other = seen.setdefault(node.package_name, node)
            if other is not node and None in (getattr(n, "version", None) for n in (node, other)):
                message = f"ref('{name}') could mean this file or {manifest.file_of(other)}."
                raise ProjectError(message, file=manifest.file_of(node))


def _check_model(runtime: Runtime, model: Model) -> None:
    config, problem = model.config, None
    if config["materialized"] == "incremental":
        if model.contract.enforced and config["on_schema_change"] not in (
            "append_new_columns",
            "fail",
        ):
            problem = "has a contract, so on_schema_change must be append_new_columns or fail"
        elif config["incremental_strategy"] == "microbatch":
            missing = [key for key in ("event_time", "begin", "batch_size") if not config[key]]
            problem = f"is a microbatch, so it needs {' and '.join(missing)}" if missing else None
            if not missing and config["batch_size"] not in ("hour", "day", "month", "year"):
                problem = "needs a batch_size of hour, day, month or year"
    elif model.is_ephemeral and model.access == "public":
        problem = "is ephemeral, so it cannot be public"
    manifest = runtime.manifest
    if problem:
        raise ProjectError(f"The model '{model.name}' {problem}.", file=manifest.file_of(model))
    if model.contract.enforced:
        _check_contract(runtime, model)
    if is_deprecated(model):
        message = (
            f"'{model.label_in_logs}' passed its deprecation date of {model.deprecation_date}."
        )
        runtime.invocation.warn(Diagnostic(message, "DeprecatedModel", manifest.file_of(model)))


def _check_contract(runtime: Runtime, model: Model) -> None:
    untyped = [name for name, column in model.columns.items() if not column.data_type]
    if untyped or not model.columns:
        lacking = f"a data_type for {', '.join(untyped)}" if untyped else "any columns"
        message = f"'{model.name}' cannot be built: its enforced contract does not give {lacking}."
        file = runtime.manifest.patch_file_of(model)
        near = (model.name, *untyped[:1])
        runtime.invocation.warn(Diagnostic(message, "ContractIncomplete", file, None, near))
