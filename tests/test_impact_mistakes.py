"""`impact` and `check` on SQL that cannot run, and on SQL that only looks as if it could not."""

import json

import pytest

from harness.rules import commit, git

STAGING = """with kept as (select * from {{ ref('readings') }})
select id, lower(meter) as meter_name, litres
from kept where litres between 1 and 9"""
YAML = """
models:
  - name: usage
    config: {materialized: table, contract: {enforced: true}}
    columns:
      - {name: id, data_type: int}
      - {name: meter_name, data_type: text}
      - {name: litres, data_type: int}
exposures:
  - {name: board, type: dashboard, depends_on: ["ref('usage')"], owner: {name: Finance}}
"""


@pytest.fixture
def meters(project):
    project.write("seeds/readings.csv", "id,meter,litres\n1,a,2\n")
    project.write("models/staging.sql", STAGING)
    project.write("models/usage.sql", "select * from {{ ref('staging') }}")
    project.write("models/schema.yml", YAML)
    project.run("parse --target-path state")
    return project


def verdicts(project):
    report = json.loads(project.run("impact --state state --format json", expect=(0, 1)).stdout)
    return [(change["verdict"], change["name"]) for change in report["changes"]]


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("id,", "id,,", "unknown"),
        ("select id", "select , id", "unknown"),
        ("lower(meter)", "lower(meter,)", "unknown"),
        ("from kept", "from kept,", "unknown"),
        ("from kept", "from kept order", "unknown"),
        ("id,", "id as,", "unknown"),
        ("kept as (", "kept (", "unknown"),
        ("1 and 9", "1 9", "unknown"),
        ("where", "were", "unknown"),
        ("from kept", "FROM kept AS k -- a, , b\n", "cosmetic"),
        ("as meter_name", "meter_name", "cosmetic"),
        ("(meter)", "(metre)", "breaking"),
        ("where litres", "where kept.liters", "breaking"),
        ("select id", "select ids", "breaking"),
        ("where litres", "where rowid", "changes rows"),
        ("where litres", "where length(meter_name)", "changes rows"),
        ("where litres", "where rownum", "unknown"),
        ("where litres", "where _partition_load_time", "unknown"),
        ("where litres", "where ids.nextval", "unknown"),
        ("where litres", "where my_part(fortnight, litres)", "unknown"),
    ],
)
def test_the_most_serious_finding(meters, old, new, verdict):
    meters.replace("models/staging.sql", old, new)
    found = verdicts(meters)
    assert found[0] == (verdict, "staging")
    assert verdict != "breaking" or len(found) == 1


def test_a_stray_comma_is_not_hidden_by_another_change(meters):
    meters.replace("models/staging.sql", "between 1 and 9", "in (1,, 2)")
    assert verdicts(meters) == [("unknown", "staging"), ("changes rows", "staging")]


def test_a_new_model_is_judged_too(meters):
    meters.write("models/extra.sql", "select metre from {{ ref('readings') }}")
    assert verdicts(meters) == [("breaking", "extra"), ("additive", "extra")]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_pass_says_what_it_could_not_judge(meters, form):
    meters.replace("models/staging.sql", "where", "were")
    said = meters.run(f"impact --state state --format {form}").stdout
    assert "1 change could not be judged. `--fail-on unknown` fails on it." in said
    said = meters.run(f"impact --state state --format {form} --fail-on unknown", expect=1).stdout
    assert "could not be judged" not in said


@pytest.mark.parametrize(
    "parent",
    [
        "select * from {{ source('raw', 'a') }}",
        "select {{ adapter.get_columns_in_relation(source('raw', 'a'))[0].name }}"
        " from {{ source('raw', 'a') }}",
        "{{ config(post_hook='alter table {{ this }} add column late int') }} select 1 as id",
    ],
)
def test_a_column_is_missing_only_if_that_is_sure(project, parent):
    table = {"columns": {"id": {"name": "id", "index": 1, "type": "int"}}}
    project.write("models/raw.yml", "sources: [{name: raw, tables: [{name: a}]}]")
    project.write("models/parent.sql", parent)
    project.write("models/child.sql", "select id from {{ ref('parent') }}")
    project.run("parse --target-path state")
    (key,) = json.loads(project.read("state/manifest.json"))["sources"]
    project.write("target/catalog.json", json.dumps({"sources": {key: table}}))
    project.replace("models/child.sql", "id", "late as id")
    assert verdicts(project)[0] == ("unknown", "child")
    said = project.run("check --rule missing_columns").stdout
    assert "were not checked: it reads 'late', which none of its inputs has." in said


def test_check_finds_a_renamed_column_and_offers_a_baseline(meters):
    meters.write("models/total.sql", "select sum(litres) as n from {{ ref('staging') }}")
    meters.replace("models/staging.sql", "name, litres", "name, litres as liters")
    said = meters.run("check --rule missing_columns", expect=1).stdout
    assert "'total' reads the column 'litres', which 'staging' does not have." in said
    assert "Did you mean 'liters'?" in said
    assert "--update-baseline" in said
    meters.run("check --rule missing_columns --update-baseline")
    assert "--update-baseline" not in meters.run("check --rule contract_drift", expect=1).stdout


def test_a_models_exposures_are_described_once(meters):
    meters.write("models/usage.sql", "select id from {{ ref('staging') }}")
    said = meters.run("impact --state state", expect=1).stdout
    assert said.count("board (dashboard") == said.count("exposures, as above: board") == 1


def test_an_analysis_is_not_counted_as_a_model(meters):
    meters.write("analyses/look.sql", "select litres from {{ ref('usage') }}")
    said = meters.run("impact --column staging.litres").stdout
    assert "1 exposure, 1 model, 1 analysis, 2 columns." in said


@pytest.mark.parametrize("ref", ["master", "mian"])
def test_a_near_branch_is_suggested(meters, ref):
    commit(meters)
    git(meters, "branch", "-M", "main")
    assert "Did you mean 'main'?" in meters.run(f"impact --base {ref}", expect=2).output
