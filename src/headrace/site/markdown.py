"""Descriptions as HTML that is safe to show: raw HTML stays text, and nothing loads from afar."""

import html
import mimetypes
import os
import re
from base64 import b64encode
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from headrace.core.errors import Diagnostic
from headrace.project.workspace import Workspace

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

ASSET_BYTES = 10 << 20
# One line with no Markdown in it. Most descriptions are, and they skip the parser.
_PLAIN = re.compile(r"[^\W\d_](?:[^\W_]|(?<=[^\W_])_+(?=[^\W_])|[ ,.;'()/%$?!=+-]|:(?= ))*+")
_BREAK = re.compile(r"<br ?/?>", re.I)
_ELSEWHERE = re.compile(r"https?://|mailto:", re.I)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.I)


class Markdown:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._rendered: dict[str, str] = {"": ""}
        self._numbers: dict[str, int | None] = {}
        # The files under `asset-paths` that descriptions use, as data URLs.
        self.assets: list[str] = []

    def render(self, text: str | None) -> str:
        text = text or ""
        if text not in self._rendered:
            # A secret would no longer be recognised once it was escaped or split by markup.
            source = self._workspace.invocation.scrub(text).strip()
            self._rendered[text] = (
                f"<p>{source}</p>\n" if _PLAIN.fullmatch(source) else self._parser.render(source)
            )
        return self._rendered[text]

    @cached_property
    def _parser(self) -> "MarkdownIt":
        from markdown_it import MarkdownIt

        parser = MarkdownIt("js-default", {"html": False, "linkify": True})
        assert parser.linkify is not None
        # Otherwise `orders.id` and `model.py` would be taken for hosts.
        parser.linkify.set({"fuzzy_link": False})
        parser.inline.ruler.before("autolink", "line_break", _line_break)
        rules = parser.renderer.rules  # type: ignore[attr-defined]
        rules["link_open"] = lambda tokens, at, *_: f"<a{self._link(tokens[at].attrs['href'])}>"
        rules["image"] = lambda tokens, at, *_: self._image(tokens[at])
        return parser

    def _link(self, url: str) -> str:
        """The attributes of a link. One that leads nowhere safe gets none."""
        if url.startswith("#"):
            return f' href="{html.escape(url)}"' if url.startswith("#!/") else ""
        if _ELSEWHERE.match(url):
            return f' href="{html.escape(url)}" target="_blank" rel="noopener noreferrer"'
        if (number := self._asset(url)) is not None:
            name = html.escape(unquote(url.rpartition("/")[2]))
            return f' data-asset="{number}" download="{name}"'
        return ""

    def _image(self, token: "Token") -> str:
        url, label = str(token.attrs["src"]), html.escape(token.content)
        if url.startswith("data:image/"):
            return f'<img src="{html.escape(url)}" alt="{label}">'
        if (number := self._asset(url)) is not None:
            return f'<img data-asset="{number}" alt="{label}">'
        return f"<a{self._link(url)}>{label or 'image'}</a>"

    def _asset(self, url: str) -> int | None:
        if url not in self._numbers:
            data = None if _SCHEME.match(url) else self._read(unquote(url.partition("?")[0]))
            self._numbers[url] = None if data is None else len(self.assets)
            if data is not None:
                kind = mimetypes.guess_type(url.partition("?")[0])[0] or ""
                kind = kind if kind.startswith("image/") else "application/octet-stream"
                self.assets.append(f"data:{kind};base64,{b64encode(data).decode()}")
        return self._numbers[url]

    def _read(self, name: str) -> bytes | None:
        """A file of an asset folder. Links are resolved first, so that none leads out of it."""
        project = self._workspace.root
        root = os.path.realpath(project.root)
        folders = [os.path.normpath(os.path.join(root, f)) for f in project.settings.asset_paths]
        path = "" if "\0" in name else os.path.realpath(os.path.join(root, name.lstrip("/")))
        inside = tuple(f + os.sep for f in folders if f.startswith(root + os.sep))
        if not path.startswith(inside) or not os.path.isfile(path):
            return None
        if os.path.getsize(path) > ASSET_BYTES:
            message = f"The site leaves out {name}, which is larger than {ASSET_BYTES >> 20} MiB."
            self._workspace.invocation.warn(Diagnostic(message, "AssetTooLarge"))
            return None
        with open(path, "rb") as file:
            return file.read()


def _line_break(state: Any, silent: bool) -> bool:
    """`<br>` is the one tag that is kept: a table's cell has no other way to break a line."""
    found = _BREAK.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.push("hardbreak", "br", 0)
        state.pos = found.end()
    return bool(found)
