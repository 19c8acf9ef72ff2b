// Graph selectors, as `headrace ls --select` reads them, over what the index holds.

class SelectorError extends Error {}

function glob(pattern) {
  const parts = pattern.match(/\[!?\]?[^\]]*\]|[^]/g) ?? [];
  const source = parts.map((part) => {
    if (part.length > 2) return part.replaceAll("\\", "\\\\").replace(/^\[!/, "[^");
    return { "*": ".*", "?": "." }[part] ?? part.replace(/[\\^$.+()[\]{}|]/g, "\\$&");
  });
  try {
    const compiled = new RegExp(`^${source.join("").replace(/(\.\*)+/g, ".*")}$`);
    return (text) => text != null && compiled.test(text);
  } catch {
    throw new SelectorError(`'${pattern}' is not a valid pattern.`);
  }
}

function byFqn(value) {
  const parts = value.split(".");
  const wild = parts.findIndex((part) => /[*?[\]]/.test(part));
  const lead = wild < 0 ? parts : parts.slice(0, wild);
  const rest = wild >= 0 && glob(parts.slice(wild).join("."));
  return (node) => {
    if (node.kind === "source") return false;
    const leaf = node.fqn.at(node.standing ? -2 : -1);
    if (
      leaf === value ||
      (node.standing && `${leaf}_${node.fqn.at(-1)}` === parts.slice(-2).join("_"))
    )
      return true;
    const flat = node.fqn.join(".").split(".");
    return [flat, flat.slice(1)].some(
      (names) =>
        names.length >= parts.length &&
        lead.every((part, at) => names[at] === part) &&
        (!rest || rest(names.slice(lead.length).join(".")) || (parts.length === 1 && rest(leaf))),
    );
  };
}

function byPath(value) {
  const patterns = value.split("/").filter((part) => part && part !== ".");
  const matchers = patterns.map(glob);
  const under = (names, at = 0) =>
    at === patterns.length ||
    (patterns[at] === "**"
      ? names.some((_, skipped) => under(names.slice(skipped), at + 1))
      : matchers[at](names[0]) && under(names.slice(1), at + 1));
  const exactly = (file) => file?.split("/").length === patterns.length && under(file.split("/"));
  return (node) => under(node.file.split("/")) || exactly(node.patch);
}

function bySource(value) {
  const parts = value.split(".");
  const [inPackage, source, name] = (parts.length < 3 ? ["*", ...parts, "*"] : parts).map(glob);
  return (node) =>
    node.kind === "source" &&
    inPackage(node.package) &&
    source(node.fqn.at(-2)) &&
    name(node.fqn.at(-1));
}

const byName = (kind) => (value) => {
  const [inPackage, name] = (value.includes(".") ? value.split(".") : ["*", value]).map(glob);
  return (node) => node.kind === kind && inPackage(node.package) && name(node.name);
};

const byValues = (valuesOf) => (value) => {
  const matches = glob(value);
  return (node) => [valuesOf(node)].flat().some(matches);
};

const fileNames = ({ file }) =>
  [file, file.replace(/\.[^./]*$/, "")].map((path) => path.split("/").at(-1));
const ownerNames = (node) =>
  node.kind === "exposure"
    ? node.owners
        .flatMap((name) => [name, name.replaceAll(" ", "_")])
        .map((name) => name.toLowerCase())
    : [];

const METHODS = new Map(
  Object.entries({
    fqn: byFqn,
    path: byPath,
    file: byValues(fileNames),
    source: bySource,
    exposure: byName("exposure"),
    metric: byName("metric"),
    semantic_model: byName("semantic_model"),
    saved_query: byName("saved_query"),
    tag: byValues((node) => node.tags),
    package: (value) => byValues((node) => node.package)(value === "this" ? site.project : value),
    resource_type: byValues((node) => node.kind),
    "config.materialized": byValues((node) => node.materialized),
    group: byValues((node) => node.group),
    access: byValues((node) => node.access),
    version: byValues((node) => (node.kind === "model" ? (node.standing ?? "none") : null)),
    maturity: byValues((node) => node.maturity),
    exposure_type: byValues((node) => node.type),
    owner: (value) => byValues(ownerNames)(value.toLowerCase()),
    result: byValues((node) => node.status),
  }),
);

function criterion(text) {
  const [, at, above, up, given, value, down, below] = text.match(
    /^(@)?(?:(\d*)(\+))?(?:([\w.]+):)?(.*?)(?:(\+)(\d*))?$/,
  );
  if (at && down) throw new SelectorError(`'${text}' cannot have both '@' and a trailing '+'.`);
  const method =
    given ?? (value.includes("/") ? "path" : /\.(sql|py|csv)$/i.test(value) ? "file" : "fqn");
  if (!METHODS.has(method)) {
    throw new SelectorError(
      `The graph has no method '${method}'. It has ${[...METHODS.keys()].join(", ")}.`,
    );
  }
  const found = site.nodes.filter(inGraph).filter(METHODS.get(method)(value));
  const depth = (digits) => (digits ? Number(digits) : Infinity);
  const later = at || down ? [...reach(found, "children", depth(below))] : [];
  const earlier = at
    ? [...reach([...found, ...later], "parents")]
    : up
      ? [...reach(found, "parents", depth(above))]
      : [];
  return [...found, ...earlier, ...later].filter(inGraph);
}

// Spaces unite and commas intersect. The named nodes come first, then the nearest.
function select(text) {
  const intersect = (kept, others) => kept.filter(Set.prototype.has, new Set(others));
  return new Set(
    text
      .split(/\s+/)
      .filter(Boolean)
      .flatMap((word) => word.split(",").map(criterion).reduce(intersect)),
  );
}
