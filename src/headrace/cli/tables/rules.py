"""The commands that check a project against its rules."""

from headrace.cli.options import Command

COMMANDS: dict[str, Command] = {}
