// Follows one column through the edges of site/flows.py.

// In place of a column: the node as a whole.
const WHOLE = -1;

function columnPosition(flow, name) {
  const exact = flow.columns.indexOf(name);
  return exact >= 0
    ? exact
    : flow.columns.findIndex((each) => each.toLowerCase() === name.toLowerCase());
}

// Returns the columns reached in each node, the links between them, and the nodes on each side.
// With `rows`, a join or filter carries a column to everything in the node that uses it.
function traceColumn(flows, start, column, rows) {
  const reached = new Map([[start, new Set([column])]]);
  const links = new Map();
  const filters = new Set();
  const edgesOf = (node) =>
    (flows[node.position].edges ?? []).map(([toColumn, from, fromColumn, kind]) => ({
      from: site.nodes[from],
      fromColumn,
      to: node,
      toColumn,
      kind,
    }));
  // SQL may read a relation by name, with no ref() and so no link in the graph.
  const readers = new Map();
  flows.forEach(({ edges = [] }, position) => {
    for (const [, from] of edges)
      readers.set(from, (readers.get(from) ?? new Set()).add(site.nodes[position]));
  });
  const wholly = (from, to, kind) => ({ from, fromColumn: WHOLE, to, toColumn: WHOLE, kind });

  // A column that the SQL no longer gives has no known origin, and nothing flows into it.
  const isStale = (edge) => edge.kind === "unknown" && edge.toColumn !== WHOLE;

  function above(node, at, kind) {
    if (at === WHOLE) return node.parents.map((parent) => wholly(parent, node, kind));
    const edges = edgesOf(node).filter(
      (edge) => edge.toColumn === at || (edge.toColumn === WHOLE && (rows || edge.kind !== "rows")),
    );
    return edges.map((edge) => (edge.kind === "unknown" ? { ...edge, toColumn: at } : edge));
  }

  function below(node, at, kind) {
    return [...new Set([...node.children, ...(readers.get(node.position) ?? [])])]
      .filter(inGraph)
      .flatMap((child) => {
        if (at === WHOLE) return [wholly(node, child, kind)];
        const edges = edgesOf(child).filter(
          (edge) => edge.from === node && [at, WHOLE].includes(edge.fromColumn) && !isStale(edge),
        );
        if (edges.some((edge) => edge.kind === "rows")) filters.add(child);
        return edges
          .filter((edge) => rows || edge.kind !== "rows")
          .map((edge) => ({ ...edge, fromColumn: at }));
      });
  }

  function walk(linksAt, end) {
    const steps = new Map([["start", [start, column]]]);
    for (const step of steps.values()) {
      for (const link of linksAt(...step)) {
        const [node, at] = [link[end], link[`${end}Column`]];
        links.set(
          [link.from.position, link.fromColumn, link.to.position, link.toColumn].join(),
          link,
        );
        reached.set(node, (reached.get(node) ?? new Set()).add(at));
        if (!steps.has(`${node.position},${at}`))
          steps.set(`${node.position},${at}`, [node, at, link.kind]);
      }
    }
    return [...steps.values()].slice(1);
  }

  const upstream = walk(above, "from");
  const downstream = walk(below, "to");
  return { start, column, reached, links: [...links.values()], upstream, downstream, filters };
}

function tracePanel(flows, trace, rows, change, stop) {
  const nameOf = (node, at) => flows[node.position].columns[at];
  const fed = new Set(trace.links.map((link) => `${link.to.position},${link.toColumn}`));
  const origins = trace.upstream.filter(([node, at]) => !fed.has(`${node.position},${at}`));
  const later = [...new Set(trace.downstream.map(([node]) => node))];
  const exposures = later.filter((node) => node.kind === "exposure").sort(byMaturity);
  const untraced = [...trace.reached.keys()].filter((node) => flows[node.position].untraced);
  const list = (title, items, draw, none) =>
    (items.length > 0 || none) &&
    h(
      "div",
      h("h3", title),
      items.length ? paged(h("div.stack"), items, draw, 20) : h("p.muted", none),
    );
  const decides =
    trace.filters.size > 0 && ` It decides the rows of ${counted(trace.filters.size, "node")}.`;
  const toggle = h("input", {
    type: "checkbox",
    name: "rows",
    checked: rows,
    onchange: () => change({ rows: !rows && "1" }),
  });
  return h(
    "aside.trace",
    { "aria-label": "Column trace" },
    h(
      "div",
      h("h2", breakable(nameOf(trace.start, trace.column))),
      nodeLink(trace.start),
      h("label.check", toggle, "Follow joins and filters"),
      h("p.muted", `${counted(later.length - exposures.length, "node")} downstream.`, decides),
    ),
    list(
      "Comes from",
      origins,
      ([node, at]) => h("div", nodeLink(node, nameOf(node, at))),
      "It starts here.",
    ),
    list(
      "Reaches",
      exposures,
      (node) =>
        h("div.reached", h("div.spread", nodeLink(node), maturityBadge(node)), ownerLine(node)),
      trace.filters.size && !rows
        ? "No exposure reads its values, but it decides rows."
        : "No exposure reads it.",
    ),
    list("Cannot be traced", untraced, (node) =>
      h("div", nodeLink(node), h("p.muted", flows[node.position].untraced)),
    ),
    h(
      "div.legend",
      [
        ["copy", "Copied or renamed"],
        ["derive", "Derived"],
        ["rows", "Join or filter"],
        ["unknown", "Unknown"],
      ].map(([kind, label]) =>
        h(
          "span",
          svg(
            "svg",
            { width: 26, height: 8 },
            svg("path", { class: `edge lit ${kind}`, d: "M0 4H26" }),
          ),
          label,
        ),
      ),
    ),
    iconButton("close", "Stop tracing", stop),
  );
}
