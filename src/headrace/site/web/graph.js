// Draws nodes as cards, with the links between them and between their columns.

const HEAD_HEIGHT = 52;
const ROW_HEIGHT = 24;
const MOST_CARDS = 400;

function curve(points) {
  const steps = points.slice(1).map(([x, y], at) => {
    const [lastX, lastY] = points[at];
    const middle = (x + lastX) / 2;
    return y === lastY ? `H${x}` : `C${middle} ${lastY} ${middle} ${y} ${x} ${y}`;
  });
  return `M${points[0].join(" ")}${steps.join("")}`;
}

function subtitleOf(node) {
  if (node.kind === "exposure") return [node.type, node.owners[0]].filter(Boolean).join(" · ");
  return node.kind === "model" ? node.materialized : words(node.kind);
}

// `view` is {nodes, excluded, shows, focus, opened, flows, trace}; `actions` is {expand, toggle, trace}.
function drawGraph(view, actions) {
  const { nodes, flows, trace } = view;
  const boxes = new Map();
  for (const node of nodes) {
    const lit = [...(trace?.reached.get(node) ?? [])]
      .filter((at) => at !== WHOLE)
      .sort((a, b) => a - b);
    const rows = view.opened.has(node) ? [...flows[node.position].columns.keys()] : lit;
    // Wide enough for the name on two lines, and for the lit columns on one.
    const needs = [
      titleOf(node).length * 4.3 + 100,
      subtitleOf(node).length * 5.8 + 62,
      ...lit.map((at) => flows[node.position].columns[at].length * 7.3 + 26),
    ];
    const width = Math.round(Math.min(Math.max(204, ...needs), 340));
    boxes.set(node, {
      node,
      rows,
      width,
      height: HEAD_HEIGHT + (rows.length && rows.length * ROW_HEIGHT + 9),
    });
  }
  const isDrawn = (from, to) =>
    boxes.has(from) && boxes.has(to) && (view.shows?.(from, to) ?? true);
  const links = [...boxes.values()].flatMap((box) =>
    box.node.parents
      .filter((parent) => isDrawn(parent, box.node))
      .map((parent) => [boxes.get(parent), box]),
  );
  const litLinks = (trace?.links ?? []).filter(
    (link) => boxes.has(link.from) && boxes.has(link.to),
  );
  const pairs = new Set(litLinks.map((link) => `${link.from.position},${link.to.position}`));
  const size = layOut([...boxes.values()], links);

  function edge(from, to, style, fromColumn = WHOLE, toColumn = WHOLE) {
    const heightOf = (box, at) =>
      box.y +
      (at === WHOLE
        ? HEAD_HEIGHT / 2
        : HEAD_HEIGHT + 4 + (box.rows.indexOf(at) + 0.5) * ROW_HEIGHT);
    const lanes = size.route(from, to).flatMap((lane) => [
      [lane.x, lane.y],
      [lane.x + lane.width, lane.y],
    ]);
    const points = [
      [from.x + from.width, heightOf(from, fromColumn)],
      ...lanes,
      [to.x - 2, heightOf(to, toColumn)],
    ];
    const path = svg("path", { class: `edge ${style}`, d: `${curve(points)}m-5 -4l5 4l-5 4` });
    for (const box of [from, to]) (box.edges ??= []).push(path);
    return path;
  }

  function expander(node, side, label) {
    const isShown = (other) => (side === "parents" ? isDrawn(other, node) : isDrawn(node, other));
    const hidden = node[side].filter(
      (other) => inGraph(other) && !isShown(other) && !view.excluded.has(other),
    ).length;
    const about = `Show ${hidden} more ${label} of ${titleOf(node)}`;
    const attributes = {
      type: "button",
      title: about,
      "aria-label": about,
      onclick: () => actions.expand(node, side),
    };
    return hidden > 0 && h(`button.expand.${side}`, attributes, `+${hidden}`);
  }

  function columnRow(node, at) {
    const name = flows[node.position].columns[at];
    const attributes = {
      type: "button",
      title: `Trace ${name}`,
      onclick: () => actions.trace(node, name),
      "aria-pressed": String(trace?.start === node && trace.column === at),
      class: trace?.reached.get(node)?.has(at) ? "lit" : null,
    };
    return h("button.card-column", attributes, name);
  }

  function card(box) {
    const { node } = box;
    const light = (on) => () => box.edges?.forEach((path) => path.classList.toggle("near", on));
    const toggle =
      node.hasColumns &&
      iconButton("column", `Columns of ${titleOf(node)}`, () => actions.toggle(node));
    if (toggle) toggle.ariaExpanded = String(view.opened.has(node));
    const note = flows?.[node.position].untraced && trace?.reached.has(node) ? " · not traced" : "";
    const element = h(
      `div.card.kind-${node.kind}`,
      {
        "data-id": node.id,
        onpointerenter: light(true),
        onpointerleave: light(false),
        onfocusin: light(true),
        onfocusout: light(false),
      },
      expander(node, "parents", "upstream"),
      h(
        "div.card-head",
        h("span.tile", icon(node.kind)),
        h(
          "a",
          { href: nodeAddress(node), title: titleOf(node) },
          h("strong", { class: titleOf(node).length > 16 && "long" }, breakable(titleOf(node))),
          h("small", node.health && statusDot(node.health), subtitleOf(node), note),
        ),
        toggle,
      ),
      box.rows.length > 0 &&
        h(
          "div.card-columns",
          box.rows.map((at) => columnRow(node, at)),
        ),
      expander(node, "children", "downstream"),
    );
    element.classList.toggle("focus", node === view.focus);
    element.classList.toggle("dim", Boolean(trace) && !trace.reached.has(node));
    Object.assign(element.style, {
      left: `${box.x}px`,
      top: `${box.y}px`,
      width: `${box.width}px`,
      height: `${box.height}px`,
    });
    if (CSS.supports("color", node.color ?? "")) element.style.setProperty("--kind", node.color);
    return (box.element = element);
  }

  const plain = links.filter(
    ([from, to]) => !pairs.has(`${from.node.position},${to.node.position}`),
  );
  const edges = svg(
    "svg",
    { class: "edges", width: size.width, height: size.height, "aria-hidden": "true" },
    plain.map(([from, to]) => edge(from, to, trace ? "dim" : "")),
    litLinks.map((link) =>
      edge(
        boxes.get(link.from),
        boxes.get(link.to),
        `lit ${link.kind}`,
        link.fromColumn,
        link.toColumn,
      ),
    ),
  );
  const cards = [...boxes.values()].sort((a, b) => a.x - b.x || a.y - b.y).map(card);
  return { content: [edges, cards], size, boxes };
}
