// Elements, icons and formats. A project's text only ever enters the page as a text node.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// h("a.chip", {href}, "text"). The attributes may be left out, and falsy children are.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : null;
  const element = fill(document.createElement(tag), attributes, children);
  if (classes.length) element.classList.add(...classes);
  return element;
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function replace(element, ...children) {
  element.replaceChildren();
  return fill(element, null, children);
}

const ICONS = {
  logo: "M4 9c2.7-3.5 5.3 3.5 8 0s5.3 3.5 8 0M4 15c2.7-3.5 5.3 3.5 8 0s5.3 3.5 8 0",
  model: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  source: "M5 6c0-4 14-4 14 0s-14 4-14 0v12c0 4 14 4 14 0V6M5 12c0 4 14 4 14 0",
  seed: "M12 21v-9M12 13c0-5 3-8 8-8 0 5-3 8-8 8zM12 16c0-4-3-7-8-7 0 4 3 7 8 7z",
  snapshot: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5M12 8v4.5l3 1.5",
  exposure: "M3 5h18v12H3zM9 21h6M8 13v-2M12 13V8.5M16 13v-3",
  macro: "M9 4C5 4 8.5 12 4 12c4.5 0 1 8 5 8M15 4c4 0 .5 8 5 8-4.5 0-1 8-5 8",
  analysis: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h4",
  test: "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6zM9 12l2 2 4-4",
  other: "M12 3l9 9-9 9-9-9z",
  column: "M4 4h16v16H4zM9.3 4v16M14.7 4v16",
  folder: "M3 6h6l2 2.5h10V19H3z",
  home: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  lineage: "M3 9.5h5v5H3zM16 3.5h5v5h-5zM16 15.5h5v5h-5zM8 12c5 0 3-6 8-6M8 12c5 0 3 6 8 6",
  health: "M3 12h4l3-7 4 14 3-7h4",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  chevron: "M9 6l6 6-6 6",
  theme: "M20 14A8.5 8.5 0 1 1 10 4a7 7 0 0 0 10 10z",
  menu: "M4 7h16M4 12h16M4 17h16",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  done: "M5 12.5l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  external: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
  owner: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20c1-6 14-6 15 0",
  key: "M7.5 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11.5 12H21v3M17 12v3",
};

function icon(name) {
  const path = svg("path", { d: ICONS[name] ?? ICONS.other });
  return svg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" },
    path,
  );
}

function iconButton(name, label, onclick) {
  return h(
    "button.icon-button",
    { type: "button", title: label, "aria-label": label, onclick },
    icon(name),
  );
}

function copyButton(label, text) {
  const button = iconButton("copy", label, async () => {
    await navigator.clipboard.writeText(text());
    replace(button, icon("done"));
    setTimeout(() => replace(button, icon("copy")), 1200);
  });
  return navigator.clipboard && button;
}

// The one place that takes HTML: what site/markdown.py rendered, with raw HTML escaped.
function prose(html) {
  const element = h("div.prose");
  element.innerHTML = html;
  for (const holder of element.querySelectorAll("[data-asset]")) {
    chunk(`asset-${holder.dataset.asset}`).then((url) => {
      holder.setAttribute(holder.tagName === "IMG" ? "src" : "href", url);
    });
  }
  for (const code of element.querySelectorAll("code.language-sql, code.language-python")) {
    replace(code, highlight(code.textContent, code.className.replace("language-", "")));
  }
  return element;
}

function externalLink(url, ...children) {
  if (!/^https?:\/\//i.test(url)) return h("span.muted", url);
  return h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, ...children);
}

// Lets a long name wrap after its underscores, dots and slashes.
const breakable = (text) =>
  text.split(/(?<=[^_./][_./]|__)(?!_(?<=__))/).flatMap((part) => [part, h("wbr")]);
const number = (value) => value.toLocaleString("en");
const words = (name) => name.replaceAll("_", " ");
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const plural = (noun) => noun.replace(/is$|y$|$/, (end) => ({ is: "es", y: "ies" })[end] ?? "s");
const counted = (count, noun) => `${number(count)} ${count === 1 ? noun : plural(noun)}`;

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800
    ? `${Math.round(seconds / 3600)} h`
    : `${number(Math.round(seconds / 86400))} days`;
}

function moment(iso) {
  const shown = new Date(iso).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return h("time", { datetime: iso, title: iso }, shown);
}

const TONES = {
  success: "good",
  pass: "good",
  warn: "warn",
  "partial success": "warn",
  error: "bad",
  fail: "bad",
  "runtime error": "bad",
};
const tone = (status) => TONES[status] ?? "idle";
const statusDot = (status) =>
  h(`span.dot.${tone(status)}`, { role: "img", title: status, "aria-label": status });
const statusBadge = (status, text) =>
  h(`span.badge.${tone(status)}`, h("span.dot"), text ?? capital(status));

function section(id, title, count, ...children) {
  const heading = h("h2", title, count != null && h("span.count", number(count)));
  return h("section", { id: `section-${id}`, "data-title": title }, heading, children);
}

// Draws a long list a page at a time. `wrap` makes the holder of the "more" button.
function paged(holder, items, draw, size = 100, wrap = (button) => button) {
  holder.append(...items.slice(0, size).map(draw));
  if (items.length > size) {
    const onclick = () => {
      const last = more.previousElementSibling;
      more.remove();
      paged(holder, items.slice(size), draw, Math.max(size, 200), wrap);
      const first = last.nextElementSibling;
      (first.querySelector("a, button, summary") ?? first).focus({ preventScroll: true });
    };
    const more = wrap(
      h(
        "button.more",
        { type: "button", onclick },
        `Show more (${number(items.length - size)} left)`,
      ),
    );
    holder.append(more);
  }
  return holder;
}

function table(headings, items, cells, size) {
  const wrap = (button) => h("tr", h("td.more-row", { colspan: headings.length }, button));
  const row = (item) =>
    h(
      "tr",
      cells(item).map((cell) => h("td", cell)),
    );
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((text) => h("th", { scope: "col" }, text)),
    ),
  );
  return h("div.panel.scrolls", h("table", head, paged(h("tbody"), items, row, size, wrap)));
}
