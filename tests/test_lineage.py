"""`headrace lineage`: each form of SQL gives the right edges."""

import json

import pytest

PARENTS = {
    "a": "select 1 as id, 2 as x, 3 as y",
    "b": "select 1 as id, 2 as z",
    "s": "select cast(null as struct(p int, q int)) as point, [1] as items",
}
# Name: (SQL, each column's inputs, what chooses the rows). A bare input is a copy.
FORMS = {
    "star": ("with c as (select * from {a}) select * from c", "id=a.id x=a.x y=a.y", ""),
    "modifiers": (
        "select * exclude (id) replace (x + y as x) rename (y as w) from {a}",
        "x=a.x:derive,a.y:derive w=a.y:rename",
        "",
    ),
    "joined": (
        "select z from {a} a join {b} b on a.x = b.id where y > 0",
        "z=b.z",
        "a.x:join a.y:filter b.id:join",
    ),
    "shared": (
        "select * from {a} left join {b} using (id)",
        "id=a.id x=a.x y=a.y z=b.z",
        "a.id:join b.id:join",
    ),
    "grouped": ("select x, count(*) as n from {a} group by 1", "x=a.x n=", "a.x:group"),
    "group_all": ("select x, sum(y) as n from {a} group by all", "x=a.x n=a.y:derive", "a.x:group"),
    "different": ("select distinct x from {a}", "x=a.x", "a.x:group"),
    "qualified": (
        "select id from {a} qualify row_number() over (partition by x order by y) = 1",
        "id=a.id",
        "a.x:qualify a.y:qualify",
    ),
    "windowed": (
        "select sum(id) over w as t from {a} window w as (partition by x)",
        "t=a.id:derive,a.x:derive",
        "",
    ),
    "stacked": ("select x from {a} union all select z from {b}", "x=a.x,b.z:rename", ""),
    "by_name": ("select x from {a} union all by name select z from {b}", "x=a.x z=b.z", ""),
    "without": (
        "select x from {a} except all select z from {b}",
        "x=a.x",
        "a.x:filter b.z:filter",
    ),
    "scalar": (
        "select (select max(z) from {b} b where b.id = a.x) as m from {a} a",
        "m=a.x:derive,b.id:derive,b.z:derive",
        "",
    ),
    "present": (
        "select x from {a} a where exists (select * from {b} b where b.id = a.id)",
        "x=a.x",
        "a.id:filter b.id:filter",
    ),
    "sideways": ("select w from {a} a, lateral (select a.x + 1 as w)", "w=a.x:derive", ""),
    "unnested": ("select n from {s}, unnest(items) as u(n)", "n=s.items:derive", "s.items:join"),
    "field": ("select point.p from {s}", "p=s.point:derive", ""),
    "fields": ("select point.* from {s}", "p=s.point:derive q=s.point:derive", ""),
    "reused": ("select x + 1 as n, n * 2 as m from {a}", "n=a.x:derive m=a.x:derive", ""),
    "top": ("select id from {a} order by x limit 1", "id=a.id", "a.x:order"),
    "sorted": ("select id from {a} order by x", "id=a.id", ""),
    "picked": ("select columns('^[xy]$') from {a}", "x=a.x y=a.y", ""),
    "repeated": (
        "with recursive r(m, n) as (select x, y from {a} union all select n, m from r where m < 0)"
        " select m from r",
        "m=a.x:rename,a.y:rename",
        "a.x:filter a.y:filter",
    ),
    "pivoted": (
        "select * from {a} pivot (sum(y) for x in (1 as one))",
        "id=a.id one=a.x:derive,a.y:derive",
        "a.id:group",
    ),
    "both_branches": (
        "{{{{ config(materialized='incremental', unique_key='id') }}}} select id, x from {a}"
        " {{% if is_incremental() %}} where y > (select max(x) from {{{{ this }}}}) {{% endif %}}",
        "id=a.id x=a.x",
        "a.id:group a.x:filter a.y:filter",
    ),
    "introspected": (
        "select {{% for c in adapter.get_columns_in_relation(ref('b')) %}}"
        "{{{{ c.quoted }}}} as b_{{{{ c.name }}}}, {{% endfor %}} from {b}",
        "b_id=b.id:rename b_z=b.z:rename",
        "",
    ),
    "hard_coded": ("select x from main.a", "x=a.x", ""),
    "watermark": (
        "{{% set found = run_query('select max(z) from ' ~ ref('b')) %}} select x from {a}"
        " where y > '{{{{ found.columns[0].values()[0] if execute }}}}'",
        "x=a.x",
        "a.y:filter b.z:filter",
    ),
}


def write_parents(project):
    for name, sql in PARENTS.items():
        project.write(f"models/{name}.sql", sql)


def lineage(project, subject, *options):
    return json.loads(project.run(["lineage", subject, "--format", "json", *options]).stdout)


def edges(inputs):
    return [f"{e['name']}.{e['column']}:{e['kind']}".removesuffix(":copy") for e in inputs]


def shape(tree):
    columns = [f"{c['name']}={','.join(edges(c['inputs']))}" for c in tree["columns"]]
    return " ".join(columns), " ".join(edges(tree["rows"]))


def unknown(tree):
    return tree["vertices"][tree["root"]]["unknown"]


@pytest.mark.parametrize("name", FORMS)
def test_a_form_of_sql(project, name):
    write_parents(project)
    sql, columns, rows = FORMS[name]
    refs = {parent: f"{{{{ ref('{parent}') }}}}" for parent in PARENTS}
    project.write("models/m.sql", sql.format(**refs))
    tree = lineage(project, "m")
    assert (unknown(tree), *shape(tree)) == (None, columns, rows)
    assert not project.database.exists()


@pytest.mark.parametrize(
    ("file", "code", "cause"),
    [
        ("m.py", "def model(dbt, session):\n    return dbt.ref('a')", "Python"),
        ("m.sql", "select (x from {{ ref('a') }}", "cannot be parsed"),
        ("m.sql", "select nope from {{ ref('a') }}", "reads 'nope'"),
        ("m.sql", "select " + "(" * 5000 + "x" + ")" * 5000 + " from {{ ref('a') }}", "nested"),
        ("m.sql", "from " * 20000 + "{{ ref('a') }}", "nested"),
        ("m.sql", "select x::" + "array<" * 30000 + "int from {{ ref('a') }}", "nested"),
        ("m.sql", "select x from {{ ref('a') }}" + " join (select 1)" * 50, "no condition"),
        (
            "m.sql",
            "select 1{% for r in run_query('from ' ~ ref('a')) or [] %}, {{ r[0] }}{% endfor %}",
            "result of a query",
        ),
        (
            "m.sql",
            "{% set r = run_query('select max(x) from ' ~ ref('a')) %}"
            "select '{{ r[0][0] if r }}' {{ ', 2' if r and r[0][0] > 1 }}",
            "result of a query",
        ),
    ],
    ids=["python", "syntax", "name", "nesting", "froms", "types", "joins", "rows", "branch"],
)
def test_what_cannot_be_traced_is_unknown_and_affected(project, file, code, cause):
    write_parents(project)
    project.write(f"models/{file}", code)
    project.write("models/below.sql", "select anything from {{ ref('m') }}")
    assert cause in unknown(lineage(project, "m"))
    answer = json.loads(project.run("impact --column a.y --format json").stdout)
    assert {m["name"]: m["rows"] for m in answer["affected"]["models"]} == {
        "m": True,
        "below": True,
    }


def test_columns_pass_through_a_source_that_lists_none(project):
    project.write("models/s.yml", "sources: [{name: raw, tables: [{name: t}]}]")
    project.write("models/wide.sql", "select * exclude (gone) from {{ source('raw', 't') }}")
    project.write("models/narrow.sql", "select amount as total from {{ ref('wide') }}")
    links = lineage(project, "narrow.total")["upstream"]
    assert [(link["source"], link["kind"]) for link in links] == [
        ("model.shop.wide:amount", "rename"),
        ("source.shop.raw.t:amount", "copy"),
    ]
    assert "has no column 'gone'" in project.run("lineage wide.gone", expect=2).stderr


def test_a_macro_that_lists_columns_keeps_those_that_yaml_leaves_out(project):
    project.write(
        "models/s.yml", "sources: [{name: raw, tables: [{name: t, columns: [{name: id}]}]}]"
    )
    project.write(
        "models/m.sql",
        "{% set t = source('raw', 't') %} select "
        "{{ adapter.get_columns_in_relation(t) | map(attribute='quoted') | join(',') }}"
        " from {{ t }}",
    )
    assert shape(lineage(project, "m")) == ("id=raw.t.id *=raw.t.*", "")


def test_a_catalog_gives_a_source_its_columns_and_types(project):
    project.write("models/s.yml", "sources: [{name: raw, tables: [{name: t}]}]")
    project.write("models/m.sql", "select * from {{ source('raw', 't') }}")
    project.query("create schema raw; create table raw.t (id bigint, note varchar)")
    project.run("docs generate")
    columns = lineage(project, "m")["columns"]
    assert [(c["name"], c["type"]) for c in columns] == [("id", "bigint"), ("note", "varchar")]


def test_a_snapshot_versions_its_rows_by_key_and_checked_columns(project):
    write_parents(project)
    project.write(
        "snapshots/h.yml",
        """
        snapshots:
          - name: h
            relation: ref('a')
            config: {unique_key: id, strategy: check, check_cols: [x]}
        """,
    )
    columns, rows = shape(lineage(project, "h"))
    assert columns.startswith("id=a.id x=a.x y=a.y dbt_scd_id=a.id:derive,a.x:derive")
    assert rows == "a.id:group a.x:group"


def test_the_cache_follows_parents_and_macros_and_survives_damage(project):
    write_parents(project)
    project.write("macros/pick.sql", "{% macro pick() %}*{% endmacro %}")
    project.write("models/m.sql", "select {{ pick() }} from {{ ref('b') }}")
    assert shape(lineage(project, "m"))[0] == "id=b.id z=b.z"
    project.write("models/b.sql", "select 1 as id, 2 as w")
    assert shape(lineage(project, "m"))[0] == "id=b.id w=b.w"
    project.replace("macros/pick.sql", "*", "w")
    assert shape(lineage(project, "m"))[0] == "w=b.w"
    cache = project.root / "target/headrace.lineage"
    cache.write_bytes(cache.read_bytes()[:-3] + b"bad")
    assert shape(lineage(project, "m"))[0] == "w=b.w"


def test_the_tree_and_the_chart(project):
    write_parents(project)
    project.write("models/m.sql", "{{ print('noise') }} select x as w from {{ ref('a') }}")
    project.write("models/n.sql", "select 1 as one from {{ ref('m') }} where w > 0")
    project.run("parse")
    assert project.run("lineage m.w").lines == [
        "m.w int",
        "Upstream",
        "└─ a.x int (rename)",
        "Downstream",
        "└─ n (filter)",
    ]
    assert project.run("lineage a.x --format mermaid --depth 1").lines == [
        "flowchart LR",
        '  n0["a.x"]',
        '  n1["m.w"]',
        "  n0 -->|rename| n1",
        "  style n0 stroke-width:3px",
    ]
    assert "Did you mean 'm'?" in project.run("lineage mm.w", expect=2).stderr


def test_a_column_with_a_dot_in_its_name_is_no_field(project):
    table = "{name: t, columns: [{name: a.b}]}"
    project.write("models/s.yml", f"sources: [{{name: raw, tables: [{table}]}}]")
    project.write("models/m.sql", "select * from {{ source('raw', 't') }}")
    project.query('create schema raw; create table raw.t ("a.b" bigint)')
    project.run("docs generate")
    assert [column["name"] for column in lineage(project, "m")["columns"]] == ["a.b"]
