"""Input beyond the stated limits is refused by name, and templates stay in their sandbox."""

import pytest

from headrace.core.limits import FILE_BYTES

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}], k: *a{n}}}\n" for n in range(40)
)
ENDLESS = "{% macro again(n) %}{{ again(n + 1) }}{% endmacro %}"
BEYOND = {
    "aliases": ("models/s.yml", LAUGHS, "aliases expand"),
    "merge keys": ("models/s.yml", MERGES, "aliases expand"),
    "aliases in the project": ("dbt_project.yml", LAUGHS, "aliases expand"),
    "aliases in profiles": ("profiles.yml", LAUGHS, "aliases expand"),
    "an alias in itself": ("models/s.yml", "a: &a [*a]", "its own anchor"),
    "brackets": ("models/s.yml", "a: " + "[" * 50_000 + "]" * 50_000, "nested"),
    "brackets around text": ("models/s.yml", "a: " + '["]", ' * 9000 + "]" * 9000, "nested"),
    "dashes": ("models/s.yml", "- " * 50_000 + "x", "nested"),
    "spaced dashes": ("models/s.yml", "-  " * 50_000 + "x", "nested"),
    "indents": ("models/s.yml", "".join(" " * n + "a:\n" for n in range(500)), "nested"),
    "a large model": ("models/m.sql", " " * (FILE_BYTES + 1), "larger than"),
    "recursion": ("models/m.sql", "{{ again(0) }}", "150"),
    "local recursion": ("models/m.sql", "{% macro f() %}{{f()}}{% endmacro %}{{f()}}", "depth"),
    "parentheses": ("models/m.sql", "{{" + "(" * 5000 + "1" + ")" * 5000 + "}}", "deep"),
    "blocks": ("models/m.sql", "{% if x %}" * 3000 + "{% endif %}" * 3000, "deep"),
    "range": ("models/m.sql", "{% for n in range(10 ** 12) %}{% endfor %}", "range()"),
}


@pytest.mark.parametrize("kind", BEYOND)
def test_input_beyond_a_limit_is_refused(project, kind):
    path, text, cause = BEYOND[kind]
    project.write("macros/again.sql", ENDLESS)
    project.write(path, text.encode())
    output = project.run("parse", expect=2).output
    assert cause in output
    assert ("macros/again.sql" if kind == "recursion" else path) in output
    assert len(output) < 2000


def test_a_chain_of_2000_models_compiles(project):
    project.write("models/m0.sql", "select 1 as n")
    for n in range(1, 2000):
        kind = "view" if n < 500 else "ephemeral"
        sql = f"{{{{ config(materialized='{kind}') }}}} select n from {{{{ ref('m{n - 1}') }}}}"
        project.write(f"models/m{n}.sql", sql)
    project.write("models/last.sql", "select n from {{ ref('m1999') }}")
    assert len(project.run("ls --quiet --select +last").lines) == 2001
    project.run("compile --select last")
    assert project.read("target/compiled/shop/models/last.sql").count(" as (") == 1500


@pytest.mark.parametrize(
    "expression",
    [
        "''.__class__.__name__",
        "('' | attr('__class__')).mro()",
        "ref.__call__.__globals__.keys()",
        "'{0.__class__.__name__}'.format(this)",
        "([this] | map(attribute='__class__') | first).mro()",
        "adapter._scope.invocation.env",
        "modules.os.getcwd()",
        "modules.re.enum.sys.path",
    ],
)
def test_templates_cannot_reach_python(project, expression):
    project.write("models/m.sql", f"select '{{{{ {expression} }}}}'")
    assert "models/m.sql" in project.run("compile", expect=(1, 2)).output


def test_templates_cannot_include_files(project):
    project.write("models/m.sql", "{% include 'profiles.yml' %}")
    assert "shop.duckdb" not in project.run("compile", expect=(1, 2)).output


def test_a_huge_cell_in_a_fixture_is_refused_by_name(project):
    project.write("tests/fixtures/big.csv", "n\n" + "x" * 200_000)
    said = project.run("parse", expect=2).stderr
    assert "field larger than field limit" in said
    assert "tests/fixtures/big.csv" in said
