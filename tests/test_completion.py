"""Shell completion, and the examples in --help."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from harness.project import COMMAND, Project
from headrace.cli.arguments import parse
from headrace.cli.completion import candidates
from headrace.cli.help import EXAMPLES
from headrace.cli.table import COMMANDS

# Each prints what the shell offers for the line in $LINE, whose last word is $WORD.
DRIVERS = {
    "bash": """
        eval "$(headrace completion bash)"
        COMP_LINE=$LINE COMP_POINT=${#LINE} _headrace headrace "${WORD##*:}"
        printf '%s\\n' "${COMPREPLY[@]/#/${WORD%"${WORD##*:}"}}"
    """,
    "zsh": """
        compdef() { }
        _describe() { print -rl -- ${${${(P)2}%%:model}//\\\\/} }
        eval "$(headrace completion zsh)"
        words=(${=LINE}) CURRENT=${#${=LINE}} PREFIX=$WORD
        _headrace
    """,
    "fish": "headrace completion fish | source; complete -C $LINE | cut -f1",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Project.example(tmp_path_factory.mktemp("completion"))
    shop.run("parse")
    return shop


def offered(project, line):
    found = candidates(f"headrace {line}", project.env, str(project.root))
    return sorted(each.partition("\t")[0] for each in found)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("bu", "build"),
        ("-t prod sou", "source"),
        ("docs ", "generate serve"),
        ("run --full", "--full-refresh"),
        ("test --full", ""),
        ("run --no-fu", "--no-full-refresh"),
        ("ls --output ", "json name path selector"),
        ("ls --log-level=w", "--log-level=warn"),
        ("run -s fct_", "fct_daily_revenue fct_orders"),
        ("run --select countries 2+fct_o", "2+fct_orders"),
        ("run --exclude tag:x,@dim_p", "tag:x,@dim_products"),
        ("build -s +exposure:new", "+exposure:newsletter"),
        ("lineage fct_orders.rev", "fct_orders.revenue"),
        ("run --state ", ""),
        ("show --inline 'select fr", ""),
        ("completion ", "bash fish zsh"),
    ],
)
def test_candidates(shop, line, expected):
    assert offered(shop, line) == expected.split()


def test_names_come_from_the_project_named_on_the_line(shop, project):
    assert offered(project, "run -s fct_o") == []
    assert offered(project, f"run --project-dir {shop.root} -s fct_o") == ["fct_orders"]


def test_a_name_that_a_shell_would_act_on_is_not_offered(project):
    nodes = {name: {"name": name, "resource_type": "model"} for name in ("a", "a$(b)", "a b")}
    project.write("target/manifest.json", json.dumps({"nodes": nodes}))
    assert offered(project, "run -s a") == ["a"]


@pytest.mark.parametrize("shell", DRIVERS)
@pytest.mark.parametrize(
    ("word", "expected"), [("+fct_o", "+fct_orders"), ("source:store.p", "source:store.products")]
)
def test_a_shell_runs_its_script(shop, tmp_path, shell, word, expected):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    command = tmp_path / "headrace"
    command.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    command.chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)}
    env |= {"LINE": f"headrace run -s {word}", "WORD": word}
    done = subprocess.run(
        [shell, "-c", DRIVERS[shell]], cwd=shop.root, env=env, capture_output=True, text=True
    )
    assert (done.stdout.split(), done.stderr) == ([expected], "")


def test_an_unknown_shell_is_an_error(project):
    assert "bash, zsh, fish" in project.run("completion tcsh", expect=2).stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_examples_that_parse(name):
    for line, _ in EXAMPLES[name]:
        command, _ = parse(shlex.split(line), {}, {})
        assert command.module == COMMANDS[name].module


def test_help_shows_the_examples(project):
    assert "headrace run -s orders+" in project.run("help run").stdout
