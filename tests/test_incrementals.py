"""Incremental models against an in-memory model over random batches, and their guards."""

import itertools
import random
from datetime import UTC, datetime, timedelta

import pytest

KEYS = list(itertools.product([None, *range(8)], [None, "", "a"]))


def write_model(project, config, name="kept", query="select * from feed"):
    text = f"{{{{ config(materialized='incremental', {config}) }}}}\n{query}"
    project.write(f"models/{name}.sql", text)


def feed(project, row):
    project.query(f"create or replace table feed as select {row}")


def replace_groups(size):
    def apply(table, batch):
        keys = {row[:size] for row in batch}
        return [row for row in table if row[:size] not in keys] + batch

    return apply


def merge(table, batch, update=lambda old, new: new):
    stored = {row[:2]: row for row in table}
    merged = {row[:2]: update(stored[row[:2]], row) if row[:2] in stored else row for row in batch}
    return list((stored | merged).values())


MERGE = "incremental_strategy='merge', unique_key=['id', 'part']"
MODELS = {
    "incremental_strategy='append'": lambda table, batch: table + batch,
    "incremental_strategy='delete+insert'": lambda table, batch: table + batch,
    "incremental_strategy='merge'": lambda table, batch: table + batch,
    "unique_key='id'": replace_groups(1),
    "unique_key=['id', 'part']": replace_groups(2),
    "unique_key=['id', 'part'], on_schema_change='sync_all_columns'": replace_groups(2),
    MERGE: merge,
    MERGE + ", merge_update_columns=['tier']": lambda table, batch: merge(
        table, batch, lambda old, new: (*new[:3], old[3])
    ),
    MERGE + ", merge_exclude_columns=['TIER']": lambda table, batch: merge(
        table, batch, lambda old, new: (*old[:3], new[3])
    ),
}


@pytest.mark.parametrize("seed", [1, 2])
def test_random_batches_match_the_model(project, seed):
    dice = random.Random(seed)
    for number, config in enumerate(MODELS):
        write_model(project, config, f"m{number}")
    tables = [[] for _ in MODELS]
    for step in range(7):
        keys = dice.sample(KEYS, 0 if step == 2 else dice.randrange(5, 20))
        batch = [(*k, dice.choice([None, "", "gold"]), dice.choice([None, 0, 7])) for k in keys]
        columns = ["id int", "part text", "tier text", f"score {dice.choice(['int', 'bigint'])}"]
        dice.shuffle(columns)
        with project.connect() as connection:
            connection.execute(f"create or replace table feed ({', '.join(columns)})")
            for row in batch:
                connection.execute("insert into feed (id, part, tier, score) values (?,?,?,?)", row)
        project.run("run --full-refresh" if step == 4 else "run")
        with project.connect() as connection:
            for number, (config, apply) in enumerate(MODELS.items()):
                tables[number] = batch if step in (0, 4) else apply(tables[number], batch)
                rows = connection.sql(f"select id, part, tier, score from m{number}").fetchall()
                assert sorted(rows, key=repr) == sorted(tables[number], key=repr), (step, config)


def test_every_kind_of_lossy_value_is_refused_by_every_strategy(project):
    changes = [
        ("1", "2.6"),
        ("1.25::decimal(6, 2)", "1.255"),
        ("date '2020-01-01'", "timestamp '2020-01-01 10:00'"),
        ("1", "'007'"),
        ("true", "2"),
        ("1.5::double", "9007199254740993"),
        ("1.5::float", "0.1::double"),
        ("[1]", "[1.5]"),
        ("{'a': 1}", "{'a': 1, 'b': 2}"),
        ("timestamp '2020-01-01'", "timestamp_ns '2020-01-01 00:00:00.000000001'"),
    ]
    strategies = itertools.cycle(["append", "merge", "delete+insert"])
    modes = itertools.cycle(["ignore", "append_new_columns"])
    for number, (old, new) in enumerate(changes):
        config = f"incremental_strategy='{next(strategies)}', on_schema_change='{next(modes)}'"
        query = f"select {{% if is_incremental() %}} {new} {{% else %}} {old} {{% endif %}} as v"
        write_model(project, config, f"m{number}", query)
    project.run("run")
    project.run("run", expect=1)
    messages = [result["message"] for result in project.results().values()]
    assert all("cannot hold exactly" in message for message in messages), messages


def test_syncing_columns_does_not_round_stored_values(project):
    write_model(project, "on_schema_change='sync_all_columns'")
    feed(project, "2.6 as weight")
    project.run("run")
    feed(project, "3 as weight, 1 as added")
    assert "2.6" in project.run("run", expect=1).output
    assert project.query("select columns(*)::double from kept") == [(2.6,)]


def test_a_merge_tells_of_a_new_key_that_repeats(project):
    write_model(project, "incremental_strategy='merge', unique_key='id'")
    feed(project, "1 as id, 1 as n")
    project.run("run")
    feed(project, "2 as id, unnest([1, 2]) as n")
    assert "repeat the key (id) = (2)" in project.run("run").output


def test_merge_clauses_decide_what_happens_to_each_row(project):
    clauses = {
        "when_matched": [
            {"action": "delete", "condition": "DBT_INTERNAL_SOURCE.n < 0"},
            {"action": "do_nothing", "condition": ["DBT_INTERNAL_SOURCE.n = 0"]},
            {"action": "update", "mode": "by_name"},
        ],
        "when_not_matched": [
            {"action": "update", "by": "source", "set_expressions": {"n": "null"}},
            {
                "action": "error",
                "condition": "DBT_INTERNAL_SOURCE.n > 9",
                "error_message": "It's big",
            },
            {"action": "insert", "mode": "by_name"},
        ],
    }
    write_model(project, f"incremental_strategy='merge', unique_key='id', merge_clauses={clauses}")
    project.query("create table kept as select unnest([1, 2, 3, 4]) as id, 1 as n, 'old' as gone")
    feed(project, "unnest([1, 2, 3, 5]) as id, unnest([-1, 0, 7, 8]) as n")
    project.run("run")
    rows = [(2, 1, "old"), (3, 7, "old"), (4, None, "old"), (5, 8, None)]
    assert project.query("from kept order by id") == rows
    feed(project, "6 as id, 10 as n")
    assert "It's big" in project.run("run", expect=1).output
    assert project.query("from kept order by id") == rows


def test_a_misspelt_on_schema_change_does_not_drop_a_column(project):
    write_model(project, "on_schema_change='apend_new_columns'")
    feed(project, "1 as id")
    assert "Did you mean 'append_new_columns'" in project.run("run").output
    feed(project, "2 as id, 3 as added")
    assert "'added'" in project.run("run", expect=1).output


def test_a_dry_run_adds_columns_but_changes_no_stored_value(project):
    project.write("seeds/sales.csv", "n\n1\n2\n")
    config = "unique_key='id', on_schema_change='sync_all_columns'"
    write_model(project, config, query="select 1 id, count(*) n, 5 old from {{ ref('sales') }}")
    project.run("build")
    write_model(project, config, query="select 1 id, count(*) n, 6 added from {{ ref('sales') }}")
    project.run("run --empty")
    assert project.query("select id, n, old, added from kept") == [(1, 2, 5, None)]


def test_a_key_may_be_an_expression_or_a_list_in_one_text(project):
    write_model(project, "unique_key='id, part'", "listed")
    write_model(project, "unique_key=\"concat(id, '-', part)\"", "joined")
    for number in (1, 2):
        feed(project, f"1 as id, null::text as part, {number} as n")
        project.run("run")
    assert project.query("select n from listed union all select n from joined") == [(2,), (2,)]


def test_stored_failures_do_not_replace_a_model(project):
    write_model(project, "unique_key='id'", query="select 1 as id")
    project.write(
        "tests/t.sql",
        "{{ config(store_failures=true, schema='', alias='kept') }} from {{ ref('kept') }} limit 0",
    )
    project.write("macros/m.sql", "{% macro generate_schema_name(c, n) %}main{% endmacro %}")
    assert "would be stored over" in project.run("build", expect=1).output
    assert project.query("from kept") == [(1,)]


def test_a_failing_hook_takes_the_batch_back(project):
    write_model(project, "unique_key='id', post_hook='select 1 // (select min(n) from feed) + x'")
    project.query("create table kept as select 1 as id, 5 as n")
    feed(project, "1 as id, 0 as n")
    project.run("run", expect=1)
    assert project.query("from kept") == [(1, 5)]


def test_a_users_table_with_a_working_name_survives(project):
    project.query("create table x__dbt_backup as select 1; create table x__dbt_tmp as select 2")
    for kind in ("table", "view", "incremental"):
        project.write("models/x.sql", f"{{{{ config(materialized='{kind}') }}}} select 3 as n")
        project.run("run --full-refresh")
    assert project.query("from x__dbt_backup union all from x__dbt_tmp") == [(1,), (2,)]


def test_aliases_that_differ_only_in_case_are_refused(project):
    project.write("models/a.sql", "{{ config(alias='Sales') }} select 1")
    project.write("seeds/sales.csv", "n\n2\n")
    assert "would both be built" in project.run("build", expect=2).output


TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
JANUARY = "--event-time-start 2020-01-01 --event-time-end 2020-01-05"


@pytest.fixture
def batches(project):
    """A daily model of 1 to 4 January 2020, whose batch fails where n is not a number."""
    project.write(
        "models/sources.yml",
        "sources: [{name: main, tables: [{name: feed, config: {event_time: day}}]}]",
    )
    write_model(
        project,
        "incremental_strategy='microbatch', event_time='day', batch_size='day', "
        "begin=var('begin', '2020-01-01'), lookback=2",
        query="select day, n::int as n from {{ source('main', 'feed') }}",
    )
    feed(
        project, "timestamp '2020-01-01' + to_days(i::int) as day, i::text as n from range(4) t(i)"
    )
    return project


def numbers(project):
    return [n for (n,) in project.query("select n from kept order by day")]


def test_lookback_rebuilds_only_the_last_periods(batches):
    feed(batches, f"timestamp '{TODAY}' - to_days(i::int) as day, 1 as n from range(5) t(i)")
    begin = ["--vars", f"{{begin: '{TODAY - timedelta(days=4)}'}}"]
    batches.run(["run", *begin])
    batches.query("update feed set n = 2")
    batches.run(["run", *begin])
    first = batches.results()["model.shop.kept"]["batch_results"]["successful"][0][0]
    # The date may have turned since TODAY was read.
    untouched = 2 if first.startswith(f"{TODAY - timedelta(days=2):%F}") else 3
    assert numbers(batches) == [1] * untouched + [2] * (5 - untouched)


def test_retry_runs_only_the_failed_batches_however_often_it_takes(batches):
    batches.query("update feed set n = 'two' where n = '2'")
    batches.run(f"run {JANUARY}", expect=1)
    assert batches.statuses() == {"model.shop.kept": "partial success"}
    assert numbers(batches) == [0, 1, 3]
    batches.run("retry", expect=1)
    batches.query("update feed set n = '9'")
    batches.run("retry")
    assert numbers(batches) == [0, 1, 9, 3]


def test_a_full_refresh_that_fails_keeps_every_old_batch(batches):
    batches.run(f"run {JANUARY}")
    batches.query("update feed set n = if(n = '2', 'two', '9')")
    batches.run(f"run --full-refresh {JANUARY}", expect=1)
    assert numbers(batches) == [0, 1, 2, 3]
    batches.query("update feed set n = '9'")
    batches.run("retry")
    assert numbers(batches) == [9, 9, 9, 9]


def test_an_input_without_event_time_gives_each_row_once(batches):
    batches.write("models/sources.yml", "sources: [{name: main, tables: [{name: feed}]}]")
    for _ in range(2):
        assert "outside" not in batches.run(f"run {JANUARY}").output
    assert numbers(batches) == [0, 1, 2, 3]


def test_rows_that_fall_outside_their_batch_are_reported(batches):
    text = batches.read("models/kept.sql")
    batches.write("models/kept.sql", text.replace("select day", "select day + to_days(1) as day"))
    assert "outside its period" in batches.run(f"run {JANUARY}").output


def test_a_dry_run_keeps_the_batches(batches):
    batches.run(f"run {JANUARY}")
    batches.run(f"run --empty {JANUARY}")
    assert numbers(batches) == [0, 1, 2, 3]


def test_a_sample_cuts_only_inputs_with_event_time(batches):
    batches.write("seeds/other.csv", "n\n1\n2\n")
    batches.write(
        "models/counts.sql",
        "{{ config(materialized='table') }} select (select count(*) from "
        "{{ source('main', 'feed') }} as feed) as timed, count(*) as plain from {{ ref('other') }}",
    )
    batches.run(["build", "--sample", "{start: '2020-01-02', end: '2020-01-04'}"])
    assert batches.query("from counts") == [(2, 2)]
    assert numbers(batches) == [1, 2]
    batches.query("insert into feed values (now() - interval 1 hour, '7')")
    batches.run("run --select counts --sample '2 days'")
    assert batches.query("from counts") == [(1, 2)]
