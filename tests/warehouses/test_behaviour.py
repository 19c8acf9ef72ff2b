"""What must hold on every warehouse. Tables live in the schema `main`."""

from datetime import date, datetime
from decimal import Decimal

import pytest


def feed(warehouse, columns, *rows):
    """Replace the table `feed`, which the models read."""
    values = f"insert into main.feed values {', '.join(rows)}" if rows else "select 1"
    warehouse.query("drop table if exists main.feed")
    warehouse.query(f"create table main.feed ({columns})")
    warehouse.query(values)


def model(warehouse, name, config, sql="select * from main.feed"):
    warehouse.write(f"models/{name}.sql", f"{{{{ config({config}) }}}}\n{sql}")


def test_seeds_models_and_tests_build_twice(warehouse):
    warehouse.write(
        "seeds/towns.csv",
        'id,name,code,since,share\n1,"O\'Hare, N",007,2020-01-31,1.5\n2,,010,,2\n',
    )
    model(warehouse, "inlined", "materialized='ephemeral'", "select * from {{ ref('towns') }}")
    model(warehouse, "seen", "schema='side'", "select id from {{ ref('inlined') }}")
    model(warehouse, "kept", "materialized='table'", "select max(id) as id from {{ ref('seen') }}")
    warehouse.write(
        "models/schema.yml",
        """
        seeds:
          - name: towns
            columns:
              - name: id
                data_tests: [unique, not_null, {accepted_values: {values: [1, 2], quote: false}}]
              - {name: name, data_tests: [{not_null: {config: {severity: warn}}}]}
        """,
    )
    for _ in range(2):
        warehouse.run("build")
        assert sorted(warehouse.statuses().values()) == ["pass"] * 3 + ["success"] * 3 + ["warn"]
        assert warehouse.query("select * from main.towns order by id") == [
            (1, "O'Hare, N", "007", date(2020, 1, 31), 1.5),
            (2, None, "010", None, 2.0),
        ]
        assert warehouse.query("select id from main.kept") == [(2,)]


@pytest.mark.parametrize("kind", ["table", "incremental"])
def test_a_failed_build_keeps_the_old_rows(warehouse, kind):
    feed(warehouse, "n varchar", "('1')")
    model(
        warehouse,
        "parsed",
        f"materialized='{kind}'",
        "select cast(n as integer) as n from main.feed",
    )
    warehouse.run("run")
    feed(warehouse, "n varchar", "('one')")
    warehouse.run("run --full-refresh", expect=1)
    assert warehouse.query("select n from main.parsed") == [(1,)]


def test_a_model_can_change_its_materialization(warehouse):
    model(
        warehouse,
        "shifting",
        "materialized=var('kind')",
        "select cast('{{ var(\"kind\") }}' as {{ dbt.type_string() }}) as kind",
    )
    model(warehouse, "reader", "materialized='view'", "select kind from {{ ref('shifting') }}")
    warehouse.run("run --vars 'kind: view'")
    for kind in ("table", "view", "incremental"):
        warehouse.run(f"run --select shifting --vars 'kind: {kind}'")
        assert warehouse.query("select kind from main.reader") == [(kind,)]


@pytest.mark.parametrize("strategy", ["delete+insert", "merge"])
def test_a_null_in_a_key_matches_null(warehouse, strategy):
    columns = "id integer, site varchar, n integer"
    config = (
        f"materialized='incremental', unique_key=['id', 'site'], incremental_strategy='{strategy}'"
    )
    model(warehouse, "totals", config)
    feed(warehouse, columns, "(1, 'a', 1)", "(1, null, 2)")
    warehouse.run("run")
    feed(warehouse, columns, "(1, null, 3)", "(2, 'a', 4)")
    warehouse.run("run")
    assert warehouse.query("select n from main.totals order by n") == [(1,), (3,), (4,)]


def test_an_ambiguous_merge_is_refused(warehouse):
    model(
        warehouse,
        "merged",
        "materialized='incremental', unique_key='id', incremental_strategy='merge'",
    )
    feed(warehouse, "id integer, n integer", "(1, 1)")
    warehouse.run("run")
    feed(warehouse, "id integer, n integer", "(1, 2)", "(1, 3)")
    assert "ambiguous" in warehouse.run("run", expect=1).output
    assert warehouse.query("select n from main.merged") == [(1,)]


def test_a_value_that_would_be_rounded_is_refused(warehouse):
    model(warehouse, "weights", "materialized='incremental'")
    feed(warehouse, "kilos integer", "(4)")
    warehouse.run("run")
    feed(warehouse, "kilos decimal(4, 1)", "(5.0)")
    warehouse.run("run")
    feed(warehouse, "kilos decimal(4, 1)", "(2.6)")
    assert "kilos" in warehouse.run("run", expect=1).output.lower()
    assert warehouse.query("select kilos from main.weights order by 1") == [(4,), (5,)]


def test_columns_are_synchronised_under_a_view(warehouse):
    model(warehouse, "grown", "materialized='incremental', on_schema_change='sync_all_columns'")
    model(warehouse, "reader", "materialized='view'", "select id from {{ ref('grown') }}")
    feed(warehouse, "id integer, old varchar", "(1, 'x')")
    warehouse.run("run")
    feed(warehouse, "id bigint, added varchar", "(8000000000, 'y')")
    warehouse.run("run --select grown")
    assert warehouse.query("select id, added from main.grown order by id") == [
        (1, None),
        (8000000000, "y"),
    ]
    assert warehouse.query("select max(id) from main.reader") == [(8000000000,)]


def test_a_microbatch_replaces_only_its_periods(warehouse):
    warehouse.write(
        "models/sources.yml",
        "sources: [{name: main, tables: [{name: feed, config: {event_time: seen}}]}]",
    )
    config = "materialized='incremental', incremental_strategy='microbatch', event_time='seen'"
    model(
        warehouse,
        "daily",
        f"{config}, batch_size='day', begin='2020-01-01'",
        "select * from {{ source('main', 'feed') }}",
    )
    columns = "n integer, seen timestamp"
    feed(
        warehouse,
        columns,
        "(1, timestamp '2020-01-01 10:00:00')",
        "(2, timestamp '2020-01-02 10:00:00')",
    )
    warehouse.run("run --event-time-start 2020-01-01 --event-time-end 2020-01-03")
    feed(warehouse, columns, "(3, timestamp '2020-01-02 11:00:00')")
    warehouse.run("run --event-time-start 2020-01-02 --event-time-end 2020-01-03")
    assert warehouse.query("select n from main.daily order by n") == [(1,), (3,)]


@pytest.mark.parametrize(
    "strategy",
    ["strategy='timestamp', updated_at='at_time'", "strategy='check', check_cols=['plan']"],
)
def test_a_snapshot_keeps_one_version_at_a_time(warehouse, strategy):
    warehouse.write(
        "snapshots/history.sql",
        "{% snapshot history %}"
        f"{{{{ config(unique_key='id', hard_deletes='new_record', {strategy}) }}}}"
        "select * from main.feed {% endsnapshot %}",
    )
    columns = "id integer, plan varchar, at_time timestamp"
    first, later = "timestamp '2020-01-01 00:00:00'", "timestamp '2020-02-01 00:00:00'"
    states = [
        [f"(1, 'a', {first})", f"(null, 'a', {first})", f"(null, 'a', {first})"],
        [f"(1, 'b', {later})"],
        [f"(1, 'b', {later})", f"(null, 'a', {first})"],
    ]
    for rows in [*states, states[-1]]:
        feed(warehouse, columns, *rows)
        warehouse.run("snapshot")
    assert warehouse.query(
        "select id, plan, dbt_is_deleted, dbt_valid_to is null from main.history "
        "order by id nulls last, dbt_valid_from"
    ) == [
        (1, "a", "False", False),
        (1, "b", "False", True),
        (None, "a", "False", False),
        (None, "a", "True", False),
        (None, "a", "False", True),
    ]
    feed(warehouse, columns, f"(1, 'c', {later})", f"(1, 'd', {later})")
    assert "different rows for one key" in warehouse.run("snapshot", expect=1).output


def test_contracts_and_foreign_keys_hold_across_rebuilds(warehouse):
    settings = "materialized='table', contract={'enforced': true}"
    model(
        warehouse,
        "kennels",
        settings,
        "select {{ var('id') }} as id, cast(1.25 as decimal(8, 2)) as fee",
    )
    model(
        warehouse,
        "dogs",
        settings,
        "select {{ var('kennel', 'id') }} as kennel from {{ ref('kennels') }}",
    )
    warehouse.write(
        "models/schema.yml",
        """
        models:
          - name: kennels
            constraints: [{type: primary_key, name: one_kennel, columns: [id]}]
            columns: [{name: id, data_type: integer}, {name: fee, data_type: "decimal(8, 2)"}]
          - name: dogs
            columns:
              - name: kennel
                data_type: integer
                constraints: [{type: foreign_key, to: "ref('kennels')", to_columns: [id]}]
        """,
    )
    warehouse.run("run --vars 'id: 1'")
    warehouse.run("run --vars 'id: 2'")
    warehouse.run("run --select kennels --vars 'id: 2'")
    warehouse.run("run --select kennels --vars 'id: 3'", expect=1)
    warehouse.run("run --select dogs --vars '{id: 2, kennel: 9}'", expect=1)
    assert "data type mismatch" in warehouse.run("run --vars 'id: true'", expect=1).output
    joined = "select id, fee from main.kennels join main.dogs on kennel = id"
    assert warehouse.query(joined) == [(2, Decimal("1.25"))]


def test_a_unit_test_compares_rows(warehouse):
    model(warehouse, "base", "materialized='table'", "select 1 as n")
    model(
        warehouse,
        "doubled",
        "materialized='view'",
        "select n * {{ var('by', 2) }} as n from {{ ref('base') }}",
    )
    warehouse.write(
        "models/unit.yml",
        """
        unit_tests:
          - name: doubles
            model: doubled
            given: [{input: "ref('base')", rows: [{n: 4}, {n: null}]}]
            expect: {rows: [{n: null}, {n: 8}]}
        """,
    )
    warehouse.run("build")
    assert "12" in warehouse.run("build --vars 'by: 3'", expect=1).output


def test_freshness_hooks_and_the_catalog(warehouse):
    feed(warehouse, "loaded timestamp", "(timestamp '2001-01-01 00:00:00')")
    warehouse.write(
        "models/schema.yml",
        """
        sources:
          - name: main
            loaded_at_field: loaded
            freshness: {warn_after: {count: 1, period: day}}
            tables: [{name: feed}]
        models:
          - {name: copied, description: It's a copy, columns: [{name: loaded, description: When}]}
        """,
    )
    hook = "post_hook='insert into {{ this }} select * from main.feed'"
    model(
        warehouse,
        "copied",
        f"materialized='table', persist_docs={{'relation': true, 'columns': true}}, {hook}",
    )
    warehouse.run("run")
    assert warehouse.query("select loaded from main.copied") == [(datetime(2001, 1, 1),)] * 2
    warehouse.run("source freshness")
    assert warehouse.artifact("sources.json")["results"][0]["status"] == "warn"
    warehouse.run("docs generate")
    entry = warehouse.artifact("catalog.json")["nodes"]["model.shop.copied"]
    assert (entry["metadata"]["comment"], entry["columns"]["loaded"]["comment"]) == (
        "It's a copy",
        "When",
    )


def test_cross_database_macros_agree(warehouse):
    warehouse.write(
        "models/values_of.sql",
        """
        {% set a, b = "timestamp '2023-12-30 23:59:00'", "timestamp '2024-01-01 00:01:00'" %}
        select
        {% for part in ['year', 'month', 'week', 'day', 'hour'] %}
          {{ dbt.datediff(a, b, part) }} as diff_{{ part }},
        {% endfor %}
          {{ dbt.last_day(b, 'quarter') }} as quarter_end,
          {{ dbt.split_part("'a,b,c'", "','", 2) }} as second_part,
          (select count(*) from (
            {{ dbt.date_spine('day', "date '2024-02-27'", "date '2024-03-02'") }}
          ) as s) as days
        """,
    )
    warehouse.run("run")
    assert warehouse.query("select * from main.values_of") == [
        (1, 1, 1, 2, 25, date(2024, 3, 31), "b", 4)
    ]
