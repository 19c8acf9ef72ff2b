"""Time snapshots, incremental models and a seed at a million rows, engine beside engine.

    python bench/large_data.py headrace=headrace core=/path/to/dbt v2=/path/to/dbt2 [--guards]

Every timed run starts from a copy of the same database, which the engine under test made itself.
A row is printed only if all the engines leave the same data. --guards adds the time that the first
engine, which must be Headrace, spends in the queries that check data (for a seed, its types).
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import duckdb

ROWS = """
select i as id, 'customer ' || i as name, ['north', 'south', 'east', 'west'][i % 4 + 1] as region,
    (i * 37 % 100000 / 100)::double as amount,
    timestamp '2024-01-01' + to_seconds(i * 13) as updated_at
from range({start}, {stop}) as numbers(i)
"""
# A tenth of the rows change, a hundredth go and a hundredth are new.
CHANGES = """
update feed set amount = amount + 1, updated_at = updated_at + interval 1 year where id % 10 = 0;
delete from feed where id % 100 = 1;
insert into feed {more}
"""
SNAPSHOT = """{{% snapshot {name} %}}
{{{{ config(unique_key='id', hard_deletes='invalidate', {config}) }}}}
select * from feed
{{% endsnapshot %}}
"""
INCREMENTAL = """
{{{{ config(materialized='incremental', unique_key='id', incremental_strategy='{strategy}') }}}}
select * from feed
"""
FILES = {
    "dbt_project.yml": "name: large\nprofile: large\n",
    "profiles.yml": "large:\n  target: dev\n  outputs:\n"
    "    dev: {type: duckdb, path: large.duckdb, schema: main, threads: 4}\n",
    "snapshots/by_time.sql": SNAPSHOT.format(
        name="by_time", config="strategy='timestamp', updated_at='updated_at'"
    ),
    "snapshots/by_check.sql": SNAPSHOT.format(
        name="by_check", config="strategy='check', check_cols='all'"
    ),
    "models/ready.sql": "select 1 as ready",
    "models/merged.sql": INCREMENTAL.format(strategy="merge"),
    "models/replaced.sql": INCREMENTAL.format(strategy="delete+insert"),
}


class Workload(NamedTuple):
    label: str
    command: str
    node: str
    # Whether the timed run follows a first run and a change to the source.
    continues: bool


WORKLOADS = [
    Workload("timestamp snapshot, first run", "snapshot", "by_time", False),
    Workload("timestamp snapshot, changes", "snapshot", "by_time", True),
    Workload("check snapshot, first run", "snapshot", "by_check", False),
    Workload("check snapshot, changes", "snapshot", "by_check", True),
    Workload("incremental merge", "run", "merged", True),
    Workload("incremental delete+insert", "run", "replaced", True),
    Workload("seed", "seed", "loaded", False),
]


def execute(folder: Path, sql: str) -> list[tuple[object, ...]]:
    with duckdb.connect(folder / "large.duckdb") as connection:
        return connection.execute(sql).fetchall()


class Run(NamedTuple):
    wall: float
    cpu: float
    output: str


def invoke(engine: str, folder: Path, workload: Workload, *flags: str) -> Run:
    command = [*shlex.split(engine), workload.command, "--select", workload.node, *flags]
    started, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")
    return Run(seconds, sum(os.times()[2:4]) - used, done.stdout + done.stderr)


def prepare(engine: str, folder: Path, workload: Workload, rows: int) -> None:
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    # The engine makes the file, so that it has the storage format of that engine's DuckDB.
    invoke(engine, folder, Workload("", "run", "ready", False))
    source = ROWS.format(start=0, stop=rows)
    if workload.command == "seed":
        (folder / "seeds").mkdir()
        execute(folder, f"copy ({source}) to '{folder}/seeds/loaded.csv'")
    else:
        execute(folder, f"create table feed as {source}")
    if workload.continues:
        invoke(engine, folder, workload)
        execute(folder, CHANGES.format(more=ROWS.format(start=rows, stop=rows + rows // 100)))
    shutil.copy(folder / "large.duckdb", folder / "before")


def measure(engine: str, folder: Path, workload: Workload, *flags: str) -> Run:
    shutil.copy(folder / "before", folder / "large.duckdb")
    return invoke(engine, folder, workload, *flags)


def fingerprint(folder: Path, workload: Workload) -> object:
    closed = ", dbt_valid_to is null" if workload.command == "snapshot" else ""
    values = f"id::bigint, name, region, amount::double, updated_at::timestamp{closed}"
    return execute(folder, f"select count(*), sum(hash({values})) from {workload.node}")[0]


def guard_seconds(engine: str, folder: Path, workload: Workload) -> float:
    """The time from each bare SELECT to the next event. The work itself is never a bare SELECT."""
    output = measure(engine, folder, workload, "--debug", "--log-format", "json").output
    events = [json.loads(line)["info"] for line in output.splitlines() if line.startswith("{")]
    return sum(
        (datetime.fromisoformat(after["ts"]) - datetime.fromisoformat(event["ts"])).total_seconds()
        for event, after in pairwise(events)
        if event["name"] == "SQLQuery" and event["msg"].startswith("select")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("engines", nargs="+", metavar="NAME=COMMAND")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="run the workloads whose label holds this")
    parser.add_argument("--guards", action="store_true")
    parser.add_argument("--json", type=argparse.FileType("a"), help="also append each row here")
    options = parser.parse_args()
    engines = dict(engine.split("=", 1) for engine in options.engines)
    heads = [*engines, *(f"{name} cpu" for name in engines), *["guards"] * options.guards]
    print(f"{'median seconds':32}" + "".join(f"{head:>13}" for head in heads))
    for workload in (each for each in WORKLOADS if options.only in each.label):
        with tempfile.TemporaryDirectory() as scratch:
            folders = {name: Path(scratch, name) for name in engines}
            times: dict[str, list[float]] = {head: [] for head in heads}
            for name, engine in engines.items():
                prepare(engine, folders[name], workload, options.rows)
            for _ in range(options.runs):
                for name, engine in engines.items():
                    run = measure(engine, folders[name], workload)
                    times[name].append(run.wall)
                    times[f"{name} cpu"].append(run.cpu)
                if options.guards:
                    name = heads[0]
                    times["guards"].append(guard_seconds(engines[name], folders[name], workload))
            if len({fingerprint(folder, workload) for folder in folders.values()}) != 1:
                raise SystemExit(f"{workload.label}: the engines left different data.")
        medians = "".join(f"{statistics.median(each):13.2f}" for each in times.values())
        print(f"{workload.label:32}{medians}", flush=True)
        if options.json:
            saved = {"input": f"{options.rows:,} rows", "workload": workload.label.capitalize()}
            saved |= {name: {"seconds": statistics.median(times[name])} for name in engines}
            print(json.dumps(saved), file=options.json, flush=True)


if __name__ == "__main__":
    main()
