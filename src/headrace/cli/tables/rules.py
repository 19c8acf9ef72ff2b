"""The commands that check a project against its rules."""

from headrace.cli.options import Command, own
from headrace.cli.tables.running import SELECT

_ONLINE = own("--online", "switch", "also request each exposure's URL")
_FORMATS = ("text", "json", "markdown")

COMMANDS = {
    "check": Command(
        "check",
        "check the project against its rules, with no warehouse",
        (
            *SELECT,
            own("--rule", "words", "run only these rules or categories", field="rules"),
            own("--explain", "text", "print a rule's page, or with `all` every rule's"),
            own("--format", "text", "the form of the report", *_FORMATS, "sarif", "github"),
            own("--update-baseline", "switch", "accept today's findings, so only new ones fail"),
            own("--store", "switch", "write the findings to tables in the warehouse"),
            _ONLINE,
        ),
    ),
    "exposures": Command(
        "exposures",
        "list the exposures for review, with owners and findings",
        (*SELECT, own("--format", "text", "the form of the table", *_FORMATS), _ONLINE),
    ),
}
