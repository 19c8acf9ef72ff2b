// The folder tree. A folder's rows are made when it is first opened.

function folderPath(node) {
  const folders = node.file.split("/").slice(0, -1);
  const place =
    node.kind === "source"
      ? ["sources", node.fqn.at(-2)]
      : node.kind === "exposure"
        ? ["exposures"]
        : folders;
  return node.package === site.project ? place : ["packages", node.package, ...place];
}

// Each way of arranging the tree gives a node's folders, or nothing to leave the node out.
const ARRANGEMENTS = {
  files: folderPath,
  schemas: (node) => node.schema,
  groups: (node) => node.group && [node.group],
};

function sideTree() {
  const trees = new Map();
  const holder = h("div.tree-holder");
  let [tree, current] = [];
  const names = Object.keys(ARRANGEMENTS).filter(
    (name) => name === "files" || site.listed.some(ARRANGEMENTS[name]),
  );
  const buttons = names.map((name) =>
    h("button", { type: "button", onclick: () => arrange(name) }, capital(name)),
  );

  function arrange(name) {
    if (!trees.has(name)) trees.set(name, folderTree(ARRANGEMENTS[name]));
    tree = trees.get(name);
    buttons.forEach((button, at) => (button.ariaPressed = String(names[at] === name)));
    replace(holder, tree.element);
    tree.reveal(current);
  }
  arrange("files");
  return {
    element: h("div.side-tree", h("div.segments", buttons), holder),
    reveal: (node) => tree.reveal((current = node)),
  };
}

function folderTree(pathOf) {
  const newFolder = (name) => ({ name, folders: new Map(), nodes: [], size: 0 });
  const root = newFolder("");
  for (const node of site.listed.filter(pathOf)) {
    let folder = root;
    for (const name of pathOf(node)) {
      if (!folder.folders.has(name)) folder.folders.set(name, newFolder(name));
      folder = folder.folders.get(name);
      folder.size++;
    }
    folder.nodes.push(node);
  }
  const first = ["sources", "seeds", "models", "snapshots", "exposures"];
  const rank = ({ name }) =>
    first.includes(name) ? first.indexOf(name) : name === "packages" ? 9 : 8;
  const links = new Map();

  function rows(folder) {
    const byName = (a, b) => (folder === root && rank(a) - rank(b)) || (a.name < b.name ? -1 : 1);
    const folders = [...folder.folders.values()].sort(byName).map(folderRow);
    return h("ul", folders, folder.nodes.sort(byName).map(nodeRow));
  }

  function nodeRow(node) {
    const name = node.kind === "source" && pathOf === folderPath ? node.fqn.at(-1) : titleOf(node);
    const failing = ["bad", "warn"].includes(tone(node.health)) && statusDot(node.health);
    const link = h(
      "a.tree-row",
      { href: nodeAddress(node), title: name, tabindex: -1 },
      icon(node.kind),
      h("span.name", name),
      failing,
    );
    links.set(node, link);
    return h("li", link);
  }

  function folderRow(folder) {
    const onclick = () => folder.show(button.ariaExpanded !== "true");
    const button = h(
      "button.tree-row",
      { type: "button", "aria-expanded": "false", tabindex: -1, onclick },
      icon("chevron"),
      h("span.name", folder.name),
      h("span.size", number(folder.size)),
    );
    const item = h("li", button);
    folder.show = (open) => {
      if (open && item.children.length === 1) item.append(rows(folder));
      button.ariaExpanded = String(open);
    };
    return item;
  }

  // The tree is one tab stop, and the arrow keys move within it.
  function makeTabStop(row) {
    element.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
    row?.setAttribute("tabindex", 0);
  }

  function onkeydown(event) {
    const row = event.target;
    const visible = [...element.querySelectorAll(".tree-row")].filter((each) => each.offsetParent);
    const step = (by) => visible[visible.indexOf(row) + by];
    const moves = {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      Home: () => visible[0],
      End: () => visible.at(-1),
      ArrowRight: () => (row.ariaExpanded === "false" ? row.click() : step(1)),
      ArrowLeft: () =>
        row.ariaExpanded === "true" ? row.click() : row.closest("ul").previousElementSibling,
    };
    if (!moves[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    moves[event.key]()?.focus();
  }

  function reveal(node) {
    element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    if (!node || node.hidden || !pathOf(node)) return;
    let folder = root;
    for (const name of pathOf(node)) (folder = folder.folders.get(name)).show(true);
    links.get(node).ariaCurrent = "page";
    links.get(node).scrollIntoView({ block: "nearest" });
    makeTabStop(links.get(node));
  }

  const onfocusin = (event) => makeTabStop(event.target);
  const element = h(
    "nav.tree",
    { "aria-label": "Project files", onkeydown, onfocusin },
    rows(root),
  );
  (root.folders.size === 1 ? [...root.folders.values()][0] : root.folders.get("models"))?.show(
    true,
  );
  makeTabStop(element.querySelector(".tree-row"));
  return { element, reveal };
}
