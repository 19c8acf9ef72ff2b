"""Exposures and groups: the two resources that have an owner."""

import re

from headrace.core.errors import ProjectError
from headrace.core.nodes import Config
from headrace.core.resources import Exposure, Group
from headrace.core.values import as_list
from headrace.parse.entries import COMMON_KEYS, check_keys, choice, mapping, name_of, text
from headrace.parse.scope import ParseScope, YamlScope

TYPES = ("dashboard", "notebook", "analysis", "ml", "application")
MATURITIES = ("high", "medium", "low")
_KEYS = COMMON_KEYS | {"type", "owner", "label", "maturity", "url", "depends_on"}
_CALL = re.compile(r"\s*(ref|source|metric)\s*\(")


def _owner(scope: YamlScope, entry: Config) -> Config:
    owner = {"email": None, "name": None} | mapping(scope, entry, "owner")
    if not owner["email"] and not owner["name"]:
        raise ProjectError(f"'{entry['name']}' needs an `owner` with a name or an email.")
    return owner


def parse_exposure(scope: YamlScope, entry: Config) -> None:
    reader = scope.reader
    check_keys(scope, entry, _KEYS)
    name = name_of(scope, entry, "exposure")
    kind, maturity = text(scope, entry, "type"), text(scope, entry, "maturity")
    choice(entry, "type", kind, TYPES)
    if maturity is not None:
        choice(entry, "maturity", maturity, MATURITIES)
    fqn, own = reader.fqn(name), mapping(scope, entry, "config")
    config, unrendered = reader.inputs.configs.resolve("exposure", fqn, [own])
    tags = sorted({*map(str, as_list(scope.deep(entry.get("tags")))), *config["tags"]})
    meta = mapping(scope, entry, "meta") | config["meta"]
    parents = ParseScope(reader, None)
    for parent in map(str, as_list(scope.deep(entry.get("depends_on")))):
        if _CALL.match(parent):
            parents.text(f"{{{{ {parent} }}}}")
        else:
            message = f"The exposure '{name}' lists '{parent}', which links it to nothing."
            hint = f"Write ref('{parent}'), or source('name', '{parent}')."
            reader.warn(message, "ExposureDependencyWarning", name, parent, hint=hint)
    exposure = Exposure(
        **reader.identity("exposure", name),
        fqn=fqn,
        config=config | {"tags": tags, "meta": meta},
        unrendered_config=unrendered,
        description=scope.description(entry)[0],
        type=str(kind),
        owner=_owner(scope, entry),
        label=text(scope, entry, "label"),
        maturity=maturity,
        url=text(scope, entry, "url"),
        meta=meta,
        tags=tags,
        refs=parents.refs,
        sources=parents.sources,
        metrics=parents.metrics,
    )
    reader.facts.exposures.append(exposure)


def parse_group(scope: YamlScope, entry: Config) -> None:
    reader, name = scope.reader, name_of(scope, entry, "group")
    group = Group(
        **reader.identity("group", name),
        owner=_owner(scope, entry),
        description=scope.description(entry)[0] or None,
        config=reader.inputs.configs.resolve(
            "group", reader.fqn(name), [mapping(scope, entry, "config")]
        )[0],
    )
    reader.facts.groups.append(group)
