"""Take over a manifest that an earlier invocation parsed, in place of reading the files."""

from copy import copy

from msgspec.structs import replace

from headrace.context.macros import Written
from headrace.core.manifest import Manifest
from headrace.parse.inputs import Inputs

# The kinds of input that come from an invocation and not from a file, in a user's words.
_CAUSES = {
    "project": "the target or a project file differs",
    "root": "the project has moved",
    "var": "a var that it read differs",
    "env": "an environment variable that it read differs",
    "flag": "a flag that it read differs",
    "invocation": "a template reads the time or the invocation's id",
}


def adopt(inputs: Inputs, given: Manifest) -> str | None:
    """Give the runtime a copy of the manifest, or say why it does not hold for this invocation.

    dbt takes any manifest on trust, so one parsed for `dev` builds dev's tables under `-t prod`.
    """
    runtime = inputs.runtime
    empty = runtime.manifest
    if (given.project_name, given.folders) != (empty.project_name, empty.folders):
        return "it is of another project, or of other packages"
    runtime.manifest = given
    # A new Inputs, since one remembers its answers and a fresh parse may follow.
    current = Inputs(runtime)
    for key, value in {read for reads in given.reads.values() for read in reads.items()}:
        if (cause := _CAUSES.get(key.partition(":")[0])) and not current.unchanged({key: value}):
            runtime.manifest = empty
            return cause
    runtime.manifest = _copy(given, empty)
    for key, macro in given.macros.items():
        origin = (given.file_of(macro), given.first_lines.get(key, 1))
        runtime.macros.packages[macro.package_name][macro.name] = Written(
            macro.name, key, macro, origin
        )
    return None


def _copy(given: Manifest, into: Manifest) -> Manifest:
    """A run writes compiled SQL into its nodes, so each run needs its own."""
    # Cached properties are absent from a new manifest, so they are left behind.
    vars(into).update({name: copy(getattr(given, name)) for name in vars(into)})
    nodes = into.nodes = {key: replace(node) for key, node in given.nodes.items()}
    into.functions = {key: replace(function) for key, function in given.functions.items()}
    into.by_ref = {
        name: [nodes[node.unique_id] for node in named if node.unique_id in nodes]
        for name, named in given.by_ref.items()
    }
    return into
