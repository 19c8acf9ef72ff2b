"""A plugin's macros as the built-in ones, with Headrace's guards laid over them."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headrace.context.macros import BuiltIn, Definition, MacroTable
from headrace.context.scope import NodeScope
from headrace.jinja.scan import blocks
from headrace.parse.blocks import macro_name

if TYPE_CHECKING:
    from headrace.context.runtime import Runtime

Function = Callable[..., Any]
# Our versions of these know of batches, renamed snapshot columns and misspelt settings.
_KEPT = (
    "generate_latest_version_pointer_alias",
    "default__generate_latest_version_pointer_alias",
    "get_snapshot_table_column_names",
    "incremental_validate_on_schema_change",
    "is_incremental",
    "should_full_refresh",
)
# Functions of (scope, the plugin's macro, its arguments), by the name of that macro.
GUARDS: dict[str, Function] = {}


def around(*names: str) -> Callable[[Function], Function]:
    """Put a guard around the plugin's macro of the function's name, or of each of `names`."""

    def register(guard: Function) -> Function:
        GUARDS.update(dict.fromkeys(names or [guard.__name__], guard))
        return guard

    return register


class HostedMacros(MacroTable):
    def __init__(self, runtime: "Runtime", folders: Iterable[str], frame: Function) -> None:
        """`frame` is called with a scope and a materialization, to run the one in the other."""

        def load() -> dict[str, Function]:
            found = {name: _template(name, source) for name, source in _read(folders)}
            found |= {name: runtime.macros.built_ins[name].function for name in _KEPT}
            for name in found:
                # A guard of a `default__` macro serves each adapter's variant of it too.
                if guard := GUARDS.get(name) or GUARDS.get("default__" + name.partition("__")[2]):
                    found[name] = _guarded(guard, found[name])
            return found

        super().__init__(runtime.workspace, load)
        self.packages = runtime.macros.packages
        self._frame = frame

    def materialization(self, name: str) -> Definition:
        found = super().materialization(name)

        def build(scope: NodeScope) -> Any:
            return self._frame(scope, scope.bind(found))

        return BuiltIn(found.name, f"{found.unique_id}.framed", build)


def _read(folders: Iterable[str]) -> Iterator[tuple[str, str]]:
    for folder in folders:
        for part in ("macros", os.path.join("tests", "generic")):
            for file in sorted(Path(folder, part).rglob("*.sql")):
                for block in blocks(file.read_text("utf-8"), ("macro", "test", "materialization")):
                    yield macro_name(block), block.source


def _template(name: str, source: str) -> Function:
    key = f"plugin:{name}"

    def call(scope: NodeScope, /, *args: Any, **kwargs: Any) -> Any:
        bound = scope.values.get(key)
        if bound is None:
            # With no origin, a failure is placed in the project's file, not the plugin's.
            bound = scope.values[key] = scope.templates.engine.bind(source, name, None, scope)
        return bound(*args, **kwargs)

    return call


def _guarded(guard: Function, theirs: Function) -> Function:
    def call(scope: NodeScope, /, *args: Any, **kwargs: Any) -> Any:
        return guard(scope, lambda *a, **k: theirs(scope, *a, **k), *args, **kwargs)

    return call
