"""Every built-in rule, on a project that breaks it and on the same project put right."""

from pathlib import Path
from typing import NamedTuple

import pytest

from harness.rules import (
    KEY,
    ON_M,
    PII,
    PUBLIC,
    RAW,
    TABLE,
    YAML,
    M,
    checker,
    columns,
    described,
    exposure,
    places,
    reads,
    source,
    sql,
)
from headrace.rules.catalog import Catalog


@pytest.fixture
def check(project, capsys):
    return checker(project, capsys)


class Case(NamedTuple):
    rule: str
    files: dict
    places: list
    fix: dict
    options: dict | None = None


def case(rule, files, places, fix, **options):
    return pytest.param(Case(rule, files, places.split(), fix, options), id=rule)


def versions(*entries):
    return sql(m_v1=reads(), m_v2=reads()) | described("versions:", *(f"- {e}" for e in entries))


CASES = [
    case(
        "direct_join_to_source",
        RAW | M | sql(j=reads("m", "raw.a")),
        "j.sql:2 j.sql:3",
        sql(j=reads("raw.b", "raw.a")),
    ),
    case(
        "marts_or_intermediate_dependent_on_source",
        RAW | sql(fct_a=reads("raw.a"), int_b=reads("raw.b")),
        "fct_a.sql:2 int_b.sql:2",
        sql(stg_a=reads("raw.a"), fct_a=reads("stg_a"), int_b=reads("stg_a")),
    ),
    case(
        "duplicate_sources",
        source("tables:", "- name: a", "- {name: b, identifier: a}"),
        "schema.yml:4",
        source("tables: [{name: a}, {name: b}]"),
    ),
    case(
        "hard_coded_references",
        sql(m="\n\nselect 1\nfrom raw.orders"),
        "m.sql:4",
        sql(m="with orders as (select 1) select * from orders"),
    ),
    case(
        "model_fanout",
        M | sql(a=reads("m"), b=reads("m"), c=reads("m")),
        "m.sql:1",
        exposure("depends_on: [ref('c')]"),
    ),
    case(
        "multiple_sources_joined",
        RAW | sql(m=reads("raw.a", "raw.b")),
        "m.sql:3",
        sql(m=reads("raw.a", "raw.a")),
    ),
    case(
        "rejoining_of_upstream_concepts",
        M | sql(b=reads("m"), c=reads("m", "b")),
        "b.sql:2",
        sql(d=reads("b")),
    ),
    case("root_models", RAW | M, "m.sql:1", sql(m=reads("raw.a"))),
    case(
        "source_fanout",
        RAW | sql(x=reads("raw.b"), y=reads("raw.b")),
        "sources.yml:5",
        sql(y=reads("x")),
    ),
    case(
        "staging_dependent_on_marts_or_intermediate",
        sql(dim_a=reads(), base_a=reads(), stg_a=reads("dim_a")),
        "stg_a.sql:2",
        sql(stg_a=reads("base_a")),
    ),
    case(
        "staging_dependent_on_staging",
        sql(stg_b=reads(), base_a=reads(), stg_a=reads("stg_b")),
        "stg_a.sql:2",
        sql(stg_a=reads("base_a")),
    ),
    case(
        "too_many_joins",
        sql(a=reads(), b=reads(), m=reads("a", "b")),
        "m.sql:1",
        sql(m=reads("a", "a")),
        too_many_joins_threshold=2,
    ),
    case(
        "unused_sources",
        RAW | sql(m=reads("raw.a")),
        "sources.yml:5",
        exposure("""depends_on: ["source('raw', 'b')"]"""),
    ),
    case(
        "missing_primary_key_tests",
        M | columns("name: id, data_tests: [not_null, {not_null: {name: again}}]", lead=""),
        "schema.yml:2",
        columns("name: id, data_tests: [unique], constraints: [{type: not_null}]", lead=""),
    ),
    case(
        "sources_without_freshness",
        source("tables: [{name: a}]"),
        "schema.yml:3",
        source("tables: [{name: a}]", "freshness: {warn_after: {count: 1, period: day}}"),
    ),
    case("test_coverage", M, "dbt_project.yml:1", {"tests/t.sql": reads("m")}),
    case("undocumented_models", M, "m.sql:1", described("description: One row.")),
    case(
        "undocumented_sources",
        source("tables: [{name: a}, {name: b}]"),
        "schema.yml:2",
        source("tables: [{name: a}]", "description: The shop."),
    ),
    case(
        "undocumented_source_tables",
        source("tables:", "- {name: ab, description: x}", "- name: a"),
        "schema.yml:5",
        source("tables: [{name: a, description: x}]"),
    ),
    case(
        "documentation_coverage",
        M | sql(n=reads()),
        "dbt_project.yml:1",
        described("description: One row."),
        documentation_coverage_target=50,
    ),
    case(
        "columns_without_descriptions",
        M | columns("name: id_type, description: x", "name: id", lead=""),
        "schema.yml:6",
        columns("name: id, description: x", lead=""),
    ),
    case("model_naming_conventions", M, "m.sql:1", sql(m=None, rpt_m=reads())),
    case(
        "model_directories",
        RAW | {"models/staging/stg_a.sql": reads("raw.a"), "models/marts/int_b.sql": reads()},
        "int_b.sql:1 stg_a.sql:1",
        {"models/staging/stg_a.sql": None, "models/marts/int_b.sql": None}
        | {
            "models/staging/raw/stg_a.sql": reads("raw.a"),
            "models/marts/intermediate/int_b.sql": reads(),
        },
    ),
    case("source_directories", source("tables: [{name: a}]"), "schema.yml:3", RAW | {YAML: None}),
    case(
        "test_directories",
        {"models/x/m.sql": reads()} | columns("name: id, data_tests: [unique]", lead=""),
        "schema.yml:5",
        M | {"models/x/m.sql": None},
    ),
    case(
        "staging_directories",
        sql(stg_a=reads()),
        "stg_a.sql:1",
        sql(stg_a=None) | {"models/staging/stg_a.sql": reads()},
    ),
    case(
        "chained_views_dependencies",
        sql(v0=reads(), **{f"v{n + 1}": reads(f"v{n}") for n in range(6)}),
        "v6.sql:2",
        sql(v0=TABLE + reads()),
    ),
    case(
        "exposure_parents_materializations", M | exposure(ON_M), "e.yml:5", sql(m=TABLE + reads())
    ),
    case(
        "public_models_without_contract",
        sql(m=PUBLIC + reads()),
        "m.sql:1",
        columns("name: id, data_type: int"),
    ),
    case(
        "undocumented_public_models",
        sql(m=PUBLIC + reads()) | columns("name: id", lead="description: x"),
        "schema.yml:2",
        columns("name: id, description: x", lead="description: x"),
    ),
    case(
        "exposures_dependent_on_private_models",
        M | exposure(ON_M),
        "e.yml:5",
        sql(m=PUBLIC + reads()),
    ),
    case(
        "marts_without_contract",
        {"models/marts/m.sql": reads()},
        "m.sql:1",
        columns("name: id, data_type: int"),
    ),
    case(
        "critical_models_without_contract",
        M,
        "headrace.yml:1 m.sql:1",
        columns("name: id, data_type: int")
        | sql(gone="{{ config(contract={'enforced': true}) }} select 1"),
        models=["m", "gone"],
    ),
    case(
        "missing_data_types",
        M | columns("name: id"),
        "schema.yml:5",
        columns("name: id, data_type: int"),
    ),
    case(
        "bare_types",
        M | columns("name: a, data_type: varchar", "name: b, data_type: NUMERIC"),
        "schema.yml:6",
        columns("name: b, data_type: 'numeric(18, 2)'"),
    ),
    case(
        "contracts_without_primary_key",
        M
        | columns(
            "name: id, data_type: int, constraints: [{type: primary_key}]",
            KEY.replace("id", "b", 1),
        ),
        "schema.yml:2 schema.yml:5",
        columns(KEY, "name: b, data_type: int, constraints: [{type: foreign_key, expression: t}]"),
    ),
    case(
        "untested_constraints",
        M | columns(KEY),
        "schema.yml:5 schema.yml:5",
        columns(KEY + ", data_tests: [unique, not_null]"),
    ),
    case(
        "inconsistent_versions",
        versions("v: 1", "{v: 2, config: {contract: {enforced: true}}}"),
        "schema.yml:4 schema.yml:4",
        versions("{v: 1, deprecation_date: 2999-01-01}", "v: 2"),
    ),
    case(
        "passed_deprecation_date",
        M | described("deprecation_date: 2001-01-01"),
        "schema.yml:3",
        described("deprecation_date: 2999-01-01"),
    ),
    case(
        "contract_drift",
        sql(m="select\n cast(1 as date) as id,\n 2 as extra")
        | columns("name: id, data_type: int", "name: gone, data_type: int"),
        "m.sql:3 schema.yml:5 schema.yml:6",
        sql(m="select cast(1 as integer) as id, cast(2 as int4) as GONE"),
    ),
    case(
        "exposures_without_owner", exposure(owner="owner: {name: Finance}"), "e.yml:4", exposure()
    ),
    case("exposures_without_url", exposure(), "e.yml:2", exposure("url: https://example.com")),
    case("exposures_without_description", exposure(), "e.yml:2", exposure("description: Sales.")),
    case("exposures_without_maturity", exposure(), "e.yml:2", exposure("maturity: low")),
    case(
        "exposures_on_deprecated_models",
        versions("{v: 1, deprecation_date: 2999-01-01}", "v: 2")
        | exposure("depends_on:", "- ref('m', v=1)"),
        "e.yml:6",
        exposure(ON_M),
    ),
    case(
        "exposures_with_too_many_dependencies",
        M | sql(n=reads()) | exposure("depends_on: [ref('m'), ref('n')]"),
        "e.yml:5",
        exposure(ON_M),
        most=1,
    ),
    case(
        "exposures_mostly_high_maturity",
        {k: v for n in "abcde" for k, v in exposure("maturity: high", name=n).items()},
        "dbt_project.yml:1",
        exposure("maturity: low"),
    ),
    case(
        "exposures_with_unknown_owner",
        exposure() | {"people.csv": "name,email\nFinance,old.finance@example.com\n"},
        "e.yml:4",
        {"people.csv": "name,email\r\nFinance,Finance@example.com\r\n"},
        people="people.csv",
    ),
    case(
        "missing_columns",
        M | sql(n="select\nold\nfrom {{ ref('m') }}"),
        "n.sql:2",
        sql(m="select 1 as old"),
    ),
    case(
        "documented_columns_not_produced",
        M | columns("name: id", "name: old", lead=""),
        "schema.yml:6",
        sql(m="select 1 as id, 2 as old"),
    ),
    case("undeclared_columns", M, "m.sql:1", columns("name: ID", lead="")),
    case(
        "unused_columns",
        sql(
            m="select 1 as id,\n2 as kind,\n3 as spare",
            n="select id from {{ ref('m') }} where kind = 2",
        ),
        "m.sql:3",
        sql(n="select * from {{ ref('m') }}"),
    ),
    case(
        "exposed_sensitive_columns",
        PII
        | sql(s="select * from {{ source('raw', 'a') }}")
        | sql(m=PUBLIC + "select id,\nlower(email) as contact from {{ ref('s') }}")
        | exposure("depends_on: [ref('s')]", "tags: [external]"),
        "e.yml:5 m.sql:2",
        sql(m=PUBLIC + "select id from {{ ref('s') }} where email is not null")
        | exposure(
            "depends_on: [ref('s')]",
            "tags: [external]",
            "meta: {referenced_columns: [{column_name: id}]}",
        ),
    ),
    case("required_meta", M, "m.sql:1", described("meta: {owner: {team: x}}"), keys="owner.team"),
    case(
        "required_tags",
        M | described("config: {tags: [dayly]}"),
        "schema.yml:2 schema.yml:2",
        described("config: {tags: [daily]}"),
        any_of=["daily", "hourly"],
        only=["daily", "hourly"],
    ),
    case(
        "required_description",
        {"macros/f.sql": "\n{% macro f() %}{% endmacro %}"},
        "f.sql:2",
        {"macros/f.yml": "macros: [{name: f, description: Does little.}]"},
        resource_types="macro",
        pattern=r"\.$",
    ),
    case(
        "name_pattern",
        {"models/x/m.sql": reads()} | described(),
        "m.sql:1",
        {YAML: None, "models/x/_x.yml": "models: [{name: m}]"},
        of="properties_path",
        pattern=r"<directory>/_<folder>\.yml",
    ),
    case(
        "required_columns",
        M | columns("name: is_new, data_type: int", lead=""),
        "schema.yml:4 schema.yml:5",
        columns("name: is_new, data_type: BOOLEAN", "name: loaded_at", lead=""),
        names=["loaded_at"],
        types={"^is_": "bool(ean)?"},
    ),
    case(
        "required_tests",
        M | columns("name: a_id, data_tests: [unique]", "name: note", lead=""),
        "schema.yml:5",
        columns("name: a_id, data_tests: [not_null]", "name: note", lead=""),
        columns="_id$",
        names=["not_null"],
    ),
    case("required_contract", M, "m.sql:1 m.sql:1", columns(KEY), constraints=["primary_key"]),
    case(
        "allowed_config",
        M | described("config:", "  materialized: view"),
        "schema.yml:4",
        sql(m=TABLE + reads()),
        key="materialized",
        values=["table"],
    ),
    case(
        "allowed_parents",
        RAW | M | sql(stg_a=reads("raw.a"), n=reads("stg_a", "m")),
        "n.sql:3",
        sql(n=reads("stg_a")),
        select="n",
        only="stg_*",
    ),
    case(
        "banned_code",
        sql(m="-- select *\nSELECT\n * from (select 1)"),
        "m.sql:2",
        sql(m="/* select * */ select 1"),
        patterns=[r"select\s+\*"],
    ),
    case(
        "size_limit",
        {"seeds/s.csv": "a\n1\n2\n"},
        "s.csv:1",
        {"seeds/s.csv": 'a\n"1\n2"\n'},
        resource_types="seed",
        of="rows",
        at_most=1,
    ),
]
# These need a server or a second rule, and are in test_check.py.
ELSEWHERE = {"exposures_with_dead_url", "stale_exemptions"}


@pytest.mark.parametrize("given", CASES)
def test_rule_fails_and_then_passes(check, given):
    findings = check(given.rule, given.files, given.options)
    assert places(findings) == given.places
    assert all(finding["rule"] == given.rule and finding["hint"] for finding in findings)
    assert check(given.rule, given.fix, given.options) == []


def test_every_rule_has_a_case():
    rules = Catalog().rules
    assert {each.id for each in CASES} | ELSEWHERE == rules.keys()
    assert sum(rule.from_evaluator for rule in rules.values()) == 29


def test_the_reference_is_current(project):
    written = (Path(__file__).parents[1] / "docs/rules.md").read_text(encoding="utf-8")
    assert project.run("check --explain all").stdout == written, "Regenerate docs/rules.md."
