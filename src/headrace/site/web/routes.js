// Addresses. They have dbt's form, #!/model/model.shop.orders, so that old links still work.

function address(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter(Boolean)
      .map((each) => `${name}=${encodeURIComponent(each)}`),
  );
  return `#!/${path}${pairs.length ? "?" : ""}${pairs.join("&")}`;
}

function currentRoute() {
  const [, path, query] = location.hash.match(/^#?!?\/?([^?#]*)\??([^#]*)/);
  const [view, ...rest] = path.split("/");
  // A plus is a graph operator here, never a space.
  const parameters = new URLSearchParams(query.replaceAll("+", "%2B"));
  let id = rest.join("/");
  try {
    id = decodeURIComponent(id);
  } catch {
    // A stray percent sign stands for itself.
  }
  return { view: view || "overview", id, parameters };
}

const nodeAddress = (node, parameters) =>
  address(`${node.kind}/${encodeURIComponent(node.id)}`, parameters);
const traceAddress = (node, column) => address("lineage", { node: node.id, column });
const titleOf = (node) => node.title ?? node.name;

// Records a change that the page has already drawn.
const remember = (url) => history.replaceState(null, "", url);

function nodeLink(node, column) {
  const label = h(
    "span",
    breakable(titleOf(node)),
    column && h("span.muted", breakable(`.${column}`)),
  );
  return h("a.node-link", { href: nodeAddress(node, { column }) }, icon(node.kind), label);
}

const tagLink = (tag) => h("a.chip", { href: address("lineage", { select: `tag:${tag}` }) }, tag);

function ownerLine(node) {
  const isMail = (text) => /^[^\s@:?&]+@[^\s@:?&]+$/.test(text);
  const parts = node.owners.map((text) =>
    isMail(text) ? h("a", { href: `mailto:${text}` }, text) : h("span", text),
  );
  return h("span.owner", parts.length ? parts : h("span.muted", "No owner"));
}
