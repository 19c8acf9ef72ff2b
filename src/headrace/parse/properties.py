"""Property files: hand each top-level section to its parser."""

from collections.abc import Callable
from functools import partial

from headrace.core import yaml
from headrace.core.errors import Failure, ProjectError
from headrace.core.nodes import Config
from headrace.parse import exposures, metrics, patches, semantic_models, sources, unit_tests
from headrace.parse.entries import check_keys, entries
from headrace.parse.reader import Reader
from headrace.parse.scope import YamlScope

_SECTIONS: dict[str, Callable[[YamlScope, Config], None]] = {
    "models": partial(patches.parse_node, "model"),
    "seeds": partial(patches.parse_node, "seed"),
    "snapshots": partial(patches.parse_node, "snapshot"),
    "analyses": partial(patches.parse_node, "analysis"),
    "data_tests": partial(patches.parse_node, "test"),
    "functions": partial(patches.parse_node, "function"),
    "semantic_models": semantic_models.parse_semantic_model,
    "metrics": metrics.parse_metric,
    "saved_queries": metrics.parse_saved_query,
    "macros": patches.parse_macro,
    "sources": sources.parse_source,
    "exposures": exposures.parse_exposure,
    "groups": exposures.parse_group,
    "unit_tests": unit_tests.parse_unit_test,
}
_KEYS = frozenset({*_SECTIONS, "version", "anchors", "checks"})


def parse_properties(reader: Reader) -> None:
    data = yaml.load(reader.text().rstrip(), reader.file.shown, reader.facts.warnings.append)
    if data is None:
        return
    if not isinstance(data, dict):
        raise ProjectError(
            "A property file must be a mapping, with keys such as `models:`.", line=1
        )
    scope = YamlScope(reader)
    check_keys(scope, data, _KEYS)
    for section, parse in _SECTIONS.items():
        for entry in entries(data, section) if section in data else ():
            try:
                parse(scope, entry)
            except Failure as failure:
                raise failure.at(reader.file.shown, f"{section}:", entry.get("name", "")) from None
