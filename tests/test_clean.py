"""`clean` removes generated folders, and nothing else."""

import pytest

from harness.packages import tree
from harness.project import Project


@pytest.fixture
def project(tmp_path):
    made = Project.create(tmp_path / "shop")
    made.write("models/staging/orders.sql", "select 1 as id")
    made.write("target/manifest.json", "{}")
    made.write("../outside/data/kept.txt", "mine")
    return made


def test_the_target_folder_goes_by_default_with_no_profile_needed(project):
    project.remove("profiles.yml")
    project.write("dbt_packages/kit/dbt_project.yml", "name: kit")
    project.run("clean")
    assert not (project.root / "target").exists()
    assert (project.root / "dbt_packages/kit").exists()


def test_listed_folders_go_but_not_files_or_what_links_lead_to(project, tmp_path):
    project.append(
        "dbt_project.yml",
        "clean-targets: [target, dbt_packages, logs, link/, notes.txt, absent]\n"
        "macro-paths: [dbt_packages/kit/macros]\n",
    )
    for path in ("dbt_project.yml", ".git/HEAD", "macros/m.sql"):
        project.write(f"dbt_packages/kit/{path}", "name: kit")
    project.write("logs/dbt.log", "")
    project.write("notes.txt", "mine")
    for link in ("link", "target/link", "dbt_packages/own"):
        (project.root / link).symlink_to(tmp_path / "outside")
    project.run("clean")
    names = sorted(path.name for path in project.root.iterdir())
    assert names == ["dbt_project.yml", "models", "notes.txt", "profiles.yml"]
    assert tree(tmp_path / "outside") == {"data/kept.txt": b"mine"}


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        (".", "holds the project"),
        ("''", "holds the project"),
        ("..", "outside the project"),
        ("../outside", "outside the project"),
        ("target/../models", "source folder models"),
        ("models/staging", "inside the source folder"),
        ("real", "source folder seeds"),
        ("link/data", "behind a link"),
        (".git", "belongs to git"),
        (".git/objects", "belongs to git"),
        ("work", "git repository work/tool"),
        ("vendor", "local package vendor/kit"),
        ("vendor/kit/macros", "local package vendor/kit"),
    ],
)
def test_one_unsafe_target_stops_everything(project, tmp_path, target, reason):
    project.append("dbt_project.yml", f"clean-targets: [target, {target}]\n")
    for path in (".git/objects/a", "work/tool/.git/HEAD", "real/a.csv", "vendor/kit/macros/m.sql"):
        project.write(path, "")
    project.write("vendor/kit/dbt_project.yml", "name: kit")
    project.write("packages.yml", "packages: [{local: vendor/kit}]")
    (project.root / "seeds").symlink_to("real")
    (project.root / "link").symlink_to(tmp_path / "outside")
    before = tree(tmp_path)
    assert reason in project.run("clean", expect=2).output
    assert tree(tmp_path) == before


def test_a_folder_outside_goes_only_on_request_and_never_the_project(project, tmp_path):
    project.run("clean --no-clean-project-files-only --target-path ..", expect=2)
    project.run("clean --no-clean-project-files-only --target-path ../outside/data")
    assert tree(tmp_path / "outside") == {}
    assert (project.root / "models/staging/orders.sql").exists()


def test_every_targets_database_survives(project):
    project.write(
        "profiles.yml",
        """
        shop:
          target: dev
          outputs:
            dev: {type: duckdb, path: target/dev.duckdb}
            prod: {type: duckdb, path: "{{ env_var('PLACE', 'target') }}/data/prod.duckdb"}
        """,
    )
    project.write("target/data/prod.duckdb", "data")
    project.write("target/data/prod.duckdb.wal", "more")
    project.run("run")
    assert "target/dev.duckdb" in project.run("clean").output
    kept = sorted(tree(project.root / "target"))
    assert kept == ["data/prod.duckdb", "data/prod.duckdb.wal", "dev.duckdb"]
    assert project.query("select count(*) from orders", "target/dev.duckdb") == [(1,)]
