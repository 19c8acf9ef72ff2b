"""Put the site's code and data into one page.

The data is in compressed chunks, which the browser unpacks as pages ask for them. Being base64,
they hold no markup, and the page's policy allows no script but its own and no request at all.
"""

import html
import json
import os
import zlib
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from string import Template
from typing import Any

from headrace.artifacts.output import encode
from headrace.core.invocation import Invocation

PAGE = "index.html"
_MARK = b'<meta name="generator" content="Headrace">'
_WEB = os.path.join(os.path.dirname(__file__), "web")
_STYLES = ("base", "parts", "frame", "text", "reports", "pages", "graph")
# The scripts share one scope. `app` starts the site, so it is last.
_SCRIPTS = (
    *("dom", "data", "routes", "highlight", "tree", "search", "select"),
    *("layout", "viewport", "trace", "graph", "lineage"),
    *("columns", "resource", "exposures", "health", "overview", "app"),
)


def bundle(
    invocation: Invocation, title: str, index: Any, chunks: Iterable[tuple[str, Any]]
) -> bytes:
    def packed(name: str, data: Any) -> str:
        text = b64encode(zlib.compress(encode(invocation, data), 3)).decode()
        return f'<script type="text/plain" id="chunk-{name}">{text}</script>\n'

    # Imported here, so that `docs serve` does without Pygments.
    from headrace.site.grammar import grammars

    rules = json.dumps(grammars()).replace("<", "\\u003c")
    code = "\n".join([f"const GRAMMARS = {rules};", *(_read(f"{name}.js") for name in _SCRIPTS)])
    script = f'\n"use strict";\n{{\n{code}}}\n'
    head = Template(_read("index.html")).substitute(
        title=html.escape(title),
        style="\n".join(_read(f"{name}.css") for name in _STYLES),
        index=packed("index", index),
        script=script,
        script_hash=f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}",
    )
    return "".join([head, *(packed(*chunk) for chunk in chunks), "</body>\n</html>\n"]).encode()


def is_site(path: str) -> bool:
    """dbt writes a page of the same name, which is of no use without its JSON files."""
    try:
        with open(path, "rb") as file:
            return _MARK in file.read(512)
    except OSError:
        return False


def _read(name: str) -> str:
    with open(os.path.join(_WEB, name), encoding="utf-8") as file:
        return file.read()
