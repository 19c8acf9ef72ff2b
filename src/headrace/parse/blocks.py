"""Macro files and Markdown files: named blocks, with whatever lies between them ignored."""

import re

from headrace.core.resources import Doc, Macro
from headrace.jinja.scan import Block, blocks
from headrace.jinja.scope import Scope
from headrace.parse.reader import Reader

_ADAPTER = re.compile(r"""[^%]*?\badapter\s*=\s*['"](\w+)""")
_LANGUAGES = re.compile(r"[^%]*?supported_languages\s*=\s*\[([^\]]*)\]")
_CALL = re.compile(r"\(\s*+(?:([\w.]++))")


def parse_macros(reader: Reader) -> None:
    source = reader.text()
    text, end = source.strip(), 0
    for block in blocks(source, ("macro", "test", "materialization")):
        # dbt's state comparison needs its exact text, which takes in the space that a `-` trims.
        taken, start = end, text.index(block.source, end)
        end = start + len(block.source)
        if block.source.startswith("{%-"):
            start = taken + len(text[taken:start].rstrip())
        while block.source.endswith("-%}") and text[end : end + 1].isspace():
            end += 1
        macro = Macro(**reader.identity("macro", macro_name(block)), macro_sql=text[start:end])
        macro.path = reader.file.original_path
        if block.kind == "materialization":
            listed = _LANGUAGES.match(block.source, 2)
            macro.supported_languages = re.findall(r"\w+", listed[1]) if listed else ["sql"]
        reader.facts.macros.append(macro)
        reader.facts.calls.append(called_names(block.body))
        reader.facts.lines[macro.unique_id] = block.line - text.count(
            "\n", start, text.index("{%", start)
        )


def called_names(text: str) -> list[str]:
    """Every name that is followed by a bracket. Searching backwards lets the bracket lead."""
    return [name[::-1] for name in dict.fromkeys(_CALL.findall(text[::-1]))][::-1]


def macro_name(block: Block) -> str:
    if block.kind == "materialization":
        adapter = _ADAPTER.match(block.source, 2)
        return f"materialization_{block.name}_{adapter[1] if adapter else 'default'}"
    return f"test_{block.name}" if block.kind == "test" else block.name


def parse_docs(reader: Reader) -> None:
    scope = Scope(reader.workspace.templates, {}, reads=reader.reads)
    for block in blocks(reader.text(), ("docs",)):
        body = block.body.replace("\r\n", "\n")
        contents = scope.text(body, (reader.file.shown, block.line)).strip()
        reader.facts.docs.append(Doc(**reader.identity("doc", block.name), block_contents=contents))
