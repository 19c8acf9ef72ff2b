"""--log-format json. The names, codes, levels and fields are those that dbt-core 1.11 prints."""

import json
from datetime import datetime

import pytest

from harness.project import Project

NODE_INFO = {
    *("materialized", "meta", "node_checksum", "node_finished_at", "node_name", "node_path"),
    *("node_relation", "node_started_at", "node_status", "resource_type", "unique_id"),
}
INFO = {"category", "code", "extra", "invocation_id", "level", "msg", "name", "pid", "thread", "ts"}


def events_of(project, arguments, **settings):
    outcome = project.run(f"{arguments} --log-format json", **settings)
    assert outcome.stderr == ""
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def named(events, name):
    return [event["data"] for event in events if event["info"]["name"] == name]


def about(events, node):
    return [e for e in events if e["data"].get("node_info", {}).get("node_name") == node]


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("troubled"))
    project.append("dbt_project.yml", "on-run-start: select 1\n")
    project.write("seeds/codes.csv", "id\n1\n")
    project.write(
        "models/orders.sql",
        """
        {{ config(meta={'team': 'finance'}) }}
        {% if execute %}{{ log('halfway', info=true) }}{% endif %} select 1 as id
        """,
    )
    project.write("models/broken.sql", "select missing_column")
    project.write("models/below.sql", "select * from {{ ref('broken') }}")
    project.write("tests/mild.sql", "{{ config(severity='warn') }} from {{ ref('orders') }}")
    project.write("tests/harsh.sql", "from {{ ref('codes') }}, range(3)")
    return project


@pytest.fixture(scope="module")
def build(troubled):
    env = {"DBT_ENV_CUSTOM_ENV_RUN": "nightly"}
    return events_of(troubled, "build --log-level debug", expect=1, env=env)


def test_every_event_has_dbts_envelope(build):
    assert (build[0]["info"]["name"], build[0]["data"]["log_version"]) == ("MainReportVersion", 3)
    assert (build[-1]["info"]["name"], build[-1]["data"]["success"]) == ("CommandCompleted", False)
    for event in build:
        assert event["info"].keys() == INFO
        assert event["info"]["extra"] == {"RUN": "nightly"}
        assert datetime.fromisoformat(event["info"]["ts"]).utcoffset().total_seconds() == 0
        assert "node_info" not in event["data"] or event["data"]["node_info"].keys() == NODE_INFO


@pytest.mark.parametrize(
    ("node", "name", "code", "level", "status"),
    [
        ("orders", "LogModelResult", "Q012", "info", "success"),
        ("codes", "LogSeedResult", "Q016", "info", "success"),
        ("broken", "LogModelResult", "Q012", "error", "error"),
        ("below", "SkippingDetails", "Q034", "info", "skipped"),
        ("mild", "LogTestResult", "Q007", "warn", "warn"),
        ("harsh", "LogTestResult", "Q007", "error", "fail"),
        ("shop-on-run-start-0", "LogHookEndLine", "Q033", "info", "success"),
    ],
)
def test_a_node_has_one_result_event(build, node, name, code, level, status):
    [event] = [each for each in about(build, node) if each["info"]["name"] == name]
    assert (event["info"]["code"], event["info"]["level"]) == (code, level)
    assert event["data"]["node_info"]["node_status"] == status


def test_a_models_events_come_in_order_and_describe_it(build):
    events = about(build, "orders")
    assert [e["info"]["name"] for e in events if e["info"]["name"] != "SQLQuery"] == [
        *("NodeStart", "LogStartLine", "JinjaLogInfo", "LogModelResult", "NodeFinished")
    ]
    assert any("select 1 as id" in data["sql"] for data in named(events, "SQLQuery"))
    info = events[-1]["data"]["node_info"]
    assert (info["materialized"], info["meta"]) == ("view", {"team": "finance"})
    assert info["node_relation"]["relation_name"] == '"shop"."main"."orders"'
    assert info["node_started_at"] < info["node_finished_at"]


def test_the_summary_counts_and_explains(build):
    stats = {"pass": 3, "warn": 1, "error": 2, "skip": 1, "noop": 0, "total": 7}
    assert named(build, "StatsLine") == [{"stats": stats}]
    failures = {data["name"]: data["num_failures"] for data in named(build, "LogTestResult")}
    assert failures == {"mild": 1, "harsh": 3}
    errors = {data["node_name"]: data["msg"] for data in named(build, "RunResultError")}
    assert "models/broken.sql:1" in errors["broken"]


def test_results_are_events_too_even_when_quiet(troubled):
    listed = events_of(troubled, "ls -q --resource-type model --output name")
    assert [event["data"]["msg"] for event in listed] == ["below", "broken", "orders"]
    [shown] = named(events_of(troubled, "show -q -s orders --output json"), "ShowNode")
    assert json.loads(shown["preview"]) == [{"id": 1}]
    [compiled] = named(events_of(troubled, "compile -s broken"), "CompiledNode")
    assert compiled["compiled"] == "select missing_column"


def test_an_error_that_stops_the_command_is_an_event(troubled):
    [error] = named(events_of(troubled, "run -t staging", expect=2), "MainEncounteredError")
    assert "staging" in error["exc"]


@pytest.mark.parametrize(
    ("flags", "is_json"),
    [
        ("--log-format json", True),
        ("--log-format-file json", True),
        ("--log-format json --log-format-file text", False),
    ],
)
def test_the_file_follows_the_terminal_unless_given_a_format(troubled, tmp_path, flags, is_json):
    troubled.run(f"run -s orders {flags} --log-path {tmp_path}")
    log = (tmp_path / "dbt.log").read_text()
    assert "select 1 as id" in log
    assert all(line.startswith('{"data"') for line in log.splitlines()) == is_json
