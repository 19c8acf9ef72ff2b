"""DuckDB's names, types and profile fields, as dbt-duckdb has them."""

import os
import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from headrace.core.background import Background
from headrace.core.errors import ProjectError
from headrace.core.invocation import Invocation
from headrace.core.resources import Source
from headrace.core.values import as_list
from headrace.warehouses.column import Column
from headrace.warehouses.dialect import Dialect
from headrace.warehouses.relation import Relation, literal
from headrace.warehouses.types import Types

if TYPE_CHECKING:
    from headrace.warehouses.connection import Warehouse

_UNSUPPORTED = (
    "plugins",
    "filesystems",
    "remote",
    "use_credential_provider",
    "flights",
    "is_ducklake",
    "extension_repositories",
)
_SHAPES = {"settings": dict, "config_options": dict, "attach": list, "secrets": list}
_SENSITIVE = re.compile("secret|password|token|key|connection_string", re.I)
_IN_ADDRESS = re.compile(r"(?:token|password)=([^&\s]+)|://[^:/\s]+:([^@\s]+)@")
_FIELD = re.compile(r"\{(\w+)\}")


class DuckDBRelation(Relation):
    pass


class DuckDBColumn(Column):
    INTEGERS = Column.INTEGERS | {
        *("tinyint", "hugeint", "utinyint", "usmallint", "uinteger", "ubigint"),
        *("int1", "short", "signed", "long"),
    }

    def is_struct(self) -> bool:
        return self.dtype.lower().startswith("struct")

    def flatten(self) -> list["DuckDBColumn"]:
        if not self.is_struct() or self.dtype.endswith("]"):
            return [self]
        import duckdb

        fields = duckdb.sqltype(self.dtype).children
        nested = [DuckDBColumn(f"{self.column}.{name}", str(kind)) for name, kind in fields]
        return [leaf for column in nested for leaf in column.flatten()]


def database_name(path: str) -> str:
    if path == ":memory:":
        return "memory"
    if path.startswith(("md:", "motherduck:")):
        return path.partition(":")[2].partition("?")[0] or "my_db"
    return os.path.basename(path).lstrip(".").partition(".")[0]


class DuckDB(Dialect):
    name = "duckdb"
    relation = DuckDBRelation
    column = DuckDBColumn
    constraints = MappingProxyType(
        dict.fromkeys(("check", "not_null", "unique", "primary_key", "foreign_key"), "enforced")
    )
    incremental_strategies = ("append", "delete+insert", "merge", "microbatch")
    default_incremental_strategy = "delete+insert"
    materializations = ("table", "incremental", "external")
    profile_keys = (
        *("path", "database", "schema", "extensions", "external_root", "module_paths", "retries"),
        *("disable_transactions", "keep_open", "motherduck_token", *_SHAPES, *_UNSUPPORTED),
    )
    types = Types(
        {"float": "real", "datetime": "timestamp", "logical": "boolean", "int128": "hugeint"}
        | {"long": "bigint", "short": "smallint", "int1": "tinyint", "signed": "integer"}
        | dict.fromkeys(("char", "character", "bpchar"), "varchar")
        | dict.fromkeys(("bytea", "binary", "varbinary"), "blob"),
        {"decimal": (18, 3)},
        unsized=("varchar",),
    )

    def target_fields(self, output: dict[str, Any]) -> dict[str, Any]:
        for key in _UNSUPPORTED:
            if output.get(key):
                raise ProjectError(f"The DuckDB option '{key}' is not supported.", near=[key])
        for key, shape in _SHAPES.items():
            value = output.get(key) or shape()
            entries = value if isinstance(value, list) else []
            if not isinstance(value, shape) or not all(isinstance(e, dict) for e in entries):
                wanted = "a mapping" if shape is dict else "a list of mappings"
                raise ProjectError(f"'{key}' must be {wanted}.", near=[key])
        path = str(output.get("path") or ":memory:")
        attached = [
            entry.get("alias") or database_name(str(entry.get("path")))
            for entry in output.get("attach") or ()
        ]
        database = output.get("database") or database_name(path)
        if database not in (database_name(path), *attached):
            raise ProjectError(
                f"'database' must be '{database_name(path)}', to match 'path', or the name of an "
                "attached database.",
                near=["database"],
            )
        shown = ("config_options", "extensions", "settings", "attach")
        return {key: output.get(key) for key in shown} | {
            "database": database,
            "schema": str(output.get("schema") or "main"),
            "path": path,
            "external_root": output.get("external_root", "."),
            "disable_transactions": bool(output.get("disable_transactions")),
        }

    def secrets(self, output: dict[str, Any]) -> list[Any]:
        groups = [output, output.get("settings"), output.get("config_options")]
        groups += as_list(output.get("secrets"))
        found = [
            value
            for group in groups
            if isinstance(group, dict)
            for key, value in group.items()
            if _SENSITIVE.search(str(key)) and isinstance(value, str) and "directory" not in key
        ]
        for entry in (output, *as_list(output.get("attach"))):
            address = str(entry.get("path")) if isinstance(entry, dict) else ""
            found += ["".join(match) for match in _IN_ADDRESS.findall(address)]
        return found

    def adapter_facts(self, target: Mapping[str, Any]) -> Mapping[str, Any]:
        return {
            "external_root": target["external_root"],
            "disable_transactions": target["disable_transactions"],
            "is_motherduck": target["path"].startswith(("md:", "motherduck:")),
            "is_ducklake": False,
            "get_binding_char": "?",
        }

    def same(self, left: str, right: str, has_nulls: Callable[[], bool]) -> str:
        # Statistics answer the question at once, and a join on plain equality is quicker.
        return super().same(left, right, has_nulls) if has_nulls() else f"{left} = {right}"

    def macros(self) -> Mapping[str, Callable[..., str]]:
        from headrace.warehouses.duckdb.macros import MACROS

        return MACROS

    def open(self, output: dict[str, Any], invocation: Invocation) -> "Warehouse":
        from headrace.warehouses.duckdb.database import Database

        return Database(output, invocation, self.target_fields(output)["database"])

    def start_opening(
        self, output: dict[str, Any], invocation: Invocation
    ) -> "Background[Warehouse] | None":
        # Imported here, since an import in another thread would crawl beside this one's work.
        from headrace.warehouses.duckdb.database import locate

        exists = os.path.isfile(locate(output.get("path"), invocation))
        if not exists or output.get("attach") or output.get("extensions") or output.get("retries"):
            return None
        return Background(lambda: self.open(output, invocation))

    def source_relation(self, source: Source) -> Relation:
        relation = super().source_relation(source)
        fields = source.source_meta | source.meta | source.config
        if fields.get("plugin"):
            raise ProjectError(
                f"The source '{source.name}' needs a plugin, which is not supported."
            )
        if template := fields.get("external_location"):
            fields |= {key: getattr(source, key) for key in ("name", "identifier", "schema")}
            location = _fill(str(template), fields | {"database": source.database})
            is_sql = "(" in location or location.startswith("'")
            relation.external = location if is_sql else literal(location)
        return relation


def _fill(template: str, fields: dict[str, Any]) -> str:
    from string import Template

    formatter = fields.get("formatter", "newstyle")
    try:
        if formatter == "oldstyle":
            return template % fields
        if formatter == "template":
            return Template(template).substitute(fields)
        # Not str.format, which would let the text reach into Python objects.
        parts = [
            _FIELD.sub(lambda match: str(fields[match[1]]), part).replace("}}", "}")
            for part in template.split("{{")
        ]
        return "{".join(parts)
    except (KeyError, ValueError, TypeError) as error:
        raise ProjectError(
            f"Cannot fill in external_location: {error}", near=["external_location"]
        ) from None


DIALECT = DuckDB()
