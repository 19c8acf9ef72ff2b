// The frame around every page, and the way from an address to a page.

const PAGES = new Map(
  Object.entries({
    overview: overviewPage,
    lineage: lineagePage,
    exposures: exposuresPage,
    health: healthPage,
    search: searchPage,
    list: listPage,
  }),
);

function themeButton() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)");
  // A sandboxed frame has no storage, and the choice then lasts for the visit.
  const stored = (action) => {
    try {
      return action(localStorage);
    } catch {
      return null;
    }
  };
  const follow = () =>
    (root.dataset.theme =
      stored((store) => store.getItem("headrace-theme")) ?? (preferred.matches ? "dark" : "light"));
  preferred.addEventListener("change", follow);
  follow();
  return iconButton("theme", "Switch between light and dark", () => {
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
    stored((store) => store.setItem("headrace-theme", root.dataset.theme));
  });
}

async function start() {
  const app = document.getElementById("app");
  const theme = themeButton();
  await loadSite();
  const [finder, tree] = [searchDialog(), sideTree()];
  const main = h("main", { tabindex: -1 });
  const showMenu = (open) => (menu.ariaExpanded = String(app.classList.toggle("menu-open", open)));
  const menu = iconButton("menu", "Menu", () => showMenu(undefined));
  const places = [
    ["overview", "home"],
    ["lineage", "lineage"],
    ["exposures", "exposure"],
    ["health", "health"],
  ].map(([view, picture]) =>
    h(
      "a.place",
      { href: address(view), "data-view": view, title: capital(view) },
      icon(picture),
      h("span", capital(view)),
    ),
  );
  replace(
    app,
    h("button.skip.button", { type: "button", onclick: () => main.focus() }, "Skip to the content"),
    h(
      "header.top",
      h(
        "div.brand",
        menu,
        h(
          "a",
          { href: address("overview") },
          h("span.logo", icon("logo")),
          h("span.name", site.project),
        ),
      ),
      h(
        "button.search-button",
        { type: "button", "aria-label": "Search", onclick: finder.open },
        icon("search"),
        h("span", "Search models, columns, owners…"),
        h("kbd", "/"),
      ),
      theme,
    ),
    h(
      "div.sidebar",
      { onclick: (event) => event.target.closest("a") && showMenu(false) },
      h("nav.places", { "aria-label": "Pages" }, places),
      tree.element,
    ),
    h("div.scrim", { onclick: () => showMenu(false) }),
    main,
    finder.element,
  );

  let latest;
  async function navigate(event) {
    const route = (latest = currentRoute());
    const node = site.byId.get(route.id);
    const page = await (node
      ? resourcePage(node, route)
      : (PAGES.get(route.view) ?? missingPage)(route));
    if (route !== latest) return;
    document.title = `${page.title} · ${site.project}`;
    for (const place of places)
      place.ariaCurrent = place.dataset.view === route.view ? "page" : null;
    app.classList.toggle("wide", Boolean(page.wide));
    const field = main.contains(document.activeElement) && document.activeElement.name;
    replace(main, page.body).scrollTo(0, 0);
    tree.reveal(page.node);
    if (event && !tree.element.contains(document.activeElement))
      (main.querySelector(`input[name="${field}"]`) ?? main).focus();
    await page.shown?.();
  }

  const show = (event) =>
    navigate(event).catch((error) => replace(main, h("div.page", h("pre.notice", error.message))));
  addEventListener("hashchange", show);
  addEventListener("keydown", (event) => {
    const isSlash = event.key === "/" && !event.target.matches("input");
    if (event.key === "Escape") showMenu(false);
    if (isSlash || (event.key === "k" && (event.ctrlKey || event.metaKey))) {
      event.preventDefault();
      finder.open();
    }
  });
  await show();
}

start().catch((error) =>
  replace(
    document.getElementById("app"),
    h("pre.notice", `The docs cannot open: ${error.message}`),
  ),
);
