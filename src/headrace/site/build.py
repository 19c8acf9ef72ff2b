"""From a project to the bytes of its site."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from headrace.artifacts.catalog import Catalog
from headrace.context.runtime import Runtime
from headrace.core.manifest import Manifest
from headrace.lineage import Lineage
from headrace.rules import Project
from headrace.site.bundle import bundle
from headrace.site.columns import Columns
from headrace.site.entries import entries
from headrace.site.flows import Flows
from headrace.site.health import Coverage, check
from headrace.site.history import History
from headrace.site.listing import Listing
from headrace.site.markdown import Markdown
from headrace.site.pages import Pages

_PAGES_PER_CHUNK = 32


def build_site(
    runtime: Runtime, catalog: Catalog, matching: Callable[[list[str]], set[str]]
) -> bytes:
    """`matching` gives the unique ids that selectors match, for the rules' scopes."""
    manifest = runtime.manifest
    listing = Listing(manifest)
    types = {
        key: {name: column.type for name, column in table.columns.items()}
        for key, table in catalog.items()
    }
    with Lineage(runtime, types) as lineage:
        columns = Columns(manifest, catalog, lineage)
        flows = Flows(manifest, listing, columns, lineage)
        project = Project(runtime, matching, lineage)
        coverage, checked = Coverage(project, columns), check(project, listing)
    history, markdown = History(runtime.workspace), Markdown(runtime.workspace)
    pages = Pages(manifest, listing, columns, history, markdown, checked.findings)
    index = {
        "project": manifest.project_name,
        "adapter": runtime.dialect.name,
        "generatedAt": datetime.now(UTC),
        "pagesPerChunk": _PAGES_PER_CHUNK,
        "nodes": entries(manifest, listing, columns, history),
        "overviews": [(name, markdown.render(text)) for name, text in _overviews(manifest)],
        "coverage": coverage.overall(),
        "run": history.summary(),
    }

    def chunks() -> Iterator[tuple[str, Any]]:
        yield "search", _searchable(listing, columns)
        yield "flows", flows.in_order
        yield "health", (checked, coverage.by_folder())
        for number, start in enumerate(range(0, len(listing.resources), _PAGES_PER_CHUNK)):
            resources = listing.resources[start : start + _PAGES_PER_CHUNK]
            yield f"pages-{number}", [pages.of(resource) for resource in resources]
        # Last, since rendering the pages is what finds them.
        for number, url in enumerate(markdown.assets):
            yield f"asset-{number}", url

    return bundle(runtime.invocation, manifest.project_name, index, chunks())


def _overviews(manifest: Manifest) -> list[tuple[str, str]]:
    """By package: the root project's `__name__` block, or else the package's own overview."""
    blocks = {(doc.package_name, doc.name): doc.block_contents for doc in manifest.docs.values()}
    found = []
    for package in manifest.folders:
        named = f"__{package}__"
        places = ((manifest.project_name, named), (package, named), (package, "__overview__"))
        if text := next((blocks[place] for place in places if place in blocks), None):
            found.append((package, text))
    return found


def _searchable(listing: Listing, columns: Columns) -> dict[str, Any]:
    """For each node: its description, then each column's name and description, by number."""
    numbers = {"": 0}
    nodes = []
    for resource in listing.resources:
        texts = [resource.description or ""]
        for column in columns.of(resource.unique_id).values():
            texts += (column.name, column.description)
        nodes.append([numbers.setdefault(text, len(numbers)) for text in texts])
    return {"texts": list(numbers), "nodes": nodes}
