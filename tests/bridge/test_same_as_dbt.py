"""The example gets stock dbt's statements and tables. Headrace's guards only add reads."""

import json
import re
import shutil
from collections import defaultdict

from harness.project import CHECKOUT, Project

TABLES = ("fct_orders", "fct_daily_revenue", "dim_customers_v2", "dim_products")
READ = re.compile(r"(select|describe|show)\b")


def port_example(warehouse):
    """Load the example's source files as tables, and put the example in the project's folder."""
    for file in (CHECKOUT / "examples/shop/data").glob("*.csv"):
        warehouse.write(f"seeds/{file.name}", file.read_bytes())
    if warehouse.name == "trino":
        ids = dict.fromkeys(("id", "customer_id", "order_id", "product_id"), "bigint")
        warehouse.append("dbt_project.yml", f"seeds: {{+column_types: {json.dumps(ids)}}}\n")
    warehouse.configure(schema="store")
    warehouse.run("seed")
    shutil.rmtree(warehouse.root / "seeds")
    Project.example(warehouse.root)
    warehouse.configure(schema="main")
    orders = "models/marts/finance/fct_orders.sql"
    if warehouse.name == "trino":
        warehouse.replace(orders, "unique_key=", "incremental_strategy='merge', unique_key=")
    if warehouse.name == "spark":
        warehouse.replace(orders, ">=", ">")  # It can only append.
        # Parquet tables cannot hold a snapshot, so a model stands in for it.
        warehouse.remove("snapshots/_snapshots.yml")
        current = (
            "select *, cast(null as date) as dbt_valid_to from {{ ref('stg_store__products') }}"
        )
        warehouse.write("models/products_history.sql", current)
    if warehouse.name in ("bigquery", "spark"):
        # Neither the emulator nor Parquet tables can be created with a list of columns and a query.
        warehouse.replace("dbt_project.yml", "{enforced: true}", "{enforced: false}")


def by_node(statements):
    """Each node's statements, apart from comments and spacing."""
    found = defaultdict(list)
    for sql in statements:
        node = re.search(r'"node_id": ?"([^"]+)"', sql)
        bare = re.sub(r"/\*.*?\*/|--[^\n]*", " ", sql, flags=re.S)
        bare = re.sub(r" ?([(),]) ?", r"\1", " ".join(bare.lower().split())).rstrip("; ")
        bare = re.sub(r"__dbt_tmp\d+", "__dbt_tmp", bare)  # The time of day.
        if bare and node and node[1].startswith("unit_test"):
            # Headrace reads the fixtures' columns with no comment, and orders their CTEs as given.
            node = None if READ.match(bare) and node[1] not in found else node
            first, *rest = re.findall(r"\w+|\S", bare)
            bare = " ".join([first, *sorted(rest)])
        if bare:
            found[node and node[1]].append(bare)
    return found


def twice(warehouse, engine):
    """The statements of a first and a second build, the tables, and the statuses."""
    builds = [by_node(warehouse.recorded(engine, "build --threads 1")) for _ in range(2)]
    rows = [warehouse.query(f"select * from main.{table} order by 1") for table in TABLES]
    return builds, rows, warehouse.statuses()


def test_the_example_gets_dbts_statements(warehouse):
    port_example(warehouse)
    theirs, *their_outcome = twice(warehouse, "dbt")
    warehouse.clear(keep="store")
    ours, *our_outcome = twice(warehouse, "headrace")
    warehouse.write("statements.json", json.dumps([theirs, ours], indent=1).encode())
    assert our_outcome == their_outcome
    assert all(our_outcome[0])
    for wanted, sent in zip(theirs, ours, strict=True):
        assert wanted.keys() == sent.keys()
        # With no node, a statement lists or creates schemas, in no set order.
        assert {sql for sql in sent.pop(None, ()) if not READ.match(sql)} == {
            sql for sql in wanted.pop(None, ()) if not READ.match(sql)
        }
        for node, statements in wanted.items():
            left = list(statements)
            for sql in sent[node]:
                if left and sql == left[0]:
                    left.pop(0)
                else:
                    assert READ.match(sql), f"{node} sent\n{sql}\nand not\n{left[:1]}"
            assert not left, f"{node} did not send\n{left[0]}\nbut\n{sent[node]}"
