"""Metrics and saved queries. Their filters are MetricFlow's templates, so they stay unrendered."""

from typing import Any

from headrace.core.errors import ProjectError
from headrace.core.nodes import Config
from headrace.core.semantics import Metric, SavedQuery
from headrace.core.values import as_list
from headrace.parse.entries import choice, entries, mapping, name_of, text
from headrace.parse.scope import YamlScope

_TYPES = ("simple", "ratio", "cumulative", "derived", "conversion")
_MEASURE = {"filter": None, "alias": None, "join_to_timespine": False, "fill_nulls_with": None}
_INPUT = dict.fromkeys(("filter", "alias", "offset_window", "offset_to_grain"))


def semantic_fields(scope: YamlScope, kind: str, entry: Config) -> dict[str, Any]:
    reader, name = scope.reader, name_of(scope, entry, kind.replace("_", " "))
    own = mapping(scope, entry, "config")
    config, unrendered = reader.inputs.configs.resolve(kind, reader.fqn(name), [own])
    return reader.identity(kind, name) | {
        "fqn": reader.fqn(name),
        "config": config,
        "unrendered_config": unrendered,
        "group": config["group"],
        "description": scope.description(entry)[0],
        "label": text(scope, entry, "label"),
    }


def _filter(given: Any) -> Config | None:
    listed = [{"where_sql_template": str(each)} for each in as_list(given)]
    return {"where_filters": listed} if listed else None


def _window(given: Any) -> Config | None:
    if given is None:
        return None
    count, _, unit = str(given).partition(" ")
    if not count.isdecimal() or not unit:
        raise ProjectError(f"A window is written like '7 days', not '{given}'.", near=[given])
    return {"count": int(count), "granularity": unit.strip().lower().removesuffix("s")}


def _input(given: Any, defaults: Config) -> Config | None:
    """A measure or metric, given by name or with settings."""
    if given is None:
        return None
    named = given if isinstance(given, dict) else {"name": given}
    found = {"name": str(named.get("name"))} | {k: named.get(k, v) for k, v in defaults.items()}
    found["filter"] = _filter(found["filter"])
    return found | (
        {"offset_window": _window(found["offset_window"])} if defaults is _INPUT else {}
    )


def _conversion(given: Config) -> Config:
    return {
        **{key: _input(given.get(key), _MEASURE) for key in ("base_measure", "conversion_measure")},
        **{k: _input(given[k], _INPUT) for k in ("base_metric", "conversion_metric") if k in given},
        "entity": given.get("entity"),
        "calculation": given.get("calculation") or "conversion_rate",
        "window": _window(given.get("window")),
        "constant_properties": given.get("constant_properties"),
    }


def _cumulative(given: Config) -> Config:
    return {
        "window": _window(given.get("window")),
        "grain_to_date": given.get("grain_to_date"),
        "period_agg": given.get("period_agg") or "first",
        "metric": _input(given.get("input_metric"), _INPUT),
    }


def parse_metric(scope: YamlScope, entry: Config, semantic_model: str | None = None) -> None:
    """dbt 1.12 writes a metric's parameters beside its name, not under `type_params`."""
    kind = str(entry.get("type", "simple")).lower()
    choice(entry, "type", kind, _TYPES)
    fields = semantic_fields(scope, "metric", entry)
    given = scope.deep(
        entry.get("type_params") or entry, lambda key: key in ("filter", "description")
    )
    parameters = {
        "measure": _input(given.get("measure"), _MEASURE),
        "input_measures": [],
        "numerator": _input(given.get("numerator"), _INPUT),
        "denominator": _input(given.get("denominator"), _INPUT),
        "expr": None if given.get("expr") is None else str(given["expr"]),
        "window": _window(given.get("window")) if "type_params" in entry else None,
        "grain_to_date": given.get("grain_to_date"),
        "metrics": [
            _input(m, _INPUT) for m in given.get("metrics") or given.get("input_metrics") or ()
        ],
        "conversion_type_params": None,
        "cumulative_type_params": None,
        "metric_aggregation_params": None,
    }
    if kind == "conversion":
        parameters["conversion_type_params"] = _conversion(
            given.get("conversion_type_params") or given
        )
    elif kind == "cumulative":
        parameters["cumulative_type_params"] = _cumulative(
            given | (given.get("cumulative_type_params") or {})
        )
    elif kind == "simple" and semantic_model:
        listed = ("agg", "agg_params", "agg_time_dimension", "non_additive_dimension")
        parameters["metric_aggregation_params"] = {"semantic_model": semantic_model} | {
            key: given.get(key) for key in listed
        }
    metric = Metric(
        **fields | {"label": fields["label"] or fields["name"]},
        type=kind,
        type_params=parameters,
        filter=_filter(entry.get("filter")),
        time_granularity=text(scope, entry, "time_granularity"),
        meta=mapping(scope, entry, "meta") | fields["config"]["meta"],
        tags=as_list(scope.deep(entry.get("tags"))) + fields["config"].get("tags", []),
    )
    scope.reader.facts.metrics.append(metric)


def parse_saved_query(scope: YamlScope, entry: Config) -> None:
    fields, target = semantic_fields(scope, "saved_query", entry), scope.reader.workspace.target
    given, shared = entry.get("query_params") or {}, fields["config"]
    exports = []
    for export in entries(entry, "exports"):
        name, own = name_of(scope, export, "export"), mapping(scope, export, "config")
        config = {
            "export_as": own.get("export_as") or shared["export_as"],
            "schema_name": own.get("schema") or shared["schema"] or target["schema"],
            "alias": own.get("alias") or name,
            "database": own.get("database") or target["database"],
        }
        exports.append({"name": name, "config": config, "unrendered_config": own})
    query = SavedQuery(
        **fields,
        query_params={key: as_list(given.get(key)) for key in ("metrics", "group_by", "order_by")}
        | {"where": _filter(given.get("where")), "limit": given.get("limit")},
        exports=exports,
        tags=sorted({*as_list(scope.deep(entry.get("tags"))), *shared.get("tags", ())}),
    )
    scope.reader.facts.saved_queries.append(query)
