"""Every command, in the order in which --help lists them."""

from headrace.cli.tables import impact, projects, rules, running, shell, site

COMMANDS = running.COMMANDS | impact.COMMANDS | rules.COMMANDS | site.COMMANDS | projects.COMMANDS
COMMANDS |= shell.COMMANDS
