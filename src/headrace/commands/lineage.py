"""Draw what lies upstream and downstream of a model or column."""

import msgspec

from headrace.commands.session import open_session
from headrace.core.errors import UsageError
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.impact.flow import Flow
from headrace.impact.names import find_spot
from headrace.impact.tree import grow, tree_mermaid, tree_text
from headrace.lineage import Lineage


class _Options(msgspec.Struct):
    subject: str | None = None
    format: str = "text"
    depth: int | None = None


def run(invocation: Invocation) -> Outcome:
    options = invocation.options_as(_Options)
    if not options.subject:
        raise UsageError("Name a model or column.", hint="headrace lineage MODEL[.COLUMN]")
    if options.depth is not None and options.depth < 1:
        raise UsageError("--depth must be at least 1.")
    invocation.flags.write_json = False  # A question leaves the artifacts as they are.
    with open_session(invocation) as session, Lineage(session.runtime) as lineage:
        root = find_spot(lineage, options.subject, needs_column=False)
        tree = grow(Flow(lineage), root, options.depth)
        if options.format == "json":
            invocation.answer(msgspec.json.encode(tree).decode())
        else:
            invocation.answer(tree_text(tree) if options.format == "text" else tree_mermaid(tree))
    return Outcome()
