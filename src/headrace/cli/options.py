"""Commands and options as data, and the options that every command takes."""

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


def own(spellings: str, kind: Kind, help: str, *choices: str, field: str | None = None) -> Option:
    return Option(spellings, kind, help, choices or None, field, False)


_LEVELS = ("debug", "info", "warn", "error", "none")
_FORMATS = ("default", "text", "debug", "json")
GLOBAL = (
    Option("--project-dir", "text", "the folder that holds dbt_project.yml"),
    Option("--profiles-dir", "text", "the folder that holds profiles.yml"),
    Option("--profile", "text", "the profile to use, in place of the project's"),
    Option("--target -t", "text", "the profile's target to use"),
    own("--adapter", "text", "a warehouse type to assume, where there is no profile of that type"),
    Option("--target-path", "text", "where artifacts go"),
    own("--vars", "yaml", "project variables, as a YAML mapping"),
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
    own("--base", "text", "a git commit to take the earlier state from, in place of --state"),
    Option("--defer", "switch", "read unbuilt parents from the saved state"),
    Option("--defer-state", "text", "the state to defer to, if not --state"),
    Option("--favor-state", "switch", "defer even where this target has the relation"),
    Option(
        "--indirect-selection",
        "text",
        "which tests come with a selected node",
        ("eager", "cautious", "buildable", "empty"),
    ),
    Option("--version-check", "switch", "install only hub versions that suit this dbt release"),
    own("--threads", "number", "how many nodes run at once"),
    # dbt's options that tune things Headrace does not have.
    *(
        Option(f"--{name}", "ignored switch")
        for name in (
            *("send-anonymous-usage-stats", "static-parser", "populate-cache"),
            *("use-experimental-parser", "cache-selected-only", "log-cache-events", "introspect"),
            *("use-colors-file", "show-all-deprecations", "partial-parse-file-diff"),
            *("use-v2-parser", "single-threaded", "show-resource-report", "use-fast-test-edges"),
        )
    ),
    *(
        Option(f"--{name}", "ignored text")
        for name in ("printer-width", "log-file-max-bytes", "maximum-seed-size-mib")
    ),
)
