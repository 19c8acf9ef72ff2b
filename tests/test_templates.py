"""The template engine gives what plain Jinja gives, and places its errors."""

import random

import jinja2
import pytest

from headrace.core.errors import Failure
from headrace.core.invocation import Invocation
from headrace.jinja.scope import Scope, Templates

ATOMS = [
    *("1", "0", "12", "1.5", "1e3", "2e-1", "1_000", "0x1f", "true", "none", "a", "b", "unset"),
    *(
        "'x'",
        '"y"',
        "'}}'",
        "'%}'",
        "'{#'",
        r"'it\'s'",
        r"'\n\u00e9'",
        "'é' \"ü\"",
        "''",
        "'a\n b'",
    ),
    *("[1, 'two']", "{'k': {'j': 2}}['k']", "(3, 4).0", "{'k': 5}.k", "'a-b'.split('-')[-1]"),
]
FORMS = ["{} ~ {}", "({} == {})", "[{}, {}]", "({} if {} else 7)", "{}|default({})", "({} or {})"]
TEXTS = ["select", " ", "\n", " \n  ", "'", "}", "%", "é", "\r\n", "#}", "-- it's"]


def expression(rng, depth=2):
    if not depth or rng.random() < 0.5:
        return rng.choice(ATOMS)
    return rng.choice(FORMS).format(expression(rng, depth - 1), expression(rng, depth - 1))


def template(rng, depth=2):
    def tag(content, marks="%%"):
        before, after = rng.choice(["", "-"]), rng.choice(["", "-"])
        return f"{{{marks[0]}{before} {content} {after}{marks[1]}}}"

    parts = []
    for _ in range(rng.randint(1, 5)):
        inner = template(rng, depth - 1) if depth else "z"
        parts += [
            rng.choice(TEXTS),
            rng.choice(
                [
                    tag(expression(rng), "{}"),
                    tag("a {{ note", "##"),
                    tag(f"set {rng.choice('ab')} = {expression(rng)}"),
                    tag("set b") + inner + tag("endset"),
                    tag(f"if {expression(rng)}") + inner + tag("else") + "no" + tag("endif"),
                    tag("for a in [1, 2]") + inner + "{{ loop.last }}" + tag("endfor"),
                    tag("raw") + " {{ a }} " + tag("endraw"),
                    tag("filter upper") + inner + tag("endfilter"),
                    tag("macro m(a=2)") + "<{{ a }}>" + tag("endmacro") + "{{ m() }}",
                ]
            ),
        ]
    return "".join(parts) + rng.choice(["", "\n", "\n\n"])


@pytest.mark.parametrize("seed", range(4))
def test_random_templates_render_as_in_jinja(seed):
    rng, plain = random.Random(seed), jinja2.Environment()
    scope = Scope(Templates(Invocation({}, {}, ".", print)), {})
    for _ in range(60):
        source = template(rng)
        try:
            wanted = plain.from_string(source).render()
        except jinja2.TemplateError:
            with pytest.raises(Failure):
                scope.text(source)
        else:
            assert scope.text(source) == wanted, source


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("\n\nselect 1\n{{ 1 + }}", 4, "Invalid Jinja"),
        ("select\n{% if x %}\n{{ 1 $ 2 }}{% endif %}", 3, "unexpected '$'"),
        ("select\n{{ ref('a'\n", 2, "never closed"),
        ("select\n\n{% for x in [0] %}\n{{ 1 / x }}{% endfor %}", 4, "ZeroDivisionError"),
        ("{% include 'other.sql' %}", 1, "cannot include"),
        ("select\n{{ dbt.datedif('a', 'b', 'day') }}", 2, "Did you mean 'datediff'?"),
    ],
)
def test_an_error_names_its_line(project, text, line, cause):
    project.write("models/broken.sql", text.encode())
    output = project.run("compile", expect=2).output
    assert f"models/broken.sql:{line}" in output
    assert cause in output


def test_an_error_in_a_macro_names_the_macro_and_its_caller(project):
    project.write("macros/m.sql", "text\n{% macro m() %}\n{{ absent() }}\n{% endmacro %}")
    project.write("models/caller.sql", "select\n{{ m() }}")
    output = project.run("parse", expect=2).output
    assert "macros/m.sql:3" in output
    assert "called from models/caller.sql:2" in output


def test_query_results_and_columns_behave_as_in_dbt(project):
    project.write(
        "models/probe.sql",
        """
        {% if execute %}
          {% do run_query('select 41 + 1 as answer').print_table() %}
          {% call statement('one', fetch_result=true) %} select 1 {% endcall %}
          {{ print(load_result('one').keys() | list) }}
          {{ print('policy ' ~ model.columns.id.policy) }}
          {{ print('key ' ~ graph.nodes[model.unique_id].primary_key) }}
        {% endif %}
        select {{ dbt.equals('null', 'null') }} as id
        """,
    )
    project.write(
        "models/probe.yml",
        "models: [{name: probe, tests: [{unique: {column_name: id}}], "
        "columns: [{name: id, policy: masked}]}]",
    )
    printed = project.run("run").stdout
    for text in ("42", "['response', 'data', 'table']", "policy masked", "key ['id']"):
        assert text in printed
    assert project.query("from probe") == [(None,)]
    assert project.manifest()["nodes"]["model.shop.probe"]["columns"]["id"]["policy"] == "masked"


def test_the_old_names_of_folder_settings_work(project):
    project.append("dbt_project.yml", "source-paths: [sql]\ndata-paths: [data]\n")
    project.write("data/towns.csv", "id\n1\n")
    project.write("sql/copied.sql", "select * from {{ ref('towns') }}")
    assert project.run("ls").lines == ["shop.copied", "shop.towns"]


def test_made_relations_follow_the_projects_quoting(project):
    project.append("dbt_project.yml", "quoting: {schema: false, identifier: false}\n")
    shown = project.run(["compile", "--inline", "{{ api.Relation.create('d', 's', 't') }}"])
    assert shown.lines == ['"d".s.t']
