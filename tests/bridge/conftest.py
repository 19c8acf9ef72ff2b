"""`warehouse` is a project on the warehouse that WAREHOUSE names. See `make test-warehouses`."""

import os
import sys
from pathlib import Path

import pytest

from bridge.projects import PROJECTS
from bridge.servers import running

NAME = os.environ.get("WAREHOUSE")
_NO_KEYS = {"foreign_keys": "the warehouse does not enforce foreign keys"}
# What stock dbt cannot do on each server either, by a part of the test's name.
BEYOND = {
    "trino": _NO_KEYS | {"under_a_view": "a view goes stale when a column's type widens"},
    "snowflake": _NO_KEYS | {"hooks_and_the_catalog": "the emulator cannot quote a comment"},
    "bigquery": _NO_KEYS
    | dict.fromkeys(("delete+insert", "predicate_with_or"), "the plugin has no delete+insert")
    | dict.fromkeys(("microbatch", "a_batch"), "the plugin's batches need partitions")
    | {
        "change_its_materialization": "the emulator cannot drop a view",
        "synchronised": "the emulator does not add columns",
        "catalog": "the emulator has no __TABLES__",
        "cross_database": "the emulator counts weeks wrongly",
        "contract": "the emulator cannot create a table from columns and a query",
    },
    "spark": _NO_KEYS
    | dict.fromkeys(("delete+insert", "predicate_with_or"), "the plugin has no delete+insert")
    | dict.fromkeys(("microbatch", "a_batch"), "the plugin's batches need partitions")
    | dict.fromkeys(("merge", "snapshot"), "Parquet tables cannot be merged into")
    | {
        "clone": "the plugin clones only Delta tables",
        "keeps_the_old_rows": "the plugin drops a Parquet table first",
        "synchronised": "Parquet tables cannot drop columns",
        "hooks_and_the_catalog": "the plugin comments only on Delta, Iceberg and Hudi tables",
    },
}


@pytest.fixture(scope="session")
def port():
    if given := os.environ.get("WAREHOUSE_PORT"):
        yield int(given)
        return
    with running(os.environ["WAREHOUSE_HOME"], NAME) as number:
        yield number


@pytest.fixture
def warehouse(request, tmp_path, monkeypatch):
    if not NAME:
        pytest.skip("run by `make test-warehouses`")
    reasons = [why for part, why in BEYOND[NAME].items() if part in request.node.name]
    if os.environ.get("WAREHOUSE_STOCK"):  # Shows that the list is fair: each of these must fail.
        monkeypatch.setattr("harness.project.COMMAND", [str(Path(sys.executable).with_name("dbt"))])
        if not reasons:
            pytest.skip("Headrace passes it")
    elif reasons:
        pytest.skip(reasons[0])
    return PROJECTS[NAME].create(tmp_path).attach(request.getfixturevalue("port"))
