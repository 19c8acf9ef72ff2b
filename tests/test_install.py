"""The wheel is complete. `make test-install` also installs it, with its dependencies."""

import subprocess
import sys
import zipfile

import pytest

from harness.project import CHECKOUT


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    (wheel,) = folder.glob("*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def files_of(folder):
    found = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found if path.is_file()}


def test_the_wheel_holds_every_file_of_the_package(unpacked):
    # The build leaves out whatever .gitignore names, which a template or asset could match.
    assert files_of(unpacked / "headrace") == files_of(CHECKOUT / "src/headrace")
    (entry_points,) = unpacked.glob("*.dist-info/entry_points.txt")
    assert "headrace = headrace.cli.main:entry" in entry_points.read_text()


def test_the_wheel_builds_the_example(unpacked, shop):
    shop.env["PYTHONPATH"] = str(unpacked)
    locate = [sys.executable, "-c", "import headrace; print(headrace.__file__)"]
    assert subprocess.check_output(locate, env=shop.env, text=True).startswith(str(unpacked))
    shop.run("build")
    assert shop.query("select count(*) from fct_orders") == [(12,)]
