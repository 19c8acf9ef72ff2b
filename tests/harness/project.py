"""A dbt project in a folder, driven through the real command line."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

CHECKOUT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-P", "-m", "headrace"]
PROJECT_FILE = "name: shop\nprofile: shop\nversion: '1.0'\nconfig-version: 2\n"
# DuckDB would otherwise download any extension that a query needs.
_OFFLINE = "config_options: {autoinstall_known_extensions: false}"
PROFILES_FILE = "shop:\n  target: dev\n  outputs:\n" + "".join(
    f"    {name}: {{type: duckdb, path: shop.duckdb, schema: {schema}, threads: 2, {_OFFLINE}}}\n"
    for name, schema in [("dev", "main"), ("ci", "ci"), ("prod", "prod")]
)
CRASHES = ("Traceback (most recent call last)", "Internal error")


def clean_environment():
    """The caller's environment, less whatever would change how a command behaves."""
    # Without cached bytecode, every command would compile the package and its libraries again.
    dropped = ("DBT_", "HEADRACE_", "PYTHONDONTWRITEBYTECODE", "FORCE_COLOR", "GITHUB_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return kept | {"NO_COLOR": "1", "TZ": "UTC", "COLUMNS": "400"}


@dataclass(frozen=True)
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def lines(self):
        """The lines of stdout that are not blank."""
        return [line for line in self.stdout.splitlines() if line.strip()]


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.database = self.root / "shop.duckdb"
        self.env = clean_environment() | {"DBT_PROFILES_DIR": str(self.root)}

    @classmethod
    def create(cls, root):
        """An empty project `shop`, with targets `dev`, `ci` and `prod` in one DuckDB file."""
        project = cls(root)
        project.write("dbt_project.yml", PROJECT_FILE)
        project.write("profiles.yml", PROFILES_FILE)
        return project

    @classmethod
    def example(cls, root):
        """A copy of examples/shop, without whatever a run has left there."""
        leftovers = shutil.ignore_patterns("target", "logs", "*.duckdb*")
        source = CHECKOUT / "examples/shop"
        return cls(shutil.copytree(source, root, ignore=leftovers, dirs_exist_ok=True))

    def write(self, path, content):
        """Write text with its common indentation removed, or bytes exactly as given."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        file.write_bytes(content)
        return file

    def append(self, path, text):
        self.write(path, (self.read(path) + textwrap.dedent(text).removeprefix("\n")).encode())

    def replace(self, path, old, new):
        text = self.read(path)
        assert old in text, f"{path} does not hold {old!r}"
        self.write(path, text.replace(old, new).encode())

    def read(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def remove(self, path):
        (self.root / path).unlink()

    def run(self, arguments, *, env=None, expect=0, cwd=None):
        """Run a command, given as one line or as words.

        `expect` is an exit code, several, or None for any. A crash always fails the test.
        """
        words = shlex.split(arguments) if isinstance(arguments, str) else list(map(str, arguments))
        done = subprocess.run(
            COMMAND + words,
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
        )
        outcome = Outcome(done.returncode, done.stdout, done.stderr)
        report = f"`headrace {shlex.join(words)}` exited with {outcome.code}:\n{outcome.output}"
        assert not any(crash in outcome.output for crash in CRASHES), report
        if expect is not None:
            assert outcome.code in ([expect] if isinstance(expect, int) else expect), report
        return outcome

    @contextmanager
    def connect(self, database=None):
        """Open the database. DuckDB allows one process a file, so no command can run meanwhile."""
        file = self.root / (database or self.database)
        with duckdb.connect(file, config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("set TimeZone = 'UTC'")
            # A view over a file names it relative to the project.
            connection.execute("set file_search_path = ?", [str(self.root)])
            yield connection

    def query(self, sql, database=None):
        """Run any statements, and return the rows of the last as tuples."""
        with self.connect(database) as connection:
            return connection.execute(sql).fetchall()

    def artifact(self, name):
        return json.loads(self.read(f"target/{name}"))

    def manifest(self):
        return self.artifact("manifest.json")

    def results(self):
        """The entries of run_results.json by unique id."""
        return {row["unique_id"]: row for row in self.artifact("run_results.json")["results"]}

    def statuses(self):
        return {unique_id: row["status"] for unique_id, row in self.results().items()}
