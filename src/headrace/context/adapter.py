"""`adapter`: the warehouse as templates see it. While parsing, nothing exists and nothing runs."""

from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from headrace.context.statements import Response, Statement
from headrace.core.errors import CompileError
from headrace.warehouses.column import Column
from headrace.warehouses.relation import Relation, RelationMaker, literal

if TYPE_CHECKING:
    from headrace.context.scope import NodeScope

_SQL_TYPES = {"Integer": "integer", "Boolean": "boolean", "Date": "date", "DateTime": "timestamp"}


def _live(at_parse: Callable[[], Any] = lambda: None) -> Callable[[Any], Any]:
    def decorate(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def guarded(self: "Adapter", *args: Any, **kwargs: Any) -> Any:
            return method(self, *args, **kwargs) if self._scope.execute else at_parse()

        return guarded

    return decorate


class Adapter:
    def __init__(self, scope: "NodeScope") -> None:
        self._scope = scope
        self.Relation = RelationMaker(scope.dialect.relation, scope.runtime.workspace.quoting)
        self.Column = scope.dialect.column

    @property
    def config(self) -> Any:
        return self._scope.project_config()

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_":
            raise AttributeError(name)
        scope = self._scope
        if name in (facts := scope.dialect.adapter_facts(scope.runtime.workspace.target)):
            return lambda *_: facts[name]
        if scope.execute or not getattr(scope.dialect, "plugin", None):
            raise AttributeError(name)
        # Parsing loads no plugin, so a method that only the plugin has gives nothing back.
        from headrace.jinja.environment import Lenient

        return Lenient()

    def type(self) -> str:
        return self._scope.dialect.name

    def dispatch(self, macro_name: str, macro_namespace: Any = None, packages: Any = None) -> Any:
        if packages is not None or isinstance(macro_namespace, list):
            raise CompileError("dispatch() takes one macro_namespace, not a list of packages.")
        scope = self._scope
        return scope.bind(scope.macros.dispatch(macro_name, macro_namespace or None, scope.package))

    def quote(self, identifier: Any) -> str:
        return self._scope.dialect.quote(identifier)

    def quote_as_configured(self, identifier: str, quote_key: str) -> str:
        policy = self._scope.runtime.workspace.quoting
        return self.quote(identifier) if getattr(policy, quote_key, False) else identifier

    def quote_seed_column(self, column: str, quote_config: bool | None) -> str:
        return column if quote_config is False else self.quote(column)

    def date_function(self) -> str:
        return "now()"

    def convert_type(self, agate_table: Any, col_idx: int) -> str:
        kind = type(agate_table.column_types[col_idx]).__name__
        if kind == "Number":
            values = agate_table.columns[col_idx].values_without_nulls()
            return "float8" if any(value % 1 for value in values) else "integer"
        return _SQL_TYPES.get(kind, "text")

    def valid_incremental_strategies(self) -> list[str]:
        return list(self._scope.dialect.incremental_strategies)

    def get_incremental_strategy_macro(self, model_context: Any, strategy: str | None) -> Any:
        name = f"get_incremental_{(strategy or 'default').replace('+', '_')}_sql"
        if name not in self._scope.macros.visible(self._scope.package):
            raise CompileError(
                f"There is no incremental strategy named '{strategy}'.",
                near=["incremental_strategy"],
                hint=f"Use {', '.join(self.valid_incremental_strategies())}, or define {name}.",
            )
        return self._scope.lookup(name)

    @_live(lambda: (Response(), Statement(None).table))
    def execute(
        self, sql: Any, auto_begin: bool = False, fetch: bool = False, limit: int | None = None
    ) -> tuple[Response, Any]:
        if auto_begin:
            self._scope.connection.begin()
        rows = self._scope.connection.execute_foreign(str(sql), fetch, limit)
        return Response(*self._scope.connection.status()), Statement(None, rows).table

    @_live(lambda: (None, None))
    def add_query(self, sql: str, auto_begin: bool = True, bindings: Any = None, **_: Any) -> Any:
        if bindings:
            mark = self._scope.call("get_binding_char")
            first, *rest = sql.split(mark)
            values = ["null" if value is None else literal(value) for value in bindings]
            sql = first + "".join(value + text for value, text in zip(values, rest, strict=True))
        self.execute(sql, auto_begin)
        return None, SimpleNamespace(rowcount=-1)

    @_live(str)
    def commit(self) -> str:
        self._scope.connection.commit()
        return ""

    commit_if_has_connection = commit

    @_live()
    def get_relation(self, database: Any, schema: Any, identifier: Any) -> Relation | None:
        found = self._scope.connection.find(self.Relation.create(database, schema, identifier))
        return found and found.replace(quote_policy=self._scope.runtime.workspace.quoting)

    @_live(list)
    def list_relations(self, database: str | None, schema: str) -> list[Relation]:
        relations = self._scope.connection.list_relations()
        return [relation for relation in relations if relation.matches(database or None, schema)]

    def list_relations_without_caching(self, schema_relation: Relation) -> Any:
        return self.list_relations(schema_relation.database, schema_relation.schema)

    @_live(list)
    def list_schemas(self, database: str | None) -> list[str]:
        wanted = str(database or "").strip('"').lower()
        found = self._scope.connection.list_schemas()
        return [schema for name, schema in found if wanted in ("", name.lower())]

    @_live(bool)
    def check_schema_exists(self, database: str | None, schema: str) -> bool:
        return schema.lower() in map(str.lower, self.list_schemas(database))

    @_live(list)
    def get_columns_in_relation(self, relation: Any) -> Any:
        return self._scope.call_root("get_columns_in_relation", relation)

    def already_exists(self, schema: str, name: str) -> bool:
        return self.get_relation(self._database, schema, name) is not None

    def get_columns_in_table(self, schema: str, identifier: str) -> Any:
        relation = self.Relation.create(self._database, schema, identifier)
        return self.get_columns_in_relation(relation)

    @property
    def _database(self) -> Any:
        return self._scope.lookup("target")["database"]

    def standardize_grants_dict(self, grants_table: Any) -> dict[str, list[str]]:
        grants: dict[str, list[str]] = {}
        for row in grants_table:
            grants.setdefault(row["privilege_type"], []).append(row["grantee"])
        return grants

    @_live()
    def valid_snapshot_target(self, relation: Any, column_names: Any = None) -> None:
        present = {column.name.lower() for column in self.get_columns_in_relation(relation)}
        usual = ("dbt_scd_id", "dbt_valid_from", "dbt_valid_to")
        wanted = [(column_names or {}).get(name) or name for name in usual]
        if missing := [name for name in wanted if name.lower() not in present]:
            raise CompileError(f"{relation} is not a snapshot: it lacks {', '.join(missing)}.")

    @_live(list)
    def get_column_schema_from_query(self, sql: str) -> list[Column]:
        return self._scope.connection.describe(sql)

    def get_missing_columns(self, from_relation: Any, to_relation: Any) -> list[Column]:
        present = {column.name for column in self.get_columns_in_relation(to_relation)}
        return [c for c in self.get_columns_in_relation(from_relation) if c.name not in present]

    @_live()
    def expand_target_column_types(self, from_relation: Any, to_relation: Any) -> None:
        wider = {column.name: column for column in self.get_columns_in_relation(from_relation)}
        for column in self.get_columns_in_relation(to_relation):
            if column.name in wider and column.can_expand_to(wider[column.name]):
                new_type = wider[column.name].data_type
                self._scope.call_root("alter_column_type", to_relation, column.name, new_type)

    @_live()
    def create_schema(self, relation: Relation) -> None:
        self._scope.call_root("create_schema", relation.without_identifier())
        self.commit()

    @_live()
    def drop_schema(self, relation: Relation) -> None:
        self._scope.call_root("drop_schema", relation.without_identifier())
        self.commit()

    @_live()
    def drop_relation(self, relation: Relation) -> None:
        if relation.type is None:
            raise CompileError(f"Cannot drop {relation}, because its type is not given.")
        self._scope.call_root("drop_relation", relation)

    @_live()
    def truncate_relation(self, relation: Relation) -> None:
        self._scope.call_root("truncate_relation", relation)

    @_live()
    def rename_relation(self, from_relation: Relation, to_relation: Relation) -> None:
        self._scope.call_root("rename_relation", from_relation, to_relation)

    def cache_added(self, *relations: Any) -> str:
        """The cache follows the statements that run, so it needs no telling."""
        return ""

    cache_dropped = cache_renamed = cache_added
