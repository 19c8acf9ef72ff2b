"""The benchmark still runs, and still refuses to compare unequal work. No time is asserted."""

import re
import shlex
import subprocess
import sys

from harness.project import CHECKOUT, COMMAND, clean_environment


def race(peer, workload):
    engines = [f"ours={shlex.join(COMMAND)}", f"peer={shlex.join(COMMAND)} {peer}"]
    script = [sys.executable, CHECKOUT / "bench/race.py", *engines]
    options = ["--models", "20", "--runs", "1", "--only", workload]
    return subprocess.run(script + options, env=clean_environment(), capture_output=True, text=True)


def test_equal_work_gets_a_ratio():
    done = race("", "build")
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(r"build +ours [\d.]+ s, \d+ MB \| peer .*, [\d.]+x\n", done.stdout)


def test_unequal_work_gets_no_ratio():
    done = race("--indirect-selection empty", "build-edit")
    assert done.returncode == 1
    assert "peer RESULTS DIFFER" in done.stdout, done.stderr
