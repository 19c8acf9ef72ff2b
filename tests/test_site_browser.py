"""The site in headless Chromium, opened as a file, with every other request refused."""

import itertools
import json
import os
import random
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.project import Project

EXAMPLE = Path(__file__).parent.parent / "examples" / "shop"
SCRIPT = "document.body.dataset.ran = 1"
MARKUP = f"</script><script>{SCRIPT}</script><img src=x onerror='{SCRIPT}'>"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("site") / "shop"
    shutil.copytree(EXAMPLE, root, ignore=shutil.ignore_patterns("target", "logs", "*.duckdb"))
    project = Project(root)
    for command in ("build", "source freshness", "docs generate"):
        project.run(command)
    return project


@pytest.fixture
def visit(browser):
    """Opens a project's site at a route. An error or a request fails the test."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    page, problems = context.new_page(), []
    page.set_default_timeout(15_000)
    expect.set_options(timeout=15_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    context.route(lambda url: not url.startswith("file:"), refuse)

    def go(project, route):
        page.goto("about:blank")
        page.goto(f"{(project.root / 'target/index.html').as_uri()}#!/{route}")
        expect(heading(page)).to_be_attached()
        return page

    yield go
    context.close()
    assert problems == []


def heading(page):
    return page.locator("main h1").first


def card(page, name):
    return page.locator(".card").filter(has=page.get_by_title(name, exact=True))


def lit_columns(page):
    name = "row => `${row.closest('.card').querySelector('strong').textContent}.${row.textContent}`"
    return set(page.locator(".card-column.lit").evaluate_all(f"rows => rows.map({name})"))


def test_search_by_keyboard_opens_a_model(shop, visit):
    page = visit(shop, "overview")
    page.keyboard.press("/")
    page.keyboard.type("fct_ord")
    page.keyboard.press("Enter")
    expect(heading(page)).to_have_text("fct_orders")
    assert page.url.endswith("#!/model/model.shop.fct_orders")
    expect(page.locator("header.resource")).to_contain_text("Success")
    expect(page.locator("header.resource")).to_contain_text("Contract enforced")
    expect(page.locator("#section-exposures")).to_contain_text("finance@example.com")
    page.go_back()
    expect(heading(page)).to_have_text("shop")


def test_search_looks_at_columns_descriptions_and_owners(shop, visit):
    wanted = {
        "unit price cents": "store.order_items",
        "stopped ordering": "Churn study",
        "data-science@": "Churn study",
    }
    for query, name in wanted.items():
        expect(visit(shop, f"search?q={quote(query)}").locator(".hit").first).to_contain_text(name)


def test_a_column_opens_to_its_description_and_has_an_address(shop, visit):
    page = visit(shop, "model/model.shop.fct_orders")
    row = page.locator('[data-column="status"]')
    row.locator("summary").click()
    expect(row.get_by_role("cell", name="With the carrier")).to_be_visible()
    assert page.url.endswith("?column=status")
    page.reload()
    expect(row.get_by_role("cell", name="With the carrier")).to_be_in_viewport()
    page = visit(shop, "snapshot/snapshot.shop.products_history?column=price")
    expect(page.locator(".inherited")).to_contain_text("stg_store__products.price")


def test_lineage_leads_from_a_seed_to_an_exposure(shop, visit):
    page = visit(shop, "seed/seed.shop.countries")
    page.get_by_role("link", name="Open in full").click()
    expect(page.locator(".lineage .card")).to_have_count(2)
    card(page, "dim_customers.v2").locator(".expand.children").click()
    expect(card(page, "Monthly newsletter")).to_be_visible()
    page.reload()
    card(page, "Monthly newsletter").get_by_role("link").click()
    expect(heading(page)).to_have_text("Monthly newsletter")
    expect(page.locator("#section-upstream")).to_contain_text("countries")


def test_a_column_is_traced_to_its_sources_and_its_exposures(shop, visit):
    page = visit(shop, "lineage?select=1+fct_orders+1")
    page.get_by_label("Columns of fct_orders").click()
    card(page, "fct_orders").get_by_title("Trace units").click()
    for _ in range(2):
        panel = page.get_by_label("Column trace")
        expect(panel).to_contain_text("store.order_items.quantity")
        expect(panel.locator(".reached").first).to_contain_text("finance@example.com")
        expect(panel).not_to_contain_text("Churn study")
        assert {"store.order_items.quantity", "int_order_totals.units"} <= lit_columns(page)
        assert not any(name.endswith("revenue") for name in lit_columns(page))
        page.reload()


def test_a_trace_follows_stars_filters_declared_reads_and_what_is_unknown(project, visit):
    models = {
        "everything": "select * from {{ source('raw', 'events') }}",
        "picked": "select amount from {{ ref('everything') }} where kind = 'sale'",
        "copied": "select * from {{ ref('everything') }}",
    }
    for name, sql in models.items():
        project.write(f"models/{name}.sql", sql)
    project.write("models/learnt.py", "def model(dbt, session):\n    return dbt.ref('picked')\n")
    exposure = {"type": "dashboard", "owner": {"name": "Sales"}}
    reads = {"referenced_columns": [{"column_name": "kind"}]}
    exposures = [
        exposure | {"name": "forecast", "depends_on": ["ref('learnt')"]},
        exposure | {"name": "kinds", "depends_on": ["ref('copied')"], "meta": reads},
        exposure | {"name": "dump", "depends_on": ["ref('copied')"]},
    ]
    sources = [{"name": "raw", "tables": [{"name": "events"}]}]
    project.write("models/all.yml", json.dumps({"sources": sources, "exposures": exposures}))
    project.run("docs generate --empty-catalog")
    page = visit(project, "lineage?node=source.shop.raw.events&column=amount")
    reached = page.locator(".reached .node-link")
    expect(reached).to_have_text(["dump", "forecast"])
    expect(page.get_by_label("Column trace")).to_contain_text("It is a Python model.")
    page = visit(project, "lineage?node=source.shop.raw.events&column=kind")
    expect(reached).to_have_text(["dump", "kinds"])
    page.get_by_label("Follow joins and filters").check()
    expect(reached).to_have_text(["dump", "forecast", "kinds"])


def test_selectors_agree_with_ls_and_cards_never_overlap(shop, visit):
    rng = random.Random(3)
    words = [
        *("fct_orders", "dim_customers", "dim_customers.v1", "stg_*", "marts.finance", "countries"),
        *(
            "source:store",
            "source:store.ord*",
            "exposure:newsletter",
            "path:models/marts/marketing",
        ),
        *("fct_orders.sql", "config.materialized:view", "group:finance", "access:public"),
        *("version:latest", "maturity:high", "owner:finance_team", "resource_type:snapshot"),
        *("package:this", "models/*/store", "exposure_type:notebook", "*_[op]r?d*"),
    ]
    forms = ["{}", "{}", "+{}", "{}+", "1+{}+2", "@{}"]
    rng.shuffle(words)
    for pair in zip(words[::2], words[1::2], strict=True):
        first, second = (rng.choice(forms).format(word) for word in pair)
        selector = f"{first}{rng.choice('  ,')}{second}"
        command = ["ls", "-s", selector, "--resource-types", "all", "--output", "json"]
        listed = [json.loads(line) for line in shop.run(command).lines]
        page = visit(shop, f"lineage?select={quote(selector)}")
        expect(page.locator(".graph-note")).not_to_be_empty()
        boxes = page.locator(".card").evaluate_all(
            "all => all.map(c => [c.dataset.id, c.getBoundingClientRect()])"
        )
        expected = {each["unique_id"] for each in listed if "test" not in each["resource_type"]}
        assert {key for key, _ in boxes} == expected, selector
        for (_, a), (_, b) in itertools.combinations(boxes, 2):
            assert max(a["left"], b["left"]) > min(a["right"], b["right"]) or max(
                a["top"], b["top"]
            ) > min(a["bottom"], b["bottom"])
    expect(visit(shop, "lineage?select=state:modified").locator(".graph-note")).to_contain_text(
        "no method 'state'"
    )


def test_script_in_a_projects_text_stays_inert(project, visit):
    text = f"{MARKUP}\n\n[link](javascript:{quote(SCRIPT)}) ![far](https://example.com/a.png)"
    described = {"description": text, "config": {"meta": {MARKUP: MARKUP}, "tags": [MARKUP]}}
    model = {
        "name": "a",
        **described,
        "columns": [{"name": MARKUP, "data_type": MARKUP, **described}],
    }
    exposure = {"name": "board", "label": MARKUP, "type": "dashboard", **described}
    exposure |= {
        "url": f"javascript:{SCRIPT}",
        "owner": {"name": MARKUP, "email": f"javascript:{SCRIPT}//@a"},
    }
    exposure["depends_on"] = ["ref('a')"]
    project.write(
        "models/a.sql", f"{{{{ config(docs={{'node_color': 'red'}}) }}}} select 1 as id -- {MARKUP}"
    )
    project.write("models/a.yml", json.dumps({"models": [model], "exposures": [exposure]}))
    project.write("models/docs.md", f"{{% docs __overview__ %}}{text}{{% enddocs %}}")
    project.run("docs generate --empty-catalog")
    routes = [
        *(
            "overview",
            "exposures?by=owner",
            "exposure/exposure.shop.board",
            "health?rule=exposures_dependent_on_private_models",
        ),
        *(f"model/model.shop.a?column={quote(MARKUP)}", "lineage?open=model.shop.a"),
        *("search?q=onerror", f"model/{quote(MARKUP, safe='')}"),
    ]
    for route in routes:
        page = visit(project, route)
        expect(page.locator("main")).to_contain_text("<img src=x")
        assert page.locator("#app :is(script, img, [onerror]), body[data-ran]").count() == 0
        links = page.locator("a[href]").evaluate_all(
            "links => links.map(a => a.getAttribute('href'))"
        )
        assert all(link.startswith(("#!/", "https://example.com/")) for link in links)


def test_code_is_highlighted_and_unchanged(shop, visit):
    page = visit(shop, "model/model.shop.fct_orders")
    code, file = page.locator(".code code"), "models/marts/finance/fct_orders.sql"
    assert code.text_content() == shop.read(file).strip()
    expect(code.locator(".code-keyword").first).to_have_text("select")
    expect(code.locator(".code-jinja").first).to_contain_text("{{ config(")
    page.get_by_role("button", name="Compiled").click()
    page.reload()
    assert code.text_content() == shop.read(f"target/compiled/shop/{file}").strip()


def test_the_tree_works_by_keyboard(shop, visit):
    page = visit(shop, "overview")
    page.locator('.tree [tabindex="0"]').focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(heading(page)).to_have_text("countries")
    page.get_by_role("button", name="Schemas").click()
    expect(page.locator(".tree li li:has([aria-current]) > button")).to_contain_text(
        "main_reference"
    )


def test_every_page_fits_a_narrow_screen_in_the_dark(shop, visit):
    page = visit(shop, "overview")
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_label("Switch between light and dark").click()
    routes = {
        "overview": "A wholesaler",
        "exposures": "High maturity",
        "health": "Models tested",
        "list/model": "dim_products",
        "lineage": "nodes",
        "model/model.shop.dim_customers.v1": "old version",
        "source/source.shop.store.orders": "Newest row",
        "macro/macro.shop.cents_to_euros": "stg_store__products",
        "exposure/exposure.shop.newsletter": "Open application",
    }
    for route, text in routes.items():
        expect(visit(shop, route).locator("main")).to_contain_text(text)
        assert page.locator("main").evaluate("main => main.scrollWidth") == 360, route
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_label("Menu").click()
    page.get_by_role("link", name="Health").click()
    expect(heading(page)).to_have_text("Health")
