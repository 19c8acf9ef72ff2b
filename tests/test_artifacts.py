"""What other tools read from the target folder."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from harness.project import Project


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shop = Project.example(tmp_path_factory.mktemp("built"))
    shop.run("build --threads 2", env={"DBT_ENV_CUSTOM_ENV_JOB": "nightly"})
    return shop


@pytest.fixture(scope="module")
def manifest(built):
    return built.manifest()


def schema_of(document):
    return document["metadata"]["dbt_schema_version"].removeprefix(
        "https://schemas.getdbt.com/dbt/"
    )


class TestManifest:
    def test_metadata(self, manifest):
        about = manifest["metadata"]
        assert schema_of(manifest) == "manifest/v12.json"
        assert (about["project_name"], about["adapter_type"]) == ("shop", "duckdb")
        assert about["env"]["JOB"] == "nightly"
        assert about["send_anonymous_usage_stats"] is False
        age = datetime.now(UTC) - datetime.fromisoformat(about["generated_at"])
        assert timedelta(0) < age < timedelta(hours=1)

    def test_it_has_every_section_of_the_format(self, manifest):
        assert manifest.keys() >= {
            *("nodes", "sources", "macros", "docs", "exposures", "metrics", "groups", "selectors"),
            *("disabled", "parent_map", "child_map", "group_map", "saved_queries"),
            *("semantic_models", "unit_tests"),
        }
        assert manifest["selectors"].keys() == {"critical", "changed", "marketing_only"}

    def test_every_id_resolves_and_the_two_maps_agree(self, manifest):
        members = {}
        for section in ("nodes", "sources", "exposures", "unit_tests"):
            members |= manifest[section]
        for key, member in members.items():
            depends_on = member.get("depends_on", {})
            assert member["unique_id"] == key
            assert set(depends_on.get("nodes", ())) == set(manifest["parent_map"][key])
            assert set(depends_on.get("macros", ())) <= manifest["macros"].keys()
        up = {(p, child) for child, parents in manifest["parent_map"].items() for p in parents}
        down = {(parent, c) for parent, children in manifest["child_map"].items() for c in children}
        assert up == down
        assert {key for edge in up for key in edge} <= members.keys()

    def test_a_model(self, built, manifest):
        model = manifest["nodes"]["model.shop.fct_orders"]
        assert model["fqn"] == ["shop", "marts", "finance", "fct_orders"]
        assert model["relation_name"] == '"shop"."main"."fct_orders"'
        assert model["patch_path"] == "shop://models/marts/finance/_finance__models.yml"
        assert model["raw_code"] == built.read(model["original_file_path"]).strip()
        assert model["compiled_code"] == built.read(model["compiled_path"])
        assert "__dbt__cte__int_order_totals" in model["compiled_code"]
        assert model["config"]["materialized"] == "incremental"
        assert (model["access"], model["group"]) == ("public", "finance")
        assert model["contract"]["enforced"] is True
        assert model["primary_key"] == ["order_id"]
        assert model["columns"]["order_id"]["description"] == "Identifies an order."

    def test_versions(self, manifest):
        old = manifest["nodes"]["model.shop.dim_customers.v1"]
        assert (old["version"], old["latest_version"], old["alias"]) == (1, 2, "dim_customers_v1")
        assert old["deprecation_date"].startswith("2035-12-31")
        assert "region" not in old["columns"]
        assert old["refs"] == [{"name": "dim_customers", "package": None, "version": 2}]

    def test_a_generic_test_has_the_id_that_dbt_gives_it(self, manifest):
        test = manifest["nodes"]["test.shop.unique_fct_orders_order_id.523ddb6ce5"]
        assert test["attached_node"] == "model.shop.fct_orders"
        assert (test["test_metadata"]["name"], test["column_name"]) == ("unique", "order_id")

    def test_sources_exposures_and_groups(self, manifest):
        source = manifest["sources"]["source.shop.store.orders"]
        assert source["freshness"]["warn_after"] == {"count": 7, "period": "day"}
        exposure = manifest["exposures"]["exposure.shop.churn_study"]
        assert exposure["depends_on"]["nodes"] == ["model.shop.dim_customers.v1"]
        assert exposure["owner"]["email"] == "data-science@example.com"
        assert "model.shop.int_order_totals" in manifest["group_map"]["finance"]

    def test_a_disabled_model_is_set_apart(self, project):
        project.write("models/off.sql", "{{ config(enabled=false) }} select 1")
        project.run("parse")
        assert project.manifest()["nodes"] == {}
        assert [node["name"] for node in project.manifest()["disabled"]["model.shop.off"]] == [
            "off"
        ]


class TestRunResults:
    def test_metadata_and_arguments(self, built, manifest):
        document = built.artifact("run_results.json")
        assert schema_of(document) == "run-results/v6.json"
        assert document["metadata"]["invocation_id"] == manifest["metadata"]["invocation_id"]
        assert (document["args"]["which"], document["args"]["threads"]) == ("build", 2)

    def test_a_model(self, built, manifest):
        result = built.results()["model.shop.fct_orders"]
        assert result["status"] == "success"
        assert result["relation_name"] == '"shop"."main"."fct_orders"'
        assert result["compiled_code"] == manifest["nodes"][result["unique_id"]]["compiled_code"]
        assert [step["name"] for step in result["timing"]] == ["compile", "execute"]

    def test_timings_show_that_parents_finished_first(self, built, manifest):
        timed = {key: row["timing"] for key, row in built.results().items() if row["timing"]}
        edges = [(p, key) for key in timed for p in manifest["parent_map"][key] if p in timed]
        assert len(edges) > 30
        for parent, child in edges:
            finished = datetime.fromisoformat(timed[parent][-1]["completed_at"])
            # A unit test runs before its model is built.
            assert child.startswith("unit_test.") or finished <= datetime.fromisoformat(
                timed[child][0]["started_at"]
            )

    def test_failures(self, project):
        project.write("models/broken.sql", "select missing_column")
        project.write("models/below.sql", "select * from {{ ref('broken') }}")
        project.write("tests/three.sql", "select * from range(3)")
        project.run("build", expect=1)
        results = project.results()
        assert "missing_column" in results["model.shop.broken"]["message"]
        assert results["model.shop.below"]["status"] == "skipped"
        failed = results["test.shop.three"]
        assert (failed["status"], failed["failures"]) == ("fail", 3)

    @pytest.mark.parametrize("command", ["parse", "ls", "run --no-write-json"])
    def test_commands_that_leave_the_last_results_alone(self, project, command):
        project.write("models/one.sql", "select 1 as id")
        project.run("run")
        before = project.read("target/run_results.json")
        project.run(command)
        assert project.read("target/run_results.json") == before


class TestSources:
    def test_each_source_has_its_age_and_verdict(self, shop):
        now = datetime.now(UTC).replace(microsecond=0)
        for file in (shop.root / "data").iterdir():
            exported = now - timedelta(days=10 if file.stem == "orders" else 1)
            os.utime(file, (exported.timestamp(),) * 2)
        shop.remove("data/products.csv")
        shop.replace(
            "models/staging/store/_store__sources.yml",
            "select last_modified from read_blob({{ this }})",
            "select last_modified from read_blob({{ this }}), {{ this }} limit 1",
        )
        shop.run("source freshness", expect=1)
        document = shop.artifact("sources.json")
        assert schema_of(document) == "sources/v3.json"
        results = {row["unique_id"].rpartition(".")[2]: row for row in document["results"]}
        assert {name: row["status"] for name, row in results.items()} == {
            "customers": "pass",
            "order_items": "pass",
            "orders": "warn",
            "products": "runtime error",
        }
        stale = results["orders"]
        assert datetime.fromisoformat(stale["max_loaded_at"]) == now - timedelta(days=10)
        assert stale["max_loaded_at_time_ago_in_s"] == pytest.approx(10 * 86400, abs=600)
        assert stale["criteria"]["warn_after"] == {"count": 7, "period": "day"}
        assert "products.csv" in results["products"]["error"]

    def test_output_names_another_file(self, shop):
        shop.run("source freshness -s source:store.orders --output fresh.json")
        assert "source.shop.store.orders" in shop.read("fresh.json")
        assert not (shop.root / "target/sources.json").exists()


def test_results_say_how_many_rows_were_written(project):
    project.write("models/t.sql", "{{ config(materialized='table') }} from range(3)")
    project.write("models/v.sql", "from range(3)")
    project.run("run")
    results = project.results()
    assert results["model.shop.t"]["adapter_response"] == {"_message": "OK 3", "rows_affected": 3}
    assert results["model.shop.v"]["adapter_response"] == {"_message": "OK"}
