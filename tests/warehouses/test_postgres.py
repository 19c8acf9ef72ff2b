"""What is particular to Postgres."""

import signal
import socket
import subprocess
import time

from harness.project import COMMAND

TABLE = "{{ config(materialized='table') }} select {{ var('columns', '1 as id') }}"


def test_replacing_a_table_keeps_other_peoples_views(postgres):
    postgres.write("models/orders.sql", TABLE)
    postgres.run("run")
    postgres.query(
        """
        create role analysts;
        create schema other;
        create view other."Seen" with (security_barrier) as select id from main.orders;
        create materialized view other.kept as select id from other."Seen";
        create index on other.kept (id);
        comment on column other."Seen".id is 'It''s the key';
        grant select on other."Seen" to analysts
        """
    )
    postgres.run("run --vars 'columns: 2 as id'")
    assert postgres.query(
        """select id, has_table_privilege('analysts', 'other."Seen"', 'select'),
            col_description('other."Seen"'::regclass, 1),
            (select reloptions from pg_class where relname = 'Seen'),
            (select count(*) from pg_indexes where tablename = 'kept')
        from other.kept"""
    ) == [(2, True, "It's the key", ["security_barrier=true"], 1)]
    assert "Seen" in postgres.run("run --vars 'columns: 3 as renamed'", expect=1).output
    assert postgres.query('select id from other."Seen"') == [(2,)]


def test_a_column_can_be_renamed_when_its_readers_are_rebuilt_too(postgres):
    postgres.write("models/orders.sql", TABLE)
    postgres.write("models/other.sql", TABLE)
    postgres.write("models/both.sql", "select o.* from {{ ref('orders') }} o, {{ ref('other') }}")
    postgres.write("models/top.sql", "select * from {{ ref('both') }}")
    postgres.run("run")
    postgres.run("run --vars 'columns: 3 as renamed'")
    assert postgres.query("select renamed from main.top") == [(3,)]


def test_names_that_differ_in_case_are_different_tables(postgres):
    postgres.query('create table main."Orders" as select 9 as id')
    postgres.write("models/orders.sql", TABLE)
    postgres.run("run")
    assert postgres.query('select * from main."Orders", main.orders') == [(9, 1)]


def test_a_name_that_would_be_cut_is_refused(postgres):
    postgres.write(f"models/{'n' * 63}.sql", TABLE)
    postgres.run("run")
    postgres.run("run")
    postgres.write(f"models/{'m' * 64}.sql", TABLE)
    assert "63 bytes" in postgres.run("run", expect=1).output
    assert postgres.query("select count(*) from pg_tables where schemaname = 'main'") == [(1,)]


def test_grants_follow_the_config(postgres):
    postgres.query("create role first_team; create role second_team")
    config = "materialized='incremental', grants={'select': [var('team')]}"
    postgres.write("models/orders.sql", f"{{{{ config({config}) }}}} select 1 as id")
    for team in ("first_team", "second_team"):
        postgres.run(f"run --vars 'team: {team}'")
        granted = (
            "select grantee from information_schema.table_privileges where grantee like '%team'"
        )
        assert postgres.query(f"{granted} and table_name = 'orders'") == [(team,)]


def test_a_materialized_view_follows_its_query_and_keeps_its_index(postgres):
    config = "materialized='materialized_view', indexes=[{'columns': ['id'], 'type': 'hash'}]"
    postgres.write("models/kept.sql", f"{{{{ config({config}) }}}} select {{{{ var('n') }}}} as id")
    for number in (1, 2):
        postgres.run(f"run --vars 'n: {number}'")
        assert postgres.query(
            "select id, indexdef like '%hash%' from main.kept, pg_indexes where tablename = 'kept'"
        ) == [(number, True)]


def test_text_columns_widen_and_a_contract_says_when_it_rounds(postgres):
    postgres.write(
        "models/names.sql",
        "{{ config(materialized='incremental') }} "
        "select cast(repeat('x', {{ var('n') }}) as varchar({{ var('n') }})) as name",
    )
    postgres.write(
        "models/fees.sql", "{{ config(materialized='table') }} select 1.{{ var('n') }} as fee"
    )
    postgres.write(
        "models/schema.yml",
        """
        models:
          - name: fees
            config: {contract: {enforced: true}}
            columns: [{name: fee, data_type: "numeric(4, 1)"}]
        """,
    )
    postgres.run("run --vars 'n: 2'")
    assert "1.25" in postgres.run("run --vars 'n: 25'").output
    assert postgres.query("select length(name) from main.names order by 1") == [(2,), (25,)]


def test_a_function_is_built_before_its_caller(postgres):
    postgres.write("functions/twice.sql", "select n * 2")
    postgres.write(
        "functions/twice.yml",
        "functions: [{name: twice, arguments: [{name: n, data_type: int}], "
        "returns: {data_type: int}}]",
    )
    postgres.write("models/four.sql", "select {{ function('twice') }}(2) as n")
    postgres.run("build")
    assert postgres.query("select n from main.four") == [(4,)]


def test_an_interrupt_cancels_the_running_query(postgres):
    postgres.write(
        "models/slow.sql", "{{ config(materialized='table') }} select pg_sleep(200)::text as x"
    )
    running = "select count(*) from pg_stat_activity where state = 'active' "
    running += "and query like '%pg_sl' || 'eep(%'"
    child = subprocess.Popen([*COMMAND, "run", "-q"], cwd=postgres.root, env=postgres.env)
    while postgres.query(running) == [(0,)]:
        assert child.poll() is None
        time.sleep(0.02)
    child.send_signal(signal.SIGINT)
    assert child.wait(60) == 2
    assert postgres.query(running) == [(0,)]


def test_a_server_that_is_away_gives_a_short_message(postgres):
    postgres.write("models/orders.sql", TABLE)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        postgres.configure(port=silent.getsockname()[1], password="made-up-word")
        output = postgres.run("run", expect=2).output
    assert "Cannot connect to Postgres" in output
    assert "made-up-word" not in output


def test_results_hold_the_servers_own_status(postgres):
    postgres.write("models/t.sql", "{{ config(materialized='table') }} select 1 as n")
    postgres.run("run")
    assert postgres.results()["model.shop.t"]["adapter_response"] == {
        "_message": "SELECT 1",
        "code": "SELECT",
        "rows_affected": 1,
    }
