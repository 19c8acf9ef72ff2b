"""The tables that a SQL check reads, named as in dbt's information schema."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from headrace import DBT_VERSION
from headrace.core.nodes import GenericTest, Member
from headrace.rules.conventions import properties_path
from headrace.rules.project import Project, owner_of

_TYPES = {
    **dict.fromkeys(("fqn", "tags", "primary_key", "depends_on", "depends_on_macros"), "VARCHAR[]"),
    **dict.fromkeys(("enabled", "contract_enforced", "store_failures"), "BOOLEAN"),
    **dict.fromkeys(("config", "meta", "arguments", "given", "expect", "constraints"), "JSON"),
}
_RESOURCE = "unique_id name package_name original_file_path"
_NODE = (
    f"{_RESOURCE} resource_type fqn alias description node_language raw_code database_name "
    "schema_name relation_name identifier enabled materialized config access group "
    "contract_enforced version latest_version deprecation_date primary_key "
    "properties_yml_file_path tags meta"
)
_TEST = (
    f"{_RESOURCE} fqn description database_name schema_name relation_name enabled materialized "
    "config tags meta group test_name test_definition_package arguments column_name "
    "node_unique_id severity warn_if error_if fail_calc store_failures store_failures_as"
)
_SEMANTIC = {
    "metrics": "metric",
    "semantic_models": "semantic_model",
    "saved_queries": "saved_query",
}
# Columns that are not an attribute, or a key of the config, of the same name.
_PATHS = {
    "node_language": "language",
    "database_name": "database",
    "schema_name": "schema",
    "contract_enforced": "contract.enforced",
    "exposure_type": "type",
    "owner_name": "owner.name",
    "owner_email": "owner.email",
    "depends_on": "parents",
    "depends_on_macros": "depends_on.macros",
    "test_name": "test_metadata.name",
    "test_definition_package": "test_metadata.namespace",
    "content": "block_contents",
    "path": "original_file_path",
    "materialization": "materialized",
}


class Table(NamedTuple):
    columns: str
    rows: Callable[[Project], Iterable[Any]]

    @property
    def types(self) -> dict[str, str]:
        return {name: _TYPES.get(name, "VARCHAR") for name in self.columns.split()}

    def records(self, project: Project) -> list[dict[str, Any]]:
        names = self.columns.split()
        return [
            row if isinstance(row, dict) else {name: _cell(project, row, name) for name in names}
            for row in self.rows(project)
        ]


def _cell(project: Project, resource: Any, name: str) -> Any:
    if name == "layer":
        return project.layer(resource)
    if name == "properties_yml_file_path":
        return properties_path(resource)
    if name == "node_unique_id":
        return owner_of(resource) if resource.parents else None
    if name == "arguments" and isinstance(resource, GenericTest):
        return resource.test_metadata.kwargs
    value = resource
    for key in _PATHS.get(name, name).split("."):
        value = value.get(key) if isinstance(value, dict) else getattr(value, key, None)
    return resource.config.get(name) if value is None and isinstance(resource, Member) else value


def _of_type(kind: str, columns: str = _NODE) -> Table:
    def rows(project: Project) -> list[Member]:
        return [m for m in project.manifest.members.values() if m.resource_type == kind]

    return Table(columns, rows)


def _columns(project: Project) -> Iterator[dict[str, Any]]:
    for key, member in project.manifest.members.items():
        for name, column in getattr(member, "columns", {}).items():
            own = {
                key: getattr(column, key) for key in ("description", "tags", "meta", "constraints")
            }
            yield {
                "node_unique_id": key,
                "column_name": name,
                "data_type_declared": column.data_type,
            } | own


def _edges(project: Project) -> Iterator[dict[str, str]]:
    for child, parents in project.manifest.graph.parents.items():
        yield from ({"parent_unique_id": parent, "child_unique_id": child} for parent in parents)


def _project(project: Project) -> list[dict[str, str]]:
    adapter = project.runtime.dialect.name
    return [{"project_name": project.name, "dbt_version": DBT_VERSION, "adapter_type": adapter}]


def _vars(project: Project) -> list[dict[str, Any]]:
    variables = project.runtime.workspace.variables(project.name)
    return [{"var_name": name, "var_value": value} for name, value in variables.items()]


TABLES = {
    "all_models": Table(
        "unique_id name package_name path layer materialization description access group "
        "contract_enforced version tags meta config",
        lambda project: project.models,
    ),
    "models": _of_type("model"),
    "seeds": _of_type("seed"),
    "snapshots": _of_type("snapshot"),
    "functions": _of_type("function"),
    "analyses": _of_type("analysis"),
    "hooks": _of_type("operation"),
    "sources": _of_type("source", f"{_NODE} source_name source_description loader loaded_at_field"),
    "data_tests": _of_type("test", _TEST),
    "unit_tests": _of_type("unit_test", f"{_RESOURCE} model description fqn given expect"),
    "exposures": _of_type(
        "exposure",
        f"{_RESOURCE} exposure_type label owner_name owner_email url maturity description fqn "
        "depends_on tags meta",
    ),
    **{
        name: _of_type(kind, f"{_RESOURCE} label description fqn depends_on group config")
        for name, kind in _SEMANTIC.items()
    },
    "node_columns": Table(
        "node_unique_id column_name data_type_declared description tags meta constraints", _columns
    ),
    "dag_nodes": Table("unique_id resource_type", lambda p: p.manifest.members.values()),
    "edges": Table("parent_unique_id child_unique_id", _edges),
    "macros": Table(
        f"{_RESOURCE} macro_sql description depends_on_macros arguments "
        "properties_yml_file_path meta",
        lambda project: project.manifest.macros.values(),
    ),
    "docs_blocks": Table(f"{_RESOURCE} content", lambda project: project.manifest.docs.values()),
    "groups": Table(
        "unique_id name description owner_name owner_email", lambda p: p.manifest.groups.values()
    ),
    "project": Table("project_name dbt_version adapter_type", _project),
    "packages": Table(
        "package_name", lambda p: [{"package_name": n} for n in p.manifest.folders if n != p.name]
    ),
    "project_vars": Table("var_name var_value", _vars),
}
