#!/usr/bin/env python3
"""Measure column lineage: its soundness, how much of a project it traces, and its speed.

impact.py soundness [--projects N] [--models N]   on the example and on random projects
impact.py coverage PROJECT [--adapter TYPE]
impact.py speed [--models N] [--peer COMMAND]     COMMAND is dbt v2, as an absolute path
"""

import argparse
import csv
import json
import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import duckdb
import make_project
import random_sql
from timing import LOAD, python, timed

HEADRACE = [sys.executable, "-m", "headrace"]
EXAMPLE = Path(__file__).parents[1] / "examples/shop"
# A relation's name and one of its columns.
Column = tuple[str, str]
Tables = dict[Column, list[str | None]]


def headrace(folder: Path, *arguments: str, may_fail: bool = False) -> str | None:
    command = [*HEADRACE, *arguments, "--profiles-dir", str(folder)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode and not may_fail:
        sys.exit(f"{shlex.join(arguments)} failed in {folder}:\n{done.stderr[-2000:]}")
    return None if done.returncode else done.stdout


def build(folder: Path, start: bytes | None, may_fail: bool = False) -> Tables | None:
    """Build on a copy of the database `start`, and give each column's values."""
    database = folder / "shop.duckdb"
    database.unlink(missing_ok=True)
    if start:
        database.write_bytes(start)
    only = ("--exclude-resource-type", "test", "unit_test")
    if headrace(folder, "build", *only, may_fail=may_fail) is None:
        return None
    found = {}
    with chdir(folder), duckdb.connect(database) as connection:
        listed = "select table_schema, table_name from information_schema.tables"
        for schema, table in connection.execute(listed).fetchall():
            rows = connection.execute(f'select columns(*)::varchar from "{schema}"."{table}"')
            names, values = [each[0] for each in rows.description], rows.fetchall()
            for at, name in enumerate(names):
                found[table, name.lower()] = [row[at] for row in values]
    return found


def perturbed(cells: list[str], rng: random.Random, round_number: int) -> list[str]:
    """In turn: new values in half of the rows, some of the column's own values, and blanks."""

    def new(cell: str) -> str:
        if cell.isdecimal():
            return str(int(cell) + rng.choice([1, 2, 1000]))
        return str(int(cell[:4]) + 1) + cell[4:] if cell[4:5] == "-" else cell and cell + "x"

    if round_number % 3 == 1:
        return rng.choices(rng.sample(cells, max(2, len(cells) // 3)), k=len(cells))
    change = new if round_number % 3 == 0 else lambda cell: ""
    return [change(cell) if rng.random() < 0.5 else cell for cell in cells]


def differing(before: Tables, after: Tables, columns: list[Column]) -> bool:
    """Whether these columns of one table, taken together, hold other rows."""
    old, new = (Counter(zip(*(t[c] for c in columns), strict=True)) for t in (before, after))
    return old != new


def check_soundness(folder: Path, rounds: int, most: int | None = None) -> tuple[list, Counter]:
    """Change each column of each CSV file, and rebuild both from nothing and incrementally.

    Gives the columns that changed without being predicted, and counts of the others.
    """
    rng, misses, counts = random.Random(0), [], Counter()
    fresh = build(folder, None)
    built = (folder / "shop.duckdb").read_bytes()
    starts = [(None, fresh), (built, build(folder, built))]
    again = build(folder, None)
    clocks = {column for column in fresh if differing(fresh, again, [column])}
    manifest = json.loads((folder / "target/manifest.json").read_text())
    members = manifest["nodes"] | manifest["sources"]
    inputs = [
        (path, at)
        for path in sorted([*folder.glob("seeds/*.csv"), *folder.glob("data/*.csv")])
        for at in range(path.read_text().partition("\n")[0].count(",") + 1)
    ]
    for path, at in rng.sample(inputs, most) if most else inputs:
        text = path.read_text()
        header, *rows = csv.reader(text.splitlines())
        kind = "seed" if path.parent.name == "seeds" else "source"
        key = next(
            k for k, m in members.items() if (m["resource_type"], m["name"]) == (kind, path.stem)
        )
        answer = headrace(folder, "impact", "--column", f"{key}.{header[at]}", "--format", "json")
        predicted = {
            (table, name)
            for model in json.loads(answer)["affected"]["models"]
            for table, name in fresh
            if table == members[model["unique_id"]]["alias"]
            and (model["rows"] or name in model["columns"] or "*" in model["columns"])
        } - clocks
        changed = set()
        for number in range(rounds):
            cells = perturbed([row[at] for row in rows], rng, number)
            changed_rows = [
                [*row[:at], cell, *row[at + 1 :]] for row, cell in zip(rows, cells, strict=True)
            ]
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([header, *changed_rows])
            for start, before in starts:
                # The new values may break a key, and then there is nothing to compare.
                if after := build(folder, start, may_fail=True):
                    counts["rebuilds"] += 1
                    changed |= {each for each in before if differing(before, after, [each])}
                    # The columns that are said to be safe must also still pair up as they did.
                    for table in {table for table, _ in before} - {path.stem}:
                        safe = [c for c in before.keys() - predicted - clocks if c[0] == table]
                        if differing(before, after, safe):
                            changed.add((table, "(the unaffected columns together)"))
        path.write_text(text)
        changed = {each for each in changed - clocks if each[0] != path.stem}
        misses += [(f"{path.stem}.{header[at]}", *each) for each in sorted(changed - predicted)]
        counts.update(inputs=1, changed=len(changed), predicted=len(predicted))
        counts.update(false_alarms=len(predicted - changed))
    return misses, counts


def soundness(options: argparse.Namespace, scratch: Path) -> int:
    leftovers = shutil.ignore_patterns("target", "logs", "*.duckdb*")
    groups = {"example": [Path(shutil.copytree(EXAMPLE, scratch / "example", ignore=leftovers))]}
    groups["random"] = [scratch / f"seed{seed}" for seed in range(options.projects)]
    for seed, folder in enumerate(groups["random"]):
        random_sql.write_project(folder, options.models or 30, seed)
    missed = 0
    for name, folders in groups.items():
        total = Counter(misses=0)
        for folder in folders:
            misses, counts = check_soundness(folder, options.rounds)
            total.update(counts, misses=len(misses))
            for changed, table, column in misses:
                print(f"MISS in {folder.name}: {changed} changed {table}.{column}")
        share = total["false_alarms"] / max(1, total["predicted"])
        print(name, dict(total), f"false alarms {share:.1%}", flush=True)
        missed += total["misses"]
    return 1 if missed else 0


def coverage(options: argparse.Namespace, scratch: Path) -> int:
    from headrace.commands.session import open_session
    from headrace.core.invocation import Invocation
    from headrace.lineage import Lineage

    flags = {"which": "lineage", "adapter": options.adapter, "target_path": str(scratch)}
    invocation = Invocation(flags, os.environ, os.path.abspath(options.project), lambda _: None)
    with open_session(invocation) as session, Lineage(session.runtime) as lineage:
        nodes = session.manifest.nodes.values()
        models = [n for n in nodes if n.resource_type == "model" and n.language == "sql"]
        known = [n for n in models if all(lineage.of(key).complete for key in n.parents)]
        for name, chosen in (("inputs known", known), ("all SQL models", models)):
            traces = [lineage.of(model.unique_id) for model in chosen]
            causes = Counter(trace.unknown.cause for trace in traces if trace.unknown)
            traced = len(traces) - causes.total()
            print(
                f"{name}: {traced}/{len(traces)} ({traced / max(1, len(traces)):.1%})", dict(causes)
            )
    return 0


def speed(options: argparse.Namespace, scratch: Path) -> int:
    folder, peer = scratch / "project", shlex.split(options.peer or "")
    make_project.write_project(folder, options.models or 2000, 100, 1)
    python(LOAD, folder)
    staged = min(folder.glob("models/staging/*/*.sql"))
    original = staged.read_text()
    timed([*HEADRACE, "parse", "--target-path", "state"], folder)

    def wipe(_: int) -> None:
        staged.write_text(original)
        shutil.rmtree(folder / "target", ignore_errors=True)

    def edit(run: int) -> None:
        staged.write_text(original.replace("amount + ", f"amount + {run + 1} + "))

    lineage = [*HEADRACE, "lineage", staged.stem, "--format", "json"]
    impact = [*HEADRACE, "impact", "--state", "state"]
    workloads = [("full lineage, cold", wipe, lineage), ("impact after one edit", edit, impact)]
    workloads += [("the same, with no cache", lambda run: (wipe(run), edit(run)), impact)]
    workloads += [
        (f"peer's {word}, cold", wipe, [*peer, word]) for word in ("parse", "compile") if peer
    ]
    for name, prepare, command in workloads:
        measured = []
        for run in range(options.runs):
            prepare(run)
            measured.append(timed(command, folder))
        seconds, megabytes = map(statistics.median, zip(*measured, strict=True))
        print(f"{name:<28}{seconds:6.2f} s {megabytes:6.0f} MB", flush=True)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    measures = {measure.__name__: measure for measure in (soundness, coverage, speed)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("project", nargs="?", default=".")
    parser.add_argument("--adapter")
    parser.add_argument("--peer")
    parser.add_argument("--models", type=int)
    parser.add_argument("--projects", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3, help="changes to try on each column")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return measures[options.measure](options, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
