"""Run a Python model in this process, as dbt-duckdb does."""

import os
import traceback
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError, Failure


class _Config:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """The settings were read when the file was parsed."""

    def get(self, key: str, default: Any = None) -> Any:
        value = self._values.get(key)
        return default if value is None else value

    def meta_get(self, key: str, default: Any = None) -> Any:
        return self._values["meta"].get(key, default)


def run_model(scope: NodeScope) -> str:
    node = scope.node
    file = scope.runtime.manifest.file_of(node)

    def call(session: Any, load: Callable[[str], Any]) -> Any:
        def reader(macro: str) -> Callable[..., Any]:
            def read(*args: Any, **kwargs: Any) -> Any:
                relation = scope.call(macro, *args, **kwargs)
                if getattr(relation, "is_cte", False):
                    raise CompileError(f"A Python model cannot read the ephemeral '{args[-1]}'.")
                return load(str(relation))

            return read

        dbt = SimpleNamespace(
            ref=reader("ref"),
            source=reader("source"),
            config=_Config(node.config),
            this=scope.relation,
            is_incremental=scope.call("is_incremental"),
        )
        module: dict[str, Any] = {"__name__": node.name}
        try:
            exec(compile(node.raw_code, file, "exec"), module)
            return module["model"](dbt, session)
        except Failure:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f.lineno for f in reversed(frames) if f.filename == file), None)
            raise Failure(f"{type(error).__name__}: {error}", file=file, line=line) from None

    return scope.connection.run_python(call, f"frame_{os.urandom(6).hex()}")
