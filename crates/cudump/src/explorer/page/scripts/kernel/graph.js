import { element, fill, shape } from "../dom.js";
import { count, cut, grouped, hex, percent } from "../words.js";
import { FRAME_TITLE, groupBlocks, layOutGraph, NODE_HEIGHT, NODE_WIDTH } from "./graph-layout.js";

/** @typedef {import("./graph-layout.js").Group} Group */

const NODE_CHARACTERS = 16;

/** The control flow, with loops that fold. */
export class Graph {
  /** @param {import("./model.js").KernelModel} model */
  constructor(model) {
    this.model = model;
    this.root = groupBlocks(model.code);
    this.layout = layOutGraph(this.root, model.code.blocks);
    /** @type {SVGElement[]} */
    this.nodes = [];
    this.emphasis = shape("path", { class: "edge current" });
    this.node = element("div", {
      id: "graph",
      class: "scroll",
      tabindex: 0,
      role: "tree",
      "aria-label": "Control flow",
    });
    this.node.addEventListener("keydown", (event) => this.press(event.key) && event.preventDefault());
    this.draw();
    model.on("cursor", () => this.follow());
    model.on("findings", () => this.draw());
    model.on("heat", () => this.draw());
  }

  get chosen() {
    return this.layout.nodeOf[this.model.blockOf(this.model.current)];
  }

  /** @param {Group} group */
  choose(group) {
    this.model.choose(this.model.code.blocks[group.entry].start);
  }

  /** @param {Group[]} groups @param {boolean} isFolded */
  fold(groups, isFolded) {
    for (const group of groups) group.isFolded = isFolded;
    this.layout = layOutGraph(this.root, this.model.code.blocks);
    this.draw();
    this.follow();
  }

  /** @param {boolean} isFolded */
  foldAll(isFolded) {
    /** @type {(group: Group) => Group[]} */
    const within = (group) =>
      group.children.filter((child) => child.children.length).flatMap((child) => [child, ...within(child)]);
    this.fold(within(this.root), isFolded);
  }

  /** @param {string} key */
  press(key) {
    const { nodes } = this.layout;
    const { group } = nodes[this.chosen];
    /** @type {Record<string, number | undefined>} */
    const places = { ArrowDown: this.chosen + 1, ArrowUp: this.chosen - 1, Home: 0, End: nodes.length - 1 };
    const place = places[key];
    if (place !== undefined) this.choose(nodes[Math.max(0, Math.min(nodes.length - 1, place))].group);
    else if (key === "ArrowRight" || key === "Enter") this.fold(group.children.length ? [group] : [], false);
    else if (key === "ArrowLeft") this.fold(group.parent && group.parent !== this.root ? [group.parent] : [], true);
    else return false;
    return true;
  }

  /** @param {Group} group */
  titleOf({ loop, entry, children, blocks }) {
    const { code } = this.model;
    const { label, address } = code.sass[code.blocks[entry].start];
    if (loop) return `${loop.only_waits ? "wait" : loop.main ? "main loop" : "loop"} ${loop.name}`;
    return children.length ? count(blocks.length, "block") : (label ?? hex(address));
  }

  /** @param {import("./graph-layout.js").PlacedNode} node @param {number} number */
  drawNode({ group, x, y }, number) {
    const { model } = this;
    const { blocks, sass } = model.code;
    const own = { instructions: 0, spills: 0, tensor: 0, findings: 0, heat: 0 };
    for (const block of group.blocks) {
      for (let index = blocks[block].start; index < (blocks[block + 1]?.start ?? sass.length); index++) {
        own.instructions++;
        own.spills += Number(sass[index].spill ?? false);
        own.tensor += Number(sass[index].class === "tensor");
        own.findings += model.mainFindingsAt(index).length;
        own.heat += model.heat(index);
      }
    }
    const facts = [
      own.heat > 0 && ["doubt", percent(own.heat, model.samples)],
      own.spills > 0 && ["bad", count(own.spills, "spill")],
      own.tensor > 0 && ["tensor", `${own.tensor} tensor`],
      own.findings > 0 && ["doubt", count(own.findings, "finding")],
    ].filter((fact) => fact !== false);
    const [title, canOpen, size] = [this.titleOf(group), group.children.length > 0, grouped(own.instructions)];
    const description = [title, count(own.instructions, "instruction"), ...facts.map(([, text]) => text)].join(", ");
    const click = () => {
      this.choose(group);
      if (canOpen) this.fold([group], false);
    };
    const style = `block${canOpen ? " folded" : ""}${group.loop ? " loop" : ""}`;
    return shape(
      "g",
      {
        id: `node-${number}`,
        class: style,
        transform: `translate(${x} ${y})`,
        role: "treeitem",
        "aria-expanded": canOpen && "false",
        click,
      },
      shape("title", {}, description),
      shape("rect", { width: NODE_WIDTH, height: NODE_HEIGHT, rx: 4 }),
      own.heat > 0 &&
        shape("rect", { class: "hot", width: (NODE_WIDTH * own.heat) / model.samples, height: NODE_HEIGHT, rx: 4 }),
      shape("text", { x: 6, y: 15, class: "head" }, cut(`${canOpen ? "+ " : ""}${title}`, NODE_CHARACTERS)),
      shape(
        "text",
        { x: 6, y: 29 },
        shape("tspan", { class: "dim" }, facts.length ? `${size} ` : `${size} instr.`),
        facts.length > 0 && shape("tspan", { class: facts[0][0] }, facts[0][1]),
      ),
    );
  }

  draw() {
    const { nodes, frames, paths, left, width, height } = this.layout;
    const drawFrame = (/** @type {import("./graph-layout.js").PlacedFrame} */ { group, ...box }) =>
      shape(
        "g",
        { class: group.loop ? "frame loop" : "frame", click: () => this.fold([group], true) },
        shape("rect", { ...box, rx: 6 }),
        shape("text", { x: box.x + 6, y: box.y + FRAME_TITLE - 4 }, cut(`− ${this.titleOf(group)}`, NODE_CHARACTERS)),
      );
    const drawEdges = (/** @type {string} */ kind) =>
      shape("path", {
        class: `edge ${kind}`,
        d: paths.flatMap((edge) => (edge.kind === kind ? edge.path : [])).join(""),
      });
    this.nodes = nodes.map((node, number) => this.drawNode(node, number));
    const drawing = shape("svg", {
      viewBox: `${left} 0 ${width} ${height}`,
      width,
      height,
      style: `min-width:${0.75 * width}px`,
    });
    fill(drawing, [
      ...["next", "taken", "call", "back"].map(drawEdges),
      this.emphasis,
      ...frames.map(drawFrame),
      ...this.nodes,
    ]);
    fill(this.node, [drawing]);
    this.mark();
  }

  mark() {
    const { chosen } = this;
    this.node.querySelector(".chosen")?.classList.remove("chosen");
    this.nodes[chosen].classList.add("chosen");
    this.node.setAttribute("aria-activedescendant", `node-${chosen}`);
    this.emphasis.setAttribute(
      "d",
      this.layout.paths.flatMap((edge) => (edge.from === chosen ? edge.path : [])).join(""),
    );
  }

  follow() {
    this.mark();
    const [inner, outer] = [this.nodes[this.chosen].getBoundingClientRect(), this.node.getBoundingClientRect()];
    if (inner.top < outer.top || inner.bottom > outer.bottom)
      this.node.scrollTop += inner.top - outer.top - outer.height / 3;
    if (inner.left < outer.left || inner.right > outer.right)
      this.node.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }
}
