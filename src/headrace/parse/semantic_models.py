"""Semantic models, as top-level entries and in dbt 1.12's form inside a model."""

from typing import Any

from headrace.core.errors import ProjectError
from headrace.core.nodes import Config
from headrace.core.semantics import SemanticModel
from headrace.parse.entries import entries, mapping, name_of, text
from headrace.parse.metrics import parse_metric, semantic_fields
from headrace.parse.scope import ParseScope, YamlScope

_ELEMENT: Config = {"description": None, "label": None, "expr": None}
_ENTITY = _ELEMENT | {"type": None, "role": None}
_DIMENSION = _ELEMENT | {"type": None, "is_partition": False, "type_params": None, "metadata": None}
_MEASURE = _ELEMENT | dict.fromkeys(("agg", "agg_params", "non_additive_dimension"))
_MEASURE |= {"agg_time_dimension": None, "create_metric": False}


def _elements(scope: YamlScope, entry: Config, key: str, defaults: Config) -> list[Config]:
    found = []
    for given in entries(entry, key):
        element: Config = {"name": name_of(scope, given, key.rstrip("s"))}
        element |= {
            k: scope.deep(given.get(k, v)) for k, v in defaults.items() if k != "description"
        }
        element["description"] = scope.description(given)[0] or None
        element["expr"] = text(scope, given, "expr")
        element["config"] = {"meta": mapping(scope, given, "config").get("meta") or {}}
        if element.get("type_params"):
            element["type_params"] = {"validity_params": None} | element["type_params"]
        found.append(element)
    return found


def parse_semantic_model(scope: YamlScope, entry: Config) -> None:
    model = text(scope, entry, "model")
    parents = ParseScope(scope.reader, None)
    parents.text(f"{{{{ {model} }}}}")
    if not parents.refs:
        raise ProjectError("A semantic model needs `model: ref('...')`.")
    node = SemanticModel(
        **semantic_fields(scope, "semantic_model", entry),
        model=str(model),
        refs=parents.refs,
        defaults=mapping(scope, entry, "defaults") or None,
        entities=_elements(scope, entry, "entities", _ENTITY),
        measures=_elements(scope, entry, "measures", _MEASURE),
        dimensions=_elements(scope, entry, "dimensions", _DIMENSION),
        primary_entity=text(scope, entry, "primary_entity"),
    )
    scope.reader.facts.semantic_models.append(node)
    for measure in node.measures:
        if measure["create_metric"]:
            name = measure["name"]
            metric = {
                "name": name,
                "label": measure["label"],
                "description": measure["description"] or f"Metric created from measure {name}",
                "type_params": {"measure": name, "expr": measure["expr"] or name},
                "config": {"enabled": node.enabled, "group": node.group},
            }
            parse_metric(scope, metric)


def parse_inside_model(scope: YamlScope, entry: Config, model: str) -> None:
    settings = entry["semantic_model"]
    settings = settings if isinstance(settings, dict) else {"enabled": settings}
    derived = entry.get("derived_semantics") or {}
    name = settings.get("name") or model
    config = (settings.get("config") or {}) | {
        key: settings[key] for key in ("enabled", "group") if key in settings
    }
    when = entry.get("agg_time_dimension")
    standalone = {
        "name": name,
        "model": f"ref('{model}')",
        "description": entry.get("description"),
        "config": config,
        "defaults": when and {"agg_time_dimension": when},
        "primary_entity": entry.get("primary_entity"),
        "entities": _on_columns(entry, "entity") + entries(derived, "entities"),
        "dimensions": list(
            map(_timed, _on_columns(entry, "dimension") + entries(derived, "dimensions"))
        ),
    }
    parse_semantic_model(scope, standalone)
    for metric in entries(entry, "metrics"):
        own = {"enabled": config.get("enabled", True)} | (metric.get("config") or {})
        parse_metric(scope, metric | {"config": own}, name)


def _on_columns(entry: Config, key: str) -> list[Config]:
    found = []
    for column in entries(entry, "columns"):
        given: Any = column.get(key)
        if given:
            element = {k: column.get(k) for k in ("name", "description", "granularity")}
            element |= given if isinstance(given, dict) else {"type": given}
            renamed = element["name"] != column.get("name")
            found.append(element | ({"expr": column.get("name")} if renamed else {}))
    return found


def _timed(dimension: Config) -> Config:
    if not dimension.get("granularity"):
        return dimension
    validity = dimension.get("validity_params")
    parameters = {"time_granularity": dimension["granularity"], "validity_params": validity}
    return dimension | {"type_params": parameters}
