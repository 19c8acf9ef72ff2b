// The lineage view. Its whole state is in the address:
// select, exclude; up, down, open (node ids, repeated); node, column, rows (a trace).

// The shortest selector that names one node alone.
function selectorOf(node) {
  const method = METHODS.has(node.kind) ? `${node.kind}:` : "";
  const names = [node.name, method ? `${node.package}.${node.name}` : node.fqn.join(".")];
  const [short, long] = names.map((name) => method + name.replace(/[\s,+@:/[]/g, "?"));
  return select(short).size === 1 ? short : long;
}

const selectionAround = (node) => `1+${selectorOf(node)}+1`;

// With no selector, a small project is shown whole and a large one around its busiest model.
function defaultSelection() {
  const shown = site.listed.filter(inGraph);
  if (shown.length <= 60) return null;
  const degree = (node) =>
    Math.min(node.parents.length, 7) +
    Math.min(node.children.length, 7) -
    node.children.length / 100;
  const busiest = shown.reduce((best, node) => (degree(node) > degree(best) ? node : best));
  return selectionAround(busiest);
}

async function resolveView(state, embedded) {
  const named = (ids) =>
    [ids ?? []]
      .flat()
      .map((id) => site.byId.get(id))
      .filter(Boolean);
  const opened = new Set(named(state.open));
  const [start] = named(state.node);
  const flows = opened.size || state.column ? await chunk("flows") : null;
  const column = start && state.column ? columnPosition(flows[start.position], state.column) : -1;
  const trace = column >= 0 ? traceColumn(flows, start, column, Boolean(state.rows)) : null;
  const chosen = state.select
    ? [...select(state.select)]
    : state.node
      ? named(state.node)
      : site.listed.filter(inGraph);
  const excluded = select(state.exclude ?? "");
  const wanted = new Set([
    ...(trace?.reached.keys() ?? []),
    ...chosen.slice(0, 1),
    ...named(state.up).flatMap((node) => [node, ...node.parents]),
    ...named(state.down).flatMap((node) => [node, ...node.children]),
    ...chosen,
  ]);
  const all = [...wanted].filter((node) => inGraph(node) && !excluded.has(node));
  const seeds = select((state.select ?? "").replace(/(^|[\s,])(@|\d*\+)|\+\d*(?=[\s,]|$)/g, "$1"));
  const focus = start ?? (seeds.size === 1 ? [...seeds][0] : null);
  const missing = state.column && !trace && `There is no column '${state.column}' to trace.`;
  // A page has room for three layers, so links among the neighbours wait until they are asked for.
  const shows = (from, to) => !embedded || state.up.includes(to.id) || state.down.includes(from.id);
  return {
    nodes: all.slice(0, MOST_CARDS),
    total: all.length,
    excluded,
    shows,
    focus,
    opened,
    flows,
    trace,
    missing,
  };
}

// A graph that redraws as its state changes. `changed(state, view)` hears of each change.
function lineageGraph(state, embedded, changed) {
  const port = viewport(embedded);
  let boxes = new Map();
  let latest;

  const adding = (name, node) => ({ [name]: [...(state[name] ?? []), node.id] });
  const actions = {
    expand: (node, side) => change(adding(side === "parents" ? "up" : "down", node), node),
    toggle: (node) =>
      change(
        state.open?.includes(node.id)
          ? { open: state.open.filter((id) => id !== node.id) }
          : adding("open", node),
        node,
      ),
    trace(node, column) {
      if (embedded) location.hash = traceAddress(node, column);
      else change({ node: node.id, column });
    },
  };

  // `anchor` is a node that stays where it is on the screen. Without one, the view is refitted.
  async function change(changes, anchor) {
    const next = (latest = { ...state, ...changes });
    const view = await resolveView(next, embedded);
    if (next !== latest) return;
    state = next;
    const before = boxes.get(anchor);
    const hadFocus = port.element.contains(document.activeElement);
    const drawn = drawGraph(view, actions);
    boxes = drawn.boxes;
    port.show(drawn.content, drawn.size);
    changed(state, view, drawn.size);
    const after = boxes.get(anchor);
    if (before && after) port.shift(before.x - after.x, before.y - after.y);
    else port.fit(view.focus ? 0.7 : 0.55, boxes.get(view.focus) ?? boxes.get(view.nodes[0]));
    const kept = after ?? boxes.get(view.focus);
    if (hadFocus)
      (kept?.element.querySelector(".card-head > :last-child") ?? port.element).focus({
        preventScroll: true,
      });
  }
  return { element: port.element, change };
}

function neighbourhood(node) {
  const full = h("a.button", icon("lineage"), "Open in full");
  const graph = lineageGraph(
    { node: node.id, up: [node.id], down: [node.id] },
    true,
    (state, _, size) => {
      const [up, down] = [state.up.slice(1), state.down.slice(1)];
      full.href = address("lineage", { select: selectionAround(node), up, down, open: state.open });
      const height = Math.max(Math.min(size.height + 72, 380), 168, graph.element.offsetHeight);
      graph.element.style.height = `${height}px`;
    },
  );
  return {
    element: h("div.panel.embedded", graph.element),
    action: full,
    draw: () => graph.change({}),
  };
}

function lineagePage({ parameters }) {
  const initial = Object.fromEntries([
    ...["select", "exclude", "node", "column", "rows"].map((name) => [name, parameters.get(name)]),
    ...["up", "down", "open"].map((name) => [name, parameters.getAll(name)]),
  ]);
  if (!initial.select && !initial.node) initial.select = defaultSelection();
  const field = (name, placeholder) =>
    h("input", {
      name,
      placeholder,
      value: initial[name],
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
    });
  const [included, excluded] = [
    field("select", "+orders+  tag:daily  source:shop+"),
    field("exclude", "resource_type:seed"),
  ];
  const note = h("span.graph-note", { role: "status" });
  const side = h("div.trace-holder");
  const say = (text, isProblem) =>
    replace(note, text).classList.toggle("problem", Boolean(isProblem));

  const graph = lineageGraph(initial, false, (state, view) => {
    if (graph.element.isConnected) remember(address("lineage", state));
    included.value = state.select ?? "";
    const stop = () =>
      graph.change({
        node: null,
        column: null,
        rows: null,
        select: state.select ?? selectionAround(view.focus),
      });
    const hadFocus = side.contains(document.activeElement);
    replace(
      side,
      view.trace && tracePanel(view.flows, view.trace, Boolean(state.rows), graph.change, stop),
    );
    if (hadFocus) (side.querySelector("input") ?? graph.element).focus();
    const { length } = view.nodes;
    const cut =
      length < view.total &&
      `The nearest ${length} of ${number(view.total)} nodes. Narrow the selector to see the rest.`;
    say(
      view.missing || cut || (length ? counted(length, "node") : "The selector matches nothing."),
      view.missing || !length,
    );
  });

  const draw = () =>
    graph.change({}).catch((error) => {
      if (!(error instanceof SelectorError)) throw error;
      say(error.message, true);
    });

  function onsubmit(event) {
    event.preventDefault();
    location.hash = address("lineage", {
      select: included.value.trim(),
      exclude: excluded.value.trim(),
    });
  }

  const bar = h(
    "form.graph-bar",
    { onsubmit },
    h("h1.unseen", "Lineage"),
    h("label.wide", h("span", "--select"), included),
    h("label", h("span", "--exclude"), excluded),
    h("button.button.primary", "Show"),
  );
  const body = h(
    "div.lineage",
    bar,
    h("div.graph-stage", h("div.graph-frame", graph.element, note), side),
  );
  return { title: "Lineage", body, wide: true, shown: draw };
}
