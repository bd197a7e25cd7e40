import { closest, element, fill, shape, span, tooltip } from "../dom.js";
import { assignLanes, laneCount } from "../lanes.js";
import { Pane, ROW_HEIGHT } from "../pane.js";
import { count, grouped, hex, percent } from "../words.js";
import { hasRegister } from "./model.js";

/** More are a maze. A branch that finds no lane has only its label. */
const ARROW_LANES = 7;
const ARROW_GAP = 6;
const DEEPEST_INDENT = 4;
const REGISTER_NAME = /\b(U?R\d+|U?P\d|B\d+)\b/;

/** @typedef {{ index: number, label?: string, role?: number, finding?: Finding }} ListingRow */

/** A bar that is as long as a share of the hottest, with its share of all. @param {number} heat @param {number} peak @param {number} total */
export function heatCell(heat, peak, total) {
  return element(
    "span",
    { class: "heat", style: `--share:${(100 * heat) / Math.max(1, peak)}%` },
    heat > 0 && `${percent(heat, total)} `,
  );
}

/** The machine code, with its arrows, and a line that explains the current instruction. */
export class Listing {
  /** @param {import("./model.js").KernelModel} model */
  constructor(model) {
    this.model = model;
    /** @type {ListingRow[]} */
    this.rows = [];
    /** @type {number[]} */
    this.rowOf = [];
    /** @type {Set<number>} */
    this.linked = new Set();
    this.peak = 0;
    const { sass } = model.code;
    this.branches = sass.flatMap(({ branch, targets }, from) =>
      branch ? (targets ?? []).map((to) => ({ from, to })) : [],
    );
    this.lanes = assignLanes(this.branches, ARROW_LANES);
    this.gutter = laneCount(this.lanes) * ARROW_GAP + 10;
    this.arrows = shape("svg", { class: "arrows", width: this.gutter, "aria-hidden": "true" });
    this.pane = new Pane("sass", "Machine code", {
      render: (row) => this.render(this.rows[row]),
      text: (row) => this.text(this.rows[row]),
      style: (row) => this.style(this.rows[row]),
      moved: () =>
        model.choose(this.rows[this.pane.cursor].index, { anchor: this.rows[this.pane.anchor].index, origin: this }),
      enter: (row) => this.followBranch(this.rows[row].index),
      drawn: (first, end) => this.drawArrows(first, end),
    });
    this.pane.node.style.setProperty("--gutter", `${this.gutter + 2}px`);
    this.pane.node.append(this.arrows);
    this.pane.node.addEventListener("mouseover", (event) => this.point(event));
    this.pane.node.addEventListener("mouseleave", (event) => this.point(event));
    this.pane.node.addEventListener("click", (event) => this.click(event));
    this.details = element("div", { id: "details" });
    this.arrange();
    model.on("cursor", () => this.follow());
    model.on("register", () => this.pane.draw());
    model.on("findings", () => this.arrange());
    model.on("heat", () => this.arrange());
  }

  /** Findings come later than the code, and must not move the line that the user is reading. */
  arrange() {
    const { model, pane } = this;
    const above = pane.cursor < 0 ? 0 : this.rowOf[model.current] * ROW_HEIGHT - pane.node.scrollTop;
    [this.rows, this.rowOf, this.peak] = [[], [], 0];
    for (const [index, { label, address }] of model.code.sass.entries()) {
      if (label) this.rows.push({ index, label });
      if (model.code.roles.includes(address)) this.rows.push({ index, role: model.code.roles.indexOf(address) });
      this.rowOf.push(this.rows.push({ index }) - 1);
      for (const finding of model.mainFindingsAt(index)) this.rows.push({ index, finding });
      this.peak = Math.max(this.peak, model.heat(index));
    }
    const wasPlaced = pane.cursor >= 0;
    pane.reset(this.rows.length);
    if (!wasPlaced) return;
    [pane.cursor, pane.anchor] = [this.rowOf[model.current], this.rowOf[model.anchor]];
    pane.node.scrollTop = pane.cursor * ROW_HEIGHT - above;
    pane.draw();
    this.explain();
  }

  follow() {
    const { model, pane } = this;
    this.linked = new Set(model.linked);
    if (model.origin === this) pane.draw();
    else pane.place(this.rowOf[model.current], this.rowOf[model.anchor]);
    this.explain();
  }

  /** @param {number} index */
  followBranch(index) {
    const target = this.model.code.sass[index].targets?.[0];
    if (target !== undefined) this.model.jump(target);
  }

  /** @param {ListingRow} row */
  remark({ index, label, role, finding }) {
    const { code } = this.model;
    if (finding) return `${finding.rule}: ${finding.message}`;
    if (role !== undefined) {
      const [titles, cells] = [code.role_table[0], code.role_table[role + 1]];
      return `warp role ${role + 1}: ${cells[titles.indexOf("regs")]} registers, uses ${cells[titles.indexOf("uses")] || "no special unit"}`;
    }
    const block = this.model.blockOf(index);
    const loop = label === undefined ? undefined : code.loops[code.blocks[block].loop ?? -1];
    return loop?.header === block ? (loop.only_waits ? "loop that only waits" : loop.main ? "main loop" : "loop") : "";
  }

  /** @param {ListingRow} row */
  text(row) {
    const remark = this.remark(row) && `// ${this.remark(row)}`;
    if (row.label) return `${row.label}:  ${remark}`.trimEnd();
    const { address, guard, head, operands, note } = this.model.code.sass[row.index];
    return remark || `${hex(address)} ${(guard ?? "").padStart(5)} ${head}${operands}${note ? `  // ${note}` : ""}`;
  }

  /** @param {ListingRow} row @returns {Child[]} */
  render(row) {
    const { model } = this;
    const { address, live, guard, head, operands, note, spill, targets, class: kind } = model.code.sass[row.index];
    if (row.label) return [span("label", `${row.label}:`), span("dim", `  ${this.remark(row)}`)];
    if (this.remark(row)) return [span("remark", this.remark(row))];
    const withRegisters = (/** @type {string} */ text) =>
      text.split(REGISTER_NAME).map((part, at) => (at % 2 ? span("register", part) : part));
    const target = model.code.sass[targets?.[0] ?? -1]?.label ?? "";
    const isNamed = target !== "" && operands.endsWith(target);
    return [
      model.samples > 0 && heatCell(model.heat(row.index), this.peak, model.samples),
      span("dim", `${hex(address)} ${String(live).padStart(3)} `),
      "  ".repeat(Math.min(DEEPEST_INDENT, model.loopsAround(row.index).length)),
      ...withRegisters(`${(guard ?? "").padStart(4)} `),
      span(`mnemonic ${kind}`, head),
      ...withRegisters(isNamed ? operands.slice(0, -target.length) : operands),
      isNamed && span("target", target),
      note && span(spill ? "bad" : "dim", `  // ${note}`),
    ];
  }

  /** @param {ListingRow} row */
  style({ index, label, role, finding }) {
    if (finding) return `finding ${finding.severity}`;
    if (label || role !== undefined) return label ? "" : "role";
    const { code, register, findingsAt } = this.model;
    const marks = [
      this.linked.has(index) && "linked",
      hasRegister(code.sass[index].reads, register) && "reads",
      hasRegister(code.sass[index].writes, register) && "writes",
      findingsAt.has(index) && "flagged",
    ];
    return marks.filter(Boolean).join(" ");
  }

  /** @param {number} first @param {number} end */
  drawArrows(first, end) {
    const yOf = (/** @type {number} */ row) => (Math.max(first - 1, Math.min(end, row)) - first + 0.5) * ROW_HEIGHT;
    const [right, { current }] = [this.gutter, this.model];
    /** @type {Record<string, Set<string>>} */
    const paths = { ahead: new Set(), back: new Set(), current: new Set() };
    this.branches.forEach(({ from, to }, number) => {
      const [start, stop] = [this.rowOf[from], this.rowOf[to]];
      if (this.lanes[number] < 0 || Math.max(start, stop) < first || Math.min(start, stop) >= end) return;
      const x = right - 8.5 - this.lanes[number] * ARROW_GAP;
      const kind = from === current || to === current ? "current" : to <= from ? "back" : "ahead";
      paths[kind].add(`M${right} ${yOf(start)}H${x}V${yOf(stop)}H${right}m-4 -3l4 3l-4 3`);
    });
    this.arrows.setAttribute("style", `top:${first * ROW_HEIGHT}px;height:${(end - first) * ROW_HEIGHT}px`);
    fill(
      this.arrows,
      Object.entries(paths).map(
        ([kind, parts]) => parts.size > 0 && shape("path", { class: kind, d: [...parts].join("") }),
      ),
    );
  }

  /** @param {string} head */
  describeOperation(head) {
    const mnemonic = head.split(".")[0];
    const { summary, pipe, latency } = this.model.code.operations[mnemonic] ?? {};
    const facts = [pipe && `${pipe} pipe`, latency && `${latency} latency`].filter(Boolean).join(", ");
    return [element("b", {}, mnemonic), ` ${summary ?? "What it does is not known."} `, span("dim", facts)];
  }

  /** @param {MouseEvent} event */
  point(event) {
    const [{ model }, mnemonic] = [this, closest(event, ".mnemonic")];
    const register = closest(event, ".register")?.textContent ?? null;
    if (register) {
      const [writers, readers] = /** @type {const} */ (["writes", "reads"]).map(
        (use) => model.where((one) => hasRegister(one[use], register)).length,
      );
      tooltip(
        event,
        element("b", {}, register),
        " has ",
        span("writes", count(writers, "writer")),
        " and ",
        span("reads", count(readers, "reader")),
        ". Click to keep them marked.",
      );
    } else tooltip(event, ...(mnemonic ? this.describeOperation(mnemonic.textContent ?? "") : []));
    if (register === model.pointedRegister) return;
    model.pointedRegister = register;
    model.tell("register");
  }

  /** @param {MouseEvent} event */
  click(event) {
    const [{ model }, register] = [this, closest(event, ".register")?.textContent];
    if (closest(event, ".target")) this.followBranch(model.current);
    if (!register) return;
    model.pinnedRegister = register === model.pinnedRegister ? null : register;
    model.tell("register");
  }

  /** Marks each register of the current instruction in turn, and then none. */
  pinNextRegister() {
    const { model } = this;
    const { writes, reads } = model.code.sass[model.current];
    const registers = [...new Set(`${writes} ${reads}`.split(" ").filter(Boolean))];
    [model.pinnedRegister, model.pointedRegister] = [
      registers[registers.indexOf(model.pinnedRegister ?? "") + 1] ?? null,
      null,
    ];
    model.tell("register");
  }

  explain() {
    const { model } = this;
    const { head, schedule, measured } = model.code.sass[model.current];
    const titles = ["stall", "waits for barrier", "reads under barrier", "writes under barrier"];
    const controls = (schedule ?? []).flatMap((value, at) => (value ? `${titles[at]} ${value.trim()}` : []));
    const finding = model.findingsAt.get(model.current)?.[0];
    fill(this.details, [
      element("p", {}, ...this.describeOperation(head), span("dim", controls.length > 0 && `; ${controls.join(", ")}`)),
      measured && element("p", {}, ...this.describeSamples(measured)),
      finding && element("p", {}, span(finding.severity, `${finding.rule}: `), `${finding.message}. ${finding.fix}.`),
    ]);
  }

  /** @param {Measured} measured @returns {Child[]} */
  describeSamples({ samples, charged, stalls, executions, sectors, wavefronts, waits_for }) {
    const { model } = this;
    const reason = (/** @type {[string, number]} */ [name, some]) => {
      const [waitsFor, fix] = model.code.stalls[name] ?? [];
      return element(
        "span",
        { title: waitsFor && `Warps wait for ${waitsFor}. ${fix}` },
        `, ${percent(some, samples)} ${name.replaceAll("_", " ")}`,
      );
    };
    const waste = (/** @type {[number, number] | null} */ traffic, /** @type {string} */ noun) =>
      traffic &&
      traffic[1] > 0 &&
      traffic[0] > traffic[1] &&
      span("doubt", `; ${(traffic[0] / traffic[1]).toFixed(2)} times the ${noun} needed`);
    const causes = waits_for.map((address) => model.indexOf(address)).filter((index) => index >= 0);
    const cause = (/** @type {number} */ index) =>
      element(
        "button",
        { type: "button", class: "link", click: () => model.jump(index) },
        `${model.code.sass[index].head} at ${hex(model.code.sass[index].address)}`,
      );
    return [
      element("b", {}, count(samples, "sample")),
      ...stalls
        .toSorted((a, b) => b[1] - a[1])
        .slice(0, 3)
        .map(reason),
      charged !== samples && `; the cause of ${grouped(charged)}`,
      executions !== null && `; run ${count(executions, "time")}`,
      waste(sectors, "sectors"),
      waste(wavefronts, "passes"),
      causes.length > 0 && "; waits for ",
      ...causes.slice(0, 4).flatMap((index) => [cause(index), " "]),
    ];
  }
}
