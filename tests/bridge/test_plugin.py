"""What is particular to running through a plugin: its features, and the guards around it."""

import json
import re
from datetime import datetime

import pytest

from warehouses.test_behaviour import feed, model

JAN, FEB = "timestamp '2020-01-01 00:00:00'", "timestamp '2020-02-01 00:00:00'"
HISTORY = "id integer, plan varchar, at_time timestamp"


def snapshot(warehouse, config="", table="main.feed"):
    warehouse.write(
        "snapshots/history.sql",
        "{% snapshot history %}{{ config(unique_key='id', strategy='timestamp', "
        f"updated_at='at_time', {config}) }}}}select * from {table} {{% endsnapshot %}}",
    )


def versions(warehouse):
    return warehouse.query("select plan, dbt_valid_to is null from main.history order by plan")


def test_dbt_core_is_not_imported(warehouse):
    model(warehouse, "one", "materialized='table'", "select 1 as id")
    warehouse.write("seeds/two.csv", "id\n2\n")
    imports = warehouse.run("build", env={"PYTHONVERBOSE": "1"}).stderr
    loaded = set(re.findall(r"^import '(dbt\.\w+)", imports, re.M))
    assert loaded == {"dbt.adapters", "dbt.include"}
    assert warehouse.query("select id from main.one") == [(1,)]


def test_an_error_names_the_model_and_not_the_plugin(warehouse):
    model(warehouse, "broken", "materialized='table'", "select id from main.nowhere")
    model(warehouse, "sound", "materialized='table'", "select 1 as id")
    output = warehouse.run("run --threads 1", expect=1).output
    assert "models/broken.sql" in output
    assert "dbt/include" not in output
    assert warehouse.statuses() == {"model.shop.broken": "error", "model.shop.sound": "success"}


def test_a_faulty_profile_is_reported_without_its_values(warehouse):
    model(warehouse, "one", "materialized='view'", "select 1 as id")
    assert "a query ran" in warehouse.run("debug").output
    field = "job_retries" if warehouse.name == "bigquery" else "port"
    warehouse.configure(**{field: {"hidden-value": 1}})
    output = warehouse.run("run", expect=2).output
    assert f"`{field}`" in output
    assert "hidden-value" not in output.split("-->")[0]


def test_a_project_overrides_the_plugins_macros(warehouse):
    warehouse.write(
        "macros/own.sql",
        f"""
        {{% macro {warehouse.name}__create_view_as(relation, sql) %}}
          create or replace view {{{{ relation }}}} as select 'ours' as whose
        {{% endmacro %}}
        {{% materialization plain, default %}}
          {{% set made = this.incorporate(type='table') %}}
          {{% call statement('main') %}}{{{{ create_table_as(false, made, sql) }}}}{{% endcall %}}
          {{{{ return({{'relations': [made]}}) }}}}
        {{% endmaterialization %}}
        {{% macro count_columns() %}}
          {{{{ print(adapter.get_columns_in_relation(ref('copied')) | length) }}}}
        {{% endmacro %}}
        """,
    )
    model(warehouse, "seen", "materialized='view'", "select 'theirs' as whose")
    model(
        warehouse, "copied", "materialized='plain'", "select whose, 1 as n from {{ ref('seen') }}"
    )
    warehouse.run("run")
    assert warehouse.query("select whose from main.copied") == [("ours",)]
    assert warehouse.run("run-operation count_columns --quiet").lines == ["2"]


def test_show_hooks_and_stored_failures(warehouse):
    feed(warehouse, "id integer", "(1)", "(1)", "(2)")
    warehouse.append(
        "dbt_project.yml", "on-run-end: insert into {{ target.schema }}.feed values (9)\n"
    )
    model(warehouse, "ids", "materialized='table'")
    warehouse.write(
        "models/schema.yml",
        """
        models:
          - name: ids
            columns:
              - name: id
                data_tests:
                  - unique: {config: {store_failures: true, alias: repeated}}
                  - accepted_values: {arguments: {values: [1, null], quote: false}}
        """,
    )
    warehouse.run("build", expect=1)
    assert sorted(warehouse.statuses().values()) == ["fail", "fail", "success", "success"]
    assert warehouse.query("select * from main_dbt_test__audit.repeated") == [(1, 2)]
    shown = warehouse.run("show --select ids --limit 2 --output json --quiet").stdout
    assert len(json.loads(shown)["show"]) == 2
    assert warehouse.query("select max(id) from main.feed") == [(9,)]


@pytest.mark.parametrize("command", ["run --select top --defer", "clone"])
def test_another_targets_tables_can_be_used(warehouse, command):
    model(warehouse, "base", "materialized='table'", "select 7 as n")
    model(warehouse, "top", "materialized='table'", "select n + 1 as n from {{ ref('base') }}")
    warehouse.run("run")
    warehouse.write("state/manifest.json", warehouse.read("target/manifest.json").encode())
    warehouse.run(f"{command} --target ci --state state")
    assert warehouse.query("select n from ci.top") == [(8,)]


def test_a_contract_is_checked(warehouse):
    config = "materialized='table', contract={'enforced': true}"
    model(warehouse, "bound", config, "select {{ var('id') }} as id")
    columns = "[{name: id, data_type: int}]"
    warehouse.write("models/schema.yml", f"models: [{{name: bound, columns: {columns}}}]")
    warehouse.run("run --vars 'id: 1'")
    assert "data type mismatch" in warehouse.run("run --vars 'id: true'", expect=1).output
    if warehouse.name != "spark":  # Its plugin drops a Parquet table first.
        assert warehouse.query("select id from main.bound") == [(1,)]


def test_a_key_that_the_default_strategy_ignores_is_pointed_out(warehouse):
    model(warehouse, "keyed", "materialized='incremental', unique_key='id'", "select 1 as id")
    warehouse.run("run")
    warned = "unique_key has no effect" in warehouse.run("run").output
    assert len(warehouse.query("select id from main.keyed")) == (2 if warned else 1)


def test_a_seed_follows_its_file_into_new_types(warehouse):
    warehouse.write("seeds/rates.csv", "id;rate;code\n1;2;7\n")
    warehouse.run("seed")
    warehouse.write(
        "seeds/rates.csv", "id;rate;code;at_time\n8000000000;2.5;007;2020-01-01T02:00:00+02:00\n"
    )
    warehouse.run("seed")
    assert warehouse.query("select * from main.rates") == [
        (8000000000, 2.5, "007", datetime(2020, 1, 1))
    ]


def test_a_seed_keeps_awkward_values(warehouse):
    texts = ["it's 100%s", r"back\slash", "${HOME}", None]
    rows = [(2**53 + odd, text) for odd, text in zip((1, 3, 5, 7), texts, strict=True)]
    lines = "".join(f"{number},{text or ''}\n" for number, text in rows)
    warehouse.write("seeds/awkward.csv", f"id,words\n{lines}")
    warehouse.run("seed")
    assert warehouse.query("select * from main.awkward order by id") == rows


def test_a_table_with_the_name_of_a_working_copy_survives(warehouse):
    warehouse.query("create table main.kept__dbt_tmp as select 5 as n")
    model(warehouse, "kept", "materialized='incremental', on_schema_change='fail'", "select 1 as n")
    warehouse.run("run")
    warehouse.run("run")
    assert warehouse.query("select n from main.kept") == [(1,), (1,)]
    assert warehouse.query("select n from main.kept__dbt_tmp") == [(5,)]


def test_a_predicate_with_or_deletes_only_matching_keys(warehouse):
    config = "materialized='incremental', unique_key='id', incremental_strategy='delete+insert'"
    model(warehouse, "kept", f"{config}, incremental_predicates=['n = 1 or n = 2']")
    feed(warehouse, "id integer, n integer", "(1, 1)", "(2, 2)")
    warehouse.run("run")
    feed(warehouse, "id integer, n integer", "(1, 3)")
    warehouse.run("run")
    assert warehouse.query("select n from main.kept order by n") == [(2,), (3,)]


def test_a_batch_keeps_to_its_period_and_a_dry_run_deletes_nothing(warehouse):
    source = "{name: feed, config: {event_time: seen}}"
    warehouse.write("models/sources.yml", f"sources: [{{name: main, tables: [{source}]}}]")
    config = "materialized='incremental', incremental_strategy='microbatch', event_time='paid'"
    sql = "select * from {{ source('main', 'feed') }}"
    model(warehouse, "daily", f"{config}, batch_size='month', begin='2020-01-01'", sql)
    rows = f"(1, {JAN}, {JAN})", f"(2, {FEB}, {FEB})", f"(3, {FEB}, {JAN})"
    feed(warehouse, "n integer, seen timestamp, paid timestamp", *rows)
    run = "run --event-time-start 2020-01-01 --event-time-end 2020-03-01"
    assert "1 row outside its period" in warehouse.run(run).output
    warehouse.run(f"{run} --empty")
    assert warehouse.query("select n from main.daily order by n") == [(1,), (2,)]


def test_partitions_are_overwritten_but_not_by_a_dry_run(warehouse):
    settings = {
        "spark": "partition_by=['seen']",
        "bigquery": "partition_by={'field': 'seen', 'data_type': 'timestamp'}, "
        f'partitions=["{FEB}"]',
    }
    if warehouse.name not in settings:
        pytest.skip("the plugin does not overwrite partitions")
    config = "materialized='incremental', incremental_strategy='insert_overwrite'"
    model(warehouse, "parts", f"{config}, {settings[warehouse.name]}")
    feed(warehouse, "n integer, seen timestamp", f"(1, {JAN})", f"(2, {FEB})")
    warehouse.run("run")
    feed(warehouse, "n integer, seen timestamp", f"(3, {FEB})")
    warehouse.run("run")
    warehouse.run("run --empty")
    assert warehouse.query("select n from main.parts order by n") == [(1,), (3,)]


def test_a_snapshot_warns_of_a_still_clock_and_ignores_a_dry_run(warehouse):
    snapshot(warehouse, "hard_deletes='invalidate'", "{{ ref('fed') }}")
    warehouse.write("models/fed.sql", "select * from main.feed")
    feed(warehouse, HISTORY, f"(1, 'a', {JAN})")
    warehouse.run("build")
    warehouse.run("snapshot --empty")
    feed(warehouse, HISTORY, f"(1, 'b', {JAN})")
    assert "did not move forward" in warehouse.run("snapshot").output
    assert versions(warehouse) == [("a", True)]


def test_a_snapshot_sees_a_first_time_and_points_out_an_empty_source(warehouse):
    snapshot(warehouse, "hard_deletes='invalidate'")
    for row in ("(1, 'a', null)", f"(1, 'b', {JAN})"):
        feed(warehouse, HISTORY, row)
        warehouse.run("snapshot")
    assert versions(warehouse) == [("a", False), ("b", True)]
    feed(warehouse, HISTORY)
    assert "gave no rows" in warehouse.run("snapshot").output


def test_columns_are_synchronised_unless_stored_values_would_change(warehouse):
    model(warehouse, "grown", "materialized='incremental', on_schema_change='sync_all_columns'")
    feed(warehouse, "share decimal(4, 1), old varchar", "(1.5, 'x')")
    warehouse.run("run")
    feed(warehouse, "share decimal(4, 1), added varchar", "(2.5, 'y')")
    warehouse.run("run")
    feed(warehouse, "share integer, added varchar", "(3, 'z')")
    assert "cannot hold exactly" in warehouse.run("run", expect=1).output
    assert warehouse.query("select * from main.grown order by share") == [(1.5, None), (2.5, "y")]


def test_a_dry_run_and_a_misspelt_mode_lose_nothing(warehouse):
    sql = "select count(*) as n {{ var('more', '') }} from main.feed"
    model(warehouse, "counted", "materialized='incremental', on_schema_change=var('mode')", sql)
    feed(warehouse, "id integer", "(1)")
    warehouse.run("""run --vars '{mode: fail, more: ", 2 as old"}'""")
    warehouse.run("""run --empty --vars '{mode: sync_all_columns, more: ", 2 as old"}'""")
    typo = """run --vars '{mode: append_new, more: ", 2 as old, 3 as added"}'"""
    assert "would be left out" in warehouse.run(typo, expect=1).output
    assert warehouse.query("select * from main.counted") == [(1, 2)]


def test_a_snapshot_refuses_what_would_spoil_its_history(warehouse):
    snapshot(warehouse, f'dbt_valid_to_current="{JAN.replace("2020", "9999")}"')
    feed(warehouse, "id integer, plan integer, at_time timestamp", f"(1, 1, {JAN})")
    warehouse.run("snapshot")
    feed(warehouse, "id integer, plan decimal(4, 1), at_time timestamp", f"(1, 1.5, {FEB})")
    assert "cannot hold exactly" in warehouse.run("snapshot", expect=1).output
    feed(warehouse, "id integer, plan integer, at_time timestamp", f"(1, 2, {FEB})")
    snapshot(warehouse)
    assert "dbt_valid_to_current" in warehouse.run("snapshot", expect=1).output
    assert versions(warehouse) == [(1, False)]


def test_relations_follow_the_projects_quoting(warehouse):
    warehouse.append(
        "dbt_project.yml", "quoting: {database: false, schema: true, identifier: false}\n"
    )
    made = "api.Relation.create(schema='s', identifier='t')"
    shown = warehouse.run(["compile", "--quiet", "--inline", f"{{{{ {made} }}}}"]).stdout
    assert shown.strip().replace("`", '"') == '"s".t'


def test_a_source_can_be_stale(warehouse):
    feed(warehouse, "loaded timestamp", f"({JAN})")
    limits = "loaded_at_field: loaded, freshness: {error_after: {count: 1, period: day}}"
    source = f"{{name: main, config: {{{limits}}}, tables: [{{name: feed}}]}}"
    warehouse.write("models/sources.yml", f"sources: [{source}]")
    warehouse.run("source freshness", expect=1)
    (result,) = warehouse.artifact("sources.json")["results"]
    assert (result["status"], result["max_loaded_at"][:19]) == ("error", "2020-01-01T00:00:00")


def test_the_catalog_lists_columns_in_order(warehouse):
    model(warehouse, "pair", "materialized='table'", "select 1 as zebra, 2 as another")
    warehouse.run("run")
    warehouse.run("docs generate --no-compile")
    columns = warehouse.artifact("catalog.json")["nodes"]["model.shop.pair"]["columns"]
    assert [name.lower() for name in columns] == ["zebra", "another"]


def test_a_python_model_is_refused(warehouse):
    warehouse.write(
        "models/framed.py", "def model(dbt, session):\n    dbt.config(materialized='table')\n"
    )
    assert "not supported" in warehouse.run("run", expect=1).output
