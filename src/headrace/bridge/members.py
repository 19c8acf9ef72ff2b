"""`adapter`, `config`, `model` and `exceptions`, as a plugin's macros and code expect them."""

from copy import deepcopy
from typing import Any, NoReturn

from headrace.builtin.contracts import mismatch
from headrace.builtin.materializations.snapshot_strategies import get_snapshot_table_column_names
from headrace.context.adapter import Adapter
from headrace.context.exceptions import Exceptions
from headrace.context.scope import NodeScope
from headrace.core.errors import CompileError
from headrace.warehouses._hosted.database import Database


class PluginRelation:
    """`api.Relation`: the plugin's class, except that create() follows the project's quoting."""

    def __init__(self, database: Database) -> None:
        self._kind, self._quoting = database.adapter.Relation, database.config.quoting

    def create(self, *args: Any, quote_policy: Any = None, **options: Any) -> Any:
        policy = self._quoting | dict(quote_policy or {})
        return self._kind.create(*args, quote_policy=policy, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kind, name)


class PluginAdapter:
    """The methods that the plugin offers to templates, with Headrace's dispatch."""

    def __init__(self, database: Database, ours: Adapter) -> None:
        self._database = database
        self.Relation, self.Column = PluginRelation(database), database.adapter.Column
        self.dispatch, self.type, self.config = ours.dispatch, ours.type, database.config

    def commit(self) -> str:
        self._database.call(self._database.adapter.commit_if_has_connection)
        return ""

    def add_query(
        self, sql: str, auto_begin: bool = True, bindings: Any = None, **rest: Any
    ) -> Any:
        literal = self._database.dialect.literal
        if bindings and literal(None) is not None:
            sql, bindings = sql % tuple(map(literal, bindings)), None
        return self.__getattr__("add_query")(sql, auto_begin, bindings, **rest)

    def __getattr__(self, name: str) -> Any:
        database = self._database
        if name not in database.adapter._available_:
            raise AttributeError(name)
        found = getattr(database.adapter, name)
        if not callable(found):
            return found

        def call(*args: Any, **kwargs: Any) -> Any:
            named = {key: database.relation(value) for key, value in kwargs.items()}
            return database.call(found, *map(database.relation, args), **named)

        return call


class _Settings(dict[str, Any]):
    """A node's config, which plugins read by key, by attribute, and as `extra`."""

    def __getattr__(self, name: str) -> Any:
        if name in ("extra", "_extra"):
            return self
        if name not in self:
            raise AttributeError(name)
        return self[name]


class _Node:
    """A node as dbt-adapters' RelationConfig."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self.config = _Settings(node.config)
        self.quoting_dict = dict(node.config.get("quoting") or {})

    def __getattr__(self, name: str) -> Any:
        return getattr(self._node, name)


class PluginConfig:
    def __init__(self, scope: NodeScope, ours: Any) -> None:
        self._scope, self._ours = scope, ours
        self.model = scope.subject and _Node(scope.subject)

    def __call__(self, /, *args: Any, **kwargs: Any) -> str:
        return ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ours, name)

    def get(self, name: str, default: Any = None, validator: Any = None) -> Any:
        if name == "snapshot_table_column_names":
            return get_snapshot_table_column_names(self._scope)
        found = self._ours.get(name, default, validator)
        # Nodes share their configs' parts, and macros add to the lists that they are given.
        return list(found) if type(found) is list else found


def plugin_model(scope: NodeScope, database: Database, model: dict[str, Any]) -> dict[str, Any]:
    """Give a contract the warehouse's names for its types, and for the tables it refers to."""
    if not (model.get("contract") or {}).get("enforced"):
        return model
    model["columns"], constraints = deepcopy((model["columns"], model.get("constraints", [])))
    model["constraints"] = list(constraints)
    for column in model["columns"].values():
        constraints += column["constraints"]
        if column["data_type"] and model["contract"]["alias_types"]:
            column["data_type"] = database.adapter.Column.translate_type(column["data_type"])
    for constraint in constraints:
        if constraint["type"] == "foreign_key" and constraint["to"]:
            parent = scope.native("{{ " + constraint["to"] + " }}")
            constraint["to"] = parent if isinstance(parent, str) else parent.render()
    return model


class PluginExceptions(Exceptions):
    def raise_contract_error(self, yaml_columns: Any, sql_columns: Any) -> NoReturn:
        if not yaml_columns:
            raise CompileError("The model has an enforced contract, so its YAML must give columns.")
        promised, actual = (
            {column["name"]: column["data_type"] for column in columns}
            for columns in (yaml_columns, sql_columns)
        )
        raise mismatch(promised, actual)
