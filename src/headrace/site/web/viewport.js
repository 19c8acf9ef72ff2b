// A surface that pans and zooms, by pointer, wheel, pinch and keyboard.

// An embedded viewport leaves the plain wheel to the page around it.
function viewport(embedded) {
  const MARGIN = 44;
  const surface = h("div.surface");
  const pointers = new Map();
  let [x, y, scale, size, dragged] = [0, 0, 1, { width: 0, height: 0 }, 0];

  function pan(dx, dy) {
    [x, y] = [x + dx, y + dy];
    surface.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`;
  }

  function zoom(factor, atX = element.clientWidth / 2, atY = element.clientHeight / 2) {
    const ratio = Math.min(Math.max(scale * factor, 0.03), 2) / scale;
    scale *= ratio;
    pan((atX - x) * (1 - ratio), (atY - y) * (1 - ratio));
  }

  // Shows everything, unless that would be smaller than `least`: then it centres on `box`.
  function fit(least = 0, box = null) {
    const [width, height] = [element.clientWidth, element.clientHeight];
    scale = Math.max(
      Math.min((width - 2 * MARGIN) / size.width, (height - MARGIN) / size.height, 1),
      least,
      0.03,
    );
    const start = (room, whole, centre) =>
      whole * scale <= room || centre == null
        ? (room - whole * scale) / 2
        : Math.max(Math.min(room / 2 - centre * scale, MARGIN), room - MARGIN - whole * scale);
    x = start(width, size.width, box && box.x + box.width / 2);
    y = start(height, size.height, box && box.y + box.height / 2);
    pan(0, 0);
  }

  function local(event) {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  function onpointermove(event) {
    const last = pointers.get(event.pointerId);
    if (!last || !event.buttons) return;
    const now = local(event);
    pointers.set(event.pointerId, now);
    dragged += Math.hypot(now[0] - last[0], now[1] - last[1]);
    if (dragged > 5) element.setPointerCapture(event.pointerId);
    const other = [...pointers.values()].find((point) => point !== now);
    const apart = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) || 1;
    if (other) zoom(apart(now) / apart(last), ...other);
    else pan(now[0] - last[0], now[1] - last[1]);
  }

  function onpointerdown(event) {
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, local(event));
    dragged = 0;
  }

  function onwheel(event) {
    if (embedded && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(
      Math.exp(-Math.max(Math.min(event.deltaY * (event.ctrlKey ? 0.01 : 0.002), 0.3), -0.3)),
      ...local(event),
    );
  }

  function onkeydown(event) {
    const action = {
      ArrowLeft: () => pan(80, 0),
      ArrowRight: () => pan(-80, 0),
      ArrowUp: () => pan(0, 80),
      ArrowDown: () => pan(0, -80),
      "+": () => zoom(1.25),
      "=": () => zoom(1.25),
      "-": () => zoom(0.8),
      0: () => fit(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  function onfocusin({ target }) {
    if (!surface.contains(target) || !target.matches(":focus-visible")) return;
    const [inner, outer] = [target.getBoundingClientRect(), element.getBoundingClientRect()];
    const into = (low, high) =>
      Math.max(outer[low] + MARGIN - inner[low], 0) +
      Math.min(outer[high] - MARGIN - inner[high], 0);
    pan(into("left", "right"), into("top", "bottom"));
  }

  const onpointerup = (event) => pointers.delete(event.pointerId);
  const controls = h(
    "div.zoom",
    iconButton("plus", "Zoom in", () => zoom(1.25)),
    iconButton("minus", "Zoom out", () => zoom(0.8)),
    iconButton("fit", "Fit to view", () => fit()),
  );
  const element = h(
    "div.viewport",
    {
      tabindex: 0,
      role: "group",
      "aria-label": "Lineage graph. Arrow keys pan; plus and minus zoom.",
      onpointerdown,
      onpointermove,
      onpointerup,
      onpointercancel: onpointerup,
      onwheel,
      onkeydown,
      onfocusin,
      ondragstart: (event) => event.preventDefault(),
    },
    surface,
    controls,
  );

  function show(content, itsSize) {
    size = itsSize;
    replace(surface, content);
  }
  return { element, show, fit, shift: (dx, dy) => pan(dx * scale, dy * scale) };
}
