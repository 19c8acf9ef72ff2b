// Exposures, by maturity or by owner.

const MATURITIES = ["high", "medium", "low", undefined];
const byMaturity = (a, b) =>
  MATURITIES.indexOf(a.maturity) - MATURITIES.indexOf(b.maturity) ||
  titleOf(a).localeCompare(titleOf(b));

function maturityBadge({ maturity }) {
  const bars = h("span.bars", h("i"), h("i"), h("i"));
  return (
    maturity &&
    h(
      `span.badge.plain.maturity-${maturity}`,
      { title: `${capital(maturity)} maturity` },
      bars,
      maturity,
    )
  );
}

// What the last run and freshness check say of everything that a node reads.
function upstreamBadge(node) {
  const tones = groupBy(reach([node], "parents"), (other) => other.health && tone(other.health));
  if (tones.has("bad"))
    return statusBadge("error", `${number(tones.get("bad").length)} failing upstream`);
  if (tones.has("warn"))
    return statusBadge("warn", `${counted(tones.get("warn").length, "warning")} upstream`);
  if (tones.has("idle"))
    return statusBadge("skipped", `${number(tones.get("idle").length)} skipped upstream`);
  return tones.has("good") && statusBadge("pass", "No failures upstream");
}

function exposureTable(exposures, size = 10) {
  return table(
    ["Exposure", "Maturity", "Owner"],
    exposures,
    (node) => [nodeLink(node), maturityBadge(node), ownerLine(node)],
    size,
  );
}

// Where an exposure's data begins, and anything on the way that went wrong.
function upstreamSection(node) {
  const isTroubled = (other) => ["bad", "warn"].includes(tone(other.health));
  const above = [...reach([node], "parents")];
  const shown = [
    ...above.filter(isTroubled),
    ...above.filter((other) => !other.parents.length && !isTroubled(other)),
  ];
  const cells = (other) => [
    nodeLink(other),
    h("span.muted", other.kind),
    healthBadge(other) ?? h("span.muted", "Not checked"),
  ];
  return (
    shown.length > 0 &&
    section(
      "upstream",
      "Origins and failures",
      shown.length,
      table(["Node", "Kind", "Last result"], shown, cells, 12),
    )
  );
}

function exposureRow(node) {
  const about = h("p.excerpt");
  pageOf(node).then((page) => replace(about, firstParagraph(page.description)));
  return h(
    "article.exposure-row.kind-exposure",
    h(
      "div.title",
      h("span.tile", icon("exposure")),
      h(
        "div",
        h(
          "h3",
          h("a", { href: nodeAddress(node) }, breakable(titleOf(node))),
          h("small.muted", node.type),
        ),
        about,
      ),
    ),
    ownerLine(node),
    h("div", maturityBadge(node)),
    h(
      "div.upstream",
      upstreamBadge(node),
      h("a", { href: address("lineage", { select: `+${selectorOf(node)}` }) }, "Lineage"),
    ),
  );
}

function exposuresPage({ parameters }) {
  const exposures = ofKind("exposure").sort(byMaturity);
  const by = parameters.get("by") === "owner" ? "owner" : "maturity";
  const titles = {
    maturity: (node) =>
      node.maturity ? `${capital(node.maturity)} maturity` : "No maturity given",
    owner: (node) => node.owners[0] ?? "No owner",
  };
  const groups = [...groupBy(exposures, titles[by])];
  if (by === "owner") groups.sort(([a], [b]) => a.localeCompare(b));
  const choice = (name) =>
    h(
      "a",
      { href: address("exposures", { by: name }), "aria-current": name === by && "true" },
      `By ${name}`,
    );
  const body = h(
    "div.page",
    pageHeader(
      "Exposures",
      "The dashboards, notebooks and applications that read this project.",
      exposures.length > 0 && h("div.segments", Object.keys(titles).map(choice)),
    ),
    groups.map(([title, nodes], at) =>
      section(at, title, nodes.length, paged(h("div.panel"), nodes, exposureRow, 30)),
    ),
    !exposures.length &&
      h(
        "p.panel.empty",
        "This project has no exposures. Declare them under ",
        h("code", "exposures:"),
        " in a property file.",
      ),
  );
  return { title: "Exposures", body };
}
