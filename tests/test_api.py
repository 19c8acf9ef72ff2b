"""The Python API, in this process."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.project import Project
from headrace.api import Failure, Manifest, Runner, UsageError, dbtRunner


def runner(project, env=None, **settings):
    return Runner(cwd=project.root, env=project.env | (env or {}), echo=False, **settings)


def statuses(ran):
    assert ran.exception is None
    return {result.node.name: result.status for result in ran.result}


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


def meeting(count):
    """A callback that holds each run until all are about to start their nodes."""
    barrier = threading.Barrier(count, timeout=60)
    return lambda event: event.info.name == "ConcurrencyLine" and barrier.wait()


@pytest.fixture
def orders(project):
    project.write("models/orders.sql", "select {{ var('id', 1) }} as id")
    project.write("models/below.sql", "select * from {{ ref('orders') }}")
    return project


class TestResults:
    def test_each_command_returns_what_dbt_does(self, shop):
        invoke = runner(shop).invoke
        built = invoke(["build"])
        assert built.success
        assert {r.unique_id: r.status for r in built.result.results} == shop.statuses()
        assert built.result.args["which"] == "build"
        assert invoke(["ls", "-s", "fct_orders", "--resource-type", "model"]).result == [
            "shop.marts.finance.fct_orders"
        ]
        manifest = invoke(["parse"]).result
        assert manifest.nodes["model.shop.fct_orders"].config["materialized"] == "incremental"
        catalog = invoke(["docs", "generate"]).result
        assert catalog.nodes["model.shop.fct_orders"].columns["order_id"].index == 1
        compiled = invoke(["compile", "--inline", "select {{ 1 + 1 }}"]).result[0]
        assert compiled.node.compiled_code == "select 2"
        shown = invoke(["show", "--inline", "select 'a' as letter"]).result[0].agate_table
        assert [row["letter"] for row in shown.rows] == ["a"]
        fresh = invoke(["source", "freshness", "-s", "source:store.orders"]).result[0]
        assert (fresh.snapshotted_at - fresh.max_loaded_at).total_seconds() == fresh.age
        assert statuses(invoke(["run-operation"], macro="cents_to_euros", args={"cents": "1"}))
        assert invoke(["debug"]).result is True
        for command in ("deps", "clean", "--version"):
            done = invoke([command])
            assert (done.success, done.result, done.exception) == (True, None, None)

    def test_a_failed_node_is_a_result_and_can_be_retried(self, orders):
        ran = runner(orders).invoke(["run"], vars={"id": "missing"})
        assert not ran.success
        assert statuses(ran) == {"orders": "error", "below": "skipped"}
        again = runner(orders).invoke(["retry"], vars={"id": 2})
        assert statuses(again) == {"orders": "success", "below": "success"}

    def test_a_command_that_cannot_run_gives_an_exception(self, orders):
        orders.write("models/lost.sql", "select * from {{ ref('ordrs') }}")
        ran = runner(orders).invoke(["run"])
        assert (ran.success, ran.result) == (False, None)
        assert isinstance(ran.exception, Failure)
        assert ran.exception.diagnostic.file == "models/lost.sql"

    def test_what_a_template_prints_is_output_and_not_a_listed_node(self, orders):
        orders.write("models/loud.sql", "{{ print('hello') }} select 1")
        ran = runner(orders).invoke(["ls", "--output", "name", "-s", "loud"])
        assert (ran.result, ran.output) == (["loud"], "hello\nloud")

    def test_secrets_are_masked(self, orders):
        secret = {"DBT_ENV_SECRET_KEY": "hunter22"}
        orders.write("models/leak.sql", "select hunter22")
        events = []
        ran = runner(orders, secret, callbacks=[events.append]).invoke(["run", "-s", "leak"])
        assert "*****" in ran.result[0].message
        assert "hunter22" not in repr(events)
        stopped = runner(orders, secret).invoke(["run", "-t", "hunter22"])
        assert "*****" in str(stopped.exception)

    def test_it_prints_as_the_command_does_unless_told_not_to(self, orders, capsys):
        runner(orders).invoke(["ls"])
        assert capsys.readouterr() == ("", "")
        dbtRunner(cwd=orders.root, env=orders.env).invoke(["ls", "-s", "below"])
        out, err = capsys.readouterr()
        assert out == "shop.below\n"
        assert "Found 2 models" in err


class TestKeywords:
    def test_they_win_over_arguments(self, orders):
        ran = runner(orders).invoke(
            ["run", "-s", "below", "-t", "ci"],
            select="orders",
            target="prod",
            vars={"id": 7},
            project_dir=orders.root,
            send_anonymous_usage_stats=False,
        )
        assert statuses(ran) == {"orders": "success"}
        assert orders.query("select id from prod.orders") == [(7,)]

    @pytest.mark.parametrize(
        ("keywords", "says"),
        [
            ({"selct": ["orders"]}, "does not take the keyword 'selct'"),
            ({"full_refresh": "false"}, "wrong type"),
            ({"threads": 0}, "at least 1"),
            ({"log_level": "loud"}, "must be one of"),
        ],
    )
    def test_a_wrong_one_runs_nothing(self, orders, keywords, says):
        ran = runner(orders).invoke(["run"], **keywords)
        assert isinstance(ran.exception, UsageError)
        assert says in str(ran.exception)
        assert not orders.database.exists()


class TestCallbacks:
    def test_they_get_every_level_with_fields_as_attributes(self, orders):
        events = []
        runner(orders, callbacks=[events.append]).invoke(["run", "--quiet"])
        assert [
            (event.data.node_info.node_name, event.data.run_result.status)
            for event in events
            if event.info.name == "NodeFinished"
        ] == [("orders", "success"), ("below", "success")]
        assert (events[-1].info.name, events[-1].data.success) == ("CommandCompleted", True)

    def test_one_that_raises_stops_the_run_and_leaves_it_retriable(self, orders):
        problem = ValueError("no more")

        def callback(event):
            if event.info.name == "NodeFinished":
                raise problem

        ran = runner(orders, callbacks=[callback]).invoke(["run"])
        assert (ran.success, ran.exception) == (False, problem)
        assert statuses(runner(orders).invoke(["retry"])) == {"below": "success"}


class TestReusedManifest:
    def test_it_stands_in_for_the_files_and_is_left_unchanged(self, shop):
        manifest = runner(shop).invoke(["parse"]).result
        assert isinstance(manifest, Manifest)
        before = repr(manifest.sections())
        cache = (shop.root / "target/headrace.cache").stat().st_size
        for folder in ("models", "macros"):
            shutil.rmtree(shop.root / folder)
        for _ in range(2):
            built = runner(shop, manifest=manifest).invoke(["build"])
            assert built.success
            assert statuses(built)["fct_orders"] == "success"
        assert repr(manifest.sections()) == before
        assert (shop.root / "target/headrace.cache").stat().st_size >= cache

    def test_a_callers_edit_takes_effect(self, orders):
        manifest = runner(orders).invoke(["parse"]).result
        manifest.nodes["model.shop.orders"].raw_code = "select 5 as id"
        runner(orders, manifest=manifest).invoke(["run"])
        assert orders.query("select id from below") == [(5,)]

    @pytest.mark.parametrize(
        ("keywords", "env", "table"),
        [
            ({"target": "prod"}, {}, "prod.a_b"),
            ({"vars": {"first": "x"}}, {}, "main.x_b"),
            ({}, {"SECOND": "y"}, "main.a_y"),
        ],
    )
    def test_it_is_not_used_where_it_would_build_the_wrong_table(
        self, project, keywords, env, table
    ):
        alias = "var('first', 'a') ~ '_' ~ env_var('SECOND', 'b')"
        project.write("models/named.sql", f"{{{{ config(alias={alias}) }}}} select 1 as id")
        manifest = runner(project).invoke(["parse"]).result
        runner(project, env, manifest=manifest).invoke(["run"], **keywords)
        tables = "select table_schema || '.' || table_name from information_schema.tables"
        assert project.query(tables) == [(table,)]


class TestAtOnce:
    def test_two_projects_keep_their_own_folder_and_environment(self, tmp_path):
        before = os.getcwd(), dict(os.environ)
        projects, meet = [Project.create(tmp_path / name) for name in "ab"], meeting(2)
        for project in projects:
            project.write("data/own.csv", f"place\n{project.root.name}\n")
            project.write(
                "models/mine.sql",
                """
                {{ config(materialized='external', location='mine.parquet') }}
                select place, '{{ env_var("WHO") }}' as who from 'data/own.csv'
                """,
            )
        runners = [runner(p, {"WHO": p.root.name.upper()}, callbacks=[meet]) for p in projects]
        ran = together(*(lambda each=each: each.invoke(["run"]) for each in runners))
        assert list(map(statuses, ran)) == [{"mine": "success"}] * 2
        assert [p.query("from mine") for p in projects] == [[("a", "A")], [("b", "B")]]
        assert (os.getcwd(), dict(os.environ)) == before

    def test_two_targets_build_in_one_file(self, shop):
        invoke = runner(shop, callbacks=[meeting(2)]).invoke
        ran = together(
            *(lambda t=t: invoke(["build"], target=t, target_path=t) for t in ("ci", "prod"))
        )
        assert [(each.success, each.exception) for each in ran] == [(True, None)] * 2
        rows = [shop.query(f"from {target}.fct_orders order by all") for target in ("ci", "prod")]
        assert rows[0] == rows[1] != []

    def test_runs_share_a_manifest_and_a_new_schema(self, project):
        for number in range(4):
            project.write(f"models/m{number}.sql", f"select {number} as id")
        manifest = runner(project).invoke(["parse", "-t", "ci"]).result
        invoke = runner(project, manifest=manifest, callbacks=[meeting(4)]).invoke
        ran = together(*(lambda n=n: invoke(["run", "-t", "ci", "-s", f"m{n}"]) for n in range(4)))
        assert list(map(statuses, ran)) == [{f"m{n}": "success"} for n in range(4)]
        assert project.query("from ci.m0, ci.m1, ci.m2, ci.m3") == [(0, 1, 2, 3)]

    @pytest.mark.parametrize(
        "sql",
        [
            "select * from 'data/own.csv'",
            "{{ config(post_hook=\"copy (select 1) to 'out.csv'\") }} select 1",
        ],
    )
    def test_a_file_in_the_process_folder_is_never_taken_for_the_projects(
        self, tmp_path, monkeypatch, sql
    ):
        ours, other = (Project.create(tmp_path / name) for name in "ab")
        for project in (ours, other):
            project.write("data/own.csv", f"place\n{project.root.name}\n")
        ours.write("models/mine.sql", sql)
        monkeypatch.chdir(other.root)
        assert "DuckDB would take" in runner(ours).invoke(["run"]).result[0].message
        assert not (other.root / "out.csv").exists()
        monkeypatch.chdir(ours.root)
        assert runner(ours).invoke(["run"]).success
