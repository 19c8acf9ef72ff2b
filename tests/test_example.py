"""examples/shop does what its README says."""

import re
from decimal import Decimal

from harness.project import CHECKOUT


def test_it_builds_without_a_warning_and_again_to_the_same_tables(shop):
    for _ in range(2):
        shop.run("build --warn-error")
        assert set(shop.statuses().values()) == {"success", "pass", "no-op"}
        assert shop.query("select orders, revenue from fct_daily_revenue order by ordered_on") == [
            (3, Decimal("163.25")),
            (2, Decimal("22.40")),
            (2, Decimal("347.36")),
            (2, Decimal("337.57")),
            (3, Decimal("194.20")),
        ]
        assert shop.query("select sum(lifetime_revenue_cents) from dim_customers_v1") == [(106478,)]
        assert shop.query("select count(*) from main_history.products_history") == [(6,)]


def test_a_new_export_reaches_the_snapshot_and_the_incremental_model(shop):
    shop.run("build")
    shop.replace("data/products.csv", "1850,2024-10-01", "1990,2025-01-11")
    shop.replace(
        "data/orders.csv",
        "110,1,placed,2025-01-10 08:49:00,2025-01-10",
        "110,1,cancelled,2025-01-10 08:49:00,2025-01-11",
    )
    shop.run("build")
    assert shop.query("select price, lowest_price from dim_products where product_id = 1") == [
        (Decimal("19.90"), Decimal("18.50"))
    ]
    assert shop.query("select status, revenue from fct_orders where order_id = 110") == [
        ("cancelled", 0)
    ]


def test_a_change_that_breaks_a_contract_leaves_the_table(shop):
    shop.run("build")
    shop.replace("models/marts/marketing/dim_products.sql", "    products.category,\n", "")
    assert "category" in shop.run("run -s dim_products", expect=1).stderr
    assert shop.query("select count(category) from dim_products") == [(6,)]


def test_its_selectors(shop):
    def models(arguments):
        return set(shop.run(f"ls --resource-type model --output name {arguments}").lines)

    critical = models("--selector critical")
    assert critical == models("-s +maturity:high")
    assert critical == {
        *("stg_store__orders", "stg_store__order_items", "int_order_totals"),
        *("fct_orders", "fct_daily_revenue"),
    }
    assert models("--selector marketing_only") == models("") - critical
    (shop.root / "target").rename(shop.root / "before")
    shop.append("models/staging/store/stg_store__products.sql", "where true\n")
    assert models("--selector changed --state before") == {"stg_store__products", "dim_products"}


def test_every_command_in_its_readme_works(shop):
    readme = (CHECKOUT / "examples/shop/README.md").read_text(encoding="utf-8")
    commands = re.findall(r"(?:^|`)headrace ([^#`\n]+)", readme, re.M)
    assert len(commands) >= 5
    for command in commands:
        shop.run(command)
