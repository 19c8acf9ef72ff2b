"""`headrace check`: formats, --store, custom rules and --online; and `headrace exposures`."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness.rules import OWNER, commit, found, git, names, with_orders

ROOT = Path(__file__).parents[1]


@pytest.fixture
def shop(project):
    return with_orders(project)


def test_formats_keep_project_text_as_text(shop):
    name = "a|b <img> %0A\\n::error::x"
    shop.write("models/m, n.yml", f'models: [{{name: fct_orders, columns: [{{name: "{name}"}}]}}]')
    command = "check --rule columns_without_descriptions --format"
    (annotation,) = [
        line for line in shop.run(f"{command} github", expect=1).lines if line[:2] == "::"
    ]
    assert annotation.startswith("::error file=models/m%2C n.yml,line=1,title=columns_without_")
    assert "%250A" in annotation
    assert r"`a\|b <img> %0A ::error::x`" in shop.run(f"{command} markdown", expect=1).stdout
    sarif = json.loads(shop.run(f"{command} sarif", expect=1).stdout)
    (result,) = sarif["runs"][0]["results"]
    assert (
        sarif["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
    )
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "models/m%2C%20n.yml"},
        "region": {"startLine": 1},
    }


def test_annotations_have_paths_from_the_repository(shop):
    git(shop, "init")
    (shop.root / "dbt").mkdir()
    for name in ("models", "dbt_project.yml"):
        (shop.root / name).rename(shop.root / "dbt" / name)
    text = shop.run("check --project-dir dbt --format github", expect=1).stdout
    assert "file=dbt/models/fct_orders.sql," in text


def test_store_writes_the_packages_tables_and_a_summary(shop):
    def rows(query):
        return shop.query(query.replace("fct_", "dbt_project_evaluator.fct_"))

    shop.write("models/m.yml", """models: [{name: fct_orders, columns: [{name: "it's\\\\"}]}]""")
    shop.run("check --store", expect=1)
    assert rows("select resource_name, model_type from fct_undocumented_models order by 1") == [
        ("fct_orders", "marts"),
        ("stg_orders", "staging"),
    ]
    assert rows("select column_name from fct_columns_without_descriptions") == [("it's\\",)]
    assert rows("select child from fct_root_models") == []
    assert rows("select total_models, test_coverage_pct from fct_test_coverage") == [(2, 0)]
    shop.write("models/m.yml", "models: [{name: fct_orders, description: x}]")
    shop.run("check --store --rule undocumented_models", expect=1)
    assert rows("from fct_evaluator_summary where rule like 'undocumented_%ls' and count > 0") == [
        ("undocumented_models", "documentation", "error", 1)
    ]
    assert rows("select count from fct_evaluator_summary where rule = 'root_models'") == [(0,)]


def test_store_does_not_replace_a_model(shop):
    shop.write("profiles.yml", shop.read("profiles.yml").replace("main", "dbt_project_evaluator"))
    shop.write("models/fct_root_models.sql", "select 1 as id")
    assert "would replace" in shop.run("check --store", expect=2).stderr


def test_a_python_rule(shop):
    shop.write(
        "checks/naming.py",
        '''
        from headrace.rules import Finding, rule

        @rule(severity="warn")
        def long_names(project, *, most: int = 50):
            """A model's name is too long."""
            for model in project.models:
                if len(model.name) > most and project.layer(model) == "marts":
                    yield Finding(model, f"{model.name} is long.", hint="Shorten it.")
        ''',
    )
    assert found(shop, "--rule long_names", 0) == []
    shop.write("headrace.yml", "check: {rules: {long_names: {most: 5}}}")
    assert found(shop, "--rule long_names", 0) == [("long_names", "fct_orders")]
    assert "| `most` | `int` | `50` |" in shop.run("check --explain long_names").stdout


def test_sql_checks(shop):
    shop.write(
        "checks/marts_are_tables.sql",
        """
        -- A mart is not a table.
        select name, materialization from all_models
        where layer = 'marts' and config.materialized = '"view"' and path like 'models/%'
        """,
    )
    shop.write(
        "checks/reads_sources.sql",
        """
        {{ config(severity='warn') }}
        select child_unique_id from {{ info_schema('edges') }}
        join {{ info_schema('sources') }} on unique_id = parent_unique_id
        """,
    )
    lines = shop.run("check --rule custom", expect=1).lines
    assert lines[0] == (
        "models/fct_orders.sql:1: error[marts_are_tables] 'fct_orders': A mart is not a table. "
        "(materialization=view)"
    )
    assert lines[2].startswith("models/stg_orders.sql:1: warning[reads_sources]")


def test_every_metadata_table_loads_and_is_documented(shop):
    from headrace.rules.metadata import TABLES

    shop.write(
        "models/m.yml", "models: [{name: fct_orders, columns: [{name: id, data_tests: [unique]}]}]"
    )
    shop.append("dbt_project.yml", "vars: {limits: {most: 1}}")
    counts = (
        f"select '{name}' as t, count(*) as n from {{{{ info_schema('{name}') }}}}"
        for name in TABLES
    )
    shop.write("checks/counts.sql", " union all ".join(counts))
    text = shop.run("check --rule counts", expect=1).stdout
    for name, count in {
        "models": 2,
        "data_tests": 1,
        "node_columns": 1,
        "edges": 3,
        "seeds": 0,
    }.items():
        assert f"(t={name}, n={count})" in text
    manual = (ROOT / "docs/check.md").read_text(encoding="utf-8")
    words = {word for name, table in TABLES.items() for word in (name, *table.columns.split())}
    assert {word for word in words if f"`{word}`" not in manual} == set()


@pytest.fixture
def server():
    """Answers with the status that the path names, and notes each path."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            self.send_response(int(self.path[1:]))
            self.send_header("Location", "/404")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked = []
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def test_urls_are_requested_only_with_online(project, server):
    urls = {
        f"e{n}": f"http://127.0.0.1:{server.server_port}/{n}" for n in (200, 302, 403, 410, 503)
    }
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # Held, but never listening.
        urls |= {"shut": f"http://127.0.0.1:{closed.getsockname()[1]}/", "file": "file:///nowhere"}
        entries = "".join(
            f"- {{name: {k}, type: ml, url: '{v}', {OWNER}}}\n" for k, v in urls.items()
        )
        project.write("models/e.yml", f"exposures:\n{entries}")
        project.run("check", expect=1)
        project.run("exposures")
        project.run("check --rule exposures_with_dead_url", expect=2)
        assert server.asked == []
        project.env["no_proxy"] = "*"
        assert names(project, "--rule exposures_with_dead_url --online") == ["e410", "e503", "shut"]
    assert sorted(server.asked) == ["/200", "/302", "/403", "/410", "/503"]


def test_the_exposure_review(project):
    def declare(maturity):
        project.write(
            "models/e.yml",
            f"""
            exposures:
              - name: churn
                type: ml
                owner: {{name: Growth}}
                maturity: {maturity}
              - {{name: sales, type: dashboard, maturity: high, description: x, url: u, {OWNER}}}
            """,
        )

    declare("medium")
    assert (
        json.loads(project.run("exposures --format json").stdout)["exposures"][0]["last_change"]
        is None
    )
    commit(project)
    declare("low")
    assert "uncommitted" in project.run("exposures --select exposure:churn").stdout
    commit(project, when="2021-03-04T12:00:00Z")
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in project.run("exposures").lines
    ]
    assert rows[2:] == [
        ["sales", "dashboard", "high", "Finance (finance@example.com)", "u", "2020-01-02", ""],
        [
            *("churn", "ml", "low", "Growth", "", "2021-03-04"),
            "exposures_without_description, exposures_without_url, exposures_without_owner",
        ],
    ]
