"""The commands that set up and maintain a project."""

from headrace.cli.options import Command

COMMANDS: dict[str, Command] = {}
