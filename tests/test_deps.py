"""`deps`, against a loopback hub and local repositories."""

import json
import os
import random
import re
import tarfile
import threading

import pytest
import yaml

from harness.packages import GIT_ENV, Hub, Repository, archive, package_files, tree
from harness.project import Project
from headrace.deps.install import _exchange
from headrace.deps.versions import parse_bound, parse_version


@pytest.fixture
def hub():
    served = Hub()
    yield served
    served.close()


@pytest.fixture
def project(tmp_path, hub):
    made = Project.create(tmp_path / "shop")
    made.env |= hub.env | GIT_ENV
    return made


def declare(project, *entries, file="packages.yml"):
    project.write(file, yaml.safe_dump({"packages": list(entries)}, sort_keys=False))


def kit(version, name="kit", **more):
    return {"package": f"acme/{name}", "version": version, **more}


def vendor(project, folder, name, needs=None):
    for path, text in package_files(name, "local", needs).items():
        project.write(f"{folder}/{path}", text)


def installed(project):
    """Each installed package's mark, which says what version of it arrived."""
    return {
        folder.name: re.search("%}(.*){%", (folder / "macros/mark.sql").read_text())[1]
        for folder in (project.root / "dbt_packages").iterdir()
    }


def locked(project):
    return yaml.safe_load(project.read("package-lock.yml"))["packages"]


@pytest.mark.parametrize(
    ("entry", "version"),
    [
        (kit("1.2.0"), "1.2.0"),
        (kit([">=1.0.0", "<2.0.0"]), "1.10.0"),
        (kit([">=1.0.0", "<2.0.0"], install_prerelease=True), "1.11.0-rc.10"),
        (kit([">=1.11.0-rc.1", "<=1.11.0-rc.9"]), "1.11.0-rc.2"),
        (kit(">=1.0.0"), "2.0.0"),
    ],
)
def test_the_newest_version_that_fits_is_installed(project, hub, entry, version):
    hub.publish("acme/kit", "1.10.0", "1.2.0", "1.11.0-rc.10", "1.11.0-rc.2", "2.0.0-b1", "2.0.0")
    hub.publish("acme/kit", "3.0.0", requires=">=9.0.0,<10.0.0")
    declare(project, entry)
    project.run("deps")
    assert installed(project) == {"kit": version}
    assert locked(project) == [{"name": "kit", "package": "acme/kit", "version": version}]


def test_versions_sort_as_semantic_versioning_says():
    labels = ["-1", "-a", "-a.2", "-a.11", "-a.b", "-b", "-rc.1", ""]
    ordered = [f"{n}{label}" for n in ("0.9.0", "0.10.0", "0.10.2", "1.0.0") for label in labels]
    chance = random.Random(3)
    for _ in range(300):
        a, b = chance.randrange(len(ordered)), chance.randrange(len(ordered))
        version = parse_version(ordered[a])
        for sign, expected in ((">", a > b), (">=", a >= b), ("<=", a <= b), ("=", a == b)):
            assert parse_bound(sign + ordered[b]).allows(version) == expected


def test_ranges_from_other_packages_narrow_the_choice(project, hub):
    hub.publish("acme/kit", "1.0.0", needs=[kit("1.0.0", "base")])
    hub.publish("acme/kit", "2.0.0", needs=[kit("2.0.0", "base"), kit("1.0.0", "absent")])
    hub.publish("acme/base", "1.0.0", "2.0.0")
    hub.publish("acme/report", "1.0.0", needs=[kit("<2.0.0")])
    declare(project, kit(">=1.0.0"), kit("1.0.0", "report"), file="dependencies.yml")
    project.write("models/marks.sql", "select '{{ kit.mark() }}' a, '{{ base.mark() }}' b")
    project.run("deps")
    assert installed(project) == {"kit": "1.0.0", "report": "1.0.0", "base": "1.0.0"}
    project.run("run")
    assert project.query("from marks") == [("1.0.0", "1.0.0")]


def test_a_conflict_names_who_asks_for_what(project, hub):
    hub.publish("acme/kit", "1.0.0", "2.0.0")
    hub.publish("acme/report", "1.0.0", needs=[kit("<2.0.0")])
    declare(project, kit("2.0.0"), kit("1.0.0", "report"))
    said = project.run("deps", expect=2).output
    assert "packages.yml asks for 2.0.0" in said and "acme/report asks for <2.0.0" in said
    assert not (project.root / "package-lock.yml").exists()


def test_the_lock_holds_until_an_upgrade_or_an_edit(project, hub):
    hub.publish("acme/kit", "1.0.0")
    declare(project, kit(">=1.0.0"))
    project.run("deps --lock")
    assert not (project.root / "dbt_packages").exists()
    hub.publish("acme/kit", "1.1.0")
    assert "1.1.0 is available" in project.run("deps").output
    assert installed(project) == {"kit": "1.0.0"}
    project.run("deps --upgrade")
    assert installed(project) == {"kit": "1.1.0"}
    declare(project)
    project.run("deps")
    assert (installed(project), locked(project)) == ({}, [])


def test_the_lock_is_the_one_that_dbt_writes(project, hub):
    """The text is what dbt-core 1.11 writes for this list."""
    hub.publish("acme/kit", "1.0.0")
    vendor(project, "vendor/own", "own")
    declare(project, kit([">=1.0.0", "<2.0.0"]), {"local": "vendor/own"})
    project.run("deps")
    assert project.read("package-lock.yml") == (
        "packages:\n"
        "  - name: kit\n    package: acme/kit\n    version: 1.0.0\n"
        "  - local: vendor/own\n    name: own\n"
        "sha1_hash: 0cfb6d5f71f0bc86f079471d2a3a470e4af5cb79\n"
    )


def test_a_renamed_package_installs_and_says_its_new_name(project, hub):
    hub.publish("acme/kit", "1.0.0")
    hub.listings["acme/kit"]["redirectnamespace"] = "tools"
    declare(project, kit("1.0.0"))
    assert "is now tools/kit" in project.run("deps").output
    assert installed(project) == {"kit": "1.0.0"}


def test_a_version_for_another_dbt_needs_the_check_turned_off(project, hub):
    hub.publish("acme/kit", "1.0.0", requires=[">=9.0.0"])
    declare(project, kit("1.0.0"))
    assert "needs dbt >=9.0.0" in project.run("deps", expect=2).output
    project.run("deps --no-version-check")
    assert installed(project) == {"kit": "1.0.0"}


def test_downloads_overlap_and_survive_passing_faults(project, hub):
    together = threading.Barrier(2, timeout=20)
    hub.before_answer = lambda path: path.endswith(".tgz") and together.wait()
    for name in ("one", "two"):
        hub.publish(f"acme/{name}", "1.0.0")
        whole = hub.files[path := f"/acme/{name}/1.0.0.tgz"]
        hub.faults[path] = [503, whole[:-4]]
        hub.faults[f"/api/v1/acme/{name}.json"] = [b"<html>"]
    declare(project, kit("1.0.0", "one"), kit("1.0.0", "two"))
    project.run("deps")
    assert installed(project) == {"one": "1.0.0", "two": "1.0.0"}
    assert hub.requests.count("/acme/one/1.0.0.tgz") == 3


def test_a_failed_install_changes_nothing(project, hub):
    hub.publish("acme/kit", "1.0.0", "2.0.0")
    hub.publish("acme/lost", "1.0.0")
    declare(project, kit("1.0.0"))
    project.run("deps")
    before = tree(project.root / "dbt_packages"), locked(project)
    del hub.files["/acme/lost/1.0.0.tgz"]
    declare(project, kit("2.0.0"), kit("1.0.0", "lost"))
    assert "404" in project.run("deps", expect=2).output
    assert (tree(project.root / "dbt_packages"), locked(project)) == before


def test_a_failed_rename_undoes_the_others(tmp_path):
    for name in ("live/kit", "new/kit", "old/other"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(name)
    before = tree(tmp_path)
    live, new, old = (str(tmp_path / name) for name in ("live", "new", "old"))
    with pytest.raises(OSError):
        _exchange([(live, old, "kit"), (new, live, "kit"), (old, live + "/absent", "other")])
    assert tree(tmp_path) == before


def test_a_killed_install_is_refused_and_then_repaired(project):
    vendor(project, "vendor/own", "own")
    declare(project, {"local": "vendor/own"})
    project.run("deps")
    project.write("dbt_packages/__installing/old/kit/dbt_project.yml", "name: kit")
    assert "headrace deps" in project.run("parse", expect=2).output
    project.run("deps")
    assert installed(project) == {"own": "local"}


@pytest.mark.parametrize("revision", ["v1", "stable", "full", "short"])
def test_a_git_revision_is_locked_to_its_commit(project, tmp_path, revision):
    repository = Repository(tmp_path / "kit")
    files = {f"dbt/{path}": text for path, text in package_files("kit", "old").items()}
    commit = repository.commit(files | {".gitattributes": "*.sql export-ignore"}, tag="v1")
    repository.git("branch", "stable")
    repository.commit({"dbt/macros/mark.sql": "{% macro mark() %}new{% endmacro %}"})
    revision = {"full": commit, "short": commit[:9]}.get(revision, revision)
    declare(project, {"git": repository.url, "revision": revision, "subdirectory": "dbt"})
    project.run("deps")
    assert installed(project) == {"kit": "old"}
    assert locked(project) == [
        {"git": repository.url, "name": "kit", "revision": commit, "subdirectory": "dbt"}
    ]


def test_an_unpinned_repository_warns_and_stays_where_it_was_locked(project, hub, tmp_path):
    hub.publish("acme/base", "1.0.0")
    repository = Repository(tmp_path / "kit")
    repository.commit(package_files("kit", "old", [kit("1.0.0", "base")]))
    declare(project, {"git": "../kit"})
    assert "follows HEAD" in project.run("deps").output
    repository.commit(package_files("kit", "new"))
    project.run("deps")
    assert installed(project) == {"kit": "old", "base": "1.0.0"}
    declare(project, {"git": "../kit", "revision": "absent"})
    assert "no tag, branch or commit 'absent'" in project.run("deps", expect=2).output


def test_a_private_package_comes_from_its_provider(project, tmp_path):
    commit = Repository(tmp_path / "acme/kit.git").commit(package_files("kit", "own"), tag="v1")
    project.env |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{tmp_path.as_uri()}/.insteadOf",
        "GIT_CONFIG_VALUE_0": "git@gitlab.com:",
    }
    declare(project, entry := {"private": "acme/kit", "provider": "gitlab", "revision": "v1"})
    project.run("deps --lock")
    project.run("deps")
    assert installed(project) == {"kit": "own"}
    assert locked(project) == [entry | {"name": "kit", "revision": commit}]


def test_no_secret_is_shown_or_stored(project, hub, tmp_path):
    project.env["DBT_ENV_SECRET_TOKEN"] = "tok3n-value"
    token = "{{ env_var('DBT_ENV_SECRET_TOKEN') }}"
    hub.serve("/tok3n-value/a.tgz?key=plain-key", archive(package_files("inner", "tar")))
    Repository(tmp_path / "tok3n-value").commit(package_files("kit", "git"), tag="v1")
    tarball = {"tarball": f"{hub.url}/{token}/a.tgz?key={{{{ var('key') }}}}", "name": "outer"}
    declare(project, tarball, {"git": f"{tmp_path.as_uri()}/{token}", "revision": "v1"})
    command = ["deps", "--debug", "--vars", "{key: plain-key}"]
    said = project.run(command).output + project.run(command).output
    assert installed(project) == {"outer": "tar", "kit": "git"}
    hub.files.clear()
    said += project.run(command, expect=2).output
    declare(project, {"git": f"{tmp_path.as_uri()}/{token}/absent"})
    said += project.run(command, expect=2).output
    declare(project, {"tarball": token, "name": "outer"})
    whole = {"DBT_ENV_SECRET_TOKEN": f"{hub.url}/tok3n-path/a.tgz?key=plain-key"}
    said += project.run("deps --debug", env=whole, expect=2).output
    assert not re.search("tok3n|plain-key", said + str(tree(project.root)))


def test_local_packages_are_linked_and_bring_their_own(project):
    vendor(project, "vendor/own", "own", [{"local": "../maths"}])
    vendor(project, "vendor/maths", "maths", [{"local": "vendor/own"}])
    declare(project, {"local": "vendor/own"})
    project.run("deps")
    assert os.readlink(project.root / "dbt_packages/maths") == "../vendor/maths"
    vendor(project, "vendor/maths", "maths", [{"local": "vendor/later"}])
    assert "maths needs vendor/later" in project.run("deps").output
    before = tree(project.root / "vendor")
    declare(project)
    project.run("deps")
    assert (installed(project), tree(project.root / "vendor")) == ({}, before)


def test_a_package_can_test_itself_from_a_folder_within(project):
    inner = Project.create(project.root / "integration")
    inner.env |= project.env
    vendor(project, ".", "kit")
    declare(inner, {"local": "../"})
    inner.append("dbt_project.yml", "clean-targets: [dbt_packages]\n")
    inner.run("deps")
    inner.run("deps")
    assert installed(inner) == {"kit": "local"}
    inner.run("clean")
    assert (project.root / "macros/mark.sql").exists()


@pytest.mark.parametrize("name", ["../../../../escaped", "ABSOLUTE", "..\\..\\escaped"])
def test_an_archive_cannot_name_a_path_outside(project, hub, tmp_path, name):
    files = package_files("kit") | {name.replace("ABSOLUTE", str(tmp_path / "escaped")): "x"}
    (scratch := tmp_path / "a/b").mkdir(parents=True)
    declare(project, {"tarball": hub.serve("/a.tgz", archive(files)), "name": "kit"})
    assert "leads outside" in project.run("deps", env={"TMPDIR": str(scratch)}, expect=2).output
    assert not list(tmp_path.rglob("escaped"))


def test_an_archive_cannot_write_or_read_through_a_link(project, hub, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private.sql").write_text("mine")
    links = [
        ("door", tarfile.SYMTYPE, outside),
        ("hall", tarfile.SYMTYPE, outside),
        ("hall/planted", tarfile.SYMTYPE, "x"),
        ("same.sql", tarfile.SYMTYPE, "macros/mark.sql"),
    ]
    files = package_files("kit", "tar") | {"door/private.sql": "theirs"}
    url = hub.serve("/a.tgz", archive(files, links=links))
    declare(project, {"tarball": url, "name": "kit"})
    assert "left out: hall" in project.run("deps").output
    assert tree(outside) == {"private.sql": b"mine"}
    assert "tar" in project.read("dbt_packages/kit/same.sql")
    hub.serve("/a.tgz", archive(files, links=[("x", tarfile.LNKTYPE, outside / "private.sql")]))
    project.run("deps", expect=2)


@pytest.mark.parametrize("folder", [".", "..", "models", "models/more", "vendor", ".git", "link"])
def test_packages_are_never_installed_over_source(project, folder):
    vendor(project, "vendor/own", "own")
    project.write("models/own/orders.sql", "select 1")
    project.write("notes/own/plan.txt", "mine")
    (project.root / "link").symlink_to("notes")
    declare(project, {"local": "vendor/own"})
    project.append("dbt_project.yml", f"packages-install-path: {folder}\n")
    before = tree(project.root)
    assert "cannot be installed" in project.run("deps --log-level-file none", expect=2).output
    assert tree(project.root) == before


def test_other_things_in_the_packages_folder_stay(project, hub, tmp_path):
    hub.publish("acme/kit", "1.0.0")
    neighbour = Project.create(tmp_path / "shared/finance")
    project.append("dbt_project.yml", "packages-install-path: ../shared\n")
    project.write("../shared/kit/notes.txt", "mine")
    declare(project, kit("1.0.0"))
    assert "in the way" in project.run("deps", expect=2).output
    os.rename(tmp_path / "shared/kit", tmp_path / "shared/notes")
    project.run("deps")
    assert sorted(os.listdir(tmp_path / "shared")) == ["finance", "kit", "notes"]
    assert (neighbour.root / "dbt_project.yml").exists()


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (kit("1.0.0", "kitt"), "Did you mean 'acme/kit'?"),
        (kit("1.0"), "'1.0' is not a version"),
        (kit("1.0.0", revison="x"), "no key 'revison'"),
        (kit("5.0.0"), "The newest versions are 1.0.0"),
        ({"package": "acme/kit"}, "needs a `version`"),
        ({"package": "../kit", "version": "1.0.0"}, "not a hub name"),
        ({"local": "absent"}, "no dbt_project.yml in absent"),
        ({"local": "."}, "same name as this project"),
        ({"local": "{{ env_var('UNSET_PLACE') }}"}, "UNSET_PLACE"),
        ({"local": "bad"}, "cannot be a package's name"),
        ({"tarball": "file:///absent.tgz", "name": "kit"}, "not an http or https address"),
        ({"git": "--version"}, "not a repository"),
        ({"git": "../kit", "revision": "--all"}, "not a repository"),
        ({"private": "acme/kit", "provider": "other"}, "`provider` must be"),
        ("acme/kit", "must be a list of entries"),
    ],
)
def test_a_bad_entry_is_explained(project, hub, entry, said):
    hub.publish("acme/kit", "1.0.0")
    project.write("bad/dbt_project.yml", "name: ../models")
    declare(project, entry)
    output = project.run("deps", expect=2).output
    assert said in output and re.search(r"packages\.yml:\d", output)


def test_adding_a_package_keeps_comments_and_replaces_its_old_entry(project, hub, tmp_path):
    hub.publish("acme/kit", "1.0.0", "1.1.0")
    vendor(project, "vendor/own", "own")
    text = (
        "packages:\n  - package: acme/kit\n    version: 1.0.0\n  # Ours.\n  - local: vendor/own\n"
    )
    project.write("packages.yml", text)
    project.run("deps --add-package acme/kit@9.0.0", expect=2)
    assert project.read("packages.yml") == text
    project.run("deps --add-package acme/kit@>1.0.0,<2.0.0")
    assert project.read("packages.yml").startswith("packages:\n  # Ours.\n  - local: vendor/own\n")
    (repository := Repository(tmp_path / "extra")).commit(package_files("extra", "git"), tag="v1")
    project.run(f"deps --source git --add-package {repository.url}@v1")
    assert installed(project) == {"kit": "1.1.0", "own": "local", "extra": "git"}
    assert "up to date" in project.run("deps --lock").output


@pytest.mark.parametrize("text", [None, "packages: []", json.dumps({"packages": [kit("1.0.0")]})])
def test_a_package_can_be_added_to_any_form_of_list(project, hub, text):
    hub.publish("acme/kit", "1.0.0")
    vendor(project, "vendor/own", "own")
    if text:
        project.write("packages.yml", text)
    project.run("deps --source local --add-package vendor/own")
    before = yaml.safe_load(text)["packages"] if text else []
    after = yaml.safe_load(project.read("packages.yml"))["packages"]
    assert after == [*before, {"local": "vendor/own"}]
