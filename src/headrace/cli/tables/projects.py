"""The commands that set up and maintain a project."""

from headrace.cli.options import Command

COMMANDS = {"deps": Command("deps", "install the project's packages")}
