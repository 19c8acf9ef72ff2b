"""From a command line and DBT_* variables to a command and the options that the user gave."""

import argparse
import os
import shlex
from collections.abc import Mapping
from typing import Any, NoReturn

from headrace import DBT_VERSION, __version__
from headrace.cli.options import GLOBAL, Command, Option
from headrace.cli.table import COMMANDS
from headrace.core import yaml
from headrace.core.errors import Failure, UsageError, suggestion
from headrace.core.files import read_text

_TRUE, _FALSE = ("1", "true", "t", "yes", "y", "on"), ("0", "false", "f", "no", "n", "off")
SWITCHES = ("switch", "ignored switch")


class Done(Exception):
    """The arguments asked only for this text, such as the help."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message[0].upper() + message[1:], hint=f"See `{self.prog} --help`.")

    def print_help(self, file: Any = None) -> NoReturn:
        from headrace.cli.help import examples

        self.description = f"{self.description}{examples(self.prog.partition(' ')[2])}"
        raise Done(self.format_help().rstrip())


def with_dotenv(env: Mapping[str, str], folder: str) -> Mapping[str, str]:
    """Add the variables of the nearest .env file. Those that are already set win."""
    while not os.path.isfile(path := os.path.join(folder, ".env")):
        if os.path.dirname(folder) == folder:
            return env
        folder = os.path.dirname(folder)
    from io import StringIO

    from dotenv import dotenv_values

    found = dotenv_values(stream=StringIO(read_text(path, path)))
    return {name: value for name, value in found.items() if value is not None} | dict(env)


def parse(
    arguments: list[str], env: Mapping[str, str], keywords: Mapping[str, Any]
) -> tuple[Command, dict[str, Any]]:
    """`keywords` are options given as Python values. They win over the arguments."""
    name, rest = _split(arguments)
    command = COMMANDS[name]
    parser = _Parser(
        f"headrace {name}",
        usage=f"headrace {name} [options]"
        + (f" [{command.argument[0]}]" if command.argument else ""),
        description=f"{command.help[0].upper()}{command.help[1:]}.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    if command.argument:
        parser.add_argument(command.argument[0], nargs="?", help=command.argument[1])
    options = (*command.options, *GLOBAL)
    helping = "-h" in rest or "--help" in rest
    used = {word.partition("=")[0].replace("--no-", "--", 1) for word in rest}
    used |= {f"-{letter}" for word in rest if word[:1] == "-" != word[1:2] for letter in word[1:]}
    common = parser.add_argument_group("options of every command")
    for option in options:
        # Declaring an option is slow, so only those on the command line are declared.
        if helping or not used.isdisjoint(option.spellings.split()):
            _declare(parser if option in command.options else common, option)
    parsed, unknown = parser.parse_known_args(rest)
    if unknown:
        known = [spelling for option in options for spelling in option.spellings.split()]
        hint = suggestion(unknown[0], known) or f"See `{parser.prog} --help`."
        if "--select" in known and not unknown[0].startswith("-"):
            hint = f"Did you mean '--select {unknown[0]}'?"
        raise UsageError(f"{name} does not take '{unknown[0]}'.", hint=hint)
    values = vars(parsed)
    if keywords:
        from headrace.cli.keywords import as_options

        values |= as_options(name, command, keywords)
    given: dict[str, Any] = {}
    for option in options:
        value = values[option.name] if option.name in values else _from_env(option, env)
        if value is not None and not option.kind.startswith("ignored"):
            is_yaml = option.kind == "yaml" and isinstance(value, str)
            given[option.name] = _mapping(option, value) if is_yaml else value
    if command.argument and command.argument[0] in values:
        given[command.argument[0]] = values[command.argument[0]]
    if given.get("select") and given.get("models"):
        raise UsageError("Give --select or --models, not both.")
    if given.get("threads", 1) < 1:
        raise UsageError("--threads must be at least 1.")
    which = {"ls": "list"}.get(name, name.split()[-1])
    return command, given | {"which": which, "invocation_command": f"dbt {shlex.join(arguments)}"}


def _split(arguments: list[str]) -> tuple[str, list[str]]:
    """Find the command, which global options may precede."""
    valued = {s for o in GLOBAL if o.kind not in SWITCHES for s in o.spellings.split()}
    early = {"-h", "--help", *(spelling for o in GLOBAL for spelling in o.spellings.split())}
    for index, word in enumerate(arguments):
        if word in ("--version", "-V", "-v"):
            raise Done(f"headrace {__version__} (runs dbt {DBT_VERSION} projects)")
        if word.startswith("-") and word.partition("=")[0].replace("--no-", "--") not in early:
            raise UsageError(f"Give a command before '{word}'.", hint="See `headrace --help`.")
        if word.startswith("-") or word == "help" or (index and arguments[index - 1] in valued):
            continue
        for length in (2, 1):
            if (name := " ".join(arguments[index : index + length])) in COMMANDS:
                rest = arguments[:index] + arguments[index + length :]
                return name, ["--help"] if arguments[0] == "help" else rest
        grouped = [name for name in COMMANDS if name.startswith(f"{word} ")]
        either = "' or '".join(grouped)
        hint = f"Did you mean '{either}'?" if grouped else suggestion(word, COMMANDS)
        raise UsageError(f"There is no command '{word}'.", hint=hint or "See `headrace --help`.")
    if arguments and {"-h", "--help", "help"}.isdisjoint(arguments):
        raise UsageError("Give a command.", hint="See `headrace --help`.")
    from headrace.cli.help import overview

    raise Done(overview())


def _declare(parser: Any, option: Option) -> None:
    settings: dict[str, Any] = {"dest": option.name, "help": option.help or argparse.SUPPRESS}
    if option.kind in SWITCHES:
        settings["action"] = argparse.BooleanOptionalAction
    elif option.kind == "words":
        settings |= {"action": "extend", "nargs": "+", "metavar": "WORD"}
    elif option.kind == "number":
        settings |= {"type": int, "metavar": "N"}
    elif option.choices:
        settings |= {"choices": option.choices, "type": str.lower}
    parser.add_argument(*option.spellings.split(), **settings)


def _from_env(option: Option, env: Mapping[str, str]) -> Any:
    name = option.name.upper()
    text = option.from_env and (env.get(f"DBT_ENGINE_{name}") or env.get(f"DBT_{name}"))
    if not text or option.kind.startswith("ignored"):
        return None
    allowed = _TRUE + _FALSE if option.kind == "switch" else option.choices
    if allowed and text.lower() not in allowed:
        raise UsageError(f"DBT_{name} must be one of {', '.join(allowed)}.")
    if option.kind == "switch":
        return text.lower() in _TRUE
    return text.split() if option.kind == "words" else text.lower() if allowed else text


def _mapping(option: Option, text: str) -> dict[str, Any]:
    flag = option.spellings.split()[0]
    hint = f"For example: {flag} '{{key: value}}', with a space after the colon."
    try:
        value = yaml.load(text, flag) or {}
    except Failure as failure:
        raise UsageError(f"{flag}: {failure}", hint=hint) from None
    if not isinstance(value, dict):
        raise UsageError(f"{flag} must be a YAML mapping.", hint=hint)
    return {str(key): item for key, item in value.items()}
