// A node's columns, each a row that opens, and its tests.

function testChip(test) {
  const title = test.status ? `${test.name}: ${test.status}` : `${test.name}: not run`;
  return h("span.chip", { title }, h(`span.dot.${tone(test.status)}`), h("span", test.label));
}

const constraintChip = (text) =>
  h("span.chip.constraint", { title: text }, text.includes(" key") && icon("key"), h("span", text));

function inheritedNote({ inherited }) {
  return (
    inherited &&
    h("p.inherited", "Described upstream, in ", nodeLink(site.nodes[inherited[0]], inherited[1]))
  );
}

function columnDetail(node, column, tests) {
  const facts = [
    ["Type", column.type && h("code", column.type)],
    [
      "Tests",
      tests.length > 0 &&
        h(
          "div.stack",
          tests.map((test) =>
            h("div", testChip(test), " ", test.arguments && h("code.muted", test.arguments)),
          ),
        ),
    ],
    ["Constraints", column.constraints && h("div.chips", column.constraints.map(constraintChip))],
    [
      "Tags",
      column.tags &&
        h(
          "div.chips",
          column.tags.map((tag) => h("span.chip", tag)),
        ),
    ],
    ...metaFacts(column.meta),
  ];
  return h(
    "div.column-detail",
    column.description ? prose(column.description) : h("p.muted", "No description."),
    inheritedNote(column),
    column.absent &&
      h(
        "p.notice",
        "This column is described in YAML, but the warehouse's relation does not have it.",
      ),
    factList(facts),
    h("a.button", { href: traceAddress(node, column.name) }, icon("lineage"), "Trace this column"),
  );
}

// The text of rendered Markdown. A template's content is inert, so nothing loads.
function plainText(html) {
  const template = document.createElement("template");
  template.innerHTML = html ?? "";
  return template.content.textContent;
}

const firstParagraph = (html) => plainText(html?.match(/<p>[^]*?<\/p>/)?.[0] ?? html);

function columnRow(node, column, tests, isOpen) {
  const summary = h(
    "summary",
    h(
      "span.column-name",
      icon("chevron"),
      h("span", { class: column.absent && "absent" }, breakable(column.name)),
    ),
    h("span.column-type", { title: column.type }, column.type?.toLowerCase()),
    h(
      "span.column-about",
      column.inherited && h("span.from", { title: "Described upstream" }, "upstream"),
      firstParagraph(column.description),
    ),
    h("span.chips", column.constraints?.map(constraintChip), tests.map(testChip)),
  );
  const ontoggle = () => {
    if (row.children.length === 1) row.append(columnDetail(node, column, tests));
    if (row.open && row.isConnected) remember(nodeAddress(node, { column: column.name }));
    else if (currentRoute().parameters.get("column") === column.name) remember(nodeAddress(node));
  };
  const row = h("details.column", { "data-column": column.name, open: isOpen, ontoggle }, summary);
  return row;
}

const COLUMN_ORIGINS = {
  lineage: "Inferred from the SQL and YAML: the catalog does not have this relation.",
  yaml: "As listed in YAML: the catalog does not have this relation.",
};

function columnsSection(node, page, wanted) {
  const tests = groupBy(page.tests ?? [], (test) => test.column?.toLowerCase());
  const isWanted = (column) => column.name.toLowerCase() === wanted?.toLowerCase();
  const rows = h("div");

  function draw(query) {
    const matches = (column) =>
      `${column.name} ${column.type ?? ""} ${plainText(column.description)}`
        .toLowerCase()
        .includes(query);
    const columns = query ? page.columns.filter(matches) : page.columns;
    const row = (column) =>
      columnRow(
        node,
        column,
        tests.get(column.name.toLowerCase()) ?? [],
        !query && isWanted(column),
      );
    replace(rows, !columns.length && h("p.empty", "No column matches."));
    paged(rows, columns, row, Math.max(150, columns.findIndex(isWanted) + 10));
  }

  draw("");
  const oninput = (event) => draw(event.target.value.trim().toLowerCase());
  const filter = h("input.filter", {
    type: "search",
    placeholder: "Filter columns",
    "aria-label": "Filter columns",
    oninput,
  });
  const head = h(
    "div.column-head",
    { "aria-hidden": "true" },
    ["Name", "Type", "Description", "Tests and constraints"].map((text) => h("span", text)),
  );
  const origin = COLUMN_ORIGINS[page.columnsFrom];
  return section(
    "columns",
    "Columns",
    page.columns.length,
    page.columns.length > 8 && h("div.section-action", filter),
    h("div.panel.columns", head, rows),
    origin && h("p.footnote", origin),
  );
}

function testsSection(tests) {
  const cells = (test) => [
    [
      test.page != null
        ? nodeLink(site.nodes[test.page])
        : h("span.node-link", { title: test.name }, icon("test"), h("span", breakable(test.label))),
      test.arguments && h("code.arguments", test.arguments),
    ],
    test.column
      ? h("code", breakable(test.column))
      : h("span.muted", test.unit ? "unit test" : "whole table"),
    test.status
      ? statusBadge(test.status, test.failures ? `${number(test.failures)} failing` : null)
      : h("span.muted", "Not run"),
  ];
  const urgency = (test) => ["bad", "warn"].concat(tone(test.status)).indexOf(tone(test.status));
  return section(
    "tests",
    "Tests",
    tests.length,
    table(
      ["Test", "Column", "Last result"],
      tests.toSorted((a, b) => urgency(a) - urgency(b)),
      cells,
      12,
    ),
  );
}
