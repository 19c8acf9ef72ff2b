"""`init` makes a project that builds at once."""

import pytest

from harness.packages import tree
from harness.project import Project


@pytest.fixture
def folder(tmp_path):
    empty = Project(tmp_path)
    del empty.env["DBT_PROFILES_DIR"]
    empty.env["HOME"] = str(tmp_path / "home")
    return empty


@pytest.mark.parametrize(("command", "name"), [("init", "analytics"), ("init no", "no")])
def test_the_new_project_builds_without_warnings(folder, command, name):
    assert f"cd {name}" in folder.run(command).stdout
    folder.run("build --warn-error", cwd=folder.root / name)
    folder.run("check", cwd=folder.root / name)
    rows = folder.query(
        "select meters, litres from fct_daily_usage order by 2", f"{name}/dev.duckdb"
    )
    assert rows == [(1, 870), (2, 2150), (2, 2350)]
    assert "target/" in folder.read(f"{name}/.gitignore")


@pytest.mark.parametrize("file", ["shop", "shop/README.md", "shop/models", "dbt_project.yml"])
def test_nothing_is_overwritten(folder, file):
    folder.write(file, "mine")
    assert "already" in folder.run("init shop", expect=2).output
    assert tree(folder.root) == {file: b"mine"}


@pytest.mark.parametrize("name", ["../shop", "my-shop", "1shop", "ref"])
def test_a_name_must_be_usable(folder, name):
    assert "cannot be a project's name" in folder.run(["init", name], expect=2).output
    assert tree(folder.root) == {}


def test_an_existing_profile_is_not_hidden(folder):
    folder.run("init shop --profile warehouse")
    assert 'profile: "warehouse"' in folder.read("shop/dbt_project.yml")
    assert not (folder.root / "shop/profiles.yml").exists()


@pytest.mark.parametrize(
    ("name", "better"),
    [("my-project", "my_project"), ("1shop", "project_1shop"), ("ref", "ref_project")],
)
def test_a_usable_name_is_suggested(folder, name, better):
    assert f"Try '{better}'." in folder.run(["init", name], expect=2).output
