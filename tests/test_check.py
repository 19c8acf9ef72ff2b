"""`headrace check`: settings, exemptions, the baseline and narrowing."""

import json
import shutil
from pathlib import Path

import pytest

from harness.rules import commit, found, names, with_orders

ROOT = Path(__file__).parents[1]


@pytest.fixture
def shop(project):
    return with_orders(project)


def test_text_gives_place_reason_remedy_and_summary_without_touching_anything(shop):
    text = shop.run("check", expect=1).stdout
    assert "models/fct_orders.sql:1: error[undocumented_models] 'fct_orders' has no d" in text
    assert "description.\n  hint: Add a `description`" in text
    assert "Coverage of 2 models: 0% tested, 0% described." in text
    assert "required_tags" not in text
    assert not shop.database.exists()
    assert not (shop.root / "target/manifest.json").exists()


def test_the_example_passes(project):
    ignored = shutil.ignore_patterns("target", "logs", "*.duckdb")
    shutil.copytree(ROOT / "examples/shop", project.root, dirs_exist_ok=True, ignore=ignored)
    assert "No findings" in project.run("check").stdout


def test_severity_scope_and_options(shop):
    shop.write(
        "headrace.yml",
        """
        check:
          rules:
            fct_undocumented_models: {severity: warn, exclude: stg_orders}
            undocumented_sources: off
            required_tags:
              - {select: fct_orders, all_of: [daily], severity: info}
              - {resource_types: source, severity: warn}
            required_meta: off
        """,
    )
    rules = "--rule undocumented_models required_tags"
    assert sorted(found(shop, rules, 0)) == [
        ("required_tags", "fct_orders"),
        ("required_tags", "orders"),
        ("undocumented_models", "fct_orders"),
    ]
    shop.run(f"check {rules} --warn-error", expect=1)
    assert "undocumented_sources" not in shop.run("check", expect=1).stdout
    assert names(shop, "--rule undocumented_sources") == ["raw"]


def test_the_packages_own_switches_apply(shop):
    shop.append(
        "dbt_project.yml",
        """
        models:
          dbt_project_evaluator:
            +enabled: false
            marts: {documentation: {+enabled: false, fct_undocumented_models: {+enabled: true}}}
        data_tests:
          dbt_project_evaluator: {+severity: "{{ env_var('LEVEL', 'warn') }}"}
        """,
    )
    assert {rule for rule, _ in found(shop, "--rule documentation", 0)} == {"undocumented_models"}
    shop.run("check --rule documentation", env={"LEVEL": "error"}, expect=1)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("headrace.yml", "check:\n  rules:\n    root_modles: warn", "headrace.yml:3"),
        ("headrace.yml", "check: {rules: {root_models: warning}}", "Did you mean 'warn'"),
        ("headrace.yml", "check: {rules: {required_tags: {allof: [a]}}}", "Did you mean 'all_of'"),
        ("headrace.yml", "check: {rules: {size_limit: {at_most: many}}}", "size_limit.at_most"),
        ("headrace.yml", "check: {rules: {required_meta: error}}", "needs the option 'keys'"),
        ("headrace.yml", "check: {rules: {name_pattern: {pattern: (}}}", "regular expression"),
        ("headrace.yml", "check: {rules: {root_models: {select: 'tga:x'}}}", "headrace.yml:1"),
        ("headrace.yml", "check: {exemptions: [{rule: root_models, match: a}]}", "reason"),
        ("headrace-baseline.json", "<<<<<<< ours", "damaged"),
        ("headrace-baseline.json", '{"version": 2, "other": 1}', "version 2"),
        ("models/m.yml", "models: [{name: fct_orders, meta: {headrace: {exempt: [no]}}}]", "m.yml"),
        (
            "seeds/dbt_project_evaluator_exceptions.csv",
            "fct_name,column_name,id_to_exclude\nfct_root_models,parent,x",
            "csv:2",
        ),
        ("checks/bad.py", "import os\nos.nope", "checks/bad.py:2"),
        ("checks/bad.sql", "select\n  nope from all_models", "checks/bad.sql:2"),
        ("checks/bad.sql", "select * from {{ info_schema('model') }}", "Did you mean 'models'"),
        ("checks/bad.sql", "select * from read_text('dbt_project.yml')", "disabled"),
        ("checks/bad.sql", "drop table all_models", "one SELECT"),
        ("checks/root_models.sql", "select 1", "is built in"),
    ],
)
def test_bad_input_is_an_error_with_a_place(shop, path, text, expected):
    shop.write(path, text)
    assert expected in shop.run("check", expect=2).stderr


def test_a_scope_or_selection_that_matches_nothing_does_not_pass_quietly(shop):
    shop.write("headrace.yml", "check: {rules: {required_tags: {select: 'source:raw'}}}")
    assert "checks nothing" in shop.run("check --rule required_tags").stderr
    shop.run("check --select fct_ordres", expect=2)


SEED = "fct_name,column_name,id_to_exclude,comment\nfct_undocumented_models,resource_name,stg%,ok\n"
MACRO = """{% macro default__dbt_project_evaluator_exceptions() %}
{{ return({'fct_undocumented_models': ['stg_%']}) }}{% endmacro %}"""


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "dbt_project.yml",
            "vars: {dbt_project_evaluator: {undocumented_models_exclude: [stg_*]}}",
        ),
        (
            "dbt_project.yml",
            "vars: {dbt_project_evaluator_exceptions: {fct_undocumented_models: [model.%.stg_%]}}",
        ),
        (
            "dbt_project.yml",
            "vars: {dbt_project_evaluator_exceptions: {fct_undocumented_models: "
            "[{name: '%s', original_file_path: '%/stg%'}]}}",
        ),
        ("macros/exceptions.sql", MACRO),
        ("seeds/dbt_project_evaluator_exceptions.csv", SEED),
        (
            "models/m.yml",
            "models: [{name: stg_orders, meta: {headrace: {exempt: [undocumented_models]}}}]",
        ),
        (
            "headrace.yml",
            "check: {exemptions: [{rule: undocumented_models, match: models/stg_*, "
            "reason: Old, expires: 2999-01-01}]}",
        ),
    ],
)
def test_each_form_of_exemption(shop, path, text):
    (shop.append if path == "dbt_project.yml" else shop.write)(path, text)
    assert found(shop) == [("undocumented_models", "fct_orders")]


def test_an_unknown_rule_in_the_packages_vars_is_an_error(shop):
    shop.append(
        "dbt_project.yml",
        "vars:\n  my_exclude: [a]\n  dbt_project_evaluator:\n    roots_exclude: [a]",
    )
    assert "dbt_project.yml:8" in shop.run("check", expect=2).stderr


def test_stale_exemptions_are_reported_and_expired_ones_lapse(shop):
    shop.write(
        "headrace.yml",
        """
        check:
          exemptions:
            - {rule: undocumented_models, match: fct_orders, reason: Old, expires: 2001-01-01}
            - {rule: undocumented_models, match: [stg_*, gone], reason: Old}
            - {rule: root_models, match: gone, reason: This rule does not run}
        """,
    )
    lines = [
        line for line in shop.run("check --rule undocumented_models", expect=1).lines if "[" in line
    ]
    assert [line.partition("]")[0] for line in lines] == [
        "headrace.yml:3: warning[stale_exemptions",
        "headrace.yml:4: warning[stale_exemptions",
        "models/fct_orders.sql:1: error[undocumented_models",
    ]
    assert "expired on 2001-01-01" in lines[0]
    assert "'gone'" in lines[1]


def test_the_baseline_is_exact_to_the_column_and_the_edge(shop):
    def describe(*columns):
        listed = "".join(f"  - name: {name}\n" for name in columns)
        shop.write("models/m.yml", f"models:\n- name: fct_orders\n  columns:\n{listed}")

    def add_reader(name):
        shop.write(f"models/{name}.sql", "select 1 as id from {{ source('raw', 'orders') }}")

    describe("id")
    add_reader("stg_b")
    add_reader("stg_c")
    shop.run("check --update-baseline")
    shop.remove("models/stg_c.sql")
    shop.write("models/m.yml", "# Moved\n# down\n" + shop.read("models/m.yml"))
    assert "Fixed since the baseline" in shop.run("check").stdout
    describe("amount", "id")
    add_reader("stg_d")
    text = shop.run("check --rule source_fanout,columns_without_descriptions", expect=1).stdout
    assert "'amount'" in text
    assert "'id'" not in text
    assert "error[source_fanout]" in text


def test_a_narrow_update_keeps_the_rest_of_a_version_1_baseline(shop):
    kept = {"a_later_rule": {"model.shop.x": ["y"]}}
    old = kept | {"undocumented_models": {"model.shop.stg_orders": [""]}}
    shop.write("headrace-baseline.json", json.dumps({"version": 1, "findings": old}))
    assert names(shop) == ["fct_orders"]
    shop.run("check --update-baseline --rule undocumented_models --select fct_orders")
    both = {"undocumented_models": {"model.shop.fct_orders": [""], "model.shop.stg_orders": [""]}}
    assert json.loads(shop.read("headrace-baseline.json")) == {
        "version": 1,
        "findings": kept | both,
    }


def test_select_state_and_base_narrow_the_report(shop):
    tested = "columns: [{name: id, data_tests: [unique, not_null]}]"
    shop.write("models/m.yml", f"models: [{{name: fct_orders, description: x, {tested}}}]")
    shop.run("parse --target-path state")
    commit(shop)
    assert names(shop, "--rule undocumented_models --select fct_orders") == []
    assert found(shop, "--state state", 0) == []
    # Neither of these changes is one to `state:modified`.
    for edit, rule in [
        (tested, "undocumented_models"),
        ("description: x, columns: [{name: id}]", "missing_primary_key_tests"),
    ]:
        shop.write("models/m.yml", f"models: [{{name: fct_orders, {edit}}}]")
        for since in ("--state state", "--base HEAD"):
            assert names(shop, f"--rule {rule} {since}") == ["fct_orders"]


def test_an_unchanged_semantic_model_or_function_is_no_change(shop):
    shop.write(
        "models/semantics.yml",
        """
        semantic_models:
          - name: orders
            model: ref('fct_orders')
            entities: [{name: order, type: primary, expr: id}]
            measures: [{name: rows, agg: count, expr: 1, create_metric: true}]
        saved_queries: [{name: daily, query_params: {metrics: [rows]}}]
        """,
    )
    shop.write("functions/most.sql", "select max(id) from {{ ref('stg_orders') }}")
    shop.write("functions/f.yml", "functions: [{name: most, returns: {data_type: int}}]")
    shop.run("parse --target-path state")
    assert found(shop, "--state state") == []


@pytest.mark.parametrize(
    "name", ["stg_orders", "stg_orders.id", "model.shop.stg_orders", "models/stg_orders.sql"]
)
def test_an_exemption_without_a_wildcard_takes_any_name_of_its_subject(shop, name):
    entries = [{"name": each, "columns": [{"name": "id"}]} for each in ("stg_orders", "fct_orders")]
    shop.write("models/m.yml", json.dumps({"models": entries}))
    exemption = {"rule": "columns_without_descriptions", "match": name, "reason": "Old"}
    shop.write("headrace.yml", json.dumps({"check": {"exemptions": [exemption]}}))
    assert names(shop, "--rule columns_without_descriptions") == ["fct_orders"]


def test_a_seed_whose_rows_cannot_be_counted_is_named(shop):
    shop.write("seeds/notes.csv", "id,note\n1," + "x" * 200_000)
    limit = "{of: rows, at_most: 5, resource_types: seed}"
    shop.write("headrace.yml", f"check: {{rules: {{size_limit: {limit}}}}}")
    assert "seeds/notes.csv:2" in shop.run("check --rule size_limit", expect=2).stderr
