// A left-to-right layered layout, after Sugiyama: rank, order within layers, then place.

const CARD_GAP = 20;
const SWEEPS = 8;

// Each box is {width, height}, and gains x and y. `links` are pairs of boxes, with no cycle.
// Returns the size, and `route(from, to)`: the lanes that carry a link across other layers.
function layOut(boxes, links) {
  for (const box of boxes) Object.assign(box, { before: [], after: [], lanes: [] });
  rank(boxes, links);
  const layers = [];
  const add = (item) => (layers[item.rank] ??= []).push(item);
  const join = (from, to) => {
    from.after.push(to);
    to.before.push(from);
  };
  boxes.forEach(add);
  // The long links out of one box share a lane in each layer, which keeps dense graphs legible.
  for (const [from, to] of links) {
    const crossed = to.rank - from.rank - 1;
    while (from.lanes.length < crossed) {
      const last = from.lanes.at(-1) ?? from;
      const lane = { rank: last.rank + 1, height: 0, before: [], after: [] };
      join(last, lane);
      from.lanes.push(lane);
      add(lane);
    }
    join(from.lanes[crossed - 1] ?? from, to);
  }
  const filled = layers.filter(Boolean);
  order(filled);
  place(filled);
  const items = filled.flat();
  const top = items.reduce((least, item) => Math.min(least, item.y), Infinity);
  let right = 0;
  for (const layer of filled) {
    // Steep links need a wider gap to be told apart.
    const rises = layer.flatMap((item) => item.before.map((other) => Math.abs(item.y - other.y)));
    const x = right && right + Math.round(Math.min(Math.max(most(rises) / 6, 60), 240));
    const width = most(layer.map((item) => item.width ?? 0));
    for (const item of layer) Object.assign(item, { x, width, y: item.y - top });
    right = x + width;
  }
  return {
    width: right,
    height: most(items.map((item) => item.y + item.height)),
    route: (from, to) => from.lanes.slice(0, Math.max(to.rank - from.rank - 1, 0)),
  };
}

function rank(boxes, links) {
  const outgoing = groupBy(links, ([from]) => from);
  const targets = (box) => (outgoing.get(box) ?? []).map(([, to]) => to);
  for (const box of boxes) Object.assign(box, { rank: 0, waiting: 0 });
  for (const [, to] of links) to.inputs = ++to.waiting;
  const sorted = boxes.filter((box) => !box.waiting);
  for (const box of sorted) {
    for (const next of targets(box)) {
      next.rank = Math.max(next.rank, box.rank + 1);
      if (!--next.waiting) sorted.push(next);
    }
  }
  // Move a box towards its readers wherever that does not lengthen the links in all.
  for (const box of sorted.reverse()) {
    const ranks = targets(box).map((next) => next.rank);
    if (ranks.length && ranks.length >= (box.inputs ?? 0)) box.rank = Math.min(...ranks) - 1;
  }
}

const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const mean = (items, valueOf) => items.reduce((sum, item) => sum + valueOf(item), 0) / items.length;

function sweep(layers, count, visit) {
  for (let pass = 0; pass < count; pass++) {
    const forward = pass % 2 === 0;
    for (const layer of forward ? layers : [...layers].reverse())
      visit(layer, forward ? "before" : "after");
  }
}

function order(layers) {
  const renumber = (layer) => layer.forEach((item, at) => (item.place = (at + 0.5) / layer.length));
  layers.forEach(renumber);
  sweep(layers, SWEEPS + 1, (layer, side) => {
    for (const item of layer)
      item.wish = item[side].length ? mean(item[side], (other) => other.place) : item.place;
    renumber(layer.sort((a, b) => a.wish - b.wish));
  });
}

function place(layers) {
  const middle = (item) => item.y + item.height / 2;
  for (const layer of layers) settle(layer, () => 0);
  sweep(layers, SWEEPS, (layer) =>
    settle(layer, (item) => {
      const others = [...item.before, ...item.after];
      return others.length ? mean(others, middle) : middle(item);
    }),
  );
}

// Puts each item as near its wished middle as order and spacing allow, by pooling neighbours.
function settle(layer, wishOf) {
  const pools = [];
  let offset = 0;
  layer.forEach((item, at) => {
    if (at) offset += item.height || layer[at - 1].height ? CARD_GAP : CARD_GAP / 3;
    item.offset = offset;
    offset += item.height;
    const pool = { sum: wishOf(item) - item.height / 2 - item.offset, count: 1 };
    while (pools.length && pools.at(-1).sum / pools.at(-1).count > pool.sum / pool.count) {
      const previous = pools.pop();
      pool.sum += previous.sum;
      pool.count += previous.count;
    }
    pools.push(pool);
  });
  let at = 0;
  for (const { sum, count } of pools) {
    for (const item of layer.slice(at, (at += count)))
      item.y = Math.round(sum / count + item.offset);
  }
}
