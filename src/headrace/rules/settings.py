"""Which rules run, how severe each is, and with what scope and options."""

import re
from datetime import date
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct

from headrace.core.errors import ProjectError, UsageError, suggestion
from headrace.core.values import as_list
from headrace.project.project import FILE as PROJECT_FILE
from headrace.project.settings import FILE, convert
from headrace.rules.catalog import Catalog
from headrace.rules.conventions import PACKAGE
from headrace.rules.project import Project
from headrace.rules.rule import Rule, Severity

Kind = Literal["model", "source", "seed", "snapshot", "exposure", "test", "unit_test", "macro"]
ONLINE = "exposures_with_dead_url"
_SEVERITIES = ("error", "warn", "info", "off")
# The folders in which version 1 of the package keeps the categories that it names otherwise.
_FOLDERS = {"modeling": "dag", "testing": "tests"}
_PATTERNS = ("pattern", "patterns", "required", "columns", "types")


class ExemptionEntry(Struct, forbid_unknown_fields=True):
    rule: str
    match: str | list[str]
    reason: str
    column: str | None = None
    related: str | None = None
    expires: date | None = None


class Settings(Struct, forbid_unknown_fields=True):
    """The `check:` section of headrace.yml."""

    rules: dict[str, Any] | None = None
    exemptions: list[ExemptionEntry] | None = None
    baseline: str = "headrace-baseline.json"


class _Common(Struct):
    severity: Severity | bool | None = None
    select: str | list[str] = []
    exclude: str | list[str] = []
    resource_types: Kind | list[Kind] = []


class Use(Struct):
    """One run of one rule."""

    rule: Rule
    severity: Severity
    options: dict[str, Any]
    select: list[str]
    exclude: list[str]
    resource_types: list[str]


def plan(
    project: Project, catalog: Catalog, settings: Settings, names: list[str], online: bool
) -> list[Use]:
    """`names` are the rules or categories that the command line asks for, if any."""
    configured: dict[str, list[Any]] = {}
    for name, given in (settings.rules or {}).items():
        listed = given if isinstance(given, list) else [given]
        configured.setdefault(catalog.named(name, FILE).name, []).extend(listed)
    categories = {rule.category for rule in catalog.rules.values()}.intersection(names)
    named = {catalog.named(name).name for name in names if name not in categories}
    if ONLINE in named and not online:
        raise UsageError(f"The rule '{ONLINE}' uses the network.", hint="Add --online.")
    uses: list[Use] = []
    for rule in catalog.rules.values():
        is_named, entries = rule.name in named, configured.get(rule.name)
        is_wanted = is_named or rule.category in (*categories, "upkeep") or not names
        is_asked = is_named or (rule.category in categories and not rule.takes_scope)
        if entries is None and not (is_wanted and (rule.by_default or is_asked)):
            continue
        # Settings are checked even for a rule that will not run, so that a mistake shows at once.
        found = [
            _use(project, rule, entry, entries is not None or is_named)
            for entry in entries or [None]
        ]
        active = [use for use in found if use and use.severity != "off"]
        if is_named and not active:
            active = [use for use in found if use]
            for use in active:
                use.severity = rule.severity_if_on
        uses += active if is_wanted and (online or rule.name != ONLINE) else ()
    return uses


def _use(project: Project, rule: Rule, entry: Any, is_asked: bool) -> Use | None:
    place = ("check", "rules", rule.name)
    given = entry if isinstance(entry, dict) else {"severity": entry}
    if isinstance(level := given.get("severity"), str) and level not in _SEVERITIES:
        hint = suggestion(level, _SEVERITIES) or f"Use one of {', '.join(_SEVERITIES)}."
        raise ProjectError(f"'{level}' is not a severity.", file=FILE, near=place, hint=hint)
    common = convert(given, _Common, *place)
    severity = common.severity
    if isinstance(severity, bool):  # YAML reads `off` as false and `on` as true.
        severity = rule.severity_if_on if severity else "off"
    severity = severity or _severity_in_project(project, rule, entry is not None)
    parameters, options = rule.options, {}
    valid = (*parameters, "severity", "select", "exclude", *["resource_types"] * rule.takes_scope)
    if unknown := [key for key in given if key not in valid]:
        key = unknown[0]
        hint = suggestion(key, valid) or f"It takes {', '.join(valid)}."
        message = f"The rule '{rule.name}' has no option '{key}'."
        raise ProjectError(message, file=FILE, near=[rule.name, f"{key}:"], hint=hint)
    for key, parameter in parameters.items():
        kind = Any if parameter.annotation is parameter.empty else parameter.annotation
        if key in given:
            options[key] = _option(given[key], kind, (*place, key), rule.category == "general")
        elif rule.from_evaluator:
            options[key] = project.conventions.var(key, kind, parameter.default)
        elif parameter.default is parameter.empty:
            if not is_asked or (severity == "off" and entry is not None and len(given) == 1):
                return None
            raise ProjectError(
                f"The rule '{rule.name}' needs the option '{key}'.",
                file=FILE if entry is not None else None,
                near=place,
                hint=f"Set it in {FILE}. See `headrace check --explain {rule.name}`.",
            )
    words = (as_list(each) for each in (common.select, common.exclude, common.resource_types))
    return Use(rule, severity, options, *words)


def _option(value: Any, kind: Any, place: tuple[str, ...], may_be_pattern: bool) -> Any:
    takes_list = any(get_origin(each) is list for each in (kind, *get_args(kind)))
    value = convert(as_list(value) if takes_list and value is not None else value, kind, *place)
    if may_be_pattern and place[-1] in _PATTERNS:
        texts = [*value, *value.values()] if isinstance(value, dict) else as_list(value)
        for text in texts:
            try:
                re.compile(str(text))
            except (re.error, RecursionError, OverflowError) as error:
                message = f"'{text}' is not a valid regular expression: {error}."
                raise ProjectError(message, file=FILE, near=[*place, text]) from None
    return value


def _severity_in_project(project: Project, rule: Rule, is_configured: bool) -> Severity:
    """What dbt_project.yml says of one of the package's rules, in the form of either version."""
    if not rule.from_evaluator:
        return rule.severity_if_on if is_configured else rule.severity
    trees, name = project.runtime.workspace.root.rendered, f"fct_{rule.name}"
    old = ("marts", _FOLDERS.get(rule.category, rule.category), name)
    tests = trees.get("data_tests") or trees.get("tests")
    new = levels(trees.get("checks"), (PACKAGE, rule.category, name))
    # Switching the whole package off keeps its models out of a build, and says nothing of a rule.
    enabled = config_in([*levels(trees.get("models"), (PACKAGE, *old))[3:], *new[2:]], "enabled")
    if str(enabled).lower() == "false" and not is_configured:
        return "off"
    severity = config_in([*levels(tests, (PACKAGE, *old))[1:], *new[1:]], "severity")
    return checked_severity(severity or rule.severity, PROJECT_FILE)


def checked_severity(value: object, file: str) -> Severity:
    try:
        severity: Severity = msgspec.convert(str(value).lower(), Severity)
    except msgspec.ValidationError:
        raise ProjectError(f"'{value}' is not a severity.", file=file, near=[value]) from None
    return severity


def levels(tree: Any, path: tuple[str, ...]) -> list[dict[str, Any]]:
    """The mappings on a path through a tree of configs, from the top, as far as it goes."""
    found = []
    for key in (*path, None):
        if not isinstance(tree, dict):
            break
        found.append(tree)
        tree = tree.get(key)
    return found


def config_in(mappings: list[dict[str, Any]], key: str) -> Any:
    values = (level.get(f"+{key}", level.get(key)) for level in reversed(mappings))
    return next((value for value in values if value is not None), None)
