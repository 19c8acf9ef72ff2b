"""The mistakes of a first hour: each message names the place, the cause and the way out."""

import pytest

CONTRACT = """
    models:
      - name: m
        config: {materialized: table, contract: {enforced: true}}
        columns: [{name: n, data_type: integer}]
"""


def test_a_subfolder_uses_the_projects_database_and_files(project):
    project.write("data/in.csv", "n\n7\n")
    project.write("models/deep/m.sql", "{{ config(materialized='table') }} from 'data/in.csv'")
    project.run("run", cwd=project.root / "models/deep")
    assert project.query("from m") == [(7,)]
    assert [file.name for file in project.root.rglob("*.duckdb")] == ["shop.duckdb"]


def test_a_named_project_leaves_relative_paths_to_the_working_folder(project):
    project.write("models/m.sql", "select 7")
    project.run("run --project-dir ..", cwd=project.root / "models")
    assert project.query("from m", "models/shop.duckdb") == [(7,)]


@pytest.mark.parametrize(("key", "typo"), [("path", "pth"), ("schema", "Schema")])
def test_a_misspelt_key_that_would_misplace_tables_is_refused(project, key, typo):
    project.write("models/m.sql", "select 1")
    project.replace("profiles.yml", f"{key}:", f"{typo}:")
    said = project.run("run", expect=2).stderr
    assert f"Did you mean '{key}'?" in said
    assert "profiles.yml:4" in said
    assert f"Did you mean '{key}'?" in project.run("ls").stderr


def test_other_keys_of_a_target_warn_or_pass(project):
    project.write("models/m.sql", "select '{{ target.name }}'")
    project.replace("profiles.yml", "threads: 2", "thread: 2, team: data")
    said = project.run("run").stderr
    assert "Did you mean 'threads'?" in said
    assert "team" not in said


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("ls --exclude ordrs", 0, "Did you mean 'orders'?"),
        ("ls --exclude ordrs --warn-error", 2, "does not match"),
        ("run -s tag:none --exclude ordrs", 0, "nothing to do"),
        ("source freshness -s store.feed", 2, "Did you mean 'source:store.feed'?"),
        ("ls -s store", 0, "Did you mean 'source:store'?"),
        ("ls -s orders,items", 0, "Use a space for either."),
        ("run orders", 2, "Did you mean '--select orders'?"),
        ("docs", 2, "'docs generate' or 'docs serve'"),
        ("retry", 2, "There is no earlier run to retry"),
    ],
)
def test_a_mistaken_command(project, arguments, code, words):
    project.write("models/orders.sql", "select 1")
    project.write("models/items.sql", "select 1")
    project.write("models/s.yml", "sources: [{name: store, tables: [{name: feed}]}]")
    assert words in project.run(arguments, expect=code).stderr


@pytest.mark.parametrize("command", ["run -s m", "show -s m"])
def test_an_unbuilt_parent_is_named_even_behind_an_ephemeral_model(project, command):
    project.write("seeds/raw.csv", "n\n1\n")
    project.write("models/e.sql", "{{ config(materialized='ephemeral') }} from {{ ref('raw') }}")
    project.write("models/m.sql", "from {{ ref('e') }}")
    said = project.run(command, expect=(1, 2)).stderr
    assert "The seed 'raw' is not built in this target. Run `headrace build -s +raw`." in said
    assert "Did you mean" not in said


def test_an_unknown_column_under_a_contract_has_its_line(project):
    project.write("models/m.sql", "select\n  wrong as n\nfrom (select 1 as n)")
    project.write("models/m.yml", CONTRACT)
    assert "models/m.sql:2" in project.run("run", expect=1).stderr


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("data_tests: [not_null]", "Indent the test under a column."),
        ("columns: [{name: n, data_tests: [relationships: {to: ref('m')}]}]", "needs `field`"),
    ],
)
def test_a_test_that_lacks_an_argument(project, entry, words):
    project.write("models/m.sql", "select 1 as n")
    project.write("models/m.yml", f"models:\n  - name: m\n    {entry}\n")
    assert words in project.run("build", expect=1).stderr


def test_a_failing_test_gives_the_command_that_shows_its_rows(project):
    project.write("models/m.sql", "select 41 as n union all select 41")
    project.write("models/m.yml", "models: [{name: m, columns: [{name: n, data_tests: [unique]}]}]")
    assert "`headrace show -s unique_m_n`" in project.run("build", expect=1).stderr
    assert "| 41 " in project.run("show -s unique_m_n").stdout


@pytest.mark.parametrize(
    ("template", "line", "words"),
    [
        ("select\n{% if true %}\n1\nfrom {{ this }}", 2, "this 'if' has no 'endif'"),
        ("{% for a in [1] %}\n{% if a %}\n1\n{% endfor %}", 2, "this 'if' has no 'endif'"),
        ("{% for a in [1] %}\n1\n{% endif %}\n{% endfor %}", 3, "'endif'"),
        ("select 1\nfrom {{ ref(orders) }}", 2, "Put each name in quotes."),
    ],
)
def test_a_mistaken_template(project, template, line, words):
    project.write("models/m.sql", template)
    said = project.run("parse", expect=2).stderr
    assert f"models/m.sql:{line}" in said
    assert words in said
