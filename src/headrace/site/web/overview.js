// The front page, and the list of each kind of node.

function pageHeader(title, about, action) {
  return h("header.page-header", h("div", h("h1", title), h("p.muted", about)), action);
}

function lastRunPanel() {
  const { run } = site;
  const counts = run?.counts.map(([status, count]) =>
    statusBadge(status, `${number(count)} ${status}`),
  );
  return factPanel(
    "Last run",
    run
      ? [
          ["Command", h("code", run.command)],
          ["Started", run.at && moment(run.at)],
          ["Took", duration(run.seconds)],
          ["Results", h("div.chips", counts)],
        ]
      : [["Status", h("span.muted", "No build had run when these docs were made.")]],
  );
}

async function overviewPage({ id }) {
  const overviews = new Map(site.overviews);
  const text = overviews.get(id || site.project);
  const kinds = ["model", "source", "seed", "snapshot", "exposure", "macro"].filter(
    (kind) => ofKind(kind).length,
  );
  const tile = (kind) =>
    h(
      `a.panel.stat.kind-${kind}`,
      { href: address(`list/${kind}`) },
      h("span.with-icon.muted", icon(kind), capital(plural(kind))),
      h("strong", number(ofKind(kind).length)),
    );
  const busiest = ofKind("model")
    .filter((node) => node.children.length)
    .sort((a, b) => b.children.length - a.children.length)
    .slice(0, 8);
  const exposures = ofKind("exposure").sort(byMaturity);
  const tags = [
    ...groupBy(
      site.listed.flatMap((node) => node.tags),
      (tag) => tag,
    ),
  ].sort((a, b) => b[1].length - a[1].length);
  const packages = [...overviews.keys()].map((name) =>
    h("div", h("a", { href: address(`overview/${name}`) }, name)),
  );
  const share = ([label, its]) => [
    label,
    h("a.share", { href: address("health") }, meter(its), percent(its)),
  ];
  const body = h(
    "div.page",
    pageHeader(overviews.has(id) ? id : site.project, [
      `${site.adapter} · generated `,
      moment(site.generatedAt),
    ]),
    h("div.stats", kinds.map(tile)),
    h(
      "div.two-columns",
      h(
        "div.sections",
        text && h("section", prose(text)),
        troubleTable(5),
        exposures.length > 0 &&
          section("exposures", "Exposures", exposures.length, exposureTable(exposures, 6)),
        busiest.length > 0 &&
          section(
            "busiest",
            "Most used models",
            null,
            table(["Model", "Materialization", "Used by"], busiest, (node) => [
              nodeLink(node),
              h("span.muted", node.materialized),
              counted(node.children.length, "node"),
            ]),
          ),
      ),
      h(
        "aside.details",
        lastRunPanel(),
        factPanel("Coverage", site.coverage.map(share)),
        factPanel("Browse", [
          [
            "Tags",
            tags.length > 0 &&
              h(
                "div.chips",
                tags.slice(0, 24).map(([tag]) => tagLink(tag)),
              ),
          ],
          ["Overviews", packages.length > Number(overviews.has(site.project)) && packages],
        ]),
      ),
    ),
  );
  return { title: "Overview", body };
}

function listPage({ id }) {
  const nodes = ofKind(id);
  const title = capital(plural(words(id)));
  const cells = (node) => [
    nodeLink(node),
    h("span.muted", breakable(node.file)),
    h("span.muted", node.package),
    healthBadge(node),
  ];
  return {
    title,
    body: h(
      "div.page",
      pageHeader(title, `${number(nodes.length)} in ${site.project} and its packages`),
      table(["Name", "File", "Package", "Last result"], nodes, cells),
    ),
  };
}

function missingPage({ id, view }) {
  const name = (id || view).split(".").at(-1);
  const link = h(
    "a.button",
    { href: address("search", { q: name }) },
    icon("search"),
    `Search for ${name}`,
  );
  return {
    title: "Not found",
    body: h(
      "div.page",
      pageHeader(
        "Not found",
        `This project has no ${id || view}. It may have been renamed or removed.`,
      ),
      link,
    ),
  };
}
