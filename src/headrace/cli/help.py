"""What --help says beyond the option tables: the overview, and each command's examples."""

from headrace.cli.table import COMMANDS

_LIST = (
    ("ls -s +orders --output name", "everything that orders is built from"),
    ("ls -s state:modified --base main", "what differs from the branch main"),
)
# For each command: arguments, and what they do.
EXAMPLES = {
    "build": (
        ("build -s +orders", "orders and all that it reads, each with its tests"),
        ("build -s state:modified+ --base main", "what differs from main, and what lies below"),
    ),
    "run": (
        ("run -s orders+", "orders and every model below it"),
        ("run -s orders --full-refresh", "an incremental model, from scratch"),
    ),
    "test": (
        ("test -s orders", "the tests of one model"),
        ("test -s test_type:unit", "only the unit tests"),
    ),
    "seed": (("seed -s countries --show", "load one file, and print a sample"),),
    "snapshot": (("snapshot -s tag:hourly", "the snapshots that have a tag"),),
    "retry": (("retry", "after a fix, run what failed and what was skipped"),),
    "parse": (("parse --warn-error", "fail on any warning; opens no database"),),
    "list": _LIST,
    "ls": _LIST,
    "compile": (
        ("compile -s orders", "print a model's SQL"),
        ("compile --inline \"{{ ref('orders') }}\"", "render any template"),
    ),
    "show": (
        ("show -s orders --limit 20", "a model's first rows; builds nothing"),
        ("show --inline \"select count(*) from {{ ref('orders') }}\"", "any query"),
    ),
    "run-operation": (("run-operation grant_read --args '{role: analyst}'", "a macro"),),
    "source freshness": (("source freshness -s source:store", "the tables of one source"),),
    "clone": (("clone --state ../prod/target", "start from production's tables"),),
    "lineage": (
        ("lineage orders.revenue", "where a column comes from, and where it goes"),
        ("lineage orders --depth 1 --format mermaid", "a model's neighbours, as a diagram"),
    ),
    "impact": (
        ("impact --base main", "what this branch's changes affect"),
        ("impact --column orders.revenue", "what reads a column"),
    ),
    "check": (
        ("check --update-baseline", "accept today's findings, so only new ones fail"),
        ("check --explain all", "every rule, with its options"),
    ),
    "exposures": (("exposures --format markdown", "a table to paste into a review"),),
    "docs generate": (("docs generate --empty-catalog --no-compile", "docs with no warehouse"),),
    "docs serve": (("docs serve --port 8001", "after docs generate"),),
    "deps": (
        ("deps", "the versions in package-lock.yml"),
        ("deps --add-package dbt-labs/dbt_utils@1.3.0", "add a package, and install it"),
    ),
    "clean": (("clean", "start afresh; no table is touched"),),
    "debug": (("debug --connection -t prod", "whether a target can connect"),),
    "init": (("init shop", "a project in ./shop, on DuckDB"),),
    "completion": (
        ("completion bash", 'in ~/.bashrc: eval "$(headrace completion bash)"'),
        ("completion zsh", 'in ~/.zshrc, after compinit: eval "$(headrace completion zsh)"'),
        ("completion fish", "in config.fish: headrace completion fish | source"),
    ),
}
_SELECTING = """

selecting:
  orders      one node             tag:daily       nodes that have a tag
  +orders     with all it reads    models/staging  nodes in a folder
  orders+     with all below it    a b, a,b        either; both"""


def examples(name: str) -> str:
    text = "\n".join(f"  # {about}\n  headrace {line}" for line, about in EXAMPLES.get(name, ()))
    selects = any(option.name == "select" for option in COMMANDS[name].options)
    return (text and f"\n\nexamples:\n{text}") + (_SELECTING if selects else "")


def overview() -> str:
    listed = "\n".join(f"  {name:<18}{command.help}" for name, command in COMMANDS.items())
    return f"""usage: headrace COMMAND [options]

Runs a dbt project, with dbt's commands and flags.

  In a dbt project:  headrace build
  With none yet:     headrace init shop

commands:
{listed}

`headrace COMMAND --help` gives a command's examples and options."""
