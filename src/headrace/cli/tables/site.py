"""The commands that document a project."""

from headrace.cli.options import Command, own
from headrace.cli.tables.running import SELECT

COMMANDS = {
    "docs generate": Command(
        "docs_generate",
        "write catalog.json and the docs site",
        (
            *SELECT,
            own("--compile", "switch", "compile the selection first; on by default"),
            own("--empty-catalog", "switch", "do not read columns from the warehouse"),
            own("--static", "switch", "also write the site as one file, static_index.html"),
        ),
    ),
}
