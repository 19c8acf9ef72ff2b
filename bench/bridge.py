#!/usr/bin/env python3
"""Processor time for each node through a plugin, beside dbt-core's on the same plugin.

    .warehouses/plugins/bin/python bench/bridge.py .warehouses trino

`make test-warehouses` fills that folder. Each engine builds a small project and a larger one, with
its parse cached. The difference leaves out start-up. "Own" also leaves out the warehouse's driver,
which gets the same statements from both; it includes the plugin.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bridge.projects import PROJECTS, Bridged
from bridge.servers import running

TESTS = "{name: id, data_tests: [unique, not_null]}"


def write_models(project: Bridged, count: int) -> None:
    """Views and tables in turn, each with two tests, a few levels deep."""
    rng = random.Random(0)
    for number in range(count):
        parent = f"{{{{ ref('m{rng.randrange(min(number, 4))}') }}}}" if number else None
        rows = f"select id, amount + {number} as amount from {parent}"
        config = f"{{{{ config(materialized='{('table', 'view')[number % 2]}') }}}}\n"
        project.write(
            f"models/m{number}.sql", config + (rows if parent else "select 1 as id, 2 as amount")
        )
        project.write(f"models/m{number}.yml", f"models: [{{name: m{number}, columns: [{TESTS}]}}]")


def measure(
    name: str, port: int, engine: str, models: int, threads: int
) -> tuple[int, float, float]:
    """Nodes built, seconds in all, and seconds outside the driver."""
    with tempfile.TemporaryDirectory() as folder:
        project = PROJECTS[name].create(folder).attach(port)
        write_models(project, models)
        project.recorded(engine, "parse")
        project.recorded(engine, f"build --threads {threads}")
        report = json.loads(project.read("recorded.json"))
        return len(project.statuses()), report["seconds"], report["seconds"] - report["driver"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("home")
    parser.add_argument("warehouse", choices=["trino", "snowflake"])
    parser.add_argument("--models", type=int, default=100)
    parser.add_argument("--threads", type=int, default=4)
    given = parser.parse_args()
    own = {}
    with running(given.home, given.warehouse) as port:
        print("engine     ms a node: in all    own   start-up s")
        for engine in ("headrace", "dbt"):
            small, large = (
                measure(given.warehouse, port, engine, models, given.threads)
                for models in (2, given.models + 2)
            )
            nodes, total, own[engine] = (b - a for a, b in zip(small, large, strict=True))
            each = f"{total / nodes * 1000:17.2f} {own[engine] / nodes * 1000:6.2f}"
            print(f"{engine:10} {each} {small[1]:12.2f}", flush=True)
    print(f"Headrace's own time is {own['headrace'] / own['dbt']:.2f} of dbt-core's.")


if __name__ == "__main__":
    main()
