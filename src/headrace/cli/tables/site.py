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
            own("--static", "switch", "also write the site as static_index.html"),
        ),
    ),
    "docs serve": Command(
        "docs_serve",
        "serve the docs site",
        (
            own("--port", "number", "8080 by default; 0 takes any free port"),
            own("--host", "text", "the address to listen on; 127.0.0.1 by default"),
            own("--browser", "switch", "open the site; on by default in a terminal"),
        ),
    ),
}
