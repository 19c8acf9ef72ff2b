"""`debug` says which part of a setup is at fault."""

import re

import pytest


def profile(project, fields):
    output = f"{{type: duckdb, {fields}}}"
    project.write("profiles.yml", f"shop:\n  target: dev\n  outputs:\n    dev: {output}\n")


def failed(outcome):
    return re.findall(r"^(\w+) +FAILED", outcome.stdout, re.M)


def test_a_sound_project_passes(project):
    said = project.run("debug --target ci").stdout
    assert "schema: ci" in said and said.endswith("All checks passed.\n")


@pytest.mark.parametrize(
    ("file", "text", "check", "cause"),
    [
        ("dbt_project.yml", "name: 1shop\nprofile: shop", "project", "1shop"),
        ("profiles.yml", "other: {}", "profile", "no profile named 'shop'"),
        ("packages.yml", "packages: [{local: kit}]", "packages", "headrace deps"),
        ("shop.duckdb", "not a database" * 999, "connection", "shop.duckdb"),
    ],
    ids=["project", "profile", "packages", "connection"],
)
def test_the_part_at_fault_is_named(project, file, text, check, cause):
    project.write(file, text)
    outcome = project.run("debug", expect=1)
    assert failed(outcome) == [check] and cause in outcome.output


def test_the_connection_can_be_checked_without_a_project(project):
    project.remove("dbt_project.yml")
    assert "a query ran" in project.run("debug --connection --profile shop").stdout


def test_the_folder_of_the_profiles_is_printed(project):
    del project.env["DBT_PROFILES_DIR"]
    inner = project.write("models/orders.sql", "select 1").parent
    assert project.run("debug --config-dir", cwd=inner).lines == [str(project.root)]


@pytest.mark.parametrize(
    "fields",
    [
        "path: shop.duckdb, password: hunter2, settings: {s3_secret_key: hunter2}",
        "path: 'absent/x.duckdb?token=hunter2'",
        "path: \"absent/{{ env_var('DBT_ENV_SECRET_A') }}.duckdb\"",
        "password: hunter2, [",
        "password: '{{ hunter2'",
    ],
)
def test_no_password_is_shown(project, fields):
    profile(project, fields)
    env = {"DBT_ENV_SECRET_A": "hunter2"} if "env_var" in fields else {}
    outcome = project.run("debug --debug", env=env, expect=1)
    logs = "".join(path.read_text() for path in project.root.glob("logs/*"))
    assert "hunter2" not in outcome.output + logs
