"""Turn each ref() and source() into an edge of the graph."""

from datetime import UTC, datetime

from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic, ProjectError, suggestion
from headrace.core.manifest import REFERABLE, Manifest, has_version
from headrace.core.nodes import Code, GenericTest, Member, Model, Ref
from headrace.core.resources import Exposure, Source
from headrace.parse.foreign_keys import parent_reference

Dependent = Code | Exposure


def resolve_references(runtime: Runtime) -> None:
    manifest = runtime.manifest
    find_ref = manifest.find_ref
    for node in (
        *manifest.nodes.values(),
        *manifest.exposures.values(),
        *manifest.functions.values(),
    ):
        if not isinstance(node, (Code, Exposure)):
            continue
        if type(node) is Model and node.contract.enforced:
            _add_foreign_keys(node)
        package, parents = node.package_name, node.depends_on.nodes
        for source, table in node.sources:
            found: Member | None = manifest.find_source(source, table, package)
            if found is None:
                _missing(runtime, node, "source", f"{source}.{table}", None)
            elif found.unique_id not in parents:
                parents.append(found.unique_id)
        for ref in node.refs:
            found = find_ref(ref, package)
            if found is None:
                _missing(runtime, node, "node", ref.name, ref)
            elif found.unique_id not in parents:
                parents.append(found.unique_id)
                if type(found) is Model and type(node) is not GenericTest:
                    _check_use(runtime, node, found)
        for call in node.functions if isinstance(node, Code) else ():
            found = manifest.find_function(call, package)
            if found is None:
                _missing(runtime, node, "function", call[-1], Ref(call[-1]))
            elif found.unique_id not in parents:
                parents.append(found.unique_id)
        if type(node) is GenericTest:
            _attach(manifest, node, parents)
    for test, *_ in manifest.disabled.values():
        if type(test) is GenericTest:
            tested = [find_ref(ref, test.package_name) for ref in test.refs]
            _attach(manifest, test, [each.unique_id for each in tested if each])


def _add_foreign_keys(model: Model) -> None:
    constraints = [k for column in model.columns.values() for k in column.constraints]
    for constraint in (*constraints, *model.constraints):
        if constraint.type == "foreign_key" and constraint.to:
            parent = parent_reference(constraint.to)
            if isinstance(parent, tuple):
                model.sources.append(parent)
            elif parent is not None and parent.name != model.name:
                model.refs.append(parent)


def _attach(manifest: Manifest, test: GenericTest, parents: list[str]) -> None:
    section, _, name = (test.file_key_name or "").partition(".")
    if section == "sources":
        return
    for key in parents:
        parent = manifest.nodes.get(key)
        if parent is not None and parent.name == name and parent.package_name == test.package_name:
            test.attached_node, test.group = key, parent.group or test.group
            return
    for disabled in manifest.disabled_by_name.get(name, ())[:1]:
        test.attached_node = disabled.unique_id


def _check_use(runtime: Runtime, user: Dependent, model: Model) -> None:
    problem = None
    if model.access == "private" and getattr(user, "group", None) != model.group:
        problem = f"is private to the group '{model.group}'"
    elif model.access != "public" and model.package_name != user.package_name:
        restricted = runtime.workspace.projects[model.package_name].settings.restrict_access
        problem = f"is {model.access} in the package '{model.package_name}'" if restricted else None
    if problem is None and model.deprecation_date is None:
        return
    file, lead = runtime.manifest.file_of(user), f"'{user.name}' refers to '{model.label_in_logs}'"
    if problem:
        raise ProjectError(f"{lead}, which {problem}.", file=file, near=[model.name])
    if isinstance(user, Model):
        passed = is_deprecated(model)
        message = (
            f"{lead}, which {'was' if passed else 'will be'} retired on {model.deprecation_date}."
        )
        code = "DeprecatedReference" if passed else "UpcomingReferenceDeprecation"
        hint = (
            None
            if model.is_latest_version or model.version is None
            else "Move to the latest version."
        )
        runtime.invocation.warn(Diagnostic(message, code, file, None, (model.name,), hint))


def is_deprecated(model: Model) -> bool:
    moment = model.deprecation_date
    return moment is not None and datetime.fromisoformat(moment) < datetime.now(UTC)


def _missing(runtime: Runtime, node: Dependent, noun: str, name: str, ref: Ref | None) -> None:
    manifest, is_test = runtime.manifest, node.resource_type == "test"
    if is_test:
        node.config["enabled"] = False
    disabled = any(
        isinstance(other, Source) if ref is None else has_version(other, ref.version)
        for other in manifest.disabled_by_name.get(name, ())
        if other.resource_type in REFERABLE or ref is None
    )
    if is_test and disabled:
        return
    label = name if ref is None or ref.version is None else f"{name}' version '{ref.version}"
    where = f" in the package '{ref.package}'" if ref and ref.package else ""
    message = (
        f"The {node.resource_type} '{node.name}' depends on a {noun} named '{label}'{where}, which "
        + ("is disabled." if disabled else "was not found.")
    )
    file, near = manifest.file_of(node), (name.rpartition(".")[2],)
    if is_test:
        runtime.invocation.warn(Diagnostic(message, "NodeNotFoundOrDisabled", file, None, near))
        return
    known = (
        manifest.by_ref if ref else [f"{source}.{table}" for source, table in manifest.by_source]
    )
    hint = None if disabled or name in known else suggestion(name, known)
    raise ProjectError(message, file=file, near=near, hint=hint)
