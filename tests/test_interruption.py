"""Kills, Ctrl-C, a second process, a full disk and a damaged cache.

HEADRACE_TEST_KILLS sets how many builds are killed.
"""

import json
import os
import random
import signal
import subprocess
import time

import pytest

from harness.project import COMMAND, CRASHES

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

ROWS = 20_000
PERIOD = ["--event-time-start", "2020-01-01", "--event-time-end", "2020-01-05"]
MODELS = {
    "plain": "materialized='table'",
    "hooked": "materialized='table', post_hook='select 1', indexes=[{'columns': ['id']}]",
    "replaced": "materialized='incremental', unique_key='id'",
    "merged": "materialized='incremental', unique_key='id', incremental_strategy='merge'",
    "batched": "materialized='incremental', incremental_strategy='microbatch', full_refresh=true, "
    "event_time='day', batch_size='day', begin='2020-01-01'",
}


def start(project, *words, **options):
    return subprocess.Popen(
        [*COMMAND, *words],
        cwd=project.root,
        env=project.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def write_seed(project, version):
    rows = (f"{n},{version},2020-01-0{n % 4 + 1} 00:00:00\n" for n in range(ROWS))
    project.write("seeds/feed.csv", "id,version,day\n" + "".join(rows))


def versions(project):
    """The one version that each table holds, after checking that it holds all of it."""
    found = {}
    with project.connect() as connection:
        names = {name for (name,) in connection.sql("show tables").fetchall()}
        assert names == {"feed", "history", *MODELS}
        for name in names:
            current = "where dbt_valid_to is null" if name == "history" else ""
            [(version, rows, ids)] = connection.sql(
                f"select version, count(*), count(distinct id) from {name} {current} group by 1"
            ).fetchall()
            assert (rows, ids) == (ROWS, ROWS), name
            found[name] = version
        [(kept,)] = connection.sql("select count(*) from history").fetchall()
        assert kept == ROWS * (found["history"] + 1)
    return found


def test_a_kill_at_any_moment_loses_nothing(project):
    project.append("dbt_project.yml", "seeds: {+event_time: day}\n")
    for name, config in MODELS.items():
        project.write(
            f"models/{name}.sql", f"{{{{ config({config}) }}}} from {{{{ ref('feed') }}}}"
        )
    project.write(
        "snapshots/history.yml",
        "snapshots: [{name: history, relation: \"ref('feed')\", config: "
        "{unique_key: id, strategy: check, check_cols: all, hard_deletes: invalidate}}]",
    )
    write_seed(project, 0)
    project.run(["build", *PERIOD])
    dice, span, version = random.Random(4), 0.5, 0
    kills = int(os.environ.get("HEADRACE_TEST_KILLS", "5"))
    while kills:
        version += 1
        write_seed(project, version)
        with start(project, "build", *PERIOD) as process:
            time.sleep(dice.uniform(0, span))
            process.kill()
        kills -= process.returncode == -signal.SIGKILL
        for artifact in project.root.glob("target/*.json"):
            assert "metadata" in json.loads(artifact.read_bytes())
        assert set(versions(project).values()) <= {version - 1, version}
        began = time.perf_counter()
        project.run(["build", *PERIOD])
        span = time.perf_counter() - began
        assert set(versions(project).values()) == {version}


@pytest.fixture
def busy(project):
    """A run that is inside a query without end, between the models `first` and `last`."""
    project.write("models/first.sql", "select 1 as n")
    project.write(
        "models/slow.sql",
        "{{ config(materialized='table') }} {{ log('Busy', true) if execute }} "
        "select max(hash(i)) as n from range({{ env_var('SIZE', '1') }}) t(i), {{ ref('first') }}",
    )
    project.write("models/last.sql", "select n from {{ ref('slow') }}")
    project.env["SIZE"] = str(10**14)
    with start(project, "run") as process:
        try:
            del project.env["SIZE"]
            assert any("Busy" in line for line in process.stdout)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_the_query_and_retry_finishes(project, busy, how):
    time.sleep(0.1)
    busy.send_signal(how)
    output = busy.communicate(timeout=30)[0]
    assert busy.returncode == 2
    assert "retry" in output
    project.run("retry")
    assert project.statuses() == {"model.shop.slow": "success", "model.shop.last": "success"}


def test_a_second_process_is_told_of_the_first(project, busy):
    assert "Another process" in project.run("run", expect=2).output
    assert len(project.run("ls --quiet").lines) == 3
    assert busy.poll() is None


def test_processes_can_share_a_target_folder(project):
    for number in range(50):
        project.write(f"models/m{number}.sql", "select {{ var('n') }}")
    processes = [start(project, "parse", "--vars", f"{{n: {n}}}") for n in range(4)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    assert len(project.manifest()["nodes"]) == 50


@pytest.mark.parametrize("room", [0, 2_000, 600_000])
def test_a_full_disk_gives_a_message_and_loses_nothing(project, room):
    import resource

    model = "{{ config(materialized='table') }} select md5(i::text) as h from range(%d) t(i)"
    project.write("models/m.sql", model % 1)
    project.run("run")
    project.write("models/m.sql", model % 200_000)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with start(project, "run", preexec_fn=limit) as process:
        output = process.communicate()[0]
    assert process.returncode in (1, 2), output
    assert "too large" in output
    assert not any(crash in output for crash in CRASHES), output
    assert project.query("select count(*) from m") == [(1,)]
    assert "model.shop.m" in project.manifest()["nodes"]
    project.run("run")
    assert project.query("select count(*) from m") == [(200_000,)]


def test_a_damaged_cache_is_ignored(project):
    project.write("models/m.sql", "{{ config(tags=['a' ~ 1]) }} select 1")
    project.run("parse")
    [cache] = project.root.glob("target/*.cache")
    whole = cache.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole.replace(b"a1", b"b2"), whole[::-1]):
        cache.write_bytes(damaged)
        assert project.run("ls --quiet --select tag:a1").lines == ["shop.m"]
