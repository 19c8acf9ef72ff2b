"""The corners of single rules."""

import random

import pytest

from harness.rules import (
    PII,
    PUBLIC,
    TABLE,
    YAML,
    M,
    checker,
    columns,
    described,
    places,
    reads,
    sql,
)
from headrace.rules.conventions import like
from headrace.rules.table_names import hard_coded


@pytest.fixture
def check(project, capsys):
    return checker(project, capsys)


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("select * from orders o join db.raw.items using (id)", ["orders", "db.raw.items"]),
        ("select * from `my-project.raw.t`, x join [a].[b]", ["`my-project.raw.t`", "[a].[b]"]),
        ("select * from 'a'.'b' union select * from 'f.csv'", ["'a'.'b'", "'f.csv'"]),
        ("select * from (select 1 from a.b)", ["a.b"]),
        ("select * from {{ var('t', 'u') }}", ["{{ var('t', 'u') }}"]),
        ("with a as (select 1), B (x) as (select 2) select * from a join b on true", []),
        ("with a -- why\n as (select 1) select * from a", []),
        ("select extract(year from t.day ), trim(from t.x) from {{ ref('t') }} t", []),
        ("select a is distinct from t.b from {{ this }}", []),
        ("/* from a.b */ {# from a.b #} select 'from a.b ', 'it''s from x' -- from a.b", []),
        ("select * from unnest(x) join lateral (select 1) join generate_series(1, 2)", []),
        ("select * from {{ ref('t') }} as o left join o.items", []),
        ("{{ make_ctes(['a']) }} select * from a join raw.b", ["raw.b"]),
        ("with x_{{ n }} as (select 1) select * from x_{{ n }} join x_1", []),
        ("select * from {{ target.schema }}.t join raw.{{ name }}", []),
    ],
)
def test_hard_coded_names(code, names):
    assert [name for name, _ in hard_coded(code, ["--"])] == names


def test_like_agrees_with_sql(project):
    rng = random.Random(1)
    pairs = [
        ["".join(rng.choices(letters, k=rng.randrange(7))) for letters in ("ab.", "ab.%%_")]
        for _ in range(3000)
    ]
    with project.connect() as connection:
        query = "select p[1] like p[2] from (select unnest(?) as p)"
        expected = [row[0] for row in connection.execute(query, [pairs]).fetchall()]
    assert [bool(like(pattern).match(text)) for text, pattern in pairs] == expected


@pytest.mark.parametrize("seed", range(3))
def test_view_chains_agree_with_listing_every_path(check, seed):
    rng = random.Random(seed)
    parents = {n: rng.sample(range(n), min(n, 2)) for n in range(25)}
    tables = set(rng.sample(range(25), 4))

    def longest(n):
        return max((1 + longest(p) for p in parents[n] if p not in tables), default=0)

    files = {
        f"m{n}": TABLE * (n in tables) + reads(*(f"m{p}" for p in parents[n])) for n in parents
    }
    found = check("chained_views_dependencies", sql(**files), {"chained_views_threshold": 2})
    lengths = {finding["details"]["child"]: finding["details"]["distance"] for finding in found}
    assert lengths == {f"m{n}": longest(n) for n in parents if longest(n) > 2} != {}


def test_layers_and_exclusions_follow_the_packages_vars(project, check):
    project.append(
        "dbt_project.yml",
        """
        vars:
          model_types: [staging, report, other]
          exclude_paths_from_project: [/LEGACY/]
          dbt_project_evaluator: {report_prefixes: rep_, staging_prefixes: [stg_crm_]}
        """,
    )
    files = sql(rep_a=reads(), stg_crm_a=reads(), stg_b=reads()) | {"models/legacy/x.sql": reads()}
    assert places(check("fct_model_naming_conventions", files)) == ["stg_b.sql:1"]


def test_a_tagged_column_is_not_lost_in_a_model_that_cannot_be_traced(check):
    python = "def model(dbt, session):\n    dbt.config(materialized='table')\n"
    python += "    return dbt.source('raw', 'a')\n"
    files = PII | {"models/p.py": python} | sql(m=PUBLIC + "select x from {{ ref('p') }}")
    (finding,) = check("exposed_sensitive_columns", files)
    assert "may hold the tagged raw.a.email, as 'p' cannot be traced" in finding["message"]
    masked = {"models/m.yml": "models: [{name: m, columns: [{name: x, tags: [masked]}]}]"}
    assert check("exposed_sensitive_columns", masked) == []


def test_a_tagged_column_is_followed_through_a_hard_coded_name(check):
    files = PII | sql(z="select email from {{ source('raw', 'a') }}", a="select email from main.z")
    files |= sql(m=PUBLIC + "select email as e from {{ ref('a') }}")
    assert [finding["column"] for finding in check("exposed_sensitive_columns", files)] == ["e"]


def test_a_contracts_lengths_are_no_drift(check):
    files = sql(m="select cast(1 as varchar(9)) as a, cast(1 as decimal(9, 2)) as b")
    files |= columns("name: a, data_type: varchar(9)", "name: b, data_type: 'numeric(9, 1)'")
    assert [finding["column"] for finding in check("contract_drift", files)] == ["b"]


def test_a_versions_finding_is_on_its_own_line_or_the_one_it_inherits(check):
    lines = ("columns: [{name: id}]", "versions:", "- v: 1", "- v: 2", "  columns:", "  - name: b")
    files = sql(m_v1=reads(), m_v2=reads()) | described(*lines)
    found = places(check("columns_without_descriptions", files))
    assert found == ["schema.yml:3", "schema.yml:3", "schema.yml:8"]
    assert places(check("undocumented_models", {})) == ["schema.yml:5", "schema.yml:6"]


def test_a_key_of_several_columns_needs_one_test_of_them_all(check):
    lead = "constraints: [{type: unique, columns: [a, b]}]"
    assert len(check("untested_constraints", M | described(lead))) == 1
    tested = described(lead, "data_tests: [{unique: {column_name: \"a || '-' || b\"}}]")
    assert check("untested_constraints", tested) == []


@pytest.mark.parametrize(
    ("rule", "options", "expected"),
    [
        ("required_meta", {"keys": ["team"], "within": "labels"}, ["schema.yml:2", "schema.yml:5"]),
        ("required_description", {"columns": "", "consistent": True}, ["schema.yml:6"]),
        ("required_tests", {"kind": "unit", "select": "m"}, ["schema.yml:2"]),
        ("allowed_config", {"key": "where", "resource_types": "test"}, ["schema.yml:4"]),
        (
            "name_pattern",
            {"of": "column", "pattern": "[a-z]{3,}"},
            ["schema.yml:4", "schema.yml:6"],
        ),
        ("size_limit", {"of": "children", "at_least": 1}, ["n.sql:1"]),
        ("size_limit", {"of": "arguments", "at_most": 1, "resource_types": "macro"}, ["f.sql:1"]),
    ],
)
def test_options_of_the_general_rules(check, rule, options, expected):
    text = "models:\n- name: m\n  columns:\n  - {name: id, description: x, data_tests: [unique]}\n"
    text += "- name: n\n  columns: [{name: id, description: y}]\n"
    files = M | sql(n=reads("m")) | {YAML: text}
    files["macros/f.sql"] = "{% macro f(a, b=(1, 2)) %}{% endmacro %}"
    assert places(check(rule, files, options)) == expected


def test_run_budgets_come_from_the_last_run(project, check):
    project.write("models/m.sql", reads())
    project.run("run")
    assert places(check("size_limit", {}, {"of": "seconds", "at_most": 0})) == ["m.sql:1"]
    assert check("size_limit", {}, {"of": "seconds", "at_most": 600}) == []
