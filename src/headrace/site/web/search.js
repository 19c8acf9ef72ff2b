// Search over names, columns, descriptions, tags and owners.

const KIND_WEIGHTS = { model: 6, exposure: 6, source: 4, snapshot: 4, seed: 3 };
let searchable;

// Descriptions and column names are shared by many nodes, so each is held and searched once.
async function loadSearchable() {
  const { texts, nodes } = await chunk("search");
  const records = site.listed.map((node) => {
    const [description, ...columns] = nodes[node.position];
    const names = [...new Set([node.name, titleOf(node)])].map((name) => name.toLowerCase());
    const labels = [
      ...node.tags.map((tag) => `Tag: ${tag}`),
      ...node.owners.map((name) => `Owner: ${name}`),
    ];
    const labelText = [...node.tags, ...node.owners].join("\n").toLowerCase();
    const weight =
      (KIND_WEIGHTS[node.kind] ?? 0) +
      (node.package === site.project ? 3 : 0) -
      (node.standing === "old" ? 2 : 0);
    return { node, names, labels, labelText, description, columns, weight };
  });
  return { texts, lower: texts.map((text) => text.toLowerCase()), records };
}

function nameScore(name, term) {
  const at = name.indexOf(term);
  if (at < 0) return 0;
  if (name === term) return 200;
  return (at === 0 || "_. ".includes(name[at - 1]) ? 100 : 70) + (20 * term.length) / name.length;
}

// The best reason for which one term matches a record: {score, column?, text?}.
function matchTerm(record, term, found, { texts, lower }) {
  const named = Math.max(...record.names.map((name) => nameScore(name, term)));
  if (named) return { score: named };
  if (record.labelText.includes(term)) {
    return {
      score: 55,
      text: record.labels.findLast((label) => label.toLowerCase().includes(term)),
    };
  }
  let best = found[record.description] ? { score: 30, text: texts[record.description] } : null;
  for (let at = 0; at < record.columns.length; at += 2) {
    const name = record.columns[at];
    const about = record.columns[at + 1];
    const score = found[name] ? (lower[name] === term ? 60 : 40) : found[about] ? 15 : 0;
    if (score > (best?.score ?? 0)) best = { score, column: texts[name], text: texts[about] };
  }
  return best;
}

// Words that all fall in one column's name most likely mean that column.
function preferOneColumn(hit, { columns }, found, { texts, lower }) {
  const matching = columns
    .map((_, at) => at)
    .filter((at) => at % 2 === 0 && found.every((each) => each[columns[at]]));
  const [at] = matching.sort((a, b) => lower[columns[a]].length - lower[columns[b]].length);
  if (at === undefined || hit.text === undefined) return;
  Object.assign(hit, {
    column: texts[columns[at]],
    text: texts[columns[at + 1]],
    score: hit.score + 50,
  });
}

// Every term must match somewhere in a node.
async function search(query) {
  const index = await (searchable ??= loadSearchable());
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = terms.map((term) => index.lower.map((text) => text.includes(term)));
  const hits = [];
  for (const record of terms.length ? index.records : []) {
    const hit = { node: record.node, terms, score: record.weight };
    const matches = terms.every((term, at) => {
      const match = matchTerm(record, term, found[at], index);
      if (!match) return false;
      hit.score += match.score;
      if (hit.text === undefined) [hit.text, hit.column] = [match.text, match.column];
      return true;
    });
    if (!matches) continue;
    if (terms.length > 1) preferOneColumn(hit, record, found, index);
    if (!inGraph(record.node)) hit.score *= 0.6;
    hit.text ??= index.texts[record.description];
    hits.push(hit);
  }
  return hits.sort((a, b) => b.score - a.score);
}

function marked(text, terms) {
  const pattern = terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return text
    .split(new RegExp(`(${pattern})`, "i"))
    .map((part, at) => (at % 2 ? h("mark", part) : part));
}

function hitRow({ node, terms, column, text }) {
  const places = terms.map((term) => text.toLowerCase().indexOf(term)).filter((at) => at >= 0);
  const start = places.length && Math.min(...places) > 60 ? Math.min(...places) - 30 : 0;
  const excerpt = (start ? "…" : "") + text.slice(start, start + 200);
  return h(
    "a.hit",
    { href: nodeAddress(node, { column }) },
    icon(node.kind),
    h(
      "span.hit-text",
      h(
        "span.hit-name",
        marked(titleOf(node), terms),
        column && h("span.chip", icon("column"), h("span", marked(column, terms))),
      ),
      h("span.hit-excerpt", text ? marked(excerpt, terms) : node.file),
    ),
    h(
      "span.hit-kind",
      node.package === site.project ? words(node.kind) : `${node.package} ${words(node.kind)}`,
    ),
  );
}

function searchDialog() {
  const SHOWN = 30;
  const list = h("div.hits", { id: "hits", role: "listbox", "aria-label": "Results" });
  const summary = h("span", { role: "status" });
  let [active, drawn] = [0, Promise.resolve()];

  function activate(position) {
    const rows = [...list.children];
    active = (position + rows.length) % rows.length || 0;
    rows.forEach((row, at) =>
      fill(
        row,
        { id: `hit-${at}`, role: "option", tabindex: -1, "aria-selected": String(at === active) },
        [],
      ),
    );
    rows[active]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", rows.length ? `hit-${active}` : "");
  }

  async function draw() {
    const query = input.value;
    const hits = await search(query);
    if (query !== input.value) return;
    const all = h(
      "a.hit.all",
      { href: address("search", { q: query }) },
      `See all ${number(hits.length)} results`,
    );
    replace(list, hits.slice(0, SHOWN).map(hitRow), hits.length > SHOWN && all);
    replace(
      summary,
      query.trim()
        ? counted(hits.length, "result")
        : "Names, columns, descriptions, tags and owners",
    );
    activate(0);
  }

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step || event.key === "Enter") event.preventDefault();
    if (step) activate(active + step);
    if (event.key === "Enter") await drawn.then(() => list.children[active]?.click());
  }

  const input = h("input", {
    role: "combobox",
    "aria-label": "Search",
    "aria-controls": "hits",
    "aria-expanded": "true",
    placeholder: `Search ${site.project}`,
    autocomplete: "off",
    spellcheck: "false",
    oninput: () => (drawn = draw()),
    onkeydown,
  });
  const onclick = (event) =>
    (event.target === element || event.target.closest("a")) && element.close();
  const keys = h(
    "span.keys",
    h("kbd", "↑"),
    h("kbd", "↓"),
    " to move ",
    h("kbd", "Enter"),
    " to open ",
    h("kbd", "Esc"),
    " to close",
  );
  const element = h(
    "dialog.search",
    { "aria-label": "Search", onclick },
    h("label", icon("search"), input),
    list,
    h("footer", summary, keys),
  );

  function open() {
    if (!element.open) element.showModal();
    input.select();
    drawn = draw();
  }
  return { element, open };
}

async function searchPage({ parameters }) {
  const query = parameters.get("q") ?? "";
  const hits = await search(query);
  const list = hits.length > 0 && paged(h("div.panel.hits"), hits, hitRow);
  return {
    title: "Search",
    body: h(
      "div.page",
      pageHeader("Search", `${counted(hits.length, "result")} for “${query}”`),
      list,
    ),
  };
}
