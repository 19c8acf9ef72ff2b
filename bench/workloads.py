"""What race.py times. README.md describes each workload."""

from typing import NamedTuple


class Workload(NamedTuple):
    # MODEL stands for one model far down the graph.
    arguments: str
    # No cache and no artifacts. Otherwise the engine has parsed the project before.
    cold: bool = False
    # MODEL's file changes before each run.
    edit: bool = False
    # What the database holds: the `sources`, MODEL's `parents` too, or `everything`.
    data: str = "sources"
    # A command that runs first, untimed, on the sources alone. It may fail.
    first: str = ""
    headrace_only: bool = False
    exits: tuple[int, ...] = (0,)


GOALS = {
    "parse-cold": Workload("parse", cold=True),
    "parse-edit": Workload("parse", edit=True),
    "ls": Workload("ls --select +MODEL"),
    "state": Workload("ls --select state:modified+ --state saved", edit=True),
    "build-edit": Workload("build --select MODEL", edit=True, data="parents"),
    "compile": Workload("compile", cold=True),
    "build": Workload("build", cold=True),
}
WORKLOADS = GOALS | {
    "run": Workload("run"),
    "test": Workload("test", data="everything"),
    "seed": Workload("seed"),
    "snapshot": Workload("snapshot"),
    "show": Workload("show --select MODEL", data="everything"),
    "run-operation": Workload("run-operation count_rows"),
    "freshness": Workload("source freshness"),
    "retry": Workload("retry", data="parents", first="build --select MODEL"),
    "docs": Workload("docs generate", data="everything"),
    "api": Workload("MODEL", data="parents"),
    "debug": Workload("debug"),
    "deps": Workload("deps"),
    "check": Workload("check", edit=True, headrace_only=True, exits=(0, 1)),
    "exposures": Workload("exposures", headrace_only=True),
    "lineage": Workload("lineage MODEL.amount_cents", edit=True, headrace_only=True),
    "impact": Workload("impact --state saved", edit=True, headrace_only=True),
    # These two come last, as they leave no cache for the usual target.
    "clone": Workload(
        "clone --state saved --target ci", data="everything", first="parse --target ci"
    ),
    "clean": Workload("clean"),
}

# The `api` workload: parse once, then give five commands that manifest.
API = """
import sys
try:
    from headrace.api import Runner
except ImportError:
    from dbt.cli.main import dbtRunner as Runner
runner = Runner(manifest=Runner().invoke(["parse"]).result)
lines = [f"{command} --select {sys.argv[1]}" for command in ("ls", "run", "test")]
sys.exit(not all(runner.invoke(line.split()).success for line in [*lines, "seed", "snapshot"]))
"""

# Added to the generated project, so that every command has something to do.
EXTRAS = {
    "profiles.yml": "    ci: {type: duckdb, path: bench.duckdb, schema: ci, threads: 4}\n",
    "seeds/rates.csv": "code,rate\n" + "".join(f"c{row},{row * 7}\n" for row in range(200)),
    "snapshots/order_history.sql": "{% snapshot order_history %}\n"
    "{{ config(unique_key='id', strategy='timestamp', updated_at='changed') }}\n"
    "select id, status, created::timestamp as changed from {{ source('app', 'raw_order') }}\n"
    "{% endsnapshot %}\n",
    "macros/count_rows.sql": "{% macro count_rows() %}"
    "{{ log(run_query('select count(*) from raw.raw_order')[0][0], true) }}{% endmacro %}\n",
    "models/_watched.yml": "sources:\n  - name: watched\n    schema: raw\n    config:\n"
    "      loaded_at_field: created::timestamp\n"
    "      freshness: {error_after: {count: 36500, period: day}}\n"
    "    tables:\n      - name: raw_order\n",
}
