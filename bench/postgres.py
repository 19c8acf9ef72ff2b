#!/usr/bin/env python3
"""Time `build` on a Postgres server that this starts on loopback, first into an empty database.

python bench/postgres.py headrace=/path/to/headrace core=/path/to/dbt [--models 500]
"""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import psycopg
from make_project import STATUSES, write_project
from timing import timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from harness.postgres import server

SOURCE = f"""create table raw.{{}} as select i as id, 1 + (i * 7) % 100 as parent_id,
    (array{STATUSES})[1 + i % 4] as status, (i * 37) % 9000 as amount,
    date '2024-01-01' + i % 365 as created from generate_series(1, 100) as i"""
RELATIONS = """select format('%I.%I', table_schema, table_name) from information_schema.tables
    where table_schema like 'main%'"""


def build(command: str, clean: Path, name: str, port: int) -> tuple[list[float], int]:
    """Return the seconds of a first and a second build, and one number over all the rows."""
    address = {"host": "127.0.0.1", "port": port, "user": "postgres"}
    folder = shutil.copytree(clean, clean.with_name(name))
    output = address | {"type": "postgres", "password": "", "dbname": name, "schema": "main"}
    profile = {"bench": {"target": "dev", "outputs": {"dev": output | {"threads": 4}}}}
    (folder / "profiles.yml").write_text(json.dumps(profile))
    with psycopg.connect(**address, autocommit=True) as session:
        session.execute(f"create database {name}")
    with psycopg.connect(**address, dbname=name, autocommit=True) as session:
        session.execute("create schema raw")
        for line in (clean / "models/_sources.yml").read_text().splitlines():
            if "name: raw_" in line:
                session.execute(SOURCE.format(line.split()[-1]))
        seconds = [timed([*shlex.split(command), "build"], folder)[0] for _ in range(2)]
        sums = [
            session.execute(f"select sum(hashtext(t::text)) from {relation} t").fetchone()[0] or 0
            for (relation,) in session.execute(RELATIONS).fetchall()
        ]
    return seconds, sum(sums)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="+", metavar="NAME=COMMAND", help="Headrace first")
    parser.add_argument("--models", type=int, default=500)
    options = parser.parse_args()
    fingerprints = set()
    with tempfile.TemporaryDirectory(prefix="race-") as temporary, server() as port:
        clean = Path(temporary, "clean")
        write_project(clean, options.models, 100, 1)
        for file in clean.rglob("*.yml"):  # To Postgres, lower() gives text and not varchar.
            file.write_text(file.read_text().replace("data_type: varchar", "data_type: text"))
        for number, engine in enumerate(options.engines):
            name, _, command = engine.partition("=")
            (first, second), fingerprint = build(command, clean, f"engine_{number}", port)
            fingerprints.add(fingerprint)
            print(f"{name}: first build {first:.2f} s, second {second:.2f} s", flush=True)
    if len(fingerprints) > 1:
        print("RESULTS DIFFER")
    return int(len(fingerprints) > 1)


if __name__ == "__main__":
    sys.exit(main())
