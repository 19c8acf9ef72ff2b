"""What a command left behind, in the shape of a case's recording."""

import json
from datetime import UTC, datetime, timedelta

import duckdb

_BUILDING = {"build", "run", "test", "seed", "snapshot", "retry", "clone"}
_NODE_FIELDS = (
    *("resource_type", "name", "package_name", "original_file_path", "fqn", "database", "schema"),
    *("alias", "identifier", "relation_name", "description", "tags", "meta", "access", "group"),
    *("version", "latest_version", "deprecation_date", "constraints", "attached_node"),
    *("column_name", "label", "type", "maturity", "url", "owner"),
)
_CONFIG_FIELDS = (
    *("enabled", "materialized", "schema", "alias", "tags", "meta", "unique_key", "strategy"),
    *("incremental_strategy", "on_schema_change", "check_cols", "updated_at", "where", "limit"),
    *("store_failures", "pre-hook", "post-hook", "grants"),
)
_COLUMN_FIELDS = ("name", "description", "data_type", "constraints", "tags", "meta")
_ZONED = "TIMESTAMP WITH TIME ZONE"


def observe(project, words, outcome, clock_columns):
    command, target = words[0], project.root / "target"
    seen = {"exit": outcome.code}
    if command in ("ls", "list") and outcome.code == 0:
        seen["listed"] = sorted(
            json.dumps(json.loads(line), sort_keys=True) if line[0] == "{" else line
            for line in outcome.lines
        )
    if command == "parse" and outcome.code == 0:
        seen["manifest"] = _nodes(project.manifest())
    if command in _BUILDING and outcome.code < 2 and (target / "run_results.json").exists():
        seen["results"] = {
            unique_id: row["status"] + (f" {row['failures']}" if row.get("failures") else "")
            for unique_id, row in project.results().items()
        }
    if words[:2] == ["source", "freshness"] and (target / "sources.json").exists():
        results = project.artifact("sources.json")["results"]
        seen["results"] = {row["unique_id"]: row["status"] for row in results}
    if command in _BUILDING or command == "run-operation":
        seen["database"] = _relations(project, clock_columns)
    return seen


def lines_of(rows):
    return [" | ".join(map(_cell, row)) for row in rows]


def _cell(value):
    if isinstance(value, datetime):
        moment = value if value.tzinfo else value.replace(tzinfo=UTC)
        if abs(moment - datetime.now(UTC)) < timedelta(days=1):
            return "<now>"
    return "NULL" if value is None else str(value)


def _pick(record, fields):
    return {name: record[name] for name in fields if record.get(name) not in (None, "", [], {})}


def _nodes(manifest):
    nodes = {}
    for section in ("nodes", "sources", "exposures", "unit_tests", "groups"):
        for unique_id, node in manifest[section].items():
            columns = node.get("columns", {})
            seen = _pick(node, _NODE_FIELDS) | {
                "config": _pick(node.get("config") or {}, _CONFIG_FIELDS),
                "parents": sorted((node.get("depends_on") or {}).get("nodes", [])),
                "contract": (node.get("contract") or {}).get("enforced"),
                "columns": {name: _pick(columns[name], _COLUMN_FIELDS) for name in columns},
            }
            nodes[unique_id] = _pick(seen, list(seen))
    return nodes


def _relations(project, clock_columns):
    with project.connect() as connection:
        listed = connection.execute(
            "select table_schema, table_name, table_type from information_schema.tables"
            " where table_catalog = current_database()"
        ).fetchall()
        return {
            f"{schema}.{name}": {"kind": kind}
            | _contents(connection, f'"{schema}"."{name}"', clock_columns)
            for schema, name, kind in listed
        }


def _contents(connection, relation, clock_columns):
    found, picks = {}, []
    try:
        described = connection.execute(f"describe {relation}").fetchall()
        found["columns"] = []
        for name, data_type, nullable, *_ in described:
            found["columns"].append(f"{name} {data_type}" + " not null" * (nullable == "NO"))
            if name in clock_columns:
                picks.append(f'"{name}" is not null')
            else:
                picks.append(f'"{name}"' + "::timestamp" * (data_type == _ZONED))
        rows = connection.execute(f"select {', '.join(picks)} from {relation}").fetchall()
        found["rows"] = sorted(lines_of(rows))
    except duckdb.Error:
        found["rows"] = "unreadable"
    return found
