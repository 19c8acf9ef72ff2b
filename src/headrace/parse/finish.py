"""The last step of parsing any node: settle its config, then name its relation."""

from collections.abc import Iterable
from typing import Any

from headrace.context.macros import Written
from headrace.core.errors import ProjectError
from headrace.core.nodes import Code, Config, Model, Node
from headrace.parse.reader import Reader
from headrace.parse.scope import ParseScope

_HAS_RELATION = frozenset({"model", "seed", "snapshot"})


def configure(reader: Reader, node: Node, own: Iterable[Config]) -> None:
    config, node.unrendered_config = reader.inputs.configs.resolve(
        node.resource_type, node.fqn, own
    )
    if node.resource_type == "test":
        config = _settle_stored_failures(config)
    node.config = config
    if config["tags"]:
        node.tags = list(dict.fromkeys([*node.tags, *config["tags"]]))
    node.meta, node.group = config["meta"], config["group"]
    node.docs = config.get("docs") or {"show": True, "node_color": None}
    if isinstance(node, Code) and "contract" in config:
        node.contract.enforced = _truth(config["contract"].get("enforced"))
        node.contract.alias_types = _truth(config["contract"].get("alias_types", True))
        if node.contract.enforced is not config["contract"].get("enforced"):
            node.config = config | {
                "contract": config["contract"] | {"enforced": node.contract.enforced}
            }
    if isinstance(node, Model):
        node.access = config["access"] or "protected"
    _name(reader, node)


def _truth(value: Any) -> bool:
    return str(value).lower() == "true"


def _settle_stored_failures(config: Config) -> Config:
    store, kind = config["store_failures"], config["store_failures_as"]
    if kind is not None:
        return config | {"store_failures": kind != "ephemeral"}
    if store is not None:
        return config | {"store_failures_as": "table" if store else "ephemeral"}
    return config


def _name(reader: Reader, node: Node) -> None:
    config = node.config
    node.database = _generate(reader, "generate_database_name", config["database"], node)
    node.schema = _generate(reader, "generate_schema_name", config["schema"], node) or ""
    node.alias = _generate(reader, "generate_alias_name", config["alias"], node) or ""
    if node.resource_type == "snapshot":
        node.database = config["target_database"] or node.database
        node.schema = config["target_schema"] or node.schema
    is_stored = node.resource_type in _HAS_RELATION or config.get("store_failures")
    if is_stored and not node.is_ephemeral:
        if node.enabled and not (node.alias and node.schema):
            part = "alias" if node.schema else "schema"
            raise ProjectError(f"generate_{part}_name gave '{node.name}' an empty {part}.")
        node.relation_name = reader.workspace.own_relation(node).render()


def _generate(reader: Reader, macro: str, custom: Any, node: Node) -> str | None:
    macros = reader.runtime.macros
    definition = macros.visible(reader.package)[macro]
    package = definition.macro.package_name if isinstance(definition, Written) else macros.root
    scope = reader.naming_scopes.get(package)
    if scope is None:
        scope = reader.naming_scopes[package] = ParseScope(reader, None, package)
    if macros.is_overridden(macro, reader.package):
        name = scope.bind(definition)(custom, node)
    else:
        name = macros.built_ins[f"default__{macro}"].function(scope, custom, node)
    return None if name is None else str(name).strip()
