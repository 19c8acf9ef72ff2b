"""What other tools send to dbt and read back. docs/api.md has the versions that these follow."""

import json
import os
import re
from datetime import datetime

import pytest

from harness.project import Project

TIMES = ("started", "finished")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The example, built, with a test that warns and a source that is stale."""
    shop = Project.example(tmp_path_factory.mktemp("clients"))
    shop.write("tests/mild.sql", "{{ config(severity='warn') }} from {{ ref('countries') }}")
    os.utime(shop.root / "data/products.csv", (1e9, 1e9))
    shop.run("build")
    return shop


class TestDagster:
    def test_the_first_version_number_selects_dbt_cores_events(self, shop):
        """From 2.0.0 on, dagster-dbt expects the events of dbt's Rust engine."""
        assert int(re.search(r"(\d+)\.\d+\.\d+", shop.run("--version").stdout)[1]) < 2

    def test_every_asset_and_check_gets_one_result(self, shop):
        env = {"DBT_LOG_FORMAT": "json", "DBT_TARGET_PATH": "target/1", "DBT_LOG_PATH": "target/1"}
        events = list(
            map(json.loads, shop.run("build --select fqn:*", env=env).output.splitlines())
        )
        assert [event for event in events if event["info"]["level"] == "error"] == []
        nodes = shop.artifact("1/manifest.json")["nodes"]
        names = {f"Log{kind}Result" for kind in ("Seed", "Model", "Snapshot", "Test")}
        seen = []
        for data in (event["data"] for event in events if event["info"]["name"] in names):
            info = data["node_info"]
            if not info["unique_id"].startswith("unit_test"):
                seen.append(info["unique_id"])
                start, end = (datetime.fromisoformat(info[f"node_{k}_at"]) for k in TIMES)
                assert start < end
                assert info["materialized"] == nodes[seen[-1]]["config"]["materialized"]
                if info["node_name"] == "mild":
                    assert (info["node_status"], data["num_failures"]) == ("warn", 6)
                else:
                    assert info["node_status"] in ("success", "pass")
        assert sorted(seen) == sorted(
            key
            for key, node in nodes.items()
            if node["resource_type"] != "analysis" and node["config"]["materialized"] != "ephemeral"
        )
        assert (shop.root / "target/1/dbt.log").exists()


class TestCosmos:
    def test_ls_gives_the_graph(self, shop):
        keys = (
            "name unique_id resource_type depends_on original_file_path tags config freshness fqn"
        )
        outcome = shop.run(f"ls --output json --output-keys {keys} --profile shop --target dev")
        assert "Error" not in outcome.stdout
        nodes = {node["unique_id"]: node for node in map(json.loads, outcome.lines)}
        orders = nodes["model.shop.fct_orders"]
        assert orders.keys() == set(keys.split()) - {"freshness"}
        assert "model.shop.stg_store__orders" in orders["depends_on"]["nodes"]
        assert nodes["source.shop.store.orders"]["freshness"]["warn_after"]["count"] == 7

    def test_a_warning_is_found_in_the_text_log(self, shop):
        log = shop.run("--no-partial-parse test --select countries --no-static-parser").output
        assert re.search(r"Done\..* WARN=(\d+) .* TOTAL=\d", log)[1] == "1"
        name, result = re.search(r"^[\d:]{8} +Warning in test (\w+).*\n *(.*)", log, re.M).groups()
        assert (name, result) == ("mild", "Got 6 results, configured to warn if != 0")

    def test_a_stale_source_is_found_in_the_text_log(self, shop):
        log = shop.run("source freshness --select source:store.products").output
        assert re.findall(r"WARN freshness of (\S+) ", log) == ["store.products"]


def test_the_artifacts_hold_what_dbt_checkpoint_and_dbt_bouncer_read(shop):
    shop.run("docs generate")
    manifest, catalog = shop.manifest(), shop.artifact("catalog.json")
    key = "model.shop.fct_orders"
    node = manifest["nodes"][key]
    assert node["path"] == "marts/finance/fct_orders.sql"
    assert node["patch_path"] == "shop://models/marts/finance/_finance__models.yml"
    assert (node["access"], node["contract"]["enforced"]) == ("public", True)
    assert node["columns"].keys() == catalog["nodes"][key]["columns"].keys()
    assert manifest["parent_map"][key] == node["depends_on"]["nodes"]
    tests = [manifest["nodes"][k] for k in manifest["child_map"][key] if k.startswith("test.")]
    assert ("unique", "order_id", key) in [
        (test["test_metadata"]["name"], test["column_name"], test["attached_node"])
        for test in tests
        if "test_metadata" in test
    ]
    macro = manifest["macros"]["macro.shop.cents_to_euros"]
    assert macro["path"] == "macros/cents_to_euros.sql"
    assert [argument["name"] for argument in macro["arguments"]] == ["cents"]
    assert manifest["metadata"]["adapter_type"] == "duckdb"
