"""Entries that describe a model, seed, snapshot, analysis, singular test or macro."""

from datetime import date, datetime
from typing import Any

from headrace.core.errors import ProjectError
from headrace.core.files import digest
from headrace.core.nodes import Config, ModelConstraint, version_order
from headrace.core.values import as_list
from headrace.parse.code import snapshot_of_relation
from headrace.parse.configs import merge
from headrace.parse.entries import (
    COMMON_KEYS,
    TEST_KEYS,
    check_keys,
    column,
    constraints,
    entries,
    mapping,
    name_of,
    tests_of,
)
from headrace.parse.facts import Patch
from headrace.parse.generic_tests import Tested, parse_tests
from headrace.parse.scope import YamlScope
from headrace.parse.semantic_models import parse_inside_model

_ALSO_AT_TOP = ("meta", "docs", "group", "contract", "access")
_KEYS = (
    COMMON_KEYS
    | TEST_KEYS
    | {
        *_ALSO_AT_TOP,
        *("columns", "constraints", "versions", "latest_version", "deprecation_date"),
        *(
            "semantic_model",
            "metrics",
            "agg_time_dimension",
            "primary_entity",
            "arguments",
            "returns",
        ),
        *("time_spine", "relation", "quote_columns", "freshness"),
    }
)
_SECTIONS = {"model": "models", "seed": "seeds", "snapshot": "snapshots"}


def _config(scope: YamlScope, entry: Config) -> Config:
    config = mapping(scope, entry, "config")
    for key in _ALSO_AT_TOP:
        if key in entry:
            value = scope.deep(entry[key])
            both = isinstance(value, dict) and isinstance(config.get(key), dict)
            config[key] = value | config[key] if both else config.get(key, value)
    if config:
        merge({}, config)  # A bad value is reported here, in the file that holds it.
    return config


def parse_node(kind: str, scope: YamlScope, entry: Config) -> None:
    check_keys(scope, entry, _KEYS)
    name = name_of(scope, entry, kind)
    if entry.get("semantic_model") and kind == "model":
        parse_inside_model(scope, entry, name)
    if kind == "model" and entry.get("versions"):
        _parse_versions(scope, entry, name)
        return
    patch = _add(scope, kind, name, entry, _config(scope, entry), entries(entry, "columns"))
    if kind == "snapshot" and "relation" in entry:
        snapshot_of_relation(scope.reader, patch, str(scope.deep(entry["relation"])))


def _add(
    scope: YamlScope,
    kind: str,
    name: str,
    entry: Config,
    config: Config,
    columns: list[Config],
    versions: tuple[Any, Any] = (None, None),
) -> Patch:
    reader = scope.reader
    patch = Patch(kind, name, [name], f"{reader.package}://{reader.file.original_path}")
    patch.config, (patch.version, patch.latest_version) = config, versions
    patch.description, patch.doc_blocks = scope.description(entry)
    described = [(column(scope, given), given) for given in columns]
    patch.columns = {info.name: info for info, _ in described}
    if kind == "model":
        if "constraints" in entry:
            patch.constraints = constraints(scope, entry, ModelConstraint)
        patch.deprecation_date = _moment(scope.deep(entry.get("deprecation_date")))
        patch.time_spine = mapping(scope, entry, "time_spine") or None
    elif kind == "function":
        patch.returns = {"description": None} | mapping(scope, entry, "returns")
        blank = {"description": None, "default_value": None}
        patch.arguments = [blank | each for each in scope.deep(entries(entry, "arguments"))]
        if entry.get("overloads"):
            patch.config = config | {"overloads": True}
    if kind in _SECTIONS:
        tested = Tested(f"{_SECTIONS[kind]}.{name}", name, None, patch.version)
        parse_tests(scope, tested, tests_of(entry), described, entry.get("quote_columns"), [])
    patch.digest = digest(repr((name, versions, patch.config)))
    reader.facts.patches.append(patch)
    return patch


def _moment(value: Any) -> str | None:
    if value is None:
        return None
    try:
        moment = datetime.fromisoformat(
            value.isoformat() if isinstance(value, date) else str(value)
        )
    except ValueError:
        message = f"The deprecation_date '{value}' is not a date such as 2030-01-31."
        raise ProjectError(message, near=["deprecation_date"]) from None
    return (moment if moment.tzinfo else moment.astimezone()).isoformat()


def _parse_versions(scope: YamlScope, entry: Config, name: str) -> None:
    versions = entries(entry, "versions")
    numbers = [scope.deep(version.get("v")) for version in versions]
    if None in numbers or len(set(map(str, numbers))) < len(numbers):
        raise ProjectError("Each version needs its own `v`.", near=["versions"])
    latest = scope.deep(entry.get("latest_version"))
    latest = max(numbers, key=version_order) if latest is None else latest
    if str(latest) not in map(str, numbers):
        message = f"latest_version is {latest}, but there is no such version of '{name}'."
        raise ProjectError(message, near=["latest_version"])
    shared = _config(scope, entry)
    for number, version in zip(numbers, versions, strict=True):
        inherited = {key: value for key, value in entry.items() if key != "deprecation_date"}
        if not TEST_KEYS.isdisjoint(version):
            inherited = {key: value for key, value in inherited.items() if key not in TEST_KEYS}
        own = {key: value for key, value in version.items() if value not in (None, "")}
        config = _combine(shared, _config(scope, version))
        columns = _version_columns(entries(entry, "columns"), entries(version, "columns"))
        patch = _add(scope, "model", name, inherited | own, config, columns, (number, latest))
        patch.stems = [str(scope.deep(version.get("defined_in")) or f"{name}_v{number}")]
        if str(number) == str(latest):
            patch.stems.append(name)


def _combine(shared: Config, own: Config) -> Config:
    combined = dict(shared)
    for key, value in own.items():
        old = combined.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            value = _combine(old, value)
        elif key == "tags":
            value = as_list(value) + as_list(old)
        combined[key] = value
    return combined


def _version_columns(shared: list[Config], own: list[Config]) -> list[Config]:
    rule = next((entry for entry in own if "name" not in entry), {})
    include, exclude = rule.get("include", "all"), as_list(rule.get("exclude"))
    kept = [
        entry
        for entry in shared
        if (include in ("all", "*") or entry.get("name") in as_list(include))
        and entry.get("name") not in exclude
    ]
    return kept + [entry for entry in own if "name" in entry]


def parse_macro(scope: YamlScope, entry: Config) -> None:
    reader, name = scope.reader, name_of(scope, entry, "macro")
    patch = Patch("macro", name, [name], f"{reader.package}://{reader.file.original_path}")
    patch.config, patch.description = _config(scope, entry), scope.description(entry)[0]
    patch.arguments = [
        {
            "name": name_of(scope, argument, "argument"),
            "type": argument.get("type"),
            "description": scope.description(argument)[0],
        }
        for argument in entries(entry, "arguments")
    ]
    reader.facts.patches.append(patch)
