"""Read and play a `.case` file. `tests/cases/README.md` describes the format."""

import json
import os
import re
import shlex
from dataclasses import dataclass

from harness.observe import lines_of, observe

_HEADER = re.compile(r"^-- (\w+):\s*(.*?)\s*--$")


@dataclass
class Step:
    kind: str
    argument: str
    line: int
    body: str = ""


def read_case(path):
    """Return the text before the first step, and the steps."""
    preamble, steps = "", []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if match := _HEADER.match(line):
            steps.append(Step(match[1], match[2], number))
        elif steps:
            steps[-1].body += line + "\n"
        else:
            preamble += line + "\n"
    return preamble, steps


def differences(want, got, where):
    if isinstance(want, dict) and isinstance(got, dict):
        for key in sorted(want.keys() | got.keys()):
            yield from differences(want.get(key), got.get(key), f"{where} > {key}")
    elif want != got:
        yield f"{where}\n  want {json.dumps(want)}\n  got  {json.dumps(got)}"


class Player:
    """Each `_do_KIND` method plays one kind of step."""

    def __init__(self, path, project):
        self._path, self._project = path, project
        preamble, self._steps = read_case(path)
        self._clocks = " ".join(re.findall(r"^clock columns: (.*)$", preamble, re.M)).split()
        stated = any(step.kind == "exit" for step in self._steps)
        self._recording = None if stated else json.loads(path.with_suffix(".json").read_bytes())
        self._runs = 0
        self._last = None

    def play(self):
        for step in self._steps:
            try:
                getattr(self, f"_do_{step.kind}")(step)
            except Exception as error:
                error.add_note(f"{self._path}:{step.line}: -- {step.kind}: {step.argument} --")
                raise
        if self._recording is not None:
            assert self._runs == len(self._recording), "The recording has runs that the case lacks."

    def _do_file(self, step):
        self._project.write(step.argument, step.body.encode())

    def _do_bytes(self, step):
        escaped = step.body.encode().replace(b"\n", b"")
        self._project.write(step.argument, escaped.decode("unicode_escape").encode("latin-1"))

    def _do_rm(self, step):
        self._project.remove(step.argument)

    def _do_mv(self, step):
        old, new = step.argument.split()
        os.renames(self._project.root / old, self._project.root / new)

    def _do_env(self, step):
        name, value = step.argument.split("=", 1)
        self._project.env[name] = value

    def _do_sql(self, step):
        self._project.query(f"{step.argument}\n{step.body}")

    def _do_run(self, step):
        words = shlex.split(step.argument)
        if words[0] != "retry":
            # Results left by an earlier run must not pass for this one's.
            (self._project.root / "target/run_results.json").unlink(missing_ok=True)
        quiet = ["--quiet"] if words[0] in ("ls", "list") else []
        self._last = self._project.run(words + quiet, expect=None)
        self._runs += 1
        if self._recording is not None:
            label = f"{self._runs}: {step.argument}"
            seen = observe(self._project, words, self._last, self._clocks)
            found = list(differences(self._recording[label], seen, label))
            assert not found, "\n".join([*found, self._last.output])

    def _do_exit(self, step):
        code = self._last.code
        assert str(code) in step.argument.split(), f"exit {code}\n{self._last.output}"

    def _do_says(self, step):
        assert step.argument.lower() in self._last.output.lower(), self._last.output

    def _do_never(self, step):
        assert step.argument.lower() not in self._last.output.lower(), self._last.output

    def _do_query(self, step):
        want = [line for line in step.body.splitlines() if line.strip()]
        got = lines_of(self._project.query(step.argument))
        assert got == want, f"want {want}\ngot  {got}"
