"""Shortcuts in a run change no result: shared scans of tests, and parsing in several processes."""

import os
import random
import subprocess

import pytest

from harness.project import COMMAND


@pytest.mark.parametrize("seed", range(3))
def test_tests_that_share_a_scan_count_as_they_do_alone(project, seed):
    rng = random.Random(seed)
    tests = "[unique, not_null, {accepted_values: {values: [1, 2, 3, null]}}]"
    entries = []
    for number in range(8):
        cells = [
            [rng.choice(["1", "2", "3", "4", "null"]) for _ in "ab"]
            for _ in range(rng.randint(1, 3))
        ]
        rows = ", ".join(f"({a}::int, {b}::int)" for a, b in cells)
        project.write(f"models/m{number}.sql", f"from (values {rows}) t(a, b)")
        names = ["a", "b", *["absent"] * (number == 0)]
        columns = ", ".join(f"{{name: {name}, data_tests: {tests}}}" for name in names)
        entries.append(f"{{name: m{number}, columns: [{columns}]}}")
    project.write("models/schema.yml", f"models: [{', '.join(entries)}]")
    project.run("run")
    seen = []
    for flag in ("", "--store-failures"):  # Stored failures need each test's own query.
        project.run(f"test {flag}", expect=1)
        seen.append(
            {key: (row["status"], row["failures"]) for key, row in project.results().items()}
        )
    assert seen[0] == seen[1]
    assert {status for status, _ in seen[0].values()} == {"pass", "fail", "error"}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs a way to allow one CPU")
def test_a_parse_in_several_processes_equals_one_in_a_single_process(project):
    for number in range(220):
        parent = f"{{{{ ref('m{number - 1}') }}}}" if number else "range(1)"
        note = "{{ log('parsing ' ~ this.name, info=true) }}" * (number % 100 == 0)
        project.write(f"models/m{number}.sql", f"{note} select * from {parent}")
        project.write(
            f"models/m{number}.yml",
            f"models: [{{name: m{number}, columns: [{{name: id, tests: [unique]}}]}}]",
        )
    assert project.run("parse").output.count("parsing m") == 3
    shared = project.manifest()["nodes"]
    one = {min(os.sched_getaffinity(0))}
    subprocess.run(
        [*COMMAND, "parse", "-q", "--no-partial-parse"],
        cwd=project.root,
        env=project.env,
        preexec_fn=lambda: os.sched_setaffinity(0, one),
        check=True,
    )
    assert project.manifest()["nodes"] == shared
    project.write("models/m200.sql", "{{ 1 + }}")
    assert "models/m200.sql:1" in project.run("parse --no-partial-parse", expect=2).output


def test_one_thread_keeps_dbts_order_and_several_take_the_longest_path_first(project):
    project.write("models/a.sql", "select 1 as id")
    project.write("models/z.sql", "select 1 as id")
    project.write("models/b.sql", "select * from {{ ref('a') }} join main.z using (id)")
    project.write("models/c.sql", "select * from {{ ref('b') }}")
    project.run("run --threads 1")
    assert [key[-1] for key in project.results()] == ["a", "z", "b", "c"]
    for name in ("aa", "ab", "ac"):
        project.write(f"models/{name}.sql", "select 1")
    for name, parent in (("y1", "range(1)"), ("y2", "{{ ref('y1') }}"), ("y3", "{{ ref('y2') }}")):
        project.write(f"models/{name}.sql", f"select * from {parent}")
    project.run("run --threads 2 --select aa ab ac +y3")
    started = {key: row["timing"][0]["started_at"] for key, row in project.results().items()}
    assert min(started, key=started.get) in ("model.shop.y1", "model.shop.aa")
