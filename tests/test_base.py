"""--base GIT_REF takes the earlier state from a commit."""

import pytest

from harness.packages import GIT_ENV, Repository, package_files, tree
from harness.project import Project
from headrace.commands.base_state import project_at
from headrace.commands.session import open_session
from headrace.compile.compiler import render
from headrace.compile.scope import RunScope
from headrace.core.invocation import Invocation


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path)
    (tmp_path / ".gitignore").write_text("target\nlogs\ndbt_packages\nprofiles.yml\n*.duckdb\n")
    return made


@pytest.fixture
def project(repository):
    made = Project.create(repository.root / "data team/shop")
    made.env |= GIT_ENV
    made.write("seeds/rates.csv", "id\n1\n")
    made.write("macros/m.sql", "{% macro one() %}1{% endmacro %}")
    made.write("models/orders.sql", "select {{ one() }} as id")
    made.write("models/report.sql", "select * from {{ ref('orders') }}")
    made.write("models/other.sql", "select 2 as id")
    return made


def changed(project, ref="HEAD", *more, **options):
    command = ["ls", "-s", "state:modified", "--output", "name", "--base", ref, *more]
    return sorted(project.run(command, **options).lines)


def test_changes_since_a_commit_are_selected_and_git_is_left_alone(project, repository):
    repository.commit({".gitattributes": "*.sql export-ignore\n*.csv eol=crlf\n"}, tag="v1")
    project.remove("seeds/rates.csv")
    repository.git("checkout", "--", ".")
    assert changed(project) == []
    project.write("macros/m.sql", "{% macro one() %}2{% endmacro %}")
    repository.commit()
    project.write("seeds/rates.csv", "id\n2\n")
    repository.git("add", "-A")
    project.write("models/new.sql", "select 3 as id")
    before = tree(repository.root / ".git"), repository.git("diff")
    assert changed(project) == ["new", "rates"]
    assert changed(project, "v1") == changed(project, "HEAD~1") == ["new", "orders", "rates"]
    assert (tree(repository.root / ".git"), repository.git("diff")) == before
    project.run("build -s state:modified+ --base v1")
    assert "model.shop.other" not in project.statuses()
    assert project.query("from report") == [(2,)]


def test_the_cached_state_follows_everything_that_it_read(project, repository):
    settings = project.read("dbt_project.yml") + "models: {shop: {other: {+enabled: VALUE}}}"
    project.write("dbt_project.yml", settings.replace("VALUE", "\"{{ env_var('A') == '1' }}\""))
    tests = {"by_env": "env_var('B') == '1'", "by_var": "var('c', 1) == 1"}
    for name, test in (tests | {"by_target": "target.name == 'dev'"}).items():
        project.write(f"models/{name}.sql", f"{{{{ config(enabled={test}) }}}} select 1")
    repository.commit()
    project.write("dbt_project.yml", settings.replace("VALUE", "true"))
    for name in (*tests, "by_target"):
        project.write(f"models/{name}.sql", "select 1")
    project.env |= {"A": "1", "B": "1"}

    def new(more="", **env):
        command = f"ls -s state:new --output name --base HEAD {more}"
        return project.run(command, env=env).lines

    cache = project.root / "target/headrace-base.cache"
    for more, env, expected in [
        ("", {"A": "0"}, "other"),
        ("", {"B": "0"}, "by_env"),
        ("--vars '{c: 2}'", {}, "by_var"),
        ("--target ci", {}, "by_target"),
    ]:
        assert new() == []
        assert new(more, **env) == [expected]
    cache.write_bytes(cache.read_bytes()[:100])
    assert new() == []


def test_a_local_package_and_linked_folders_come_from_the_commit(project, repository):
    for path, text in package_files("kit", "1").items():
        project.write(f"../kit/{path}", text)
    project.write("packages.yml", "packages: [{local: ../kit}]")
    project.write("models/other.sql", "select {{ kit.mark() }} as id")
    project.write("../common/shared.sql", "select 1")
    project.write("../elsewhere/linked.sql", "select 1")
    (project.root / "models/linked.sql").symlink_to("../../elsewhere/linked.sql")
    project.append("dbt_project.yml", "model-paths: [models, ../common]\n")
    project.run("deps")
    repository.commit()
    assert changed(project) == []
    project.write("../kit/macros/mark.sql", "{% macro mark() %}2{% endmacro %}")
    project.write("../common/shared.sql", "select 2")
    project.write("../elsewhere/linked.sql", "select 2")
    assert changed(project) == ["linked", "other", "shared"]


def test_other_packages_come_from_the_installed_folder(project, repository, tmp_path_factory):
    def declare(**revisions):
        entries = [{"git": remotes[name].url, "revision": tag} for name, tag in revisions.items()]
        project.write("packages.yml", str({"packages": entries}))
        project.run("deps")

    remotes = {name: Repository(tmp_path_factory.mktemp(name)) for name in ("kit", "extra")}
    for name, remote in remotes.items():
        remote.commit(package_files(name) | {f"models/{name}_model.sql": "select 1"}, tag="v1")
        remote.commit(tag="v2")
    declare(kit="v1")
    repository.commit()
    assert changed(project) == []
    declare(kit="v2", extra="v1")
    assert changed(project) == ["extra_model"]
    assert "kit has another version" in project.run("ls -s state:modified --base HEAD").output
    assert project.run("impact --base HEAD").output.count("kit has another version") == 1
    project.remove("package-lock.yml")
    assert "list of packages differs" in project.run("ls -s state:modified --base HEAD").output
    declare()
    assert "kit is no longer installed" in project.run("ls -s state:modified --base HEAD").output


def test_a_submodule_is_read_at_its_recorded_commit(project, repository):
    inner = Repository(project.root / "models/shared")
    inner.commit({"inner.sql": "select 1"})
    repository.commit()
    assert changed(project) == []
    inner.commit({"inner.sql": "select 2"})
    assert changed(project) == ["inner"]


@pytest.mark.parametrize("ref", ["absent", "--output=made", "HEAD; touch made", "HEAD^{tree}"])
def test_a_ref_is_only_ever_a_name(project, repository, ref):
    repository.commit()
    said = project.run(["ls", "-s", "state:modified", f"--base={ref}"], expect=2).output
    assert f"no commit '{ref}'" in said
    assert not list(repository.root.rglob("made"))


def test_a_fault_at_the_commit_is_placed_there_and_its_warnings_are_not_repeated(
    project, repository
):
    broken = project.write("models/other.sql", "select 1\n{% if %}")
    repository.commit(tag="broken")
    broken.write_text("select 1")
    project.write("models/schema.yml", "models: [{name: absent}]")
    repository.commit()
    project.remove("models/schema.yml")
    said = project.run("ls -s state:modified --base broken", expect=2).output
    assert "At broken" in said and "models/other.sql:2" in said
    assert "absent" not in project.run("ls -s state:old --base HEAD --warn-error").output


def test_what_a_commit_cannot_give_is_explained(project, repository, tmp_path_factory):
    repository.git("commit", "-q", "--allow-empty", "-m", "Start")
    said = project.run("ls -s state:new --base HEAD", expect=2).output
    assert "no data team/shop/dbt_project.yml" in said
    repository.commit()
    assert "--state" in project.run("ls -s result:error --base HEAD", expect=2).output
    alone = Project.create(tmp_path_factory.mktemp("alone"))
    alone.write("models/a.sql", "select 1")
    assert "needs a git repository" in alone.run("ls -s state:new --base HEAD", expect=2).output


def test_a_commits_models_compile_with_its_macros_and_todays_target(project, repository):
    project.write("models/report.sql", "select {{ one() }} from {{ ref('orders') }}")
    repository.commit()
    project.write("macros/m.sql", "{% macro one() %}2{% endmacro %}")
    invocation = Invocation({"target": "ci"}, project.env, str(project.root), lambda event: None)
    with open_session(invocation) as session, project_at(session, "HEAD") as (_, runtime):
        node = runtime.manifest.nodes["model.shop.report"]
        assert render(RunScope(runtime, node), node) == 'select 1 from "shop"."ci"."orders"'
