"""Every command with its own options, in the order in which --help lists them."""

from headrace.cli.options import Command, Option, own

_SELECT = (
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
_ONLINE = own("--online", "switch", "also request each exposure's URL")
_FORMATS = ("text", "json", "markdown")
_LIST = Command(
    "list",
    "list the selected resources",
    (
        *_SELECT,
        *_TYPES,
        own("--output", "text", "what to print", "selector", "name", "path", "json"),
        own("--output-keys", "words", "the fields to print with --output json"),
    ),
)

COMMANDS = {
    "build": Command(
        "build",
        "run seeds, models, snapshots and tests, in order",
        (*_SELECT, *_TYPES, _REFRESH, _EMPTY, _STORE, _SHOW, *_TIMES),
    ),
    "run": Command("build", "build models", (*_SELECT, _REFRESH, _EMPTY, *_TIMES)),
    "test": Command("build", "run data tests and unit tests", (*_SELECT, *_TYPES, _STORE)),
    "seed": Command("build", "load CSV files", (*_SELECT, _REFRESH, _EMPTY, _SHOW)),
    "snapshot": Command("build", "record changes in snapshot tables", (*_SELECT, _EMPTY)),
    "retry": Command("retry", "run again what the last command left undone", (_REFRESH,)),
    "parse": Command("parse", "check the project and write its manifest"),
    "list": _LIST,
    "ls": _LIST._replace(help="the same as list"),
    "compile": Command(
        "compile",
        "write each node's SQL to target/compiled",
        (
            *(*_SELECT, _REFRESH, _EMPTY, _INLINE, _TEXT_OR_JSON),
            own("--inject-ephemeral-ctes", "switch", "put ephemeral models in as CTEs"),
        ),
    ),
    "show": Command(
        "show",
        "preview the rows of a node or query",
        (*_SELECT, _REFRESH, _INLINE, _TEXT_OR_JSON, own("--limit", "number", "rows; -1 for all")),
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
        (*_SELECT, own("--output -o", "text", "where to write sources.json")),
    ),
    "clone": Command(
        "clone", "make a saved state's relations available here", (*_SELECT, *_TYPES, _REFRESH)
    ),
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
            *_SELECT,
            own("--format", "text", "the form of the result", "text", "json", "markdown"),
            own(
                "--fail-on",
                "text",
                "the least verdict that exits 1",
                *("cosmetic", "additive", "values", "rows", "unknown", "breaking", "never"),
            ),
        ),
    ),
    "check": Command(
        "check",
        "check the project against its rules, with no warehouse",
        (
            *_SELECT,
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
        (*_SELECT, own("--format", "text", "the form of the table", *_FORMATS), _ONLINE),
    ),
    "docs generate": Command(
        "docs_generate",
        "write catalog.json and the docs site",
        (
            *_SELECT,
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
    "deps": Command(
        "deps",
        "install the project's packages",
        (
            own("--upgrade", "switch", "choose versions afresh, whatever package-lock.yml says"),
            own("--lock", "switch", "write package-lock.yml and install nothing"),
            own("--add-package", "text", "a package to add first, such as owner/package@1.2.0"),
            own("--source", "text", "where the added package comes from", "hub", "git", "local"),
        ),
    ),
    "clean": Command(
        "clean",
        "remove the folders listed in clean-targets",
        (Option("--clean-project-files-only", "switch", "refuse folders outside the project"),),
    ),
    "debug": Command(
        "debug",
        "check the project, its profile and the connection",
        (
            own("--config-dir", "switch", "print the folder of profiles.yml and stop"),
            own("--connection", "switch", "check only the profile and the connection"),
        ),
    ),
    "init": Command(
        "init",
        "start a project that builds at once",
        (own("--skip-profile-setup -s", "switch", "write no profiles.yml"),),
        ("project_name", "the name of the project and of its new folder"),
    ),
    "completion": Command(
        "completion",
        "print a script that completes commands, options and node names",
        argument=("shell", "bash, zsh or fish"),
    ),
}
