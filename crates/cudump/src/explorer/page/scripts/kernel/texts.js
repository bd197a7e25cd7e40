import { span } from "../dom.js";
import { Pane } from "../pane.js";
import { nextStop } from "../words.js";
import { heatCell } from "./listing.js";

/**
 * @typedef {{ heading: string } | { number: number, text: string, style: string | false }} TextLine
 * @typedef {import("./model.js").KernelModel} KernelModel
 */

/** Source or PTX, whose lines lead to their instructions and back. */
export class LinkedText {
  /**
   * @param {KernelModel} model @param {string} id @param {string} label @param {TextLine[]} lines
   * @param {(instruction: Instruction) => number[]} rowsOf The row that tells most comes first.
   */
  constructor(model, id, label, lines, rowsOf) {
    this.model = model;
    this.lines = lines;
    /** @type {number[][]} */
    this.instructions = lines.map(() => []);
    for (const [index, instruction] of model.code.sass.entries()) {
      for (const row of new Set(rowsOf(instruction))) this.instructions[row].push(index);
    }
    /** @type {number[]} */
    this.heats = [];
    this.peak = 0;
    /** @type {Set<number>} */
    this.linked = new Set();
    const pick = (/** @type {number | undefined} */ index) =>
      index !== undefined && model.choose(index, { linked: this.instructions[this.pane.cursor], origin: this });
    /** @type {Pane} */
    this.pane = new Pane(id, label, {
      render: (row) => this.render(row),
      text: (row) => ("heading" in lines[row] ? `// ${lines[row].heading}` : lines[row].text),
      style: (row) => (this.linked.has(row) ? "linked" : ""),
      moved: () => pick(this.instructions[this.pane.cursor][0]),
      enter: (row) => pick(nextStop(this.instructions[row], model.current, 1)),
    });
    this.measure();
    model.on("cursor", () => {
      this.linked = new Set(model.linked.flatMap((index) => rowsOf(model.code.sass[index])));
      if (model.origin === this) this.pane.draw();
      else this.pane.place(rowsOf(model.code.sass[model.current])[0] ?? -1);
    });
    model.on("findings", () => this.pane.reset());
    model.on("heat", () => this.measure());
  }

  /** A line's heat includes that of what was inlined for it. */
  measure() {
    this.heats = this.instructions.map((all) => all.reduce((sum, index) => sum + this.model.heat(index), 0));
    this.peak = this.heats.reduce((most, heat) => Math.max(most, heat), 0);
    this.pane.reset(this.lines.length);
  }

  /** @param {number} row @returns {Child[]} */
  render(row) {
    const [{ model }, line] = [this, this.lines[row]];
    if ("heading" in line) {
      const name = line.heading.split(/[/\\]/).at(-1);
      return [span("heading", name), name !== line.heading && span("dim", `  ${line.heading}`)];
    }
    const rules = new Map(
      this.instructions[row].flatMap((index) => model.findingsAt.get(index) ?? []).map((found) => [found.rule, found]),
    );
    return [
      this.peak > 0 && heatCell(this.heats[row], this.peak, model.samples),
      span("dim number", `${String(line.number).padStart(4)}  `),
      span(line.style, line.text),
      ...[...rules.values()].map(({ rule, severity }) => span(`chip ${severity}`, rule)),
    ];
  }
}

/** @param {KernelModel} model */
export function sourceText(model) {
  const { source, files, sass } = model.code;
  const hasCode = new Set(sass.flatMap((instruction) => instruction.source ?? []));
  /** @type {TextLine[]} */
  const lines = [];
  const rowOf = source.map(([file, number, text], index) => {
    if (file !== source[index - 1]?.[0]) lines.push({ heading: files[file] });
    return lines.push({ number, text: text ?? "", style: !hasCode.has(index) && "dim" }) - 1;
  });
  const rowsOf = (/** @type {Instruction} */ { source: chain = [] }) => {
    // The innermost line whose text is known tells the most.
    const best = chain.find((line) => source[line][2] !== null) ?? chain.at(-1);
    return best === undefined ? [] : [best, ...chain].map((line) => rowOf[line]);
  };
  return new LinkedText(model, "source", "Source", lines, rowsOf);
}

/** @param {KernelModel} model */
export function ptxText(model) {
  const styleOf = (/** @type {string} */ text) => (text.startsWith(".") ? "dim" : text.endsWith(":") && "label");
  const lines = model.code.ptx.map(([number, text]) => ({ number, text, style: styleOf(text) }));
  return new LinkedText(model, "ptx", "PTX", lines, ({ ptx }) => (ptx === undefined ? [] : [ptx]));
}
