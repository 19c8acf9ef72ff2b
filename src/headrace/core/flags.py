"""The options that the engine itself reads. A command may have more of its own."""

from typing import Any

from msgspec import Struct


class Flags(Struct, kw_only=True):
    which: str = ""
    invocation_command: str = ""

    project_dir: str | None = None
    profiles_dir: str | None = None
    profile: str | None = None
    target: str | None = None
    adapter: str | None = None
    target_path: str | None = None
    vars: dict[str, Any] = {}
    threads: int | None = None

    select: list[str] = []
    exclude: list[str] = []
    models: list[str] = []
    selector: str | None = None
    resource_types: list[str] = []
    exclude_resource_types: list[str] = []
    indirect_selection: str = "eager"

    state: str | None = None
    base: str | None = None
    defer: bool = False
    defer_state: str | None = None
    favor_state: bool = False

    full_refresh: bool = False
    empty: bool = False
    sample: str | None = None
    event_time_start: str | None = None
    event_time_end: str | None = None
    store_failures: bool = False
    fail_fast: bool = False
    show: bool = False

    output: str | None = None
    output_keys: list[str] = []
    inline: str | None = None
    limit: int = 5
    macro: str | None = None
    args: dict[str, Any] = {}
    sql: str | None = None
    inject_ephemeral_ctes: bool = True

    partial_parse: bool = True
    write_json: bool = True
    warn_error: bool = False
    warn_error_options: dict[str, Any] = {}
    quiet: bool = False
    debug: bool = False
    print: bool = True
    use_colors: bool = True
    log_level: str = "info"
    log_level_file: str = "debug"
    log_format: str = "default"
    log_format_file: str = "debug"
    log_path: str | None = None
    printer_width: int = 80

    @property
    def selected_words(self) -> list[str]:
        """An argument of --select may itself hold several, with spaces between."""
        return " ".join(self.select or self.models).split()


# The options that `flags:` in dbt_project.yml may set.
PROJECT_FLAGS = frozenset(
    [
        "debug",
        "fail_fast",
        "indirect_selection",
        "log_format",
        "log_format_file",
        "log_level",
        "log_level_file",
        "partial_parse",
        "printer_width",
        "use_colors",
        "warn_error",
        "warn_error_options",
        "write_json",
    ]
)
