"""Fixtures for every test. `harness/project.py` has what a project can do."""

import pytest

from harness.project import Project


@pytest.fixture
def project(tmp_path):
    """An empty project `shop`, with DuckDB targets `dev` (schema `main`), `ci` and `prod`."""
    return Project.create(tmp_path)


@pytest.fixture
def shop(tmp_path):
    """A copy of the example project, not yet built."""
    return Project.example(tmp_path / "example")
