"""Every command and option, as data."""

from typing import Literal, NamedTuple

Kind = Literal["switch", "text", "number", "words", "yaml", "ignored switch", "ignored text"]


class Option(NamedTuple):
    """`spellings` is space-separated. A switch also has a --no- form."""

    spellings: str
    kind: Kind
    help: str = ""
    choices: tuple[str, ...] | None = None
    field: str | None = None
    # Whether DBT_<NAME> and DBT_ENGINE_<NAME> set it.
    from_env: bool = True

    @property
    def name(self) -> str:
        return self.field or self.spellings.split()[0].lstrip("-").replace("-", "_")


class Command(NamedTuple):
    module: str
    help: str
    options: tuple[Option, ...] = ()
    # The field and help of an optional positional argument.
    argument: tuple[str, str] | None = None


def _own(spellings: str, kind: Kind, help: str, *choices: str, field: str | None = None) -> Option:
    return Option(spellings, kind, help, choices or None, field, False)


_LEVELS = ("debug", "info", "warn", "error", "none")
_FORMATS = ("default", "text", "debug", "json")
GLOBAL = (
    Option("--project-dir", "text", "the folder that holds dbt_project.yml"),
    Option("--profiles-dir", "text", "the folder that holds profiles.yml"),
    Option("--profile", "text", "the profile to use, in place of the project's"),
    Option("--target -t", "text", "the profile's target to use"),
    Option("--target-path", "text", "where artifacts go"),
    _own("--vars", "yaml", "project variables, as a YAML mapping"),
    Option("--quiet -q", "switch", "log errors only"),
    Option("--debug -d", "switch", "log every statement"),
    Option("--print", "switch", "show what print() writes"),
    Option("--use-colors", "switch", "colour the output on a terminal"),
    Option("--log-level", "text", "the least level to show", _LEVELS),
    Option("--log-level-file", "text", "the least level to write to logs/dbt.log", _LEVELS),
    Option("--log-format", "text", "how logs are shown", _FORMATS),
    Option("--log-format-file", "text", "how logs/dbt.log is written", _FORMATS),
    Option("--log-path", "text", "where dbt.log goes"),
    Option("--warn-error", "switch", "treat warnings as errors"),
    Option("--warn-error-options", "yaml", "warnings to treat as errors, or to silence"),
    Option("--partial-parse", "switch", "reuse the parse cache"),
    Option("--write-json", "switch", "write JSON artifacts"),
    Option("--fail-fast -x", "switch", "stop at the first failure"),
    Option("--state", "text", "a folder of artifacts from an earlier run"),
    Option("--defer", "switch", "read unbuilt parents from the saved state"),
    Option("--defer-state", "text", "the state to defer to, if not --state"),
    Option("--favor-state", "switch", "defer even where this target has the relation"),
    Option(
        "--indirect-selection",
        "text",
        "which tests come with a selected node",
        ("eager", "cautious", "buildable", "empty"),
    ),
    _own("--threads", "number", "how many nodes run at once"),
    # dbt's options that tune things Headrace does not have.
    *(
        Option(f"--{name}", "ignored switch")
        for name in (
            *("version-check", "send-anonymous-usage-stats", "static-parser", "populate-cache"),
            *("use-experimental-parser", "cache-selected-only", "log-cache-events", "introspect"),
            *("use-colors-file", "show-all-deprecations", "partial-parse-file-diff"),
            *("single-threaded", "show-resource-report", "use-fast-test-edges"),
        )
    ),
    *(Option(f"--{name}", "ignored text") for name in ("printer-width", "log-file-max-bytes")),
)

_SELECT = (
    _own("--select -s", "words", "the nodes to include, such as +orders or tag:daily"),
    _own("--exclude", "words", "the nodes to leave out"),
    _own("--selector", "text", "a selector from selectors.yml"),
    _own("--models --model -m", "words", "an older name for --select"),
)
_TYPES = (
    Option("--resource-types --resource-type", "words", "the kinds of resource to include"),
    Option("--exclude-resource-types --exclude-resource-type", "words", "the kinds to leave out"),
)
_REFRESH = Option("--full-refresh -f", "switch", "rebuild incremental models from scratch")
_EMPTY = Option("--empty", "switch", "read no rows from refs and sources")
_STORE = Option("--store-failures", "switch", "keep failing rows in tables")
_SHOW = _own("--show", "switch", "print a sample of each seed")
_TIMES = (
    Option("--sample", "text", "read only a span of event time, such as '3 days'"),
    Option("--event-time-start", "text", "the start of the microbatch periods to build"),
    Option("--event-time-end", "text", "their end, which is not included"),
)
_INLINE = _own("--inline", "text", "a query to use in place of a node")
_TEXT_OR_JSON = _own("--output", "text", "the form of the result", "text", "json")
_LIST = Command(
    "list",
    "list the selected resources",
    (
        *_SELECT,
        *_TYPES,
        _own("--output", "text", "what to print", "selector", "name", "path", "json"),
        _own("--output-keys", "words", "the fields to print with --output json"),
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
            _own("--inject-ephemeral-ctes", "switch", "put ephemeral models in as CTEs"),
        ),
    ),
    "show": Command(
        "show",
        "preview the rows of a node or query",
        (*_SELECT, _REFRESH, _INLINE, _TEXT_OR_JSON, _own("--limit", "number", "rows; -1 for all")),
    ),
    "run-operation": Command(
        "run_operation",
        "call a macro",
        (
            _own("--args", "yaml", "the macro's arguments, as a YAML mapping"),
            _own("--sql", "text", "SQL to run in place of a macro"),
        ),
        ("macro", "the macro's name"),
    ),
    "source freshness": Command(
        "freshness",
        "check how recent each source is",
        (*_SELECT, _own("--output -o", "text", "where to write sources.json")),
    ),
    "deps": Command("deps", "install the packages that packages.yml lists"),
    "clone": Command(
        "clone", "make a saved state's relations available here", (*_SELECT, *_TYPES, _REFRESH)
    ),
}
