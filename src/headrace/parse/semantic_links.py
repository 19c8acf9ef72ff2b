"""The edges among semantic models, metrics, saved queries and whatever calls metric()."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from headrace.core.errors import ProjectError, suggestion
from headrace.core.graph import Graph
from headrace.core.manifest import Manifest
from headrace.core.nodes import Member

M = TypeVar("M", bound=Member)


def link_semantics(manifest: Manifest) -> None:
    measures: dict[str, Member] = {}
    models = {model.name: model for model in manifest.semantic_models.values()}
    for model in models.values():
        node = manifest.find_ref(model.refs[0], model.package_name)
        if node is None:
            raise _missing(manifest, model, "model", model.refs[0].name, manifest.by_ref)
        model.depends_on.nodes = [node.unique_id]
        model.node_relation = {
            "alias": node.alias,
            "schema_name": node.schema,
            "database": node.database,
            "relation_name": node.relation_name,
        }
        measures |= {measure["name"]: model for measure in model.measures}
    metrics = {metric.name: metric for metric in manifest.metrics.values()}

    def depend(user: Any, noun: str, names: Iterable[str], known: Mapping[str, M]) -> None:
        for name in names:
            if name not in known:
                raise _missing(manifest, user, noun, name, known)
            if known[name].unique_id not in user.depends_on.nodes:
                user.depends_on.nodes.append(known[name].unique_id)

    for metric in metrics.values():
        given = metric.type_params
        nested = (given["conversion_type_params"] or {}) | (given["cumulative_type_params"] or {})
        own = [given["measure"], nested.get("base_measure"), nested.get("conversion_measure")]
        inputs = [given["numerator"], given["denominator"], *given["metrics"]]
        inputs += map(nested.get, ("metric", "base_metric", "conversion_metric"))
        given["input_measures"] = list({each["name"]: each for each in own if each}.values())
        depend(metric, "measure", (each["name"] for each in own if each), measures)
        depend(metric, "metric", (each["name"] for each in inputs if each), metrics)
        if aggregation := given["metric_aggregation_params"]:
            depend(metric, "semantic model", [aggregation["semantic_model"]], models)
    _inherit_measures(manifest)
    for query in manifest.saved_queries.values():
        depend(query, "metric", query.query_params["metrics"], metrics)
    for user in (*manifest.exposures.values(), *manifest.nodes.values()):
        if calls := getattr(user, "metrics", None):
            depend(user, "metric", (call[-1] for call in calls), metrics)


def _inherit_measures(manifest: Manifest) -> None:
    metrics = manifest.metrics
    graph = Graph({key: [p for p in each.parents if p in metrics] for key, each in metrics.items()})
    for key in graph.order:
        lists = [
            metrics[other].type_params["input_measures"] for other in (key, *graph.parents[key])
        ]
        joined = {measure["name"]: measure for listed in lists for measure in listed}
        metrics[key].type_params["input_measures"] = list(joined.values())


def _missing(
    manifest: Manifest, user: Member, noun: str, name: str, known: Iterable[str]
) -> ProjectError:
    return ProjectError(
        f"'{user.name}' depends on a {noun} named '{name}', which is disabled or was not found.",
        file=manifest.file_of(user),
        near=[user.name, name],
        hint=suggestion(name, known),
    )
