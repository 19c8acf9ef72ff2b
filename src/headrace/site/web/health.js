// Coverage, the last run's failures, and rule findings.

const SEVERITIES = ["error", "warn", "info"];

const FRESHNESS = { pass: "Fresh", warn: "Getting stale", error: "Stale" };

const ownBadge = ({ kind, status }) =>
  status && statusBadge(status, kind === "source" ? FRESHNESS[status] : null);

// A node's own result, unless one of its tests did worse.
function healthBadge(node) {
  if (!node.health || node.health === node.status) return ownBadge(node);
  return statusBadge(node.health, node.health === "warn" ? "A test warns" : "A test fails");
}

const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

function findingList(findings, withNode) {
  const row = (finding) =>
    h(
      "div.finding",
      !withNode && statusBadge(finding.severity),
      h(
        "div",
        withNode
          ? finding.node != null && nodeLink(site.nodes[finding.node])
          : h("a.rule", { href: address("health", { rule: finding.rule }) }, finding.rule),
        h("p", withCode(finding.message)),
        finding.hint && h("p.muted", withCode(finding.hint)),
      ),
      h("code.muted", breakable(finding.place)),
    );
  return paged(h(withNode ? "div" : "div.panel"), findings, row, 25);
}

function meter([done, total]) {
  const share = total ? done / total : 0;
  const bar = h("span");
  bar.style.width = `${100 * share}%`;
  return h(`span.meter.${share >= 0.8 ? "good" : share >= 0.5 ? "warn" : "bad"}`, bar);
}

// Rounded down, so that 100% means all.
const percent = ([done, total]) => (total ? `${Math.floor((100 * done) / total)}%` : "–");

function coverageTiles() {
  const tile = ([label, share]) =>
    h(
      "div.panel.stat",
      h("span.muted", label),
      h("strong", percent(share)),
      meter(share),
      h("small.muted", `${number(share[0])} of ${number(share[1])}`),
    );
  return h("div.stats", site.coverage.map(tile));
}

function troubleTable(size) {
  const troubled = ["bad", "warn"].flatMap((wanted) =>
    site.nodes.filter((node) => tone(node.health) === wanted),
  );
  const feeds = (node) =>
    [...reach([node], "children")].filter((other) => other.kind === "exposure").length;
  const cells = (node) => [nodeLink(node), healthBadge(node), counted(feeds(node), "exposure")];
  return (
    troubled.length > 0 &&
    section(
      "trouble",
      "Needs attention",
      troubled.length,
      table(["Node", "Last result", "Feeds"], troubled, cells, size),
    )
  );
}

function ruleRow(name, findings, about, isOpen) {
  const ontoggle = () => {
    if (row.children.length === 1) row.append(findingList(findings, true));
    if (row.open && row.isConnected) remember(address("health", { rule: name }));
  };
  const summary = h(
    "summary",
    icon("chevron"),
    h("div", h("span.rule", breakable(name)), h("p.muted", withCode(about))),
    statusBadge(findings[0].severity),
    h("span.count", number(findings.length)),
  );
  const row = h("details.rule-row", { open: isOpen, ontoggle }, summary);
  return row;
}

async function healthPage({ parameters }) {
  const [{ findings, rules, accepted, problem }, folders] = await chunk("health");
  const about = new Map(rules);
  const rank = ([, [first]]) => SEVERITIES.indexOf(first.severity);
  const groups = [...groupBy(findings, (finding) => finding.rule)].sort(
    (a, b) => rank(a) - rank(b) || b[1].length - a[1].length,
  );
  const rows = groups.map(([name, its]) =>
    ruleRow(name, its, about.get(name), name === parameters.get("rule")),
  );
  const folderCells = ([inPackage, folder, models, shares]) => [
    h(
      "a",
      {
        href: address("lineage", {
          select: `package:${inPackage},path:${folder.replace(/[\s,]/g, "?")}`,
        }),
      },
      inPackage !== site.project && h("span.muted", `${inPackage}: `),
      breakable(folder),
    ),
    number(models),
    ...shares.map((share) => h("span.share", meter(share), percent(share))),
  ];
  const body = h(
    "div.page",
    pageHeader("Health", "How well the project is described and tested, and what its rules find."),
    coverageTiles(),
    troubleTable(10),
    section(
      "findings",
      "Findings",
      problem ? null : findings.length,
      problem
        ? h("pre.notice", `The rules did not run: ${problem}`)
        : h("div.panel", rows.length ? rows : h("p.empty", "Nothing to report.")),
      !problem &&
        h(
          "p.footnote",
          `${counted(rules.length, "rule")} ran.`,
          accepted > 0 &&
            ` Not shown: ${counted(accepted, "finding")} that exemptions or the baseline accept.`,
        ),
    ),
    folders.length > 0 &&
      section(
        "folders",
        "Coverage by folder",
        null,
        table(
          ["Folder", "Models", ...site.coverage.map(([label]) => label)],
          folders,
          folderCells,
          40,
        ),
      ),
  );
  return {
    title: "Health",
    body,
    shown: () => body.querySelector("details[open]")?.scrollIntoView({ block: "start" }),
  };
}
