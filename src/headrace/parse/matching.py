"""Decide which file each entry of a property file describes."""

from headrace.core.errors import Diagnostic, ProjectError, suggestion
from headrace.parse.facts import Facts, Patch
from headrace.parse.inputs import Inputs
from headrace.project.discovery import File

_NAMED_BY_FILE = ("model", "seed", "analysis", "test", "function")


def match_patches(inputs: Inputs, properties: list[tuple[File, Facts]], files: list[File]) -> None:
    """Key each patch by the kind, package and file name of the node that it describes."""
    named: dict[tuple[str, str], list[File]] = {}
    for file in files:
        if file.kind in _NAMED_BY_FILE:
            named.setdefault((file.kind, file.stem), []).append(file)
    for file, facts in properties:
        for patch in facts.patches:
            package, stem = file.package, patch.stems[0]
            if patch.kind in _NAMED_BY_FILE:
                found = [each for name in patch.stems for each in named.get((patch.kind, name), ())]
                if not found:
                    _warn(inputs, file, patch, [name for kind, name in named if kind == patch.kind])
                    continue
                target = found[0] if len(found) == 1 else _choose(inputs, package, found)
                package, stem = target.package, target.stem
            first = inputs.patches.setdefault(f"{patch.kind}:{package}:{stem}", patch)
            if first is not patch and first.path.startswith(f"{file.package}://"):
                raise ProjectError(
                    f"The {patch.kind} '{patch.name}' is described twice; the other entry is in "
                    f"{first.path.partition('://')[2]}.",
                    file=file.shown,
                    near=[f"name: {patch.name}"],
                )


def _choose(inputs: Inputs, package: str, found: list[File]) -> File:
    """The package's own file, unless it is disabled and another package's has taken its place."""

    def rank(file: File) -> tuple[bool, bool]:
        fqn = [file.package, *file.path.split("/")[:-1], file.stem]
        return not inputs.configs.resolve(file.kind, fqn)[0]["enabled"], file.package != package

    return min(found, key=rank)


def _warn(inputs: Inputs, file: File, patch: Patch, names: list[str]) -> None:
    message = f"There is no {patch.kind} named '{patch.stems[0]}' for this entry to describe."
    similar = [name for name in names if abs(len(name) - len(patch.name)) < 3]
    near, hint = (f"name: {patch.name}",), suggestion(patch.name, similar[:200], 0.8)
    diagnostic = Diagnostic(message, "NoNodeForYamlKey", file.shown, None, near, hint)
    inputs.runtime.invocation.warn(diagnostic)
