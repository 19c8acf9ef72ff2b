"""Projects for other warehouses are parsed, listed and traced with no driver or credentials."""

import json

import pytest

from headrace.warehouses import dialect_named

# Each warehouse's way to read the items of an array, and how it names a model's relation.
DIALECTS = {
    "duckdb": ("select n as item from {}, unnest(items) as u(n)", '"memory"."main"."a"'),
    "postgres": (
        "select n::int as item from {} cross join lateral unnest(items) as u(n)",
        '"analytics"."main"."a"',
    ),
    "redshift": ("select n as item from {} as t, t.items as n", '"analytics"."main"."a"'),
    "snowflake": (
        "select f.value:k::string as item from {}, lateral flatten(input => items) f",
        "analytics.main.a",
    ),
    "bigquery": ("select n.k as item from {}, unnest(items) as n", "`analytics`.`main`.`a`"),
    "spark": ("select n as item from {} lateral view explode(items) e as n", "main.a"),
    "databricks": ("select explode(items) as item from {}", "`hive_metastore`.`main`.`a`"),
    "trino": (
        "select n as item from {} cross join unnest(items) as u(n)",
        '"analytics"."main"."a"',
    ),
}
MACROS = """
select
    {{ dbt.dateadd('day', 1, 'day_of') }} as later,
    {{ dbt.datediff('day_of', 'day_of', 'week') }} as weeks,
    {{ dbt.date_trunc('month', 'day_of') }} as first_day,
    {{ dbt.hash('day_of') }} as hashed,
    {{ dbt.safe_cast(adapter.quote('day_of'), dbt.type_string()) }} as written
from {{ ref('a') }}
"""


@pytest.mark.parametrize("adapter", DIALECTS)
def test_a_project_with_no_profile(project, adapter):
    sql, relation = DIALECTS[adapter]
    project.remove("profiles.yml")
    project.write("models/a.sql", "select null as items, null as day_of")
    project.write("models/b.sql", sql.format("{{ ref('a') }}"))
    project.write("models/c.sql", MACROS)
    project.run(f"parse --adapter {adapter}")
    assert project.manifest()["nodes"]["model.shop.a"]["relation_name"] == relation

    def reached(column):
        answer = project.run(f"impact --column a.{column} --adapter {adapter} --format json")
        models = json.loads(answer.stdout)["affected"]["models"]
        return [(m["name"], m["unknown"], *m["columns"]) for m in models]

    assert reached("items") == [("b", None, "item")]
    assert reached("day_of") == [("c", None, "later", "weeks", "first_day", "hashed", "written")]


def test_a_stand_in_never_builds(project):
    project.remove("profiles.yml")
    project.write("models/a.sql", "select 1 as id")
    assert "--adapter TYPE" in project.run("ls", expect=2).stderr
    assert project.run("ls --adapter duckdb").lines == ["shop.a"]
    assert "cannot stand in" in project.run("run --adapter duckdb", expect=2).stderr
    assert "snowflake" in project.run("ls --adapter snowflak", expect=2).stderr


def test_credentials_may_be_unset_until_a_command_connects(project):
    project.write(
        "profiles.yml",
        """
        shop:
          target: dev
          outputs:
            dev:
              type: snowflake
              account: "{{ env_var('ACCOUNT') }}"
              password: "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"
              threads: "{{ env_var('THREADS') | as_number }}"
              database: prod
              schema: core
              role: reader
        """,
    )
    project.write("models/a.sql", "select 1 as {{ target.role }}")
    assert "reader" in project.run("lineage a").stdout
    assert "'ACCOUNT' is required" in project.run("run", expect=2).stderr


@pytest.mark.parametrize(
    ("adapter", "old", "new", "change"),
    [
        ("duckdb", "varchar(10)", "text", "same"),
        ("duckdb", "decimal", "numeric(18, 3)", "same"),
        ("duckdb", "struct(a int, b text)", "STRUCT(a INTEGER,b VARCHAR)", "same"),
        ("duckdb", "int[]", "bigint[]", "wider"),
        ("duckdb", "int", "uinteger", "different"),
        ("duckdb", "bigint", "double", "different"),
        ("duckdb", "int", "decimal(12,2)", "wider"),
        ("duckdb", "int", "decimal(5,0)", "narrower"),
        ("duckdb", "timestamp", "date", "different"),
        ("postgres", "character varying(10)", "varchar(5)", "narrower"),
        ("postgres", "numeric(10,2)", "numeric", "wider"),
        ("redshift", "varchar(500)", "text", "narrower"),
        ("snowflake", "int", "number(38,0)", "same"),
        ("snowflake", "number(10,2)", "number", "narrower"),
        ("bigquery", "int64", "integer", "same"),
        ("bigquery", "numeric", "bignumeric", "wider"),
        ("spark", "long", "int", "narrower"),
        ("trino", "timestamp(3) with time zone", "timestamp(6) with time zone", "wider"),
    ],
)
def test_type_changes(adapter, old, new, change):
    assert dialect_named(adapter).types.change(old, new) == change
