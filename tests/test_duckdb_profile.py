"""DuckDB's profile options, and what is particular to building in DuckDB."""

import json
import shutil
from datetime import UTC, datetime
from decimal import Decimal

import pytest

TABLE = "{{ config(materialized='table') }} "


def profile(project, **outputs):
    offline = {"type": "duckdb", "config_options": {"autoinstall_known_extensions": False}}
    outputs = {name: offline | {"path": "shop.duckdb"} | own for name, own in outputs.items()}
    document = {"shop": {"target": "dev", "outputs": outputs}}
    project.write("profiles.yml", json.dumps(document, indent=2))


def test_settings_extensions_and_secrets_reach_every_thread(project):
    secret = {"type": "http", "name": "feed", "bearer_token": "made-up-4471"}
    settings = {"TimeZone": "Asia/Tokyo", "default_order": "desc", "memory_limit": "1GiB"}
    profile(
        project,
        dev={"threads": 3, "settings": settings, "extensions": ["json"], "secrets": [secret]},
    )
    for name in "abc":
        project.write(
            f"models/{name}.sql",
            TABLE + "select current_setting('TimeZone'), current_setting('memory_limit'), "
            "(select name from duckdb_secrets() where not persistent)",
        )
    project.run("run")
    assert project.query("from a union from b union from c") == [("Asia/Tokyo", "1.0 GiB", "feed")]


@pytest.mark.parametrize(
    ("option", "word"),
    [
        ({"settings": {"memory_limit": "plenty"}}, "memory_limit"),
        ({"settings": {"no_such_setting": 1}}, "no_such_setting"),
        ({"attach": [{"path": "missing/raw.duckdb"}]}, "attach"),
        ({"secrets": [{"type": "http", "nonsense": 1}]}, "secrets"),
    ],
)
def test_a_rejected_option_names_the_profile_and_the_key(project, option, word):
    profile(project, dev=option)
    project.write("models/m.sql", "select 1")
    output = project.run("run", expect=2).output
    assert "'shop'" in output
    assert "profiles.yml:" in output
    assert word in output


def test_attached_databases_are_read_and_written(project):
    project.query("create table feed as select 1 as id", "raw data.duckdb")
    attach = [{"path": "raw data.duckdb", "alias": "raw", "read_only": True}, {"path": "out.db"}]
    profile(project, dev={"attach": attach})
    config = "{{ config(materialized='incremental', unique_key='id', database='%s') }}"
    project.write("models/copied.sql", config % "out" + " from raw.feed")
    project.write("models/denied.sql", config % "raw" + " select 2 as id")
    project.write("seeds/s.csv", "id\n3\n")
    project.append("dbt_project.yml", "seeds: {+database: out}\n")
    for _ in range(2):
        assert "read-only" in project.run("build", expect=1).output
    assert project.query("from copied union all from s", "out.db") == [(1,), (3,)]


def test_a_ci_file_defers_to_a_production_file_without_writing_it(project):
    profile(project, dev={"path": "ci.duckdb"}, prod={"path": "live.duckdb"})
    project.write("models/a.sql", TABLE + "select 1 as n")
    project.write("models/v.sql", "select * from {{ ref('a') }}")
    project.write("models/b.sql", TABLE + "select n from {{ ref('v') }}")
    project.run("run --target prod")
    shutil.copytree(project.root / "target", project.root / "state")
    before = (project.root / "live.duckdb").read_bytes()
    project.write("models/b.sql", TABLE + "select n + 1 as n from {{ ref('v') }}")
    project.run("build --select state:modified+ --defer --state state")
    assert project.query("from b", "ci.duckdb") == [(2,)]
    project.append("dbt_project.yml", "on-run-end: delete from live.main.a\n")
    assert "read-only" in project.run("run -s b --defer --state state", expect=1).output
    assert (project.root / "live.duckdb").read_bytes() == before


def test_cloning_onto_the_original_keeps_it(project):
    project.write("models/a.sql", TABLE + "select 1 as n")
    project.run("run")
    shutil.copytree(project.root / "target", project.root / "state")
    project.run("clone --state state --full-refresh", expect=None)
    assert project.query("select table_name from duckdb_tables()") == [("a",)]
    assert project.query("from a") == [(1,)]


def test_descriptions_are_persisted_as_text(project):
    text = 'It\'s 100% "done"; -- $$ \\ 東京'
    entry = {"description": text, "columns": [{"name": "N", "description": text}, {"name": "gone"}]}
    project.append("dbt_project.yml", "vars: {}\n")
    for section in ("models", "seeds", "snapshots"):
        project.append("dbt_project.yml", f"{section}:\n  +persist_docs: ")
        project.append("dbt_project.yml", "{relation: true, columns: true}\n")
    models = ["view", "table", "incremental"]
    for kind in models:
        project.write(f"models/a_{kind}.sql", f"{{{{ config(materialized='{kind}') }}}} select 1 n")
    project.write("seeds/s.csv", "n\n1\n")
    history = {"unique_key": "n", "strategy": "check", "check_cols": "all"}
    properties = {
        "models": [entry | {"name": f"a_{kind}"} for kind in models],
        "seeds": [entry | {"name": "s"}],
        "snapshots": [entry | {"name": "h", "relation": "ref('s')", "config": history}],
    }
    project.write("models/s.yml", json.dumps(properties))
    for _ in range(2):
        project.run("build")
        comments = project.query(
            "select comment from duckdb_tables() union all select comment from duckdb_views() "
            "where not internal union all select comment from duckdb_columns() "
            "where column_name = 'n' and not internal"
        )
        assert comments == [(text,)] * 10


@pytest.mark.parametrize(
    ("setting", "start", "end"),
    [
        ("", '/* {"app":"dbt"', ")"),
        ("query-comment: 'by {{ node.name }}'", "/* by m */", ")"),
        ("query-comment: {comment: 'on {{ target.name }}', append: true}", "create", "on dev */"),
        ("query-comment: null", "create", ")"),
    ],
)
def test_statements_carry_the_query_comment(project, setting, start, end):
    project.append("dbt_project.yml", setting + "\n")
    project.write("models/m.sql", TABLE + "select current_query() as sent")
    project.run("run")
    [(sent,)] = project.query("from m")
    assert sent.startswith(start)
    assert sent.endswith(end)


def test_fresher_sources_select_what_reads_them(project):
    project.query("create table a as select now() as seen; create table b as from a")
    project.write(
        "models/s.yml",
        """
        sources:
          - name: main
            config: {loaded_at_field: seen, freshness: {warn_after: {count: 1, period: day}}}
            tables: [{name: a}, {name: b}]
        """,
    )
    for name in "ab":
        project.write(f"models/from_{name}.sql", f"from {{{{ source('main', '{name}') }}}}")
    project.run("source freshness")
    shutil.copytree(project.root / "target", project.root / "state")
    project.query(f"insert into b values ('{datetime.now(UTC)}')")
    project.run("source freshness")
    project.run("build --select source_status:fresher+ --state state")
    assert project.statuses() == {"model.shop.from_b": "success"}


def write_keyed(project, parents, kind="integer", rows="1, 2"):
    models = []
    for name, above in parents.items():
        keys = [{"type": "foreign_key", "to": f"ref('{p}')", "to_columns": ["id"]} for p in above]
        column = {"name": "id", "data_type": kind, "constraints": [{"type": "primary_key"}, *keys]}
        config = {"contract": {"enforced": True}, "persist_docs": {"relation": True}}
        models.append({"name": name, "description": name, "config": config, "columns": [column]})
        project.write(f"models/{name}.sql", TABLE + f"select unnest([{rows}])::{kind} as id")
    project.write("models/keys.yml", json.dumps({"models": models}))


def test_chains_of_foreign_keys_rebuild(project):
    parents = {"a": "", "b": "", "c": "ab", "d": "c", "e": "ad", "f": "a", "g": "a"}
    keys = "select count(*) from duckdb_constraints() where constraint_type = 'FOREIGN KEY'"
    write_keyed(project, parents)
    for command in ("run --threads 6", "run --threads 6", "run --select a b"):
        project.run(command)
        assert project.query(keys) == [(7,)]
        assert project.query("select count(*) from duckdb_tables() where comment = table_name") == [
            (7,)
        ]
    write_keyed(project, parents, rows="3")
    assert "--select a+" in project.run("run --select a", expect=1).output
    assert project.query("from a union from e order by 1") == [(1,), (2,)]
    for kind in ("integer", "varchar"):
        write_keyed(project, parents, kind, "3")
        project.run("run --threads 6")
        assert project.query(keys) == [(7,)]
    assert project.query("from a union from e") == [("3",)]


def external(project, name, config, query):
    project.write(
        f"models/{name}.sql", f"{{{{ config(materialized='external', {config}) }}}} {query}"
    )


def test_external_files_give_back_what_was_written(project):
    wide = "12345678901234567.89"
    query = f"select '007' as code, '' as blank, 1 as n, '2' as m, 1.5 as x, {wide} as wide"
    external(project, "flat", "location='g[1].csv', options={'delimiter': ';'}", query)
    external(project, "decoy", "location='g1.csv'", "select 0 as n")
    external(project, "parts", "location='parts', options={'partition_by': 'code'}", query)
    project.run("run")
    assert project.query("from flat") == [("007", "", 1, 2, 1.5, Decimal(wide))]
    assert [row[1] for row in project.query("describe flat")][2:5] == ["BIGINT", "BIGINT", "DOUBLE"]
    assert project.query("select code from parts") == [("007",)]


def test_an_external_model_does_not_overwrite_what_it_reads(project):
    project.write("data/raw.csv", "n\n1\n2\n")
    project.write(
        "models/s.yml",
        "sources: [{name: s, tables: [{name: t, meta: {external_location: 'data/*.csv'}}]}]",
    )
    external(project, "m", "location='./data/raw.csv'", "from {{ source('s', 't') }} limit 1")
    external(project, "a", "location='same.csv'", "select 1")
    external(project, "b", "location='same.csv'", "select 2")
    project.run("run", expect=1)
    assert set(project.statuses().values()) == {"error"}
    assert project.read("data/raw.csv") == "n\n1\n2\n"


def test_a_new_database_reads_external_models_that_it_does_not_build(project):
    project.append("dbt_project.yml", 'on-run-start: "{{ register_upstream_external_models() }}"\n')
    external(project, "a", "schema='files', format='csv'", "select '007' as code")
    project.write("models/e.sql", "{{ config(materialized='ephemeral') }} from {{ ref('a') }}")
    project.write("models/b.sql", TABLE + "select * from {{ ref('e') }}")
    project.run("run")
    project.remove("shop.duckdb")
    project.run("run --select b")
    assert project.query("from b") == [("007",)]


def test_a_unit_test_does_not_pass_by_rounding(project):
    project.write("models/m.sql", "select 3 as n, date '2020-01-31' as day")
    test = (
        "unit_tests: [{name: t, model: m, given: [], expect: {rows: [{n: %s, day: 2020-01-31}]}}]"
    )
    project.write("models/t.yml", test % "3.0")
    project.run("test")
    project.write("models/t.yml", test % "2.6")
    assert "2.6" in project.run("test", expect=1).output


def test_a_projects_external_location_macro_places_the_file(project):
    project.write("models/m.sql", "{{ config(materialized='external') }} select 7 as n")
    project.write(
        "macros/place.sql",
        """
        {% macro external_location(relation, config) %}
          {{ adapter.external_root() }}/{{ relation.schema }}_{{ relation.identifier }}.parquet
        {% endmacro %}
        """,
    )
    project.run("run")
    assert [file.name for file in project.root.glob("*.parquet")] == ["main_m.parquet"]
    assert project.query("from m") == [(7,)]
