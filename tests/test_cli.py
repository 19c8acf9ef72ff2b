"""The command line as users and scripts meet it: flags, variables, streams, errors, terminals."""

import json
import re

import pytest

from harness.project import CHECKOUT
from harness.terminal import on_terminal, without_escapes
from headrace import __version__
from headrace.cli.options import GLOBAL
from headrace.cli.table import COMMANDS


@pytest.fixture
def orders(project):
    project.write("models/orders.sql", "select {{ var('id', 1) }} as id")
    return project


@pytest.fixture
def troubled(orders):
    """One model that builds, one that fails, its child, and a test that warns."""
    orders.write("models/broken.sql", "select missing_column from {{ ref('orders') }}")
    orders.write("models/below.sql", "select * from {{ ref('broken') }}")
    orders.write("tests/mild.sql", "{{ config(severity='warn') }} from {{ ref('orders') }}")
    return orders


def schema_of_orders(project, arguments="", **options):
    listed = project.run(f"{arguments} --output json --output-keys schema", **options)
    return json.loads(listed.stdout)["schema"]


class TestFlags:
    @pytest.mark.parametrize(
        "arguments", ["--target ci ls", "ls --target ci", "ls --target=ci", "-q -t ci list"]
    )
    def test_a_global_flag_goes_before_or_after_the_command(self, orders, arguments):
        assert schema_of_orders(orders, arguments) == "ci"

    def test_a_value_that_is_also_a_command_is_not_taken_for_one(self, orders):
        orders.run("--target-path build parse")
        assert (orders.root / "build/manifest.json").exists()
        assert not orders.database.exists()

    @pytest.mark.parametrize(
        "selection", ["-s a b", "-s 'a b'", "-s a --select b", "-m a b", "-qs a b"]
    )
    def test_ways_to_name_several_nodes(self, project, selection):
        for name in "abc":
            project.write(f"models/{name}.sql", "select 1")
        assert project.run(f"ls {selection}").lines == ["shop.a", "shop.b"]

    @pytest.mark.parametrize("value", ["{id: 7}", "id: 7", '{"id": 7}'])
    def test_vars_are_yaml_or_json(self, orders, value):
        assert orders.run(["compile", "-s", "orders", "--vars", value]).lines == ["select 7 as id"]

    def test_flags_that_only_tune_dbt_are_accepted(self, orders):
        flags = "--no-send-anonymous-usage-stats --no-version-check --printer-width 90"
        assert orders.run(f"{flags} ls --no-populate-cache").lines == ["shop.orders"]

    def test_the_project_is_found_from_a_subfolder_or_by_flag(self, orders, tmp_path_factory):
        assert orders.run("ls", cwd=orders.root / "models").lines == ["shop.orders"]
        elsewhere = tmp_path_factory.mktemp("elsewhere")
        assert orders.run(["ls", "--project-dir", orders.root], cwd=elsewhere).lines == [
            "shop.orders"
        ]
        assert list(elsewhere.iterdir()) == []


class TestVariables:
    @pytest.mark.parametrize("name", ["DBT_TARGET", "DBT_ENGINE_TARGET"])
    def test_a_variable_sets_a_flag_and_the_flag_wins(self, orders, name):
        assert schema_of_orders(orders, "ls", env={name: "ci"}) == "ci"
        assert schema_of_orders(orders, "ls -t prod", env={name: "ci"}) == "prod"

    def test_flag_beats_variable_beats_project_file(self, orders):
        def writes_manifest(arguments, env):
            manifest = orders.root / "target/manifest.json"
            manifest.unlink(missing_ok=True)
            orders.run(arguments, env=env)
            return manifest.exists()

        orders.append("dbt_project.yml", "flags: {write_json: false}\n")
        assert not writes_manifest("parse", {})
        assert writes_manifest("parse", {"DBT_WRITE_JSON": "True"})
        assert not writes_manifest("parse --no-write-json", {"DBT_WRITE_JSON": "1"})

    def test_paths(self, orders):
        orders.run("parse", env={"DBT_TARGET_PATH": "out", "DBT_LOG_PATH": "notes"})
        assert (orders.root / "out/manifest.json").exists()
        assert "Found 1 model" in orders.read("notes/dbt.log")

    def test_a_value_that_is_not_allowed_names_the_variable(self, orders):
        assert "DBT_FAIL_FAST" in orders.run("run", env={"DBT_FAIL_FAST": "maybe"}, expect=2).stderr


class TestExitCodes:
    def test_a_failed_node_is_1(self, troubled):
        troubled.run("build", expect=1)
        assert troubled.statuses() == {
            "model.shop.orders": "success",
            "model.shop.broken": "error",
            "model.shop.below": "skipped",
            "test.shop.mild": "warn",
        }

    def test_a_warning_is_0_unless_warnings_are_errors(self, troubled):
        troubled.run("build -s orders")
        troubled.run("build -s orders --warn-error", expect=1)

    @pytest.mark.parametrize(
        ("arguments", "says"),
        [
            ("--target prod", "command"),
            ("biuld", "Did you mean 'build'?"),
            ("source", "Did you mean 'source freshness'?"),
            ("run --selct orders", "Did you mean '--select'?"),
            ("run -s ordrs", "Did you mean 'orders'?"),
            ("ls -s tga:daily", "Did you mean 'tag'?"),
            ("run --threads many", "--threads"),
            ("run --threads 0", "at least 1"),
            ("run --vars id:7", "a space after the colon"),
            ("run --target staging", "dev, ci, prod"),
            ("run --project-dir nowhere", "There is no dbt_project.yml"),
            ("ls -s state:modified", "--state"),
        ],
    )
    def test_a_command_that_cannot_run_is_2_and_says_why(self, orders, arguments, says):
        outcome = orders.run(arguments, expect=2)
        assert says in outcome.stderr
        assert outcome.stdout == ""
        assert not orders.database.exists()


class TestStreams:
    def test_ls_prints_only_json_on_stdout(self, troubled):
        outcome = troubled.run("ls --output json -s orders --debug")
        assert [json.loads(line)["name"] for line in outcome.lines] == ["orders", "mild"]
        assert "Found 3 models" in outcome.stderr

    def test_show_prints_only_rows_on_stdout(self, orders):
        outcome = orders.run("show -s orders --output json")
        assert json.loads(outcome.stdout) == {"node": "orders", "show": [{"id": 1}]}

    def test_a_build_logs_to_stderr_without_escape_codes(self, troubled):
        troubled.env.pop("NO_COLOR")
        outcome = troubled.run("build", expect=1)
        assert outcome.stdout == ""
        assert "\x1b" not in outcome.stderr
        assert "PASS=1 WARN=1 ERROR=1 SKIP=1" in outcome.stderr.splitlines()[-1]

    def test_quiet_leaves_errors_and_results(self, troubled):
        assert troubled.run("run -q -s orders").output == ""
        assert troubled.run("ls -q -s below").output == "shop.below\n"
        stderr = troubled.run("run -q", expect=1).stderr
        assert "missing_column" in stderr
        assert "Found" not in stderr

    def test_json_logs_are_one_object_a_line(self, troubled):
        events = list(map(json.loads, troubled.run("build --log-format json", expect=1).lines))
        nodes = [event["data"]["node_info"] for event in events if "node_info" in event["data"]]
        assert {node["unique_id"]: node["node_status"] for node in nodes} == troubled.statuses()
        ids = {event["info"]["invocation_id"] for event in events}
        assert ids == {troubled.manifest()["metadata"]["invocation_id"]}

    def test_statements_go_to_the_log_file_and_with_debug_to_stderr(self, orders):
        assert "select 1 as id" not in orders.run("run").stderr
        assert "select 1 as id" in orders.read("logs/dbt.log")
        assert "select 1 as id" in orders.run("run --debug").stderr


class TestHelp:
    def test_version(self, project):
        assert project.run("--version").stdout.startswith(f"headrace {__version__} ")

    def test_help_lists_every_command_and_needs_no_project(self, project):
        project.remove("dbt_project.yml")
        listed = re.findall(r"^  (\S+(?: \S+)?)  ", project.run("--help").stdout, re.M)
        assert set(COMMANDS) <= set(listed)

    @pytest.mark.parametrize("name", COMMANDS)
    def test_a_command_lists_its_options(self, project, name):
        outcome = project.run(f"{name} --help")
        assert outcome.stderr == ""
        for option in (*COMMANDS[name].options, *GLOBAL):
            assert not option.help or option.spellings.split()[0] in outcome.stdout

    def test_the_manual_has_every_command_and_global_option(self):
        manual = (CHECKOUT / "docs/commands.md").read_text(encoding="utf-8")
        names = [*COMMANDS, *(option.spellings.split()[0] for option in GLOBAL if option.help)]
        assert [name for name in names if not re.search(f"`{name}[` ]", manual)] == []


class TestErrors:
    @pytest.mark.parametrize(
        ("faulty_line", "code", "says"),
        [
            ("from {{ ref('ordrs') }}", 2, "hint: Did you mean 'orders'?"),
            ("{% if true %}", 2, "endif"),
            ("{{ 1 / 0 }}", 2, "division by zero"),
            ("{{ env_var('NOT_SET_ANYWHERE') }}", 2, "'NOT_SET_ANYWHERE' is required"),
            ("{{ var('missing') }}", 1, "--vars"),
            ("{{ config(materialized='tabel') }}", 1, "hint: Did you mean 'table'?"),
        ],
    )
    def test_a_model_error_shows_file_line_and_source(self, orders, faulty_line, code, says):
        orders.write("models/faulty.sql", f"select\n  1\n{faulty_line}\n")
        stderr = orders.run("run", expect=code).stderr
        assert f"--> models/faulty.sql:3\n     3 | {faulty_line}\n" in stderr
        assert says in stderr

    def test_a_yaml_error_shows_its_line(self, orders):
        orders.write("models/orders.yml", "models:\n  - name: orders\n   columns: []\n")
        stderr = orders.run("parse", expect=2).stderr
        assert "--> models/orders.yml:3\n     3 |    columns: []\n" in stderr

    def test_a_misspelt_test_gets_the_nearest_name(self, orders):
        columns = "    columns:\n      - name: id\n        data_tests: [uniqe]\n"
        orders.write("models/orders.yml", f"models:\n  - name: orders\n{columns}")
        stderr = orders.run("build", expect=(1, 2)).stderr
        assert "--> models/orders.yml:5" in stderr
        assert "Did you mean 'unique'?" in stderr

    def test_an_error_in_a_macro_shows_the_macro(self, orders):
        orders.write("macros/half.sql", "{% macro half() %}\n{{ 1 / 0 }}\n{% endmacro %}\n")
        orders.write("models/faulty.sql", "select {{ half() }}")
        stderr = orders.run("parse", expect=2).stderr
        assert "--> macros/half.sql:2" in stderr
        assert "models/faulty.sql" in stderr

    def test_a_database_error_points_to_the_model_and_its_compiled_code(self, troubled):
        stderr = troubled.run("run", expect=1).stderr
        assert "--> models/broken.sql:1" in stderr
        compiled = re.search(r"compiled code at (\S+)", stderr)[1]
        assert troubled.read(compiled) == 'select missing_column from "shop"."main"."orders"'


class TestTerminal:
    def test_progress_is_live_and_failures_come_last(self, troubled):
        code, written = on_terminal(troubled, "build")
        assert code == 1
        assert "\x1b[32mOK" in written
        assert "\x1b[31mERROR" in written
        assert written.rindex("\x1b[?25h") > written.rindex("\x1b[?25l"), "The cursor is hidden."
        text = without_escapes(written)
        assert re.search(r"━.* 4/4", text)
        order = ["[4/4]", "Warning in test mild", "Database error in model broken", "Done. PASS=1"]
        assert sorted(order, key=text.index) == order
        assert text.rindex("━") < text.index("Warning in test mild")

    @pytest.mark.parametrize(("flag", "env"), [("--no-use-colors", {}), ("", {"NO_COLOR": "1"})])
    def test_colour_can_be_turned_off(self, troubled, flag, env):
        _, written = on_terminal(troubled, f"build {flag}", env)
        assert "ERROR [" in written
        assert not re.search(r"\x1b\[(\d+;)*(3[1-8]|9\d)[;m]", written)

    def test_quiet_draws_nothing(self, orders):
        assert on_terminal(orders, "build --quiet") == (0, "")
