"""The commands that document a project."""

from headrace.cli.options import Command

COMMANDS: dict[str, Command] = {}
