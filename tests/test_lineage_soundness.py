"""Change one input column and rebuild: whatever changes must have been predicted."""

import importlib

import pytest

from harness.project import CHECKOUT


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "bench")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return importlib.import_module("impact")


def test_the_example(bench, shop):
    misses, counts = bench.check_soundness(shop.root, rounds=1, most=3)
    assert misses == []
    assert counts["changed"] > 0


def test_a_random_project(bench, tmp_path):
    bench.random_sql.write_project(tmp_path, models=25, seed=7)
    misses, counts = bench.check_soundness(tmp_path, rounds=1, most=3)
    assert misses == []
    assert counts["changed"] > counts["false_alarms"]


def test_a_dependency_that_lineage_cannot_see_is_a_miss(bench, project):
    project.write("data/t.csv", "x\n" + "\n".join("123456789"))
    project.write("models/s.yml", "sources: [{name: raw, tables: [{name: t}]}]")
    project.write("models/m.sql", "{{ config(materialized='table') }} from 'data/t.csv'")
    misses, _ = bench.check_soundness(project.root, rounds=1)
    assert ("t.x", "m", "x") in misses
