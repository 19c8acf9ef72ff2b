"""What holds of the bridge where no plugin is installed, or none is needed."""

import ast
from importlib.util import find_spec

import pytest

from harness.project import CHECKOUT

PROFILE = """
shop:
  target: dev
  outputs:
    dev: {type: %s, database: sales, schema: main, host: 127.0.0.1, port: 1}
"""
lacks_plugins = pytest.mark.skipif(bool(find_spec("dbt")), reason="a plugin is installed")


@lacks_plugins
@pytest.mark.parametrize("name", ["bigquery", "snowflake", "spark", "trino"])
def test_a_missing_plugin_gives_the_install_command(project, name):
    project.write("profiles.yml", PROFILE % name)
    project.write("models/one.sql", "select 1 as id")
    assert f"pip install dbt-{name}" in project.run("run", expect=2).output


@pytest.mark.parametrize("name", ["databricks", "redshift"])
def test_an_untested_warehouse_says_so(project, name):
    project.write("profiles.yml", PROFILE % name)
    project.write("models/one.sql", "select 1 as id")
    assert "not supported" in project.run("run", expect=2).output


def test_reading_a_project_imports_no_plugin(project):
    project.write("profiles.yml", PROFILE % "bigquery")
    project.write(
        "macros/parts.sql",
        "{% macro parts() %}{{ adapter.parse_partition_by({'field': 'a'}).field }}{% endmacro %}",
    )
    project.write("models/one.sql", "select 1 as id -- {{ parts() }}")
    for command in ("parse", "ls", "check"):
        imports = project.run(command, env={"PYTHONPROFILEIMPORTTIME": "1"}, expect=(0, 1)).stderr
        assert "headrace.bridge" in imports
        assert " dbt" not in imports
    assert project.run("ls --quiet").lines == ["shop.one"]


@lacks_plugins
def test_docs_need_no_plugin(project):
    project.write("profiles.yml", PROFILE % "snowflake")
    project.write("models/one.sql", "select 1 as id")
    project.run("docs generate --empty-catalog")
    assert project.manifest()["nodes"]["model.shop.one"]["compiled_code"] == "select 1 as id"


def test_the_source_names_no_module_of_dbt_core():
    named = set()
    for file in (CHECKOUT / "src").rglob("*.py"):
        text = file.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(text)) if "dbt" in text else ():
            if isinstance(node, ast.ImportFrom):
                named.add(node.module)
            elif isinstance(node, ast.Import):
                named.update(alias.name for alias in node.names)
    assert {".".join(n.split(".")[:2]) for n in named if n.split(".")[0] == "dbt"} == {
        "dbt.adapters"
    }
