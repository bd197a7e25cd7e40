import { go } from "../address.js";
import { placeOf } from "../catalog.js";
import { button, element, fill, span } from "../dom.js";
import { causeOf, loadPart } from "../parts.js";
import { bytes, count, percent } from "../words.js";

const [BY_FILE, BY_TARGET, BY_TEMPLATE, BY_KERNEL] = [0, 1, 2, 3];
/** @type {Record<string, number[]>} */
const GROUPINGS = {
  "by target": [BY_TARGET, BY_TEMPLATE, BY_KERNEL, BY_FILE],
  "by template": [BY_TEMPLATE, BY_KERNEL, BY_TARGET, BY_FILE],
  "by file": [BY_FILE, BY_TARGET, BY_TEMPLATE, BY_KERNEL],
};
/** In square pixels. Smaller tiles could not show their names, so they wait behind one. */
const SMALLEST_TILE = 7000;
/** Where most bytes are in such tiles, a list of this many shows more than a map. */
const LONGEST_LIST = 300;

/** @type {Record<string, string | undefined>} */
const BRACKETED = {
  "[host code]": "Machine code for the CPU.",
  "[host data]": "Constants and variables of the code for the CPU.",
  "[host symbols]": "The host file's symbols, strings and relocations.",
  "[host debug info]": "Debug information of the code for the CPU, which strip removes.",
  "[host headers]": "The host file's own headers and padding.",
  "[other data]": "Bytes that are neither device code nor a known host format.",
  "[fatbin headers]": "The headers and padding of the containers that hold the device code.",
  "[ELF headers]": "The cubins' own headers and tables of sections.",
  "[shared by kernels]": "Symbols, constants and other parts of a cubin or of PTX that belong to no one kernel.",
  "[line and debug information]": "What -lineinfo and -G add to device code.",
  "[relocatable code]": "Device code from before linking. A GPU loads the linked code; --all divides this too.",
  "[other device code]": "Device code in a form that is not divided by kernel, such as LTO-IR.",
  "[other files]": "Files of the package that hold no device code.",
  "[packaging]": "The package's own headers and directory.",
  "[damaged]": "Device code that could not be read.",
};

/**
 * @typedef {{ name: string, cells: SizeCell[], level: number, size: number, isRest?: boolean }} Tile
 * @typedef {[x: number, y: number, width: number, height: number]} Box
 */

/** Lays out tiles, which come largest first, in rows that keep them near squares.
 * @param {Tile[]} tiles @param {Box} box @returns {Box[]} */
function squarify(tiles, [left, top, wide, high]) {
  /** @type {Box[]} */
  const boxes = [];
  let [x, y, width, height, remaining] = [left, top, wide, high, tiles.reduce((sum, tile) => sum + tile.size, 0)];
  for (let start = 0; start < tiles.length; ) {
    const [side, scale, isColumn] = [Math.min(width, height), (width * height) / remaining, width >= height];
    const skew = (/** @type {number} */ sum, /** @type {number} */ last) => {
      const squared = ((sum * scale) / side) ** 2;
      return Math.max((tiles[start].size * scale) / squared, squared / (tiles[last].size * scale));
    };
    let [end, sum, along] = [start + 1, tiles[start].size, 0];
    while (end < tiles.length && skew(sum + tiles[end].size, end) <= skew(sum, end - 1)) sum += tiles[end++].size;
    const thickness = (sum * scale) / side;
    for (const tile of tiles.slice(start, end)) {
      const length = (side * tile.size) / sum;
      boxes.push(isColumn ? [x, y + along, thickness, length] : [x + along, y, length, thickness]);
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    [remaining, start] = [remaining - sum, end];
  }
  return boxes;
}

/** The sizes as a map. Until the server has measured them, it has the targets alone, which the headers tell. */
export class Treemap {
  /** @param {import("../catalog.js").Catalog} catalog */
  constructor(catalog) {
    this.catalog = catalog;
    const targets = Object.entries(catalog.index.targets);
    /** @type {Sizes} */
    this.sizes = {
      labels: targets.map(([target]) => [target, null]),
      cells: targets.map(([, [stored, unpacked]], label) => [[label, label, label, label], stored, unpacked, false]),
    };
    this.hint = "Only the targets so far. Measuring the rest…";
    /** @type {Tile[]} */
    this.trail = [];
    const names = Object.keys(GROUPINGS);
    this.grouping = element(
      "select",
      { id: "grouping", "aria-label": "Grouping", input: () => this.restart() },
      ...names.map((name) => new Option(name)),
    );
    this.unpacked = element("input", { type: "checkbox", input: () => this.draw() });
    this.crumbs = element("nav", { id: "crumbs", class: "grow", "aria-label": "Level of the map" });
    this.map = element("div", { id: "treemap" });
    this.caption = element("p", { id: "size-caption", class: "caption dim" });
    const bar = element(
      "div",
      { class: "bar" },
      element("h2", {}, "Size"),
      this.grouping,
      this.crumbs,
      element("label", {}, this.unpacked, "unpacked"),
    );
    this.node = element("section", {}, bar, this.map, this.caption);
    this.restart();
    new ResizeObserver(() => this.draw()).observe(this.map);
    loadPart("sizes").then(
      (sizes) => {
        [this.sizes, this.hint] = [
          sizes,
          "A tile opens its parts, and in the end its kernel. Names in brackets are no kernels.",
        ];
        this.map.classList.add("measured");
        this.restart();
      },
      (error) => fill(this.caption, [causeOf(error)]),
    );
  }

  restart() {
    this.trail = [{ name: "all", cells: this.sizes.cells, level: 0, size: 0 }];
    this.draw();
  }

  /** @param {SizeCell[]} cells */
  sizeOf(cells) {
    return cells.reduce((sum, [, stored, unpacked]) => sum + (this.unpacked.checked ? unpacked : stored), 0);
  }

  /** Without namespaces, where the rest tells them apart. @param {number[]} labels */
  namesOf(labels) {
    const whole = labels.map((label) => {
      const [text, id] = this.sizes.labels[label];
      return this.catalog.byId.get(id ?? "")?.[0].name.short ?? text;
    });
    const bare = whole.map((name) => name.replace(/^(?:\w+::|\(anonymous namespace\)::)+/, ""));
    /** @type {Map<string, number>} */
    const uses = new Map();
    for (const name of bare) uses.set(name, (uses.get(name) ?? 0) + 1);
    return bare.map((name, index) => (uses.get(name) === 1 ? name : whole[index]));
  }

  /** By the first dimension that divides it, largest first. @param {Tile} tile @returns {Tile[]} */
  partsOf({ cells, level }) {
    for (const [next, dimension] of GROUPINGS[this.grouping.value].entries()) {
      /** @type {Map<number, SizeCell[]>} */
      const groups = new Map();
      for (const cell of next < level ? [] : cells) {
        const label = cell[0][dimension];
        if (!groups.get(label)?.push(cell)) groups.set(label, [cell]);
      }
      if (groups.size < (level === 0 && next === 0 && this.trail.length === 1 ? 1 : 2)) continue;
      const names = this.namesOf([...groups.keys()]);
      const parts = [...groups.values()].map((own, index) => ({
        name: names[index],
        cells: own,
        level: next + 1,
        size: this.sizeOf(own),
      }));
      return parts.filter((part) => part.size > 0).sort((a, b) => b.size - a.size);
    }
    return [];
  }

  /** @param {Tile} tile */
  async open(tile) {
    if (this.partsOf(tile).length) return this.show([...this.trail, tile]);
    const [file, target, , [, id]] = tile.cells[0][0].map((label) => this.sizes.labels[label]);
    const namesakes = () => (this.catalog.byId.get(id ?? "") ?? []).filter((kernel) => kernel.target === target[0]);
    const inFile =
      id && (await this.catalog.waitFor(() => namesakes().find((kernel) => kernel.file.endsWith(file[0]))));
    const kernel = inFile || namesakes()[0];
    if (kernel) go(placeOf(kernel));
    else if (id)
      fill(this.caption, [
        `${tile.name} is PTX, a device function or not among the selected kernels, so it has no page.`,
      ]);
  }

  /** @param {Tile[]} trail */
  show(trail) {
    this.trail = trail;
    this.draw();
    this.map.querySelector("button")?.focus({ preventScroll: true });
  }

  /** @param {Tile} tile */
  describeSize({ cells }) {
    return `${!this.unpacked.checked && cells.some((cell) => cell[3]) && cells !== this.sizes.cells ? "~" : ""}${bytes(this.sizeOf(cells))}`;
  }

  draw() {
    const [{ clientWidth, clientHeight }, here] = [this.map, this.trail[this.trail.length - 1]];
    if (clientWidth === 0) return;
    const [parts, total] = [this.partsOf(here), this.sizeOf(here.cells)];
    const large = parts.filter((part) => (part.size / total) * clientWidth * clientHeight >= SMALLEST_TILE);
    const isList = large.reduce((sum, part) => sum + part.size, 0) < total / 2;
    const rest = parts.slice(isList ? LONGEST_LIST : large.length);
    const tiles = rest.length > 1 ? parts.slice(0, -rest.length) : parts;
    const cells = rest.length > 1 ? rest.flatMap((part) => part.cells) : [];
    if (cells.length)
      tiles.push({
        name: `${rest.length} more`,
        cells,
        level: rest[0].level - 1,
        size: this.sizeOf(cells),
        isRest: true,
      });
    if (!isList) tiles.sort((a, b) => b.size - a.size);
    const places = isList
      ? tiles.map(({ size }) => `--share:${(100 * size) / parts[0].size}%`)
      : squarify(tiles, [0, 0, clientWidth, clientHeight]).map(
          ([x, y, width, height]) => `left:${x}px;top:${y}px;width:${width}px;height:${height}px`,
        );
    this.map.classList.toggle("list", isList);
    fill(
      this.map,
      tiles.map((tile, index) => this.tileButton(tile, places[index], isList ? 0 : index, total)),
    );
    const crumbs = this.trail
      .slice(0, -1)
      .flatMap((tile, index) => [button(tile.name, () => this.show(this.trail.slice(0, index + 1))), " › "]);
    fill(this.crumbs, [...crumbs, `${here.name} ${this.describeSize(here)}`]);
    fill(this.caption, [this.hint]);
  }

  /** @param {Tile} tile @param {string} place @param {number} index @param {number} total */
  tileButton(tile, place, index, total) {
    const kernels = new Set(tile.cells.map((cell) => this.sizes.labels[cell[0][BY_KERNEL]][1]).filter(Boolean)).size;
    const figures = `${this.describeSize(tile)}${kernels > 1 ? `, ${count(kernels, "kernel")}` : ""}`;
    const meaning = tile.name.startsWith("[") ? BRACKETED[tile.name] : undefined;
    const explain = () =>
      fill(this.caption, [`${tile.name}: ${figures}, ${percent(tile.size, total)}. ${meaning ?? ""}`]);
    const colour = `--hue:${(210 + 47 * index) % 360};--saturation:${meaning || tile.isRest ? 0 : 55}%`;
    const style = `${place};${colour}`;
    // Names break between their words, and not just anywhere.
    const words = tile.name.split(/(?<=[_,[/]|::)/).flatMap((word) => [word, element("wbr")]);
    const attributes = {
      type: "button",
      class: "tile",
      style,
      click: () => this.open(tile),
      mouseenter: explain,
      focus: explain,
    };
    return element("button", attributes, element("b", {}, ...words), " ", span(false, figures));
  }
}
