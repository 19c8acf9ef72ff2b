"""sqlfluff with `templater = headrace`."""

import json
import subprocess
import sys

import pytest

pytest.importorskip("sqlfluff")

MODEL = """\
{{ config(materialized='incremental') }}

{% set kinds = ['a', 'b', 'c'] %}
select
    {% for kind in kinds %}
        {{ flag(kind) }} as is_{{ kind }},
    {% endfor %}
    id
FROM {{ ref('base') }}
{% if is_incremental() %}
    WHERE id > {{ var('least') }}
{% endif %}
"""


@pytest.fixture
def sqlfluff(project):
    project.append("dbt_project.yml", "vars: {least: 3}\n")
    project.write(
        ".sqlfluff",
        "[sqlfluff]\ntemplater = headrace\ndialect = duckdb\nrules = CP01, LT12\n"
        "[sqlfluff:rules:capitalisation.keywords]\ncapitalisation_policy = lower\n",
    )
    project.write("macros/flag.sql", "{% macro flag(k) %}\n(\nid\n= '{{ k }}')\n{% endmacro %}")
    project.write("models/base.sql", "select 1 as id\n")
    project.write("models/orders.sql", MODEL)

    def run(*arguments):
        command = [sys.executable, "-m", "sqlfluff", *arguments]
        done = subprocess.run(
            command, cwd=project.root, env=project.env, capture_output=True, text=True
        )
        assert "Traceback" not in done.stdout + done.stderr, done.stderr
        return done

    return run


def violations(done):
    return [
        (file["filepath"], each["start_line_no"], each["code"])
        for file in sorted(json.loads(done.stdout), key=lambda file: file["filepath"])
        for each in file["violations"]
    ]


@pytest.mark.parametrize("processes", ["1", "2"])
def test_lint_gives_lines_of_the_source_and_opens_no_warehouse(project, sqlfluff, processes):
    project.write(
        "snapshots/history.sql",
        "{% snapshot history %}\n"
        "{{ config(unique_key='id', strategy='check', check_cols='all') }}\n"
        "select id\nFROM {{ ref('base') }}\n{% endsnapshot %}\n",
    )
    assert violations(sqlfluff("lint", ".", "--format", "json", "--processes", processes)) == [
        ("models/orders.sql", 9, "CP01"),
        ("models/orders.sql", 11, "CP01"),
        ("snapshots/history.sql", 4, "CP01"),
    ]
    assert not project.database.exists()


def test_fix_changes_only_the_sql(project, sqlfluff):
    sqlfluff("fix", "models")
    assert project.read("models/orders.sql") == MODEL.replace("FROM", "from").replace(
        "WHERE", "where"
    )


def test_a_template_error_has_its_line(project, sqlfluff):
    project.write("models/base.sql", "select\n{% if execute %}\n{{ var('absent') }}{% endif %}\n")
    assert violations(sqlfluff("lint", "models/base.sql", "--format", "json")) == [
        ("models/base.sql", 3, "TMP")
    ]
