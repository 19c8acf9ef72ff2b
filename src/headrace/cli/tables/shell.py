"""The command that sets up a shell."""

from headrace.cli.options import Command

COMMANDS = {
    "completion": Command(
        "completion",
        "print a script that completes commands, options and node names",
        argument=("shell", "bash, zsh or fish"),
    ),
}
