"""The parts that entries in property files share: names, keys, columns and constraints."""

import re
from collections.abc import Collection
from typing import Any, TypeVar

import msgspec

from headrace.core.errors import ProjectError, suggestion
from headrace.core.nodes import ColumnInfo, Config, Constraint
from headrace.core.values import as_list
from headrace.parse.scope import YamlScope

C = TypeVar("C", bound=Constraint)
COMMON_KEYS = frozenset({"name", "description", "config", "meta", "tags", "docs"})
TEST_KEYS = frozenset({"data_tests", "tests"})
_COLUMN_KEYS = COMMON_KEYS | TEST_KEYS | {"data_type", "constraints", "quote", "granularity"}
_CONSTRAINTS = ("not_null", "unique", "primary_key", "foreign_key", "check", "custom")
_HOOK = re.compile(r"\+?(pre|post)[-_]hook$|loaded_at_query$")


def entries(parent: Config, key: str) -> list[Config]:
    """The list of mappings under `key`."""
    found = parent.get(key)
    if found is None:
        return []
    if type(found) is not list or not all(type(entry) is dict for entry in found):
        near = [parent.get("name", ""), f"{key}:"]
        raise ProjectError(
            f"'{key}' must be a list of entries, each starting `- name:`.", near=near
        )
    return found


def mapping(scope: YamlScope, entry: Config, key: str) -> Config:
    """The rendered mapping under `key`. Hooks are left for the run to render."""
    found = entry.get(key)
    if found is None:
        return {}
    rendered = scope.deep(found, lambda name: _HOOK.match(str(name)) is not None)
    if not isinstance(rendered, dict):
        raise ProjectError(f"'{key}' must be a mapping.", near=[entry.get("name", ""), f"{key}:"])
    return rendered


def text(scope: YamlScope, entry: Config, key: str) -> str | None:
    found = entry.get(key)
    return None if found is None else str(scope.deep(found))


def name_of(scope: YamlScope, entry: Config, noun: str) -> str:
    name = entry.get("name")
    if type(name) is str:
        return str(scope.native(name))
    if isinstance(name, bool):
        message = f"YAML reads the name of this {noun} as {str(name).lower()}. Put it in quotes."
        raise ProjectError(message, near=["name:"])
    if name is None or isinstance(name, (list, dict)):
        raise ProjectError(f"Each {noun} needs a `name`.", near=list(entry)[:1])
    return str(name)


def check_keys(scope: YamlScope, entry: Config, known: Collection[str]) -> None:
    """Projects add keys of their own, so only a near miss of a real key is reported."""
    for key in entry:
        if key not in known and (meant := scope.reader.inputs.near_miss(str(key), known)):
            message, hint = f"The key '{key}' has no effect.", f"Did you mean '{meant}'?"
            near = (entry.get("name", ""), key)
            scope.reader.warn(message, "CustomKeyInObjectDeprecation", *near, hint=hint)


def choice(entry: Config, key: str, value: Any, allowed: Collection[str]) -> None:
    if value not in allowed:
        raise ProjectError(
            f"'{key}' must be one of {', '.join(allowed)}, not '{value}'.",
            near=[entry.get("name", ""), f"{key}:"],
            hint=suggestion(value, allowed),
        )


def tests_of(entry: Config) -> list[Any]:
    """dbt refuses an entry that has both spellings; nothing is lost by running both."""
    new, old = entry.get("data_tests") or [], entry.get("tests") or []
    if type(new) is not list or type(old) is not list:
        raise ProjectError("Tests must be given as a list.", near=[entry.get("name", ""), "tests:"])
    return new + old


def constraints(scope: YamlScope, entry: Config, kind: type[C]) -> list[C]:
    found = []
    for given in scope.deep(entries(entry, "constraints")):
        choice(entry, "type", given.get("type"), _CONSTRAINTS)
        try:
            found.append(msgspec.convert(given, kind))
        except msgspec.ValidationError as error:
            near = [entry.get("name", ""), "constraints"]
            raise ProjectError(f"Invalid constraint: {error}", near=near) from None
    return found


def column(scope: YamlScope, entry: Config) -> ColumnInfo:
    description, doc_blocks = scope.description(entry)
    info = ColumnInfo(name_of(scope, entry, "column"), description, doc_blocks=doc_blocks)
    if not _COLUMN_KEYS.issuperset(entry):
        check_keys(scope, entry, _COLUMN_KEYS)
        own = {key: value for key, value in entry.items() if key not in _COLUMN_KEYS}
        info.extra = scope.deep(own, lambda key: key in ("dimension", "entity"))
    info.data_type = text(scope, entry, "data_type")
    if "config" in entry or "meta" in entry or "tags" in entry:
        config = mapping(scope, entry, "config")
        info.meta = mapping(scope, entry, "meta") | (config.get("meta") or {})
        tags = as_list(scope.deep(entry.get("tags"))) + as_list(config.get("tags"))
        info.tags = list(dict.fromkeys(map(str, tags)))
    info.config = {"meta": info.meta, "tags": info.tags}
    if "constraints" in entry:
        info.constraints = constraints(scope, entry, Constraint)
    if "quote" in entry:
        info.quote = scope.deep(entry["quote"])
    info.granularity = entry.get("granularity")
    return info
