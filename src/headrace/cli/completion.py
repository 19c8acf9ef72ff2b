"""What may come next on a command line, from the option tables and the last manifest."""

import os
import re
import shlex
from collections.abc import Mapping
from itertools import pairwise

import msgspec
from msgspec import Struct

from headrace.cli.arguments import SWITCHES
from headrace.cli.options import GLOBAL, Option
from headrace.cli.table import COMMANDS
from headrace.core.errors import Failure
from headrace.core.invocation import Invocation

# A name comes from the project, and goes to the shell unquoted.
_PLAIN = re.compile(r"[\w.:-]+")
# What precedes the name being typed: other parts of an intersection, and graph operators.
_LEAD = re.compile(r"(?:.*,)?(?:@|\d*\+)?")
_SELECTING = ("select", "exclude", "models")

Choices = dict[str, str]


class _Entry(Struct):
    name: str
    resource_type: str
    source_name: str = ""
    tags: list[str] = []
    columns: dict[str, msgspec.Raw] = {}


class _Saved(Struct):
    nodes: dict[str, _Entry] = {}
    sources: dict[str, _Entry] = {}
    exposures: dict[str, _Entry] = {}
    selectors: dict[str, msgspec.Raw] = {}


def candidates(line: str, env: Mapping[str, str], cwd: str) -> list[str]:
    """For the line up to the cursor: each whole word that fits, a tab and its description."""
    before, _, word = line.rpartition(" ")
    try:
        words = shlex.split(before)[1:]
    except ValueError:  # The cursor is inside quotes.
        return []
    lead = ""
    if word.startswith("--") and "=" in word:
        flag, _, word = word.partition("=")
        lead, words = f"{flag}=", [*words, flag]
    found = _Line(words, env, cwd).choices(word)
    return [
        f"{lead}{choice}\t{about}".rstrip()
        for choice, about in found.items()
        if choice.startswith(word)
    ]


class _Line:
    def __init__(self, words: list[str], env: Mapping[str, str], cwd: str) -> None:
        self._words, self._env, self._cwd = words, env, cwd
        self._options = {flag: option for option in GLOBAL for flag in option.spellings.split()}
        # The command so far, and the option whose value is being typed.
        self._name = ""
        self._open: Option | None = None
        for word in words:
            if word.startswith("-"):
                option = self._options.get(word)
                self._open = option if option and option.kind not in SWITCHES else None
            elif self._open:
                self._open = self._open if self._open.kind == "words" else None
            elif self._name not in COMMANDS:
                self._name = f"{self._name} {word}".lstrip()
                for option in COMMANDS[self._name].options if self._name in COMMANDS else ():
                    self._options |= dict.fromkeys(option.spellings.split(), option)

    def choices(self, word: str) -> Choices:
        if word.startswith("-"):
            return self._flags(word)
        if self._open:
            return dict.fromkeys(self._open.choices or (), "") or self._names(self._open.name, word)
        if self._name not in COMMANDS:
            return self._commands()
        if self._name == "completion":
            from headrace.commands.completion import SCRIPTS

            return dict.fromkeys(SCRIPTS, "")
        argument = COMMANDS[self._name].argument
        return self._names(argument[0], word) if argument else self._flags(word)

    def _commands(self) -> Choices:
        group = f"{self._name} ".lstrip()
        found: Choices = {}
        for name, command in COMMANDS.items():
            if name.startswith(group):
                found.setdefault(name.removeprefix(group).split()[0], command.help)
        return found

    def _flags(self, word: str) -> Choices:
        found: Choices = {}
        for option in self._options.values():
            flag = option.spellings.split()[0]
            if option.help:
                found[flag] = option.help
                if option.kind == "switch" and word.startswith("--no"):
                    found[f"--no-{flag[2:]}"] = ""
        return found

    def _names(self, field: str, word: str) -> Choices:
        if field not in (*_SELECTING, "selector", "subject", "column"):
            return {}
        saved = self._saved()
        built = [
            n for n in saved.nodes.values() if n.resource_type in ("model", "seed", "snapshot")
        ]
        found = {node.name: node.resource_type for node in built}
        if field == "selector":
            found = dict.fromkeys(saved.selectors, "")
        elif field in _SELECTING:
            found |= {f"tag:{tag}": "" for node in saved.nodes.values() for tag in node.tags}
            found |= {f"source:{s.source_name}.{s.name}": "" for s in saved.sources.values()}
            found |= {f"exposure:{exposure.name}": "" for exposure in saved.exposures.values()}
        elif "." in word or field == "column":
            found = {f"{node.name}.{column}": "" for node in built for column in node.columns}
        lead = match.group() if (match := _LEAD.match(word)) else ""
        return {lead + name: about for name, about in found.items() if _PLAIN.fullmatch(name)}

    def _saved(self) -> _Saved:
        from headrace.project.workspace import load_root_alone

        given = dict(pairwise(part for word in self._words for part in word.split("=", 1)))
        folder = given.get("--project-dir") or self._env.get("DBT_PROJECT_DIR") or ""
        options = {"project_dir": os.path.expanduser(folder) or None}
        try:
            root = load_root_alone(Invocation(options, self._env, self._cwd, lambda _: None))[1]
            target = given.get("--target-path") or self._env.get("DBT_TARGET_PATH")
            path = os.path.join(root.root, target or root.settings.target_path, "manifest.json")
            with open(path, "rb") as file:
                return msgspec.json.decode(file.read(), type=_Saved)
        except (Failure, OSError, msgspec.DecodeError):
            return _Saved()
