"""Sources. A table inherits from its source, and the root project may override a package's."""

from typing import Any

from headrace.core.errors import ProjectError
from headrace.core.nodes import Config
from headrace.core.resources import Source
from headrace.core.values import as_list
from headrace.parse.entries import (
    COMMON_KEYS,
    TEST_KEYS,
    check_keys,
    choice,
    column,
    entries,
    mapping,
    name_of,
    tests_of,
    text,
)
from headrace.parse.generic_tests import Tested, parse_tests
from headrace.parse.scope import YamlScope

_INHERITED = COMMON_KEYS | {"quoting", "freshness", "loaded_at_field", "loaded_at_query"}
_SOURCE_KEYS = _INHERITED | {"database", "schema", "loader", "tables", "overrides"}
_TABLE_KEYS = _INHERITED | TEST_KEYS | {"identifier", "columns", "external"}
_UNSET = {"count": None, "period": None}
_NO_QUOTING = dict.fromkeys(("database", "schema", "identifier", "column"))


def parse_source(scope: YamlScope, entry: Config) -> None:
    reader = scope.reader
    entry = {reader.workspace.dialect.config_aliases.get(k, k): v for k, v in entry.items()}
    check_keys(scope, entry, _SOURCE_KEYS)
    name = name_of(scope, entry, "source")
    if "overrides" in entry:
        if reader.package != reader.workspace.root.name:
            raise ProjectError("Only the root project can override a source.", near=["overrides"])
        rendered = scope.deep(entry, lambda key: key == "description" or key in TEST_KEYS)
        reader.facts.source_overrides[f"{rendered['overrides']}:{name}"] = rendered
        return
    if reader.package != reader.workspace.root.name:
        reader.reads.add(f"override:{reader.package}:{name}")
    override = reader.inputs.source_overrides.get(f"{reader.package}:{name}", {})
    changed = {table.get("name"): table for table in entries(override, "tables")}
    tables, entry = entries(entry, "tables"), entry | override
    shared, about = _config(scope, entry), scope.description(entry)[0]
    for table in tables:
        _parse_table(scope, name, entry, shared, about, table | changed.get(table.get("name"), {}))


def _config(scope: YamlScope, entry: Config) -> Config:
    """The config, joined with the keys that may also stand beside it."""
    config = mapping(scope, entry, "config")
    config["meta"] = mapping(scope, entry, "meta") | (config.get("meta") or {})
    config["tags"] = as_list(scope.deep(entry.get("tags"))) + as_list(config.get("tags"))
    for key in ("loaded_at_field", "loaded_at_query", "freshness"):
        if key in entry:
            config.setdefault(key, entry[key] if key.endswith("query") else scope.deep(entry[key]))
    if config.get("loaded_at_field") and config.get("loaded_at_query"):
        message = "Give loaded_at_field or loaded_at_query, not both."
        raise ProjectError(message, near=[entry.get("name", ""), "loaded_at_query"])
    return config


def _freshness(levels: list[Config]) -> Config | None:
    """Each level overrides single thresholds; `freshness: null` switches the check off."""
    empty: Config = {"warn_after": _UNSET, "error_after": _UNSET, "filter": None}
    merged: Config | None = empty
    for level in levels:
        given = level.get("freshness", {})
        if given is None:
            merged = None
        elif not isinstance(given, dict):
            raise ProjectError("'freshness' must be a mapping.", near=["freshness"])
        elif given:
            merged = dict(merged or empty)
            for key in empty.keys() & given.keys():
                value = given[key]
                merged[key] = (merged[key] or {}) | value if isinstance(value, dict) else value
    for threshold in (merged["warn_after"], merged["error_after"]) if merged else ():
        if threshold and threshold.get("period") is not None:
            choice({}, "period", threshold["period"], ("minute", "hour", "day"))
    return merged


def _parse_table(
    scope: YamlScope, source: str, entry: Config, shared: Config, about: str, table: Config
) -> None:
    reader = scope.reader
    check_keys(scope, table, _TABLE_KEYS)
    name, own = name_of(scope, table, "table"), _config(scope, table)
    fqn = reader.fqn(source, name)
    given: dict[str, Any] = {"loaded_at_field": None, "loaded_at_query": None} | shared | own
    if "loaded_at_field" in own or "loaded_at_query" in own:
        given |= {key: own.get(key) for key in ("loaded_at_field", "loaded_at_query")}
    given["meta"] = shared["meta"] | own["meta"]
    given["tags"] = sorted(set(map(str, shared["tags"] + own["tags"])))
    inherited = reader.inputs.configs.resolve("source", fqn)[0]
    given["freshness"] = _freshness([{"freshness": inherited["freshness"] or {}}, shared, own])
    if not (given["loaded_at_field"] or given["loaded_at_query"]):
        given |= {key: inherited[key] for key in ("loaded_at_field", "loaded_at_query")}
    config, unrendered = reader.inputs.configs.resolve("source", fqn, [given])
    if given["freshness"] == _freshness([]):
        # dbt compares the written config, and leaves out a freshness that nobody set.
        unrendered = {key: value for key, value in unrendered.items() if key != "freshness"}
    columns = [(column(scope, each), each) for each in entries(table, "columns")]
    description, doc_blocks = scope.description(table)
    node = Source(
        **reader.identity("source", name, source),
        fqn=fqn,
        config=config,
        unrendered_config=unrendered,
        description=description,
        doc_blocks=doc_blocks,
        database=text(scope, entry, "database") or reader.workspace.target["database"],
        schema=text(scope, entry, "schema") or source,
        unrendered_database=entry.get("database") and str(entry["database"]),
        unrendered_schema=entry.get("schema") and str(entry["schema"]),
        identifier=text(scope, table, "identifier") or name,
        source_name=source,
        source_description=about,
        source_meta=shared["meta"],
        loader=text(scope, entry, "loader") or "",
        quoting=_NO_QUOTING | mapping(scope, entry, "quoting") | mapping(scope, table, "quoting"),
        loaded_at_field=config["loaded_at_field"],
        loaded_at_query=config["loaded_at_query"],
        freshness=config["freshness"],
        external=mapping(scope, table, "external") or None,
        columns={info.name: info for info, _ in columns},
        meta=config["meta"],
        tags=config["tags"],
    )
    node.path = node.original_file_path
    # dbt applies the project's quoting to this name, though not to what source() gives.
    relation = reader.workspace.dialect.source_relation(node)
    relation.quote_policy = reader.workspace.quoting.merged(node.quoting)
    node.relation_name = relation.render()
    reader.facts.sources.append(node)
    tested = Tested(f"sources.{source}", name, source, None)
    tags = as_list(scope.deep(entry.get("tags"))) + as_list(scope.deep(table.get("tags")))
    parse_tests(scope, tested, tests_of(table), columns, node.quoting["column"], tags)
