import { amend, field, link } from "../address.js";
import { describeOccupancy, occupancyOf, placeOf, spilledBytes } from "../catalog.js";
import { button, copyText, element, fill, span } from "../dom.js";
import { Table } from "../table.js";
import { byTarget, bytes, count, cut, duration, grouped } from "../words.js";

/** @typedef {import("../catalog.js").Catalog} Catalog */

/** @type {[field: string, label: string, fits: (kernel: Kernel) => boolean][]} */
const KERNEL_FILTERS = [
  ["spills", "spills", (kernel) => spilledBytes(kernel) > 0],
  ["tensor", "tensor cores", (kernel) => kernel.tensor_cores.length > 0],
  ["real", "no stubs", (kernel) => !kernel.stub],
  ["code", "code in this page", (kernel) => kernel.has_code],
];

/** @param {Catalog} catalog */
function kernelColumns(catalog) {
  const isReport = catalog.index.max_instructions !== null;
  const orDash = (/** @type {number} */ number) => (number ? grouped(number) : "–");
  /** @param {string} title @param {(kernel: Kernel) => number} key @param {(kernel: Kernel) => Child} [show] */
  const figure = (title, key, show = (kernel) => orDash(key(kernel))) => ({ title, key, show, style: "number" });
  const name = (/** @type {Kernel} */ kernel) =>
    link(
      placeOf(kernel),
      { title: cut(kernel.name.name, 600), class: (kernel.stub || !kernel.has_code) && "dim" },
      kernel.name.short,
    );
  const code = (/** @type {Kernel} */ kernel) => {
    if (kernel.stub) return span("dim", "stub");
    const command = catalog.commandFor("view", kernel);
    if (!kernel.has_code)
      return button("Copy command", () => copyText(command, "the command"), { class: "small", title: command });
    return span("good", "in page");
  };
  const registers = (/** @type {Kernel} */ { registers, reallocated_registers: later }) =>
    later.length ? `${registers} (${later.at(-1)})` : String(registers);
  const spills = (/** @type {Kernel} */ kernel) =>
    spilledBytes(kernel) ? span("bad", `${kernel.spills_estimated ? "~" : ""}${grouped(spilledBytes(kernel))}`) : "–";
  const findings = (/** @type {Kernel} */ { findings }) =>
    findings === null ? span("dim", "?") : span(findings > 0 && "doubt", orDash(findings));
  /** @type {(import("../table.js").Column<Kernel> | false)[]} */
  const columns = [
    { title: "Kernel", key: (kernel) => kernel.name.short, show: name, style: "wide name" },
    {
      title: "Target",
      key: (kernel) => kernel.target.slice(3).replace(/\d+/, (sm) => sm.padStart(3, "0")),
      show: (kernel) => kernel.target,
    },
    isReport && { title: "Code", key: (kernel) => Number(!kernel.has_code) + Number(kernel.stub), show: code },
    catalog.index.profiles.length > 0 &&
      figure(
        "Time",
        (kernel) => kernel.profiled?.[1] ?? -1,
        (kernel) => (kernel.profiled ? duration(kernel.profiled[1]) : "–"),
      ),
    isReport && figure("Findings", (kernel) => kernel.findings ?? -1, findings),
    figure("Registers", (kernel) => kernel.registers, registers),
    figure("Shared B", (kernel) => kernel.shared + (kernel.dynamic_shared ?? 0)),
    figure(
      "Stack B",
      (kernel) => kernel.stack ?? Infinity,
      (kernel) => (kernel.stack === null ? "open" : orDash(kernel.stack)),
    ),
    figure("Spills B", spilledBytes, spills),
    figure(
      "Size",
      (kernel) => kernel.code_size,
      (kernel) => (kernel.stub && !isReport ? span("dim", "stub") : bytes(kernel.code_size)),
    ),
    {
      title: "Tensor",
      key: (kernel) => kernel.tensor_cores.join() || "~",
      show: (kernel) => kernel.tensor_cores.join(", "),
      style: "tensor",
    },
    { title: "Occupancy", key: occupancyOf, show: describeOccupancy },
  ];
  return columns.filter((column) => column !== false);
}

/** The table of kernels, whose filters and order are in the address. */
export class KernelTable {
  /** @param {Catalog} catalog */
  constructor(catalog) {
    this.catalog = catalog;
    this.table = new Table("kernels", kernelColumns(catalog), (sort) => this.change({ sort }));
    /** @type {string[]} */
    this.searchable = [];
    /** The fields that the rows were made for. */
    this.state = "";
    this.search = element("input", {
      type: "search",
      id: "search",
      placeholder: "Search names and IDs (/)",
      "aria-label": "Search kernels",
      spellcheck: "false",
    });
    this.search.addEventListener("input", () => this.change({ q: this.search.value }));
    this.search.addEventListener(
      "keydown",
      ({ key }) => key === "Enter" && this.table.body.querySelector("a")?.click(),
    );
    const targets = Object.keys(catalog.index.targets)
      .filter((target) => target.startsWith("sm_"))
      .sort(byTarget);
    this.target = element(
      "select",
      { id: "arch", "aria-label": "Target" },
      new Option("All targets", ""),
      ...targets.map((name) => new Option(name)),
    );
    this.target.addEventListener("input", () => this.change({ arch: this.target.value }));
    const filters = KERNEL_FILTERS.filter(([name]) => name !== "code" || catalog.index.max_instructions !== null);
    this.boxes = filters.map(([name, text, fits]) => {
      const box = element("input", { type: "checkbox", id: `only-${name}` });
      box.addEventListener("input", () => this.change({ [name]: box.checked ? 1 : null }));
      return { name, fits, box, label: element("label", {}, box, text) };
    });
    this.matches = element("span", { id: "matches", class: "dim", role: "status" });
    const controls = [this.search, this.target, ...this.boxes.map(({ label }) => label), this.matches];
    this.node = element(
      "section",
      {},
      element("div", { class: "bar" }, element("h2", {}, "Kernels"), ...controls),
      this.table.node,
    );
    catalog.addEventListener("change", () => this.filter(true));
  }

  /** @param {import("../address.js").Fields} fields */
  change(fields) {
    amend(fields);
    this.follow();
  }

  /** Keeps its rows, and with them the focus, unless the address asks for others. */
  follow() {
    const state = JSON.stringify(["q", "arch", "sort", ...this.boxes.map(({ name }) => name)].map(field));
    if (state === this.state) return;
    this.state = state;
    if (this.search.value !== (field("q") ?? "")) this.search.value = field("q") ?? "";
    this.target.value = field("arch") ?? "";
    for (const { name, box } of this.boxes) box.checked = field(name) !== null;
    this.filter(false);
  }

  /** @param {boolean} keepsLength */
  filter(keepsLength) {
    const { names, kernels, index } = this.catalog;
    for (const { name, mangled, id } of names.slice(this.searchable.length))
      this.searchable.push(`${name} ${mangled} ${id}`.toLowerCase());
    const words = (field("q") ?? "").toLowerCase().split(/\s+/);
    const isNamed = this.searchable.map((text) => words.every((word) => text.includes(word)));
    const [target, tests] = [field("arch"), this.boxes.filter(({ name }) => field(name) !== null)];
    const fitting = kernels.filter(
      (kernel) =>
        isNamed[kernel.name_index] && (!target || kernel.target === target) && tests.every(({ fits }) => fits(kernel)),
    );
    const usualOrder = index.profiles.length ? "-Time" : index.max_instructions === null ? "-Size" : "Code";
    this.table.order = field("sort") ?? usualOrder;
    this.table.show(fitting, keepsLength);
    fill(this.matches, [`${grouped(fitting.length)} of ${count(kernels.length, "kernel")}`]);
  }
}
