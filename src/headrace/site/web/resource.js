// The page of a model, source, seed, snapshot, exposure, macro or any other node.

function factList(facts) {
  const known = facts.filter(([, value]) => value);
  return (
    known.length > 0 &&
    h(
      "dl.facts",
      known.map(([name, value]) => h("div", h("dt", breakable(name)), h("dd", value))),
    )
  );
}

const metaFacts = (pairs) =>
  (pairs ?? []).map(([name, text]) => [
    name,
    /^https?:\/\/\S+$/.test(text) ? externalLink(text, text) : text,
  ]);

function factPanel(title, facts) {
  const list = factList(facts);
  return list && h("div.fact-panel", h("h2", title), list);
}

const linkList = (nodes) =>
  nodes.length > 0 && paged(h("div.stack"), nodes, (node) => h("div", nodeLink(node)), 12);
const nodesAt = (positions) => (positions ?? []).map((position) => site.nodes[position]);

function resourceHeader(node, page) {
  const badge = (text, style = "plain") => text && h(`span.badge.${style}`, text);
  const isPast = page.deprecation && new Date(page.deprecation) < new Date();
  return h(
    `header.resource.kind-${node.kind}`,
    h(
      "p.crumbs",
      [node.package, ...node.file.split("/")].map((part) => h("span", part)),
    ),
    h(
      "div.title",
      h("span.tile", icon(node.kind)),
      h("h1", breakable(titleOf(node))),
      page.url &&
        /^https?:\/\//i.test(page.url) &&
        fill(
          externalLink(page.url, `Open ${node.type}`, icon("external")),
          { class: "button primary" },
          [],
        ),
    ),
    h(
      "div.chips",
      badge(capital(words(node.kind)), "kind"),
      badge(node.kind === "model" ? node.materialized : node.type),
      maturityBadge(node),
      ownBadge(node),
      node.health !== node.status && healthBadge(node),
      node.kind === "exposure" && upstreamBadge(node),
      page.contract && badge("Contract enforced", "accent"),
      node.access !== "protected" && badge(node.access),
      node.standing && badge(`${node.standing} version`),
      page.deprecation &&
        badge(
          `${isPast ? "Deprecated since" : "Deprecated from"} ${page.deprecation.slice(0, 10)}`,
          isPast ? "bad" : "warn",
        ),
      node.tags.map(tagLink),
    ),
  );
}

function resourceFacts(node, page) {
  const { run, freshness } = page;
  const version = (other) =>
    h(
      "div.spread",
      other === node ? h("strong", other.name) : nodeLink(other),
      h("span.muted", other.standing),
    );
  return h(
    "aside.details",
    run &&
      factPanel("Last run", [
        ["Status", statusBadge(run.status)],
        ["Finished", run.at && moment(run.at)],
        ["Took", run.seconds > 0 && duration(run.seconds)],
      ]),
    factPanel("Freshness", [
      ["Newest row", freshness?.loadedAt && moment(freshness.loadedAt)],
      ["Checked", freshness?.at && moment(freshness.at)],
      ["Age then", freshness?.age != null && duration(Math.max(freshness.age, 0))],
      ...(page.thresholds ?? []),
    ]),
    factPanel("Details", [
      [
        "Relation",
        page.relation &&
          h(
            "span.copyable",
            h("code", breakable(page.relation.replace(/["`]/g, ""))),
            copyButton("Copy the relation's name", () => page.relation),
          ),
      ],
      ["Owner", node.owners.length > 0 && ownerLine(node)],
      ["URL", page.url && externalLink(page.url, page.url)],
      [
        "Group",
        node.group &&
          h("a", { href: address("lineage", { select: `group:${node.group}` }) }, node.group),
      ],
      ["Access", node.access],
      ["Contract", node.kind === "model" && (page.contract ? "Enforced" : "None")],
      ["Constraints", page.constraints && h("div.chips", page.constraints.map(constraintChip))],
      ["Versions", page.versions && h("div.stack", nodesAt(page.versions).map(version))],
      ...(page.facts ?? []),
      ["Package", node.package],
      ["Described in", node.patch && breakable(node.patch)],
    ]),
    factPanel("Meta", metaFacts(page.meta)),
    factPanel("References", [
      ["Depends on", linkList(node.parents)],
      ["Used by", linkList([...node.children, ...nodesAt(page.callers)])],
      ["Macros", linkList(nodesAt(page.macros))],
    ]),
  );
}

function codeSection(node, page, wanted) {
  const forms = [
    ["source", page.code],
    ["compiled", page.compiled],
  ].filter(([, text]) => text);
  const holder = h("div");
  let shown;
  const show = (form) => {
    shown = form;
    replace(holder, codeBlock(form[1], page.language ?? "sql"));
    buttons.forEach((button, at) => (button.ariaPressed = String(forms[at] === form)));
  };
  const buttons = forms.map((form) => {
    const onclick = () => {
      show(form);
      remember(nodeAddress(node, { section: "code", code: form[0] }));
    };
    return h("button", { type: "button", onclick }, capital(form[0]));
  });
  show(forms.find(([name]) => name === wanted) ?? forms[0]);
  const bar = h(
    "div.code-bar",
    h("div.segments", buttons),
    h("span.muted", node.file),
    copyButton("Copy the code", () => shown[1]),
  );
  return section("code", "Code", null, h("div.panel", bar, holder));
}

function argumentsSection(list) {
  const cells = ({ name, type, description }) => [
    h("code", name),
    h("code.muted", type),
    description && prose(description),
  ];
  return section(
    "arguments",
    "Arguments",
    list.length,
    table(["Name", "Type", "Description"], list, cells),
  );
}

async function resourcePage(node, { parameters }) {
  const page = await pageOf(node);
  const exposures = [...reach([node], "children")]
    .filter((other) => other.kind === "exposure")
    .sort(byMaturity);
  const graph =
    inGraph(node) && node.parents.length + node.children.length > 0 && neighbourhood(node);
  const sections = [
    section(
      "description",
      "Description",
      null,
      page.description
        ? prose(page.description)
        : h("p.muted", `This ${words(node.kind)} has no description.`),
      page.sourceDescription &&
        h("div.aside-note", h("h3", `About ${node.fqn.at(-2)}`), prose(page.sourceDescription)),
    ),
    graph &&
      section("lineage", "Lineage", null, h("div.section-action", graph.action), graph.element),
    node.kind === "exposure" && upstreamSection(node),
    page.columns && columnsSection(node, page, parameters.get("column")),
    page.arguments && argumentsSection(page.arguments),
    page.tests && testsSection(page.tests),
    page.findings &&
      section("findings", "Findings", page.findings.length, findingList(page.findings, false)),
    exposures.length > 0 &&
      section("exposures", "Exposures it feeds", exposures.length, exposureTable(exposures)),
    page.code && codeSection(node, page, parameters.get("code")),
  ].filter(Boolean);

  const jump = (target) => {
    const href = nodeAddress(node, { section: target.id.replace("section-", "") });
    const onclick = (event) => {
      event.preventDefault();
      remember(href);
      target.tabIndex = -1;
      target.focus({ preventScroll: true });
      target.scrollIntoView();
    };
    return h("a", { href, onclick }, target.dataset.title.split(" ")[0]);
  };
  const body = h(
    "div.page",
    resourceHeader(node, page),
    h("nav.jumps", { "aria-label": "Sections" }, sections.map(jump)),
    h("div.two-columns", h("div.sections", sections), resourceFacts(node, page)),
  );

  async function shown() {
    if (graph) await graph.draw();
    body.querySelector("details.column[open]")?.scrollIntoView({ block: "center" });
    sections.find((each) => each.id === `section-${parameters.get("section")}`)?.scrollIntoView();
  }
  return { title: titleOf(node), body, node, shown };
}
