"""`docs generate`, as far as catalog.json."""

import pytest


@pytest.fixture
def shop(project):
    project.query('create schema raw; create table raw.people (id integer, "Full Name" text)')
    project.query(
        "comment on table raw.people is 'Everyone'; comment on column raw.people.id is 'Key'"
    )
    project.write("seeds/rates.csv", "code,rate\nEUR,1.5\n")
    project.write(
        "models/names.sql", "select \"Full Name\" as name from {{ source('raw', 'people') }}"
    )
    project.write("models/passing.sql", "{{ config(materialized='ephemeral') }} select 1 as one")
    project.write(
        "models/totals.sql",
        "{{ config(materialized='table', alias='Totals', schema=\"o'clock\") }}"
        "select one::decimal(9, 2) as total from {{ ref('passing') }}",
    )
    project.write(
        "models/sources.yml",
        """
        sources:
          - {name: raw, tables: [{name: people}, {name: missing}]}
          - {name: again, schema: RAW, tables: [{name: folk, identifier: PEOPLE}]}
        """,
    )
    project.run("build")
    return project


def test_it_describes_what_is_built(shop):
    shop.write("models/unbuilt.sql", "select 1 as id")
    shop.run("docs generate")
    catalog = shop.artifact("catalog.json")
    assert catalog["metadata"]["dbt_schema_version"].endswith("/catalog/v1.json")
    assert set(catalog["nodes"]) == {"model.shop.names", "model.shop.totals", "seed.shop.rates"}
    assert catalog["nodes"]["model.shop.names"]["metadata"]["type"] == "VIEW"
    assert catalog["nodes"]["model.shop.totals"]["columns"]["total"]["type"] == "DECIMAL(9,2)"
    assert set(catalog["sources"]) == {"source.shop.raw.people", "source.shop.again.folk"}
    for key, table in catalog["sources"].items():
        assert table["unique_id"] == key
        assert table["metadata"] == {
            "type": "BASE TABLE",
            "schema": "raw",
            "name": "people",
            "database": "shop",
            "comment": "Everyone",
            "owner": None,
        }
        assert list(table["columns"].values()) == [
            {"type": "INTEGER", "index": 1, "name": "id", "comment": "Key"},
            {"type": "VARCHAR", "index": 2, "name": "Full Name", "comment": None},
        ]
    assert shop.manifest()["nodes"]["model.shop.unbuilt"]["compiled_code"] == "select 1 as id"


def test_a_selection_narrows_it(shop):
    shop.run("docs generate --select +names")
    catalog = shop.artifact("catalog.json")
    assert [*catalog["nodes"], *catalog["sources"]] == [
        "model.shop.names",
        "source.shop.raw.people",
    ]


def test_the_last_builds_results_stay(shop):
    before = shop.read("target/run_results.json")
    shop.run("docs generate")
    assert shop.read("target/run_results.json") == before
    shop.remove("target/run_results.json")
    shop.run("docs generate")
    assert shop.artifact("run_results.json")["args"]["which"] == "generate"


def test_it_can_do_without_the_warehouse(shop):
    with shop.connect():
        assert "Cannot open" in shop.run("docs generate", expect=2).output
        shop.run("docs generate --empty-catalog")
    assert shop.artifact("catalog.json")["nodes"] == {}


def test_a_model_that_does_not_compile_stops_it_unless_compiling_is_off(shop):
    shop.write(
        "models/broken.sql",
        "{% if execute %}{{ exceptions.raise_compiler_error('no') }}{% endif %}",
    )
    assert "models/broken.sql" in shop.run("docs generate", expect=2).output
    assert not (shop.root / "target/catalog.json").exists()
    shop.run("docs generate --no-compile")
    assert len(shop.artifact("catalog.json")["nodes"]) == 3
