"""The commands that trace columns and judge changes."""

from headrace.cli.options import Command

COMMANDS: dict[str, Command] = {}
