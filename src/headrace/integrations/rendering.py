"""Render text as a project's node would be rendered, for a tool that works file by file."""

import os
from typing import Any

from headrace.compile.scope import RunScope
from headrace.core.invocation import Invocation
from headrace.core.nodes import Code, GenericTest
from headrace.jinja.scan import has_jinja
from headrace.parse.loader import Loader
from headrace.project.project import FILE
from headrace.project.workspace import load_workspace


def project_of(path: str) -> str:
    """The nearest project above a file, or else the working folder."""
    folder = os.path.dirname(path)
    while not os.path.isfile(os.path.join(folder, FILE)):
        if os.path.dirname(folder) == folder:
            return os.getcwd()
        folder = os.path.dirname(folder)
    return folder


class Renderer:
    def __init__(self, options: dict[str, Any]) -> None:
        from_env = {key: os.environ.get(f"DBT_{key.upper()}") for key in ("profiles_dir", "target")}
        given = {key: value for key, value in from_env.items() if value} | options
        invocation = Invocation(
            given | {"which": "compile"}, os.environ, os.getcwd(), lambda _: None
        )
        loader = Loader(load_workspace(invocation))
        try:
            self._runtime = runtime = loader.load()
        finally:
            loader.cache.save()
        self._nodes = {
            os.path.realpath(os.path.join(invocation.root, runtime.manifest.file_of(node))): node
            for node in runtime.manifest.members.values()
            if isinstance(node, Code) and not isinstance(node, GenericTest)
        }

    def node_at(self, path: str) -> Code | None:
        return self._nodes.get(os.path.realpath(path))

    def render(self, node: Code, source: str) -> str:
        """The warehouse is opened only for a template that needs the result of a query."""
        if not has_jinja(source):
            return source
        scope = RunScope(self._runtime, node)
        # As on a first build. sqlfluff renders the other branch by itself.
        scope.values["is_incremental"] = lambda: False
        try:
            # Rendering drops a last newline, and the file's own must stay.
            return scope.text(source + "\n", (self._runtime.manifest.file_of(node), 1))
        finally:
            self._runtime.close()
