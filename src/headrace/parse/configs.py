"""Config precedence and merging, as in dbt.

From weakest to strongest: the node's own dbt_project.yml (deeper folders win), its property file,
its config() calls, and, for a package's node, the root dbt_project.yml. Merging never changes a
value in place, so results can share their parts.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from headrace.core.errors import ProjectError, suggestion
from headrace.core.nodes import Config
from headrace.core.values import as_list
from headrace.project.project import Project
from headrace.project.workspace import Workspace

_SHARED: Config = {
    "enabled": True,
    "alias": None,
    "schema": None,
    "database": None,
    "tags": [],
    "meta": {},
    "group": None,
}
_NODE: Config = _SHARED | {
    "materialized": "view",
    "incremental_strategy": None,
    "batch_size": None,
    "lookback": 1,
    "begin": None,
    "persist_docs": {},
    "post-hook": [],
    "pre-hook": [],
    "quoting": {},
    "column_types": {},
    "full_refresh": None,
    "unique_key": None,
    "on_schema_change": "ignore",
    "on_configuration_change": "apply",
    "grants": {},
    "packages": [],
    "docs": {"show": True, "node_color": None},
    "contract": {"enforced": False, "alias_types": True},
    "event_time": None,
    "concurrent_batches": None,
}
_LABELS: Config = {"enabled": True, "tags": [], "meta": {}}
DEFAULTS: dict[str, Config] = {
    "model": _NODE | {"access": "protected", "freshness": None},
    "analysis": _NODE,
    "operation": _NODE,
    "seed": _NODE | {"materialized": "seed", "delimiter": ",", "quote_columns": None},
    "snapshot": _NODE
    | {"materialized": "snapshot", "snapshot_meta_column_names": {}}
    | dict.fromkeys(("strategy", "target_schema", "target_database", "updated_at", "check_cols"))
    | {"dbt_valid_to_current": None},
    "test": _SHARED
    | {"schema": "dbt_test__audit", "materialized": "test", "severity": "ERROR"}
    | dict.fromkeys(("store_failures", "store_failures_as", "where", "limit"))
    | {"fail_calc": "count(*)", "warn_if": "!= 0", "error_if": "!= 0"},
    "source": _LABELS
    | dict.fromkeys(("event_time", "freshness", "loaded_at_field", "loaded_at_query")),
    "exposure": _LABELS,
    "unit_test": _LABELS,
    "group": {"meta": {}},
    "metric": {"enabled": True, "group": None, "meta": {}},
    "semantic_model": {"enabled": True, "group": None, "meta": {}},
    "saved_query": {"enabled": True, "group": None, "meta": {}}
    | {"export_as": None, "schema": None, "cache": {"enabled": False}},
    "function": _NODE
    | {"materialized": "function", "type": "scalar"}
    | dict.fromkeys(("volatility", "runtime_version", "entry_point")),
}
# The keys of dbt_project.yml that configure each kind; the first one present is used.
_SECTIONS = {
    "test": ("data_tests", "tests"),
    "analysis": ("analyses", "models"),
    "operation": ("models",),
    "group": ("models",),
    "semantic_model": ("semantic-models",),
    "saved_query": ("saved-queries",),
}
_SPELLINGS = {"pre_hook": "pre-hook", "post_hook": "post-hook"}
_HOOKS = frozenset(_SPELLINGS.values())
_UPDATED = frozenset(
    ("meta", "quoting", "column_types", "docs", "contract", "snapshot_meta_column_names")
)
_BOOLEANS = frozenset(("enabled", "full_refresh", "store_failures", "quote_columns"))
_TEXTS = frozenset(("materialized", "group", "incremental_strategy", "strategy", "delimiter"))
_CHOICES = {
    "access": ("private", "protected", "public"),
    "hard_deletes": ("ignore", "invalidate", "new_record"),
    "on_error": ("skip_children", "continue"),
    "severity": ("warn", "error"),
}


def merge(base: Config, update: Config, keep_plus: bool = False) -> Config:
    """`keep_plus` is for joining config() calls, whose grants must still add to weaker levels."""
    merged = dict(base)
    for key, value in update.items():
        key = _SPELLINGS.get(key, key)
        if key in _HOOKS:
            value = [*merged.get(key, ()), *map(_hook, as_list(value))]
        elif key in ("tags", "packages"):
            value = [*merged.get(key, ()), *as_list(value)]
            _require(all(isinstance(tag, str) for tag in value), key, "text or a list of text")
        elif key in _UPDATED or key == "grants":
            _require(isinstance(value or {}, dict), key, "a mapping")
            old = merged.get(key) or {}
            value = _grants(old, value or {}, keep_plus) if key == "grants" else old | (value or {})
        elif value is not None:
            value = _checked(key, value)
        merged[key] = value
    return merged


def _checked(key: str, value: Any) -> Any:
    if key in _BOOLEANS and not isinstance(value, bool):
        spelling = str(value).strip().lower()
        _require(spelling in ("true", "false"), key, f"true or false, not '{value}'")
        return spelling == "true"
    if key in _TEXTS:
        _require(isinstance(value, str), key, "text")
    elif key in _CHOICES and str(value).lower() not in _CHOICES[key]:
        wanted = f"one of {', '.join(_CHOICES[key])}, not '{value}'"
        _require(False, key, wanted, suggestion(value, _CHOICES[key]))
    return value


def _require(holds: bool, key: str, wanted: str, hint: str | None = None) -> None:
    if not holds:
        raise ProjectError(f"The config '{key}' must be {wanted}.", near=[key], hint=hint)


def _hook(given: Any) -> Config:
    if isinstance(given, str) and given.lstrip().startswith('{"'):
        try:  # before_begin() and after_commit() give their hook as JSON.
            given = json.loads(given)
        except ValueError:
            given = {"sql": given}
    if not isinstance(given, dict):
        given = {"sql": given}
    return {
        "sql": str(given.get("sql") or ""),
        "transaction": given.get("transaction", True),
        "index": None,
    }


def _grants(old: Config, new: Config, keep_plus: bool) -> Config:
    merged = dict(old)
    for key, grantees in new.items():
        privilege = key.lstrip("+")
        if key == privilege:
            merged.pop("+" + key, None)
            merged[key] = as_list(grantees)
        else:
            key = key if keep_plus and privilege not in merged else privilege
            merged[key] = [*merged.get(key, ()), *as_list(grantees)]
    return merged


class Configs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._layers: dict[tuple[Any, ...], tuple[Config, Config, list[Config]]] = {}

    def resolve(
        self, kind: str, fqn: Sequence[str], own: Iterable[Config] = ()
    ) -> tuple[Config, Config]:
        """The config and its unrendered form. `own` is what the node says, weakest first."""
        workspace = self._workspace
        config, unrendered, _ = self._layer(workspace.projects[fqn[0]], kind, fqn)
        for level in own:
            if level:
                level = self._in_common_words(level)
                config = merge(config, level)
                unrendered = unrendered | {_SPELLINGS.get(k, k): v for k, v in level.items()}
        if fqn[0] != workspace.root.name:
            _, written, levels = self._layer(workspace.root, kind, fqn)
            unrendered = unrendered | written
            for level in levels:
                config = merge(config, level)
        return config, unrendered

    def _in_common_words(self, level: Config) -> Config:
        aliases = self._workspace.dialect.config_aliases
        return {aliases.get(key, key): value for key, value in level.items()} if aliases else level

    def _layer(
        self, project: Project, kind: str, fqn: Sequence[str]
    ) -> tuple[Config, Config, list[Config]]:
        names = _SECTIONS.get(kind) or (f"{kind}s",)
        section = names[0] if names[0] in project.rendered else names[-1]
        tree, depth = project.rendered.get(section), 0
        while (
            isinstance(tree, dict) and depth < len(fqn) and isinstance(tree.get(fqn[depth]), dict)
        ):
            tree, depth = tree[fqn[depth]], depth + 1
        key = (project.name, kind, *fqn[:depth])
        if key not in self._layers:
            levels = _levels(project.rendered.get(section), fqn[:depth])
            levels = list(map(self._in_common_words, levels))
            config, unrendered = DEFAULTS[kind], Config()
            try:
                for level in levels:
                    config = merge(config, level)
            except ProjectError as error:
                raise error.at(project.prefix + "dbt_project.yml", section) from None
            for level in _levels(project.unrendered.get(section), fqn[:depth]):
                unrendered |= level
            self._layers[key] = config, unrendered, levels
        return self._layers[key]


def _levels(tree: Any, path: Sequence[str]) -> list[Config]:
    levels = []
    for part in (*path, None):
        if not isinstance(tree, dict):
            break
        levels.append(
            {
                _SPELLINGS.get(name := str(key).lstrip("+").strip(), name): value
                for key, value in tree.items()
                if str(key).startswith("+") or not (value is None or isinstance(value, dict))
            }
        )
        tree = tree.get(part)
    return levels
