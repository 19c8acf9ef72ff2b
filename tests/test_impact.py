"""`headrace impact`: a verdict for each change, and whom it reaches."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

ORDERS = "select id, amount, status from {{ source('raw', 'orders') }} where id > 0"
EXPOSURES = """
sources: [{name: raw, tables: [{name: orders}, {name: other}]}]
exposures:
  - name: export
    type: application
    maturity: low
    depends_on: ["ref('wide')"]
    owner: {email: platform@example.com}
    meta: {referenced_columns: [{column_name: id, node: "ref('wide')"}]}
  - name: board
    type: dashboard
    maturity: high
    url: https://bi.example.com/board
    depends_on: ["ref('revenue')"]
    owner: {name: Finance, email: finance@example.com}
    meta: {slack: "#finance"}
"""
CONTRACT = """
models:
  - name: fees
    access: public
    config: {materialized: table, contract: {enforced: true}}
    columns:
      - {name: id, data_type: int, constraints: [{type: not_null}]}
      - {name: fee, data_type: "decimal(12,2)"}
"""


@pytest.fixture
def chain(project):
    project.write("models/orders.sql", ORDERS)
    project.write("models/wide.sql", "select * from {{ ref('orders') }}")
    project.write("models/revenue.sql", "select sum(amount) as total from {{ ref('wide') }}")
    project.write("models/e.yml", EXPOSURES)
    return project


def save(project):
    project.run("parse --target-path state")


def changes(project, options="--state state", expect=None):
    outcome = project.run(f"impact {options} --format json", expect=expect)
    report = json.loads(outcome.stdout)
    assert outcome.code == (0 if report["passed"] else 1)
    return report["changes"]


def brief(found):
    return [
        (c["verdict"], c["name"], c["column"], *(e["name"] for e in c["affected"]["exposures"]))
        for c in found
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("select id,", "-- note\nSELECT (ID) AS id,", [("cosmetic", "orders", None)]),
        (
            ORDERS,
            "with o as (from {{ source('raw', 'orders') }})"
            " select o.id, o.amount, o.status from o where o.id > 0",
            [("cosmetic", "orders", None)],
        ),
        ("status", "status, 1 as extra", [("additive", "orders", None)]),
        ("amount", "amount * 2 as amount", [("changes values", "orders", "amount", "board")]),
        ("id > 0", "id > 1", [("changes rows", "orders", None, "board", "export")]),
        ("select", "select distinct", [("changes rows", "orders", None, "board", "export")]),
        (", status", "", [("changes values", "orders", "status")]),
        ("amount", "amount as cents", [("breaking", "orders", "amount", "board")]),
        ("select id,", "select", [("breaking", "orders", "id", "export")]),
        ("where", "where where", [("unknown", "orders", None, "board", "export")]),
        (
            "select",
            "{{ config(post_hook='delete from {{ this }}') }} select",
            [("unknown", "orders", None, "board", "export")],
        ),
        ("select", "{{ config(materialized='table') }} select", [("cosmetic", "orders", None)]),
    ],
)
def test_verdicts(chain, old, new, expected):
    save(chain)
    chain.replace("models/orders.sql", old, new)
    assert brief(changes(chain, expect=int(expected[0][0] == "breaking"))) == expected


def test_a_rename_passes_once_its_readers_follow(chain):
    save(chain)
    chain.replace("models/orders.sql", "amount", "amount as cents")
    (found,) = changes(chain, expect=1)
    assert found["breaks"] == ["revenue"]
    path = [(hop["name"], hop["column"]) for hop in found["affected"]["exposures"][0]["path"]]
    assert path == [("orders", "amount"), ("wide", "amount"), ("revenue", None), ("board", None)]
    chain.replace("models/revenue.sql", "amount", "cents")
    changes(chain, expect=0)


def test_a_column_that_was_never_listed_can_be_lost(chain):
    chain.write("models/orders.sql", "select * from {{ source('raw', 'orders') }}")
    save(chain)
    chain.replace("models/orders.sql", "*", "id")
    assert ("breaking", "orders", "amount", "board") in brief(changes(chain, expect=1))
    chain.write("models/orders.sql", "select * exclude (amount) from {{ source('raw', 'orders') }}")
    assert brief(changes(chain, expect=1)) == [("breaking", "orders", "amount", "board")]


def test_a_lost_column_is_not_taken_for_one_of_an_undeclared_table(chain):
    other = "{{ ref('orders') }} as o join {{ source('raw', 'other') }} as t on o.id = t.id"
    chain.write("models/mixed.sql", f"select status from {other}")
    save(chain)
    chain.replace("models/orders.sql", ", status", "")
    assert changes(chain, expect=1)[0]["breaks"] == ["mixed"]


def test_a_python_reader_is_never_assumed_safe(chain):
    chain.write("models/p.py", "def model(dbt, session):\n    return dbt.ref('orders')\n")
    save(chain)
    chain.replace("models/orders.sql", ", status", "")
    assert brief(changes(chain, expect=0)) == [("unknown", "orders", "status")]
    changes(chain, "--state state --fail-on unknown", expect=1)


def test_a_seed_that_loses_a_column(project):
    project.write("seeds/codes.csv", "code,label\n1,a\n")
    project.write("models/m.sql", "select label from {{ ref('codes') }}")
    save(project)
    assert changes(project, expect=0) == []
    project.write("seeds/codes.csv", "code,name\n1,a\n")
    assert brief(changes(project, expect=1))[0] == ("breaking", "codes", "label")


def test_macros_and_vars(chain):
    chain.append("dbt_project.yml", "vars: {floor: 0}\n")
    chain.write("macros/m.sql", "{% macro total() %}sum(amount){% endmacro %}")
    chain.replace("models/revenue.sql", "sum(amount)", "{{ total() }}")
    chain.replace("models/orders.sql", "0", "{{ var('floor') }}")
    save(chain)
    chain.write(".gitignore", "target\nlogs\nstate\n")
    git = ["git", "-c", "user.name=Team", "-c", "user.email=team@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(git + words, cwd=chain.root, check=True, capture_output=True)
    chain.replace("macros/m.sql", "sum", "max")
    chain.replace("dbt_project.yml", "floor: 0", "floor: 5")
    revenue = ("changes values", "revenue", "total", "board")
    assert brief(changes(chain)) == [("unknown", "orders", None, "board", "export"), revenue]
    assert brief(changes(chain, "--base HEAD")) == [
        ("changes rows", "orders", None, "board", "export"),
        revenue,
    ]


@pytest.fixture
def fees(project):
    project.write("models/base.sql", "select 1 as id, 2 as fee")
    project.write("models/fees.sql", "select * from {{ ref('base') }}")
    project.write("models/fees.yml", CONTRACT)
    project.write(
        "models/e.yml",
        """
        exposures:
          - {name: board, type: dashboard, maturity: high, depends_on: ["ref('fees')"],
             owner: {name: Finance}}
        """,
    )
    save(project)
    return project


@pytest.mark.parametrize(
    ("old", "new", "verdict", "words"),
    [
        ("int,", "int4,", None, ""),
        ("decimal(12,2)", "NUMERIC(12, 2)", None, ""),
        ("int,", "bigint,", "additive", "holds every value"),
        ("decimal(12,2)", "decimal(12,4)", "breaking", "changed from"),
        ("int,", "varchar,", "breaking", "changed from"),
        ("enforced: true", "enforced: false", "breaking", "no longer enforced"),
        ("{type: not_null}", "", "breaking", "constraint not_null (id)"),
        ("public", "protected", "breaking", "access"),
        ("table,", "table, alias: charges,", "breaking", "moves"),
    ],
)
def test_contracts(fees, old, new, verdict, words):
    fees.replace("models/fees.yml", old, new)
    found = changes(fees, expect=int(verdict == "breaking"))
    assert [(c["verdict"], words in c["message"]) for c in found] == [(verdict, True)] * bool(
        verdict
    )


def test_an_added_column_that_reaches_a_contract_breaks_its_build(fees):
    fees.replace("models/base.sql", "as fee", "as fee, 3 as tax")
    assert brief(changes(fees, expect=1)) == [
        ("breaking", "fees", "tax", "board"),
        ("additive", "base", None),
    ]


def test_a_new_version_is_the_way_out(fees):
    fees.write("models/fees_v2.sql", "select id from {{ ref('base') }}")
    fees.append(
        "models/fees.yml",
        "#\n    latest_version: 1\n    versions:\n"
        "      - {v: 1, defined_in: fees, config: {alias: fees}}\n"
        "      - {v: 2, columns: [{include: all, exclude: [fee]}]}\n",
    )
    assert brief(changes(fees, expect=0)) == [
        ("additive", "fees.v2", None),
        ("cosmetic", "fees.v1", None),
    ]


def test_retirement_needs_notice_and_removal_needs_the_date_to_pass(fees):
    fees.write("headrace.yml", "impact: {maturity: {high: {notice_days: 30}}}")
    today = datetime.now(UTC).date()
    for days, code in ((40, 0), (10, 1), (-5, 1)):
        dated = f"deprecation_date: {today + timedelta(days)}\n    access"
        fees.write("models/fees.yml", CONTRACT.replace("access", dated))
        (found,) = changes(fees, expect=code)
    assert "30 days' notice" in found["message"]
    fees.run("parse --target-path retired")
    for name in ("fees.sql", "fees.yml", "e.yml"):
        fees.remove(f"models/{name}")
    assert "before its deprecation date" in changes(fees, expect=1)[0]["message"]
    changes(fees, "--state retired", expect=0)


def test_a_threshold_for_one_maturity(chain):
    save(chain)
    chain.write("headrace.yml", "impact: {maturity: {high: {fail_on: values}}}")
    chain.replace("models/orders.sql", "select id", "select id + 1 as id")
    changes(chain, expect=0)
    chain.replace("models/orders.sql", "amount", "-amount as amount")
    changes(chain, expect=1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("impact:\n  fail_on: rows\n  fail_no: rows", "headrace.yml:3"),
        ("impact:\n  maturity:\n    high:\n      notice_days: soon", "headrace.yml:4"),
        ("impacts: {}", "Did you mean 'impact'?"),
    ],
)
def test_faulty_settings(chain, text, words):
    chain.write("headrace.yml", text)
    assert words in chain.run("impact --state target", expect=2).stderr


def test_readers_come_by_maturity_with_their_contacts_and_tests(chain):
    chain.write(
        "models/t.yml",
        "models: [{name: wide, columns: "
        "[{name: amount, data_tests: [not_null]}, {name: status, data_tests: [unique]}]}]",
    )
    text = chain.run("impact --select orders").stdout
    assert text.index("board") < text.index("export")
    assert "Finance (finance@example.com); https://bi.example.com/board; slack: #finance" in text
    affected = json.loads(chain.run("impact --column raw.orders.amount --format json").stdout)
    names = {kind: [e["name"] for e in found] for kind, found in affected["affected"].items()}
    assert names["tests"] == ["not_null_wide_amount"]
    assert names["exposures"] == ["board"]


def test_referenced_columns_are_checked(chain):
    chain.replace("models/e.yml", "column_name: id", "column_name: idd")
    assert "Did you mean 'id'?" in chain.run("impact --column orders.id").stderr
    chain.replace("models/e.yml", "column_name: idd", "name: id")
    assert "models/e.yml:" in chain.run("impact --column orders.id", expect=2).stderr


def test_a_comment_keeps_the_projects_words_as_text(chain):
    from markdown_it import MarkdownIt

    odd = "<b>x</b> | [y](z) `"
    chain.replace("models/e.yml", "https://bi.example.com/board", "'javascript:void(0)'")
    chain.replace("models/e.yml", "#finance", odd)
    chain.write("models/revenue.sql", f"select amount as \"{odd}\" from {{{{ ref('wide') }}}}")
    save(chain)
    chain.write("models/revenue.sql", "select amount from {{ ref('wide') }}")
    comment = chain.run("impact --state state --format markdown", expect=1).stdout
    page = MarkdownIt("js-default", {"html": True}).render(comment)
    assert "<b>" not in page
    assert "href" not in page
    assert page.count("<td>") == 3 * 4 - 4 + 3 * page.count("<th>Model</th>")
    assert "#60;b#62;" in comment.partition("```mermaid")[2]


def test_the_state_may_be_the_target_folder(chain):
    chain.run("parse")
    chain.replace("models/orders.sql", "amount,", "")
    for _ in range(2):
        changes(chain, "--state target", expect=1)


def test_an_exposure_may_quote_the_column_that_it_reads(chain):
    chain.write("models/e.yml", EXPOSURES.replace("column_name: id", """column_name: '"ID"'"""))
    save(chain)
    chain.write("models/orders.sql", ORDERS.replace("select id,", "select"))
    assert brief(changes(chain)) == [("breaking", "orders", "id", "export")]


@pytest.mark.parametrize("entry", ["name: a.b, quote: true", """name: '"a.b"'"""])
def test_a_contracts_new_column_may_have_a_dot_in_its_name(project, entry):
    project.write("models/fees.sql", "select 1 as id, 2 as fee")
    project.write("models/c.yml", CONTRACT)
    save(project)
    project.write("models/fees.sql", 'select 1 as id, 2 as fee, 3 as "a.b"')
    project.write("models/c.yml", f"{CONTRACT}      - {{{entry}, data_type: int}}\n")
    assert brief(changes(project)) == [("additive", "fees", None)]


def test_an_owner_may_have_several_names(chain):
    chain.write("models/e.yml", EXPOSURES.replace("name: Finance", "name: [Ann, Bo]"))
    for command in ("impact --column orders.amount", "exposures"):
        assert "Ann, Bo (finance@example.com)" in chain.run(command).stdout
