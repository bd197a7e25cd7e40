
const TILE_HEADING = 20;

/** Lays out `items`, which have a `size` and come largest first, in rows that keep them near squares. */
function squarify(items, x, y, width, height) {
  const tiles = [];
  let left = items.reduce((sum, item) => sum + item.size, 0);
  for (let start = 0; start < items.length && width > 0 && height > 0; ) {
    const side = Math.min(width, height);
    const scale = (width * height) / left;
    const skew = (sum, last) => {
      const squared = ((sum * scale) / side) ** 2;
      return Math.max((items[start].size * scale) / squared, squared / (items[last].size * scale));
    };
    let end = start + 1;
    let sum = items[start].size;
    while (end < items.length && skew(sum + items[end].size, end) <= skew(sum, end - 1)) sum += items[end++].size;
    const thickness = (sum * scale) / side;
    const isColumn = width >= height;
    let along = 0;
    for (const item of items.slice(start, end)) {
      const length = (side * item.size) / sum;
      tiles.push([item, isColumn ? [x, y + along, thickness, length] : [x + along, y, length, thickness]]);
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    [left, start] = [left - sum, end];
  }
  return tiles;
}

function showTreemap(root, findKernels) {
  let trail = [root];
  const read = (node) => {
    const [name, stored, unpacked, isEstimate, parts] = node;
    const size = byId("unpacked").checked ? unpacked : stored;
    return { node, name, size, parts, label: `${isEstimate && size === stored ? "~" : ""}${bytes(size)}` };
  };
  const partsOf = (item) => item.parts.map(read).filter((part) => part.size > 0).sort((a, b) => b.size - a.size);
  const place = ([x, y, width, height]) => `left:${x}px;top:${y}px;width:${width}px;height:${height}px;`;
  const describe = (item) => `${item.name}  ${item.label}`;
  const go = (nodes) => {
    trail = nodes;
    draw();
    byId("treemap").querySelector("button")?.focus();
  };

  function tile([item, box], index) {
    const [, , width, height] = box;
    const isKernel = !item.name.startsWith("[") && !item.parts.length;
    const open = () => (item.parts.length ? go([...trail, item.node]) : isKernel && findKernels(item.name));
    const colour = `--hue:${(210 + 47 * index) % 360};--saturation:${item.name.startsWith("[") ? 0 : 55}%`;
    const parts = width > 60 && height > 50 ? partsOf(item) : [];
    const inner = squarify(parts, 2, TILE_HEADING, width - 6, height - TILE_HEADING - 4).map(([part, box]) =>
      element("div", { style: place(box), title: describe(part) }, box[2] > 40 && box[3] > 15 ? part.name : ""),
    );
    const attributes = { class: "tile", style: place(box) + colour, title: describe(item), click: open };
    const heading = element("span", {}, width > 30 && height > 16 ? describe(item) : "");
    return element("button", { ...attributes, "aria-label": describe(item) }, heading, ...inner);
  }

  function draw() {
    const { clientWidth, clientHeight } = byId("treemap");
    const tiles = squarify(partsOf(read(trail.at(-1))), 0, 0, clientWidth, clientHeight);
    byId("treemap").replaceChildren(...tiles.filter(([, box]) => box[2] > 3 && box[3] > 3).map(tile));
    const crumbs = trail.slice(0, -1).flatMap((node, index) => [
      element("button", { click: () => go(trail.slice(0, index + 1)) }, node[0]),
      " › ",
    ]);
    byId("crumbs").replaceChildren(...crumbs, describe(read(trail.at(-1))));
  }
  byId("unpacked").addEventListener("change", draw);
  new ResizeObserver(draw).observe(byId("treemap"));
}
