import { button, commandToCopy, element, fill, messageList, span } from "../dom.js";
import { Table } from "../table.js";
import { count, hex } from "../words.js";

const NUMBER_TITLES = ["instr", "spills", "cycles", "waits", "regs", "live", "samples", "turns"];

/** The first cell of each row leads to the code. @param {string} id @param {string[][]} rows @param {(row: number, title: string) => void} open */
function cellTable(id, [titles, ...rows], open) {
  const column = (/** @type {string} */ title, /** @type {number} */ at) => ({
    title,
    style: NUMBER_TITLES.includes(title) ? "number" : "",
    show: (/** @type {number} */ row) => {
      const isLink = at === 0 || (title === "spills" && id === "loops" && rows[row][at] !== "");
      return isLink
        ? button(rows[row][at], () => open(row, title), { class: at ? "link bad" : "link" })
        : rows[row][at];
    },
  });
  const table = new Table(id, titles.map(column));
  table.show([...rows.keys()]);
  return table.node;
}

/** @param {import("./model.js").KernelModel} model */
function loopTable(model) {
  const { loops, loop_table } = model.code;
  const working = [...loops.keys()].filter((loop) => !loops[loop].only_waits);
  return cellTable("loops", loop_table, (row, title) => {
    const spills =
      title === "spills"
        ? model.where(({ spill }, index) => spill && model.loopsAround(index).includes(working[row]))
        : [];
    model.jump(spills[0] ?? model.startOf(loops[working[row]]));
  });
}

/** @param {import("./model.js").KernelModel} model @param {Findings} found @returns {Child[]} */
function findingList(model, { findings, verdicts, unknown, block, errors }) {
  const item = (/** @type {Finding} */ { severity, rule, message, fix, addresses }) => {
    const index = model.indexOf(addresses[0]);
    const place = index >= 0 && button(hex(addresses[0]), () => model.jump(index), { class: "link" });
    return element(
      "li",
      {},
      place,
      span(`chip ${severity}`, severity === "advice" ? rule : `${severity}: ${rule}`),
      ` ${message}. `,
      span("dim", `${fix}.`),
    );
  };
  const rulesWith = (/** @type {string} */ wanted) => verdicts.filter(([, verdict]) => verdict === wanted);
  const clean = rulesWith("clean").map(([rule]) => rule);
  const reasons = new Set(rulesWith("unknown").map(([, , reason]) => reason));
  const open = [...reasons].map(
    (reason) =>
      `Unknown: ${rulesWith("unknown")
        .flatMap(([rule, , its]) => (its === reason ? rule : []))
        .join(", ")} (${reason}).`,
  );
  const notes = [
    findings.length === 0 && "Nothing was found.",
    clean.length > 0 && `Clean: ${clean.join(", ")}.`,
    ...open,
    unknown && `Advice may lack: ${unknown}.`,
    block && `For a block of ${block[0].join("×")} (${block[1]}).`,
  ];
  return [
    messageList(errors, "bad"),
    element("ul", { id: "findings" }, ...findings.map(item)),
    element("p", { id: "verdicts", class: "dim" }, notes.filter(Boolean).join(" ")),
  ];
}

/** The findings, loops and roles under the code. */
export class Panels {
  /** @param {import("./model.js").KernelModel} model */
  constructor(model) {
    const { loop_table, role_table, roles } = model.code;
    this.findings = element(
      "div",
      { class: "scroll padded", tabindex: 0 },
      span("dim", "check and advise are at work…"),
    );
    const title = element("h2", {}, "Findings");
    model.on("findings", () => {
      if (!model.findings) return;
      fill(this.findings, findingList(model, model.findings));
      title.textContent = count(model.findings.findings.length, "finding");
    });
    const roleTable =
      role_table.length > 0 &&
      cellTable("roles", role_table, (row) => model.jump(Math.max(0, model.indexOf(roles[row]))));
    this.node = element(
      "div",
      { id: "panels" },
      loop_table.length > 0 && element("section", { class: "fitted" }, element("h2", {}, "Loops"), loopTable(model)),
      roleTable && element("section", { class: "fitted" }, element("h2", {}, "Warp roles"), roleTable),
      element("section", {}, title, this.findings),
    );
  }

  /** @param {string} cause @param {string} [command] */
  withoutFindings(cause, command) {
    fill(this.findings, [element("p", { class: "dim" }, cause), command && commandToCopy(command)]);
  }
}
