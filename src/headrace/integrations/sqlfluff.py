"""A sqlfluff templater, `templater = headrace`, that renders models with Headrace's compiler.

sqlfluff maps SQL back to source lines by rendering a marked copy of each file, so all that it needs
from here is a way to render any text as if it were a given node's.
"""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, TemplateSyntaxError
from sqlfluff.core.errors import SQLFluffSkipFile, SQLFluffUserError, SQLTemplaterError
from sqlfluff.core.plugin import hookimpl
from sqlfluff.core.templaters.base import TemplatedFile, large_file_check
from sqlfluff.core.templaters.jinja import JinjaTemplater

from headrace.core.errors import Failure

if TYPE_CHECKING:
    from sqlfluff.core import FluffConfig

    from headrace.integrations.rendering import Renderer

_SETTINGS = ("project_dir", "profiles_dir", "profile", "target", "adapter")
_SNAPSHOT_TAG = re.compile(r"\{%([-+]?)\s*(?:end)?snapshot\b[^%]*?([-+]?)%\}")


class HeadraceTemplater(JinjaTemplater):
    name = "headrace"
    # The parsed project stays in the main process.
    templates_in_worker = False
    supports_warm_workers = False

    def __init__(self, override_context: dict[str, Any] | None = None) -> None:
        super().__init__(override_context)
        self._renderers: dict[str, Renderer] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    def _renderer(self, path: str, config: "FluffConfig | None") -> "Renderer":
        # sqlfluff imports every plug-in on every run, whichever templater it uses.
        from headrace.integrations.rendering import Renderer, project_of

        section = (config and config.get_section((self.templater_selector, self.name))) or {}
        options = {key: str(section[key]) for key in _SETTINGS if section.get(key)}
        options["project_dir"] = os.path.abspath(options.get("project_dir") or project_of(path))
        given: dict[str, Any] = {**options, "vars": dict(section.get("context") or {})}
        if (key := repr(given)) not in self._renderers:
            try:
                self._renderers[key] = Renderer(given)
            except Failure as failure:
                found = failure.diagnostic
                place = (
                    f" in {found.file}" + f":{found.line}" * bool(found.line) if found.file else ""
                )
                raise SQLFluffUserError(f"{found.code}{place}: {failure}") from None
        return self._renderers[key]

    def _get_jinja_env(self, config: "FluffConfig | None" = None) -> Environment:
        """Used only to split a file into tags."""
        extensions = ["jinja2.ext.do", "jinja2.ext.loopcontrols"]
        return Environment(keep_trailing_newline=True, extensions=extensions)

    def construct_render_func(
        self, fname: str | None = None, config: "FluffConfig | None" = None
    ) -> tuple[Environment, dict[str, Any], Callable[[str], str]]:
        path = os.path.abspath(fname or "")
        renderer = self._renderer(path, config)
        node = renderer.node_at(path)
        if node is None:
            raise SQLFluffSkipFile(f"Skipped {fname}: it is no enabled model, test or analysis.")

        def render(source: str) -> str:
            try:
                return renderer.render(node, _SNAPSHOT_TAG.sub(r"{#\1 \2#}", source))
            except Failure as failure:
                found = failure.diagnostic
                is_here = found.file is not None and path.endswith(found.file)
                place = "" if is_here or not found.file else f" (in {found.file})"
                line = found.line if is_here and found.line else 1
                raise SQLTemplaterError(f"{failure}{place}", line_no=line, line_pos=1) from None

        return self._get_jinja_env(config), {}, render

    @large_file_check
    def process(
        self,
        *,
        in_str: str,
        fname: str,
        config: "FluffConfig | None" = None,
        formatter: Any = None,
    ) -> tuple[TemplatedFile, list[SQLTemplaterError]]:
        render = self.construct_render_func(fname, config)[2]
        render(in_str)  # An error then has its line in the file, not in the marked copy.
        try:
            raw, sliced, sql = self.slice_file(in_str, render, config)
        except TemplateSyntaxError as error:
            raise SQLTemplaterError(f"Invalid Jinja: {error}", line_no=error.lineno) from None
        return TemplatedFile(in_str, fname, sql, sliced, raw), []


@hookimpl
def get_templaters() -> list[type[HeadraceTemplater]]:
    return [HeadraceTemplater]
