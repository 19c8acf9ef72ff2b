#!/usr/bin/env python3
"""Time `headrace check` beside dbt's `parse` plus dbt-bouncer, from source files and no cache.

    python bench/check.py /path/to/headrace /path/to/dbt-v2 /path/to/dbt-bouncer [--models 2000]

dbt-bouncer gets only its checks that repeat one of Headrace's default rules, so it does less.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from make_project import write_project
from timing import QUIET

CHECKS = [
    "check_duplicate_sources",
    "check_exposure_based_on_non_public_models",
    "check_exposure_based_on_view",
    "check_exposure_description_populated",
    "check_model_column_description_populated",
    "check_model_contract_enforced_for_public_model",
    "check_model_depends_on_multiple_sources",
    "check_model_description_populated",
    "check_model_documentation_coverage",
    "check_model_documented_in_same_directory",
    "check_model_does_not_directly_join_to_source",
    "check_model_does_not_rejoin_upstream_concepts",
    "check_model_hard_coded_references",
    "check_model_has_no_upstream_dependencies",
    "check_model_has_unique_test",
    "check_model_max_chained_views",
    "check_model_max_fanout",
    "check_model_max_upstream_dependencies",
    "check_model_test_coverage",
    "check_source_description_populated",
    "check_source_freshness_populated",
    "check_source_not_orphaned",
    "check_source_used_by_only_one_model",
]


def timed(command: list[str], folder: Path, proof: str) -> tuple[float, float]:
    """Wall and processor seconds. Findings give exit code 1, so `proof` shows that the work ran."""
    before, start = os.times(), time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=os.environ | QUIET, capture_output=True, text=True
    )
    seconds, after = time.perf_counter() - start, os.times()
    output = done.stdout + done.stderr
    if done.returncode > bool(proof) or proof not in output:
        sys.exit(f"{command[0]} failed:\n{output[-800:]}")
    return seconds, sum(after[2:4]) - sum(before[2:4])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("headrace", "dbt", "bouncer"):
        parser.add_argument(name, help="the command, as an absolute path")
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    steps = {
        "headrace check": ([options.headrace, "check"], f"Coverage of {options.models} models"),
        "dbt parse": ([options.dbt, "parse"], ""),
        "dbt-bouncer": ([options.bouncer, "run", "--config-file", "bouncer.yml"], "SUCCESS="),
    }
    config = {"dbt_artifacts_dir": "target", "manifest_checks": [{"name": n} for n in CHECKS]}
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in steps}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_project(folder, options.models, 100, 1)
        (folder / "bouncer.yml").write_text(json.dumps(config))
        for _ in range(options.runs):
            for name, (command, proof) in steps.items():
                if name != "dbt-bouncer":  # It reads the manifest that dbt has just written.
                    shutil.rmtree(folder / "target", ignore_errors=True)
                times[name].append(timed(command, folder, proof))
    medians = {
        name: [statistics.median(each) for each in zip(*runs, strict=True)]
        for name, runs in times.items()
    }
    for name, (wall, processor) in medians.items():
        print(f"{name:<16}{wall:6.2f} s ({processor:.2f} s of processor)")
    ours, *theirs = (wall for wall, _ in medians.values())
    print(f"Headrace takes {ours / sum(theirs):.2f} of the time; the goal is at most 0.50.")
    return ours > sum(theirs) / 2


if __name__ == "__main__":
    sys.exit(main())
