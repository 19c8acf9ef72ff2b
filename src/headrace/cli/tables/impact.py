"""The commands that trace columns and judge changes."""

from headrace.cli.options import Command, own
from headrace.cli.tables.running import SELECT

COMMANDS = {
    "lineage": Command(
        "lineage",
        "draw what lies upstream and downstream of a model or column",
        (
            own("--format", "text", "the form of the result", "text", "json", "mermaid"),
            own("--depth", "number", "how many steps to follow in each direction"),
        ),
        ("subject", "MODEL or MODEL.COLUMN"),
    ),
    "impact": Command(
        "impact",
        "say who is affected by a column, or by the changes since --state or --base",
        (
            own("--column", "words", "the columns to follow, each as MODEL.COLUMN"),
            *SELECT,
            own("--format", "text", "the form of the result", "text", "json", "markdown"),
            own(
                "--fail-on",
                "text",
                "the least verdict that exits 1",
                *("cosmetic", "additive", "values", "rows", "unknown", "breaking", "never"),
            ),
        ),
    ),
}
