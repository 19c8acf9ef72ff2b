"""`warehouse` is a project on the warehouse that WAREHOUSE names. See `make test-warehouses`."""

import os

import pytest

from bridge.projects import PROJECTS
from bridge.servers import running

NAME = os.environ.get("WAREHOUSE")


@pytest.fixture(scope="session")
def port():
    if given := os.environ.get("WAREHOUSE_PORT"):
        yield int(given)
        return
    with running(os.environ["WAREHOUSE_HOME"], NAME) as number:
        yield number


@pytest.fixture
def warehouse(request, tmp_path):
    if not NAME:
        pytest.skip("run by `make test-warehouses`")
    return PROJECTS[NAME].create(tmp_path).attach(request.getfixturevalue("port"))
