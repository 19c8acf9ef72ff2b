// The project's data: compressed chunks in the page, each unpacked when it is first needed.

const chunks = new Map();
const documentRead = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

function chunk(name) {
  if (!chunks.has(name)) chunks.set(name, unpack(name));
  return chunks.get(name);
}

async function unpack(name) {
  // The index precedes this script, so the site opens while the rest is still arriving.
  if (name !== "index") await documentRead;
  const holder = document.getElementById(`chunk-${name}`);
  if (!holder) throw new Error("Part of this file is missing. Run `headrace docs generate` again.");
  const binary = atob(holder.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const packed = new Response(bytes).body;
  return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).json();
}

// The index of site/entries.py. Other chunks name a node by its position in `site.nodes`.
let site;

async function loadSite() {
  site = await chunk("index");
  site.byId = new Map();
  site.nodes.forEach((node, position) => {
    node.position = position;
    node.children = [];
    node.tags ??= [];
    node.owners ??= [];
    site.byId.set(node.id, node);
  });
  for (const node of site.nodes) {
    node.parents = (node.parents ?? []).map((position) => site.nodes[position]);
    for (const parent of node.parents) parent.children.push(node);
  }
  site.listed = site.nodes.filter((node) => !node.hidden);
}

async function pageOf(node) {
  const pages = await chunk(`pages-${Math.floor(node.position / site.pagesPerChunk)}`);
  return pages[node.position % site.pagesPerChunk];
}

const ofKind = (kind) => site.listed.filter((node) => node.kind === kind);
const inGraph = (node) => node.kind !== "macro" && node.kind !== "test";

// The nodes within `depth` steps of `starts`, nearest first. `side` is "parents" or "children".
function reach(starts, side, depth = Infinity) {
  const found = new Set();
  for (let front = [...starts]; front.length && depth > 0; depth--) {
    const next = [];
    for (const node of front) {
      for (const other of node[side]) {
        if (!found.has(other)) next.push(other);
        found.add(other);
      }
    }
    front = next;
  }
  return found;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
