"""Call a generic test's macro with its rendered arguments."""

import re
from typing import Any

from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError, suggestion
from headrace.core.nodes import GenericTest

_BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*$")
_TESTED = re.compile(r"\{\{ get_where_subquery\((ref|source)\('([^']*)'(?:, '([^']*)')?\)\) \}\}$")


def render_test(scope: NodeScope, node: GenericTest) -> str:
    metadata = node.test_metadata
    name, macros = f"test_{metadata.name}", scope.macros
    table = (
        macros.of_package(metadata.namespace)
        if metadata.namespace
        else macros.visible(scope.package)
    )
    if name in table:
        scope.used[table[name].unique_id] = None
    arguments = {
        key: value if key == "column_name" else render_argument(scope, value)
        for key, value in metadata.kwargs.items()
    }
    if name in table:
        try:
            return str(scope.bind(table[name])(**arguments))
        except TypeError as error:
            raise CompileError(
                f"The test '{metadata.name}' was given wrong arguments: {error}"
            ) from None
    if not scope.execute:
        return ""
    known = [macro.removeprefix("test_") for macro in table if macro.startswith("test_")]
    raise CompileError(
        f"There is no generic test named '{metadata.name}'.",
        near=[metadata.name],
        hint=suggestion(metadata.name, known) or "If it comes from a package, run `headrace deps`.",
    )


def render_argument(scope: NodeScope, value: Any) -> Any:
    if isinstance(value, list):
        return [render_argument(scope, item) for item in value]
    if isinstance(value, dict):
        return {key: render_argument(scope, item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if tested := _TESTED.match(value):
        # Every test has this argument, and calling the two macros is all that its template does.
        relation = scope.call(tested[1], *filter(None, tested.groups()[1:]))
        return scope.call("get_where_subquery", relation)
    if _BARE_CALL.match(value):
        value = f"{{{{ {value} }}}}"
    return scope.native(value, lenient=not scope.execute)
