"""Supply a plugin with what dbt-core would: a config, a way to call macros, and their context."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any

from dbt.adapters.base.relation import EventTimeFilter
from dbt.adapters.capability import Capability

from headrace.bridge import data_tests, incrementals, seeds, snapshots, unit_tests  # noqa: F401
from headrace.bridge.building import build, build_from
from headrace.bridge.macros import HostedMacros
from headrace.bridge.members import (
    PluginAdapter,
    PluginConfig,
    PluginExceptions,
    PluginRelation,
    plugin_model,
)
from headrace.compile.scope import RunScope
from headrace.context.runtime import Runtime
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError, Failure
from headrace.core.nodes import Node
from headrace.core.resources import UnitTest
from headrace.warehouses._hosted.database import Database
from headrace.warehouses._hosted.reports import original
from headrace.warehouses.connection import Warehouse
from headrace.warehouses.relation import Relation


class PluginHost:
    def __init__(self, runtime: Runtime, database: Warehouse) -> None:
        assert isinstance(database, Database)
        self._runtime, self._database = runtime, database
        config, setting = database.config, runtime.workspace.root.settings.query_comment
        own = {key: getattr(config, key) for key in ("credentials", "query_comment", "args")}
        vars(config).update(vars(runtime.config) | own)
        vars(config.args).update(runtime.arguments | vars(config.args))
        if isinstance(setting, dict):
            config.query_comment.append = setting.get("append")
            config.query_comment.job_label = setting.get("job-label", False)
        self._adapter = database.adapter
        self._adapter.execute_macro = self._execute_macro
        self.macros = HostedMacros(runtime, database.plugin.folders, build)
        shown = config.credentials.connection_info(with_aliases=True)
        self.target = dict(shown) | {
            key: value for key, value in runtime.workspace.target.items() if value is not None
        }
        self.target.setdefault("database", None)

    def _execute_macro(
        self,
        macro_name: str,
        macro_resolver: Any = None,
        project: str | None = None,
        context_override: dict[str, Any] | None = None,
        kwargs: dict[str, Any] | None = None,
        needs_conn: bool = False,
    ) -> Any:
        """Stands in for the adapter's own method, which would compile the macro on each call."""
        scope = RunScope(self._runtime, None)
        scope.values |= context_override or {}
        try:
            return scope.call(macro_name, **kwargs or {})
        except Failure as failure:
            raise original(failure) from None

    def member(self, scope: NodeScope, name: str, ours: Any) -> Any:
        database = self._database
        match name:
            case "adapter":
                return PluginAdapter(database, ours)
            case "this" | "defer_relation":
                return database.relation(ours)
            case "api":
                return {"Relation": PluginRelation(database), "Column": self._adapter.Column}
            case "column":
                return self._adapter.Column
            case "config":
                return PluginConfig(scope, ours)
            case "model":
                return plugin_model(scope, database, ours)
            case "exceptions":
                return PluginExceptions(scope)
            case "load_agate_table":
                return partial(seeds.load_table, scope)
        return ours

    def read(
        self, relation: Relation, empty: bool, span: tuple[str, datetime, datetime] | None
    ) -> Any:
        theirs = self._database.relation(relation)
        if empty:
            return theirs.replace(limit=0)
        return theirs.replace(event_time_filter=EventTimeFilter(*span)) if span else theirs

    def prepare(self, nodes: Iterable[Node]) -> None:
        database, adapter, own = self._database, self._adapter, self._runtime.workspace.own_relation
        schemas = {database.relation(own(node)).without_identifier() for node in nodes}
        existing: dict[str, set[str]] = {}
        for schema in sorted(schemas, key=str):
            name = str(schema.include(database=True, schema=False))
            if name not in existing:
                found = database.call(adapter.list_schemas, name or None)
                existing[name] = {each.lower() for each in found}
            if schema.schema.lower() not in existing[name]:
                database.call(adapter.create_schema, schema)
        database.call(adapter.set_relations_cache, [], required_schemas=schemas)

    def clone(self, scope: NodeScope) -> None:
        build_from(scope, f"select * from {scope.lookup('defer_relation')}")
        scope.bind(self.macros.materialization("clone"))()

    def last_modified(self, relation: Relation) -> list[tuple[Any, ...]]:
        if not self._adapter.supports(Capability.TableLastModifiedMetadata):
            raise CompileError(
                f"On {self._database.dialect.title}, freshness needs `loaded_at_field` or "
                "`loaded_at_query`."
            )
        source = self._database.relation(relation)
        _, found = self._database.call(self._adapter.calculate_freshness_from_metadata, source)
        return [(found["max_loaded_at"], found["snapshotted_at"])]

    def fixture_sql(
        self, scope: NodeScope, relation: Relation, rows: list[dict[str, Any]], label: str
    ) -> str:
        return unit_tests.fixture_sql(scope, self._database.relation(relation), rows, label)

    def compare(self, scope: NodeScope, test: UnitTest, actual: str) -> str | None:
        return unit_tests.compare(scope, test, actual)
