"""The commands that parse, compile and build."""

from headrace.cli.options import Command, Option, own

SELECT = (
    own("--select -s", "words", "the nodes to include, such as +orders or tag:daily"),
    own("--exclude", "words", "the nodes to leave out"),
    own("--selector", "text", "a selector from selectors.yml"),
    own("--models --model -m", "words", "an older name for --select"),
)
_TYPES = (
    Option("--resource-types --resource-type", "words", "the kinds of resource to include"),
    Option("--exclude-resource-types --exclude-resource-type", "words", "the kinds to leave out"),
)
_REFRESH = Option("--full-refresh -f", "switch", "rebuild incremental models from scratch")
_EMPTY = Option("--empty", "switch", "read no rows from refs and sources")
_STORE = Option("--store-failures", "switch", "keep failing rows in tables")
_SHOW = own("--show", "switch", "print a sample of each seed")
_TIMES = (
    Option("--sample", "text", "read only a span of event time, such as '3 days'"),
    Option("--event-time-start", "text", "the start of the microbatch periods to build"),
    Option("--event-time-end", "text", "their end, which is not included"),
)
_INLINE = own("--inline", "text", "a query to use in place of a node")
_TEXT_OR_JSON = own("--output", "text", "the form of the result", "text", "json")
_LIST = Command(
    "list",
    "list the selected resources",
    (
        *SELECT,
        *_TYPES,
        own("--output", "text", "what to print", "selector", "name", "path", "json"),
        own("--output-keys", "words", "the fields to print with --output json"),
    ),
)

COMMANDS = {
    "build": Command(
        "build",
        "run seeds, models, snapshots and tests, in order",
        (*SELECT, *_TYPES, _REFRESH, _EMPTY, _STORE, _SHOW, *_TIMES),
    ),
    "run": Command("build", "build models", (*SELECT, _REFRESH, _EMPTY, *_TIMES)),
    "test": Command("build", "run data tests and unit tests", (*SELECT, *_TYPES, _STORE)),
    "seed": Command("build", "load CSV files", (*SELECT, _REFRESH, _EMPTY, _SHOW)),
    "snapshot": Command("build", "record changes in snapshot tables", (*SELECT, _EMPTY)),
    "retry": Command("retry", "run again what the last command left undone", (_REFRESH,)),
    "parse": Command("parse", "check the project and write its manifest"),
    "list": _LIST,
    "ls": _LIST._replace(help="the same as list"),
    "compile": Command(
        "compile",
        "write each node's SQL to target/compiled",
        (
            *(*SELECT, _REFRESH, _EMPTY, _INLINE, _TEXT_OR_JSON),
            own("--inject-ephemeral-ctes", "switch", "put ephemeral models in as CTEs"),
        ),
    ),
    "show": Command(
        "show",
        "preview the rows of a node or query",
        (*SELECT, _REFRESH, _INLINE, _TEXT_OR_JSON, own("--limit", "number", "rows; -1 for all")),
    ),
    "run-operation": Command(
        "run_operation",
        "call a macro",
        (
            own("--args", "yaml", "the macro's arguments, as a YAML mapping"),
            own("--sql", "text", "SQL to run in place of a macro"),
        ),
        ("macro", "the macro's name"),
    ),
    "source freshness": Command(
        "freshness",
        "check how recent each source is",
        (*SELECT, own("--output -o", "text", "where to write sources.json")),
    ),
    "clone": Command(
        "clone", "make a saved state's relations available here", (*SELECT, *_TYPES, _REFRESH)
    ),
}
