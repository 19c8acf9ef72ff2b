"""Snapshots against an in-memory model over random histories, and their guards."""

import itertools
import random
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest

START = datetime(2020, 1, 1)
FOREVER = datetime(9999, 12, 31)
CLOCK = "{% macro duckdb__snapshot_get_time() %}timestamp '{{ var('now', '') }}'{% endmacro %}"
STRATEGIES = {
    "timestamp": "strategy='timestamp', updated_at='edited'",
    "check": "strategy='check', check_cols=['tier', 'score']",
    "dated": "strategy='check', check_cols=['tier', 'score'], updated_at='edited'",
}
KINDS = list(itertools.product(STRATEGIES, ("ignore", "invalidate", "new_record"), (None, FOREVER)))
KEYS = list(itertools.product([None, *range(12)], [None, "", "a"]))


def write_snapshot(project, config, name="history", query="select * from feed"):
    text = f"{{% snapshot {name} %}}{{{{ config({config}) }}}} {query} {{% endsnapshot %}}"
    project.write(f"snapshots/{name}.sql", text)


@dataclass
class Version:
    values: tuple
    edited: datetime | None
    start: datetime | None
    end: datetime | None = None
    is_marker: bool = False


def take(history, source, now, strategy, deletes):
    """The model: what one run does to the versions of each key."""
    for key, (values, edited) in source.items():
        versions = history.setdefault(key, [])
        last = versions[-1] if versions else None
        is_open = last is not None and last.end is None
        if is_open and not last.is_marker:
            moved = edited is not None and (last.edited is None or edited > last.edited)
            if not (moved if strategy == "timestamp" else values != last.values):
                continue
        start = now if strategy == "check" else edited
        if last:
            floor = last.start if is_open else last.end
            fits = start and (floor is None or start > floor or (start == floor and not is_open))
            start = start if fits else now
        if is_open:
            last.end = start
        versions.append(Version(values, edited, start))
    for key, versions in history.items():
        last = versions[-1]
        if deletes != "ignore" and key not in source and not last.end and not last.is_marker:
            last.end = now
            if deletes == "new_record":
                versions.append(Version(last.values, last.edited, now, None, True))


def evolve(dice, source, gone, now):
    for key in KEYS:
        values = (dice.choice([None, "", "gold", "iron"]), dice.choice([None, 0, 1]))
        recent, old = now - timedelta(hours=1), START - timedelta(days=dice.randrange(3))
        edited = dice.choice([recent, recent, recent, old, None])
        roll = dice.random()
        if key not in source:
            if roll < 0.5:
                source[key] = gone[key] if key in gone and roll < 0.25 else (values, edited)
        elif roll < 0.2:
            gone[key] = source.pop(key)
        elif roll < 0.6:
            source[key] = (values, edited if roll < 0.5 else source[key][1])


@pytest.mark.parametrize("seed", [1, 2])
def test_random_histories_match_the_model(project, seed):
    dice, source, gone = random.Random(seed), {}, {}
    project.write("macros/clock.sql", CLOCK)
    for number, (strategy, deletes, forever) in enumerate(KINDS):
        config = f"unique_key=['id', 'part'], hard_deletes='{deletes}', {STRATEGIES[strategy]}"
        config += f", dbt_valid_to_current=\"timestamp '{forever}'\"" if forever else ""
        write_snapshot(project, config, f"h{number}")
    histories = [{} for _ in KINDS]
    for day in range(1, 8):
        now = START + timedelta(days=day)
        if day != 4:
            evolve(dice, source, gone, now)
        rows = [(*key, *values, edited) for key, (values, edited) in source.items()]
        with project.connect() as connection:
            connection.execute(
                "create or replace table feed "
                "(id int, part text, tier text, score int, edited timestamp)"
            )
            connection.executemany("insert into feed values (?, ?, ?, ?, ?)", rows + rows[:2])
        project.run(["snapshot", "--vars", f"{{now: '{now}'}}"])
        for history, (strategy, deletes, _) in zip(histories, KINDS, strict=True):
            take(history, source, now, strategy, deletes)
    with project.connect() as connection:
        for number, (history, kind) in enumerate(zip(histories, KINDS, strict=True)):
            marker = "dbt_is_deleted = 'True'" if kind[1] == "new_record" else "false"
            stored = connection.execute(
                f"select id, part, tier, score, edited, dbt_valid_from, dbt_valid_to, {marker} "
                f"from h{number}"
            ).fetchall()
            expected = [
                (*key, *v.values, v.edited, v.start, v.end or kind[2], v.is_marker)
                for key, versions in history.items()
                for v in versions
            ]
            assert sorted(stored, key=repr) == sorted(expected, key=repr), kind
            # dbt's ids spell NULL and '' alike, so they are unique within a key.
            faults = connection.execute(
                f"select id, part from h{number} group by all having "
                "count(*) != count(distinct dbt_scd_id) or bool_or(dbt_valid_to < dbt_valid_from) "
                f"or count(*) filter (coalesce(dbt_valid_to = '{FOREVER}', true)) > 1"
            ).fetchall()
            assert faults == [], kind


CHECK = "unique_key='id', strategy='check', check_cols='all'"
TIMED = "unique_key='id', strategy='timestamp', updated_at='edited'"


def feed(project, row):
    project.query(f"create or replace table feed as select {row}")


def test_a_value_that_the_column_would_round_is_refused(project):
    write_snapshot(project, CHECK)
    feed(project, "1 as id, 10 as weight")
    project.run("snapshot")
    feed(project, "1 as id, 10.0 as weight")
    project.run("snapshot")
    feed(project, "1 as id, 10.4 as weight")
    assert "10.4" in project.run("snapshot", expect=1).output
    assert project.query("select weight, dbt_valid_to from history") == [(10, None)]


def test_a_clock_finer_than_the_stored_dates_is_refused(project):
    write_snapshot(project, TIMED)
    feed(project, "1 as id, date '2020-01-01' as edited")
    project.run("snapshot")
    project.query("alter table history alter edited type timestamp")
    feed(project, "1 as id, timestamp '2020-01-01 10:00' as edited")
    assert "dbt_updated_at" in project.run("snapshot", expect=1).output
    assert project.query("select count(*) from history") == [(1,)]


def test_a_change_under_a_still_clock_is_reported(project):
    write_snapshot(project, TIMED)
    feed(project, "1 as id, 'a' as tier, timestamp '2020-01-01' as edited")
    project.run("snapshot")
    assert "did not move" not in project.run("snapshot").output
    project.query("update feed set tier = 'b'")
    assert "1 row changed while edited did not move" in project.run("snapshot").output


def test_a_first_run_with_an_ambiguous_key_leaves_no_table(project):
    write_snapshot(project, CHECK)
    feed(project, "1 as id, unnest([1, 2]) as score")
    assert "(id) = (1)" in project.run("snapshot", expect=1).output
    assert project.query("select table_name from duckdb_tables()") == [("feed",)]


def test_a_changed_marker_for_current_rows_is_refused(project):
    write_snapshot(project, CHECK + ", dbt_valid_to_current=\"date '9999-12-31'\"")
    feed(project, "1 as id")
    project.run("snapshot")
    write_snapshot(project, CHECK)
    assert "dbt_valid_to_current" in project.run("snapshot", expect=1).output
    assert project.query("select count(*) from history") == [(1,)]


def test_a_key_that_the_history_lacks_is_refused(project):
    write_snapshot(project, CHECK)
    feed(project, "1 as id")
    project.run("snapshot")
    feed(project, "1 as id, 'x' as code")
    write_snapshot(project, CHECK.replace("'id'", "'code'"))
    assert "no column code" in project.run("snapshot", expect=1).output


def test_a_source_column_with_a_snapshot_name_is_refused(project):
    write_snapshot(project, CHECK)
    feed(project, "1 as id, 2 as DBT_valid_to")
    assert "DBT_valid_to" in project.run("snapshot", expect=1).output


def test_a_sample_leaves_the_history_alone(project):
    write_snapshot(project, CHECK + ", hard_deletes='invalidate'")
    feed(project, "1 as id")
    project.run("snapshot")
    project.query("delete from feed")
    project.run("build --sample '1 day'")
    assert project.query("select id, dbt_valid_to from history") == [(1, None)]


def test_a_source_without_rows_is_reported(project):
    write_snapshot(project, CHECK + ", hard_deletes='invalidate'")
    feed(project, "1 as id")
    project.run("snapshot")
    project.query("delete from feed")
    assert "every row is recorded as deleted" in project.run("snapshot").output


def test_a_custom_strategy_builds_on_a_built_in_one(project):
    project.write(
        "macros/strategy.sql",
        """
        {% macro snapshot_rising_strategy(node, old, new, config, exists) %}
          {% set base = snapshot_check_strategy(node, old, new, config, exists) %}
          {% do base.update(row_changed=base.row_changed ~ ' and ' ~ new ~ '.n > ' ~ old ~ '.n') %}
          {{ return(base) }}
        {% endmacro %}
        """,
    )
    write_snapshot(project, CHECK.replace("'check'", "'rising'"))
    for number in (2, 1, 3):
        feed(project, f"1 as id, {number} as n")
        project.run("snapshot")
    assert project.query("select n, dbt_valid_to is null from history order by n") == [
        (2, False),
        (3, True),
    ]


def test_an_override_that_cannot_take_effect_is_an_error(project):
    project.write("macros/m.sql", "{% macro default__snapshot_merge_sql(a, b, c) %}{% endmacro %}")
    write_snapshot(project, CHECK, query="select 1 as id")
    assert "not supported" in project.run("snapshot", expect=1).output


def test_targets_that_share_a_fixed_schema_are_told(project):
    write_snapshot(project, CHECK + ", target_schema='past'", query="select 1 as id")
    assert "production's history" in project.run("snapshot").output
    project.write(
        "profiles.yml",
        """
        shop:
          target: dev
          outputs:
            dev: {type: duckdb, path: shop.duckdb}
            prod: {type: duckdb, path: live/shop.duckdb}
            lake: {type: duckdb, path: lake.duckdb, plugins: [{module: excel}]}
        """,
    )
    assert "production's history" not in project.run("snapshot").output
