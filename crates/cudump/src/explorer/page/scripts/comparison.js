import { amend, field, link } from "./address.js";
import { announce, button, commandToCopy, element, messageList, span } from "./dom.js";
import { showNameTree } from "./name-tree.js";
import { Pane } from "./pane.js";
import { loadPart } from "./parts.js";
import { Table } from "./table.js";
import { bytes, count, cut, grouped, hex, nextStop, shellWord } from "./words.js";

const DIFF_CONTEXT = 4;

/**
 * @typedef {{ address: number | null, text: string, note: string }} Half
 * @typedef {{ halves: (Half | null)[], isChanged: boolean, source?: string | null, hidden?: DiffRow[] }} DiffRow
 */

/** Removed and added lines that follow one another face each other. @param {ChangeLine[]} lines @returns {DiffRow[]} */
function faceEachOther(lines) {
  /** @type {DiffRow[]} */
  const rows = [];
  let free = [0, 0];
  /** @type {(half: Half, side: number | null, source: string | null) => void} */
  const add = (half, side, source) => {
    if (side === null) {
      rows.push({ halves: [half, half], isChanged: false });
      free = [rows.length, rows.length];
      return;
    }
    rows[free[side]] ??= { halves: [null, null], isChanged: true };
    const row = rows[free[side]++];
    [row.halves[side], row.source] = [half, source ?? row.source];
  };
  for (const [before, after, label, labelOnlyIn, text, note, source] of lines) {
    if (label) add({ address: null, text: `${label}:`, note: "" }, labelOnlyIn && Number(labelOnlyIn === "new"), null);
    add({ address: after ?? before, text, note }, before === null ? 1 : after === null ? 0 : null, source);
    if (before !== null && after !== null) rows[rows.length - 1].halves[0] = { address: before, text, note };
  }
  return rows;
}

/** Long stretches without a change become one row. @param {DiffRow[]} rows @returns {DiffRow[]} */
function foldUnchanged(rows) {
  /** @type {DiffRow[]} */
  const shown = [];
  for (const [index, row] of rows.entries()) {
    const isNear = rows
      .slice(Math.max(0, index - DIFF_CONTEXT), index + DIFF_CONTEXT + 1)
      .some((other) => other.isChanged);
    if (isNear) shown.push(row);
    else if (!shown.at(-1)?.hidden?.push(row)) shown.push({ halves: [], isChanged: false, hidden: [row] });
  }
  return shown.flatMap((row) => (row.hidden?.length === 1 ? row.hidden : row));
}

/** Where two lines have one mnemonic, the words that differ are marked. @param {DiffRow} row @param {number} side */
function renderHalf({ halves, isChanged }, side) {
  const [half, other] = [halves[side], halves[1 - side]];
  if (!half) return span("half absent");
  const [words, others] = [half.text, other?.text ?? ""].map((text) => text.split(/([^\w.]+)/));
  const isAlike = isChanged && words.length === others.length && words[0] === others[0];
  const text = isAlike
    ? words.map((word, at) => (word === others[at] ? word : element("mark", {}, word)))
    : [half.text];
  const style = `half ${isChanged ? ["removed", "added"][side] : ""} ${half.address === null ? "label" : ""}`;
  return span(
    style,
    half.address !== null && span("dim", `${hex(half.address)}   `),
    ...text,
    half.note && span("dim", `  // ${half.note}`),
  );
}

/** @param {DiffRow} row @returns {string} */
function unifiedText({ halves: [before, after], isChanged, hidden }) {
  if (hidden) return hidden.map(unifiedText).join("\n");
  return isChanged
    ? [before && `- ${before.text}`, after && `+ ${after.text}`].filter(Boolean).join("\n")
    : `  ${after?.text}`;
}

/** @param {ChangeLine[]} lines @param {string[]} inputs */
function sideBySide(lines, inputs) {
  let rows = foldUnchanged(faceEachOther(lines));
  const source = element("div", { id: "details" });
  /** @type {Pane} */
  const pane = new Pane("sides", "Both builds", {
    render: (at) => {
      const { hidden } = rows[at];
      return hidden
        ? [span("dim", `⋯ ${count(hidden.length, "unchanged line")}`)]
        : [renderHalf(rows[at], 0), renderHalf(rows[at], 1)];
    },
    text: (at) => unifiedText(rows[at]),
    style: (at) => (rows[at].hidden ? "fold" : ""),
    moved: () => {
      source.textContent = rows[pane.cursor].source ?? "";
      const address = rows[pane.cursor].halves[1]?.address ?? null;
      if (address !== null) amend({ at: hex(address) });
    },
    enter: (at) => unfold((row) => row === rows[at]),
  });
  /** @param {(row: DiffRow) => boolean} isWanted */
  function unfold(isWanted) {
    rows = rows.flatMap((row) => (isWanted(row) && row.hidden) || row);
    pane.reset(rows.length);
  }
  pane.node.addEventListener("click", () => unfold((row) => row === rows[pane.cursor]));
  pane.reset(rows.length);
  const step = (/** @type {number} */ direction) => {
    const starts = [...rows.keys()].filter((at) => rows[at].isChanged && !rows[at - 1]?.isChanged);
    const next = nextStop(starts, pane.cursor, direction) ?? 0;
    pane.move(next);
    announce(`change ${starts.indexOf(next) + 1} of ${starts.length}`);
  };
  const follow = () => {
    const isThere = (/** @type {DiffRow} */ { halves: [, after] }) =>
      typeof after?.address === "number" && hex(after.address) === field("at");
    unfold((row) => row.hidden?.some(isThere) ?? false);
    if (field("at") !== null && !rows.some(isThere)) announce(`The new build has no instruction at ${field("at")}`);
    pane.move(rows.findIndex(rows.some(isThere) ? isThere : (row) => row.isChanged));
    pane.node.focus({ preventScroll: true });
  };
  const steppers = span(
    "stepper",
    button("‹", () => step(-1), { "aria-label": "Previous change" }),
    button("change ›", () => step(1), { title: "Next (n)" }),
  );
  const bar = element(
    "div",
    { class: "bar" },
    steppers,
    button("Unfold all", () => unfold(() => true)),
  );
  const titles = element("div", { class: "side-titles" }, ...inputs.map((input) => element("h2", {}, input)));
  return { nodes: [bar, titles, pane.node, source], step, follow };
}

/** @param {Comparison} comparison @param {number} number @returns {Promise<PageScreen>} */
export async function changeScreen({ changed, titles, inputs }, number) {
  const { kernel, old, figures, growth, mix, has_code } = changed[number];
  const lines = has_code ? await loadPart("change", number) : [];
  const [isRenamed, isRetargeted] = [old.id !== kernel.id, old.target !== kernel.target];
  // The folders that told them apart may have been left out.
  const files =
    inputs[0] === inputs[1] && !isRenamed && !isRetargeted ? [`OLD/${inputs[0]}`, `NEW/${inputs[1]}`] : inputs;
  const sides = [old, kernel].map(
    ({ short, target }, side) => `${files[side]}${isRenamed ? `, ${short}` : ""}, ${target}`,
  );
  const view = lines.length > 0 && sideBySide(lines, sides);
  const options = `-k ${old.id} --arch ${old.target}${isRenamed ? ` --new-kernel ${kernel.id}` : ""}${isRetargeted ? ` --new-arch ${kernel.target}` : ""}`;
  const command = commandToCopy(`cudump diff ${files.map(shellWord).join(" ")} ${options} -o diff.html`);
  const lack = has_code
    ? ["The instructions are the same."]
    : [element("p", {}, "This page does not have the code of this kernel."), command];
  /** @type {[string, StyledCell][]} */
  const all = [
    ...figures.map((cell, at) => /** @type {[string, StyledCell]} */ ([titles[at], cell])),
    ["code", growth],
    ["instructions", [mix, ""]],
  ];
  const figure = (/** @type {[string, StyledCell]} */ [title, [text, style]]) =>
    element("div", {}, element("dt", {}, title), element("dd", { class: style }, text));
  const name = element("h1", { id: "name", class: "grow", tabindex: -1 }, kernel.short);
  const node = element(
    "main",
    { id: "change", class: "full" },
    element(
      "div",
      { class: "bar" },
      link({}, { id: "back" }, "← Changes"),
      name,
      button("Full name", () => showNameTree(kernel)),
    ),
    element("dl", { id: "figures" }, ...all.map(figure)),
    ...(view ? view.nodes : [element("div", { id: "no-code", class: "notice" }, ...lack)]),
  );
  const press = (/** @type {KeyboardEvent} */ { key, shiftKey, ctrlKey, metaKey }) => {
    const isStep = key.toLowerCase() === "n" && !ctrlKey && !metaKey;
    if (isStep && view) view.step(shiftKey ? -1 : 1);
    return isStep;
  };
  return { node, title: kernel.short, follow: () => (view ? view.follow() : name.focus()), press };
}

/** @param {Comparison} comparison @returns {PageScreen} */
export function comparisonScreen(comparison) {
  const { inputs, targets, titles, changed, added, removed, variables, ptx, errors, version } = comparison;
  const styled = (/** @type {StyledCell} */ [text, style]) => span(style, text);
  /** @type {Table<number>} */
  const changes = new Table("changed", [
    {
      title: "Kernel",
      style: "wide name",
      key: (at) => changed[at].kernel.short,
      show: (at) => link({ change: at }, { title: cut(changed[at].kernel.name, 600) }, changed[at].kernel.short),
    },
    { title: "Target", key: (at) => changed[at].kernel.target, show: (at) => changed[at].kernel.target },
    ...titles.map((title, column) => ({
      title,
      style: "number",
      show: (/** @type {number} */ at) => styled(changed[at].figures[column]),
    })),
    {
      title: "code",
      style: "number",
      key: (at) => Number.parseFloat(changed[at].growth[0]) || 0,
      show: (at) => styled(changed[at].growth),
    },
    { title: "instructions", show: (at) => changed[at].mix },
  ]);
  const lists = Object.entries({ Added: added, Removed: removed }).map(([title, kernels]) => {
    /** @type {Table<ComparedKernel>} */
    const table = new Table(title.toLowerCase(), [
      {
        title: "Kernel",
        style: "wide name",
        key: (kernel) => kernel.short,
        show: (kernel) => button(kernel.short, () => showNameTree(kernel), { class: "link" }),
      },
      { title: "Target", key: (kernel) => kernel.target, show: (kernel) => kernel.target },
      { title: "regs", style: "number", key: (kernel) => kernel.registers, show: (kernel) => String(kernel.registers) },
      { title: "code", style: "number", key: (kernel) => kernel.code_size, show: (kernel) => bytes(kernel.code_size) },
    ]);
    return { title, kernels, table };
  });
  const search = element("input", {
    type: "search",
    id: "search",
    placeholder: "Search names and IDs (/)",
    "aria-label": "Search kernels",
    spellcheck: "false",
  });
  /** @type {string | null} */
  let shownFor = null;
  const follow = () => {
    if (shownFor === (field("q") ?? "")) return;
    shownFor = field("q") ?? "";
    if (search.value !== shownFor) search.value = shownFor;
    const words = shownFor.toLowerCase().split(/\s+/);
    const fits = (/** @type {ComparedKernel} */ { name, id, target }) =>
      words.every((word) => `${name} ${id} ${target}`.toLowerCase().includes(word));
    changes.show([...changed.keys()].filter((at) => fits(changed[at].kernel)));
    for (const { table, kernels } of lists) table.show(kernels.filter(fits));
  };
  search.addEventListener("input", () => {
    amend({ q: search.value });
    follow();
  });
  const totals = targets.map(
    (total) =>
      `${total.target}: ${grouped(total.unchanged)} same, ${grouped(total.changed)} changed, ${grouped(total.added)} added, ${grouped(total.removed)} removed`,
  );
  const others = [
    ...variables.map(([name, target]) => `${target}: ${name} has another initial value`),
    ...ptx.map(([name, target]) => `${target}: ${name} has only PTX, which differs`),
  ];
  const section = (/** @type {string} */ title, /** @type {HTMLElement} */ table) =>
    element("section", {}, element("div", { class: "bar" }, element("h2", {}, title)), table);
  const node = element(
    "main",
    { id: "comparison" },
    element("div", { class: "bar" }, element("h1", { class: "grow" }, inputs.join(" → ")), search),
    messageList(totals, "dim"),
    messageList(others, "dim"),
    messageList(errors, "bad"),
    changed.length > 0 && section("Changed", changes.node),
    ...lists.map(({ title, kernels, table }) => kernels.length > 0 && section(title, table.node)),
    element(
      "footer",
      { class: "dim" },
      `Made by cudump ${version}. What is most likely to change the speed comes first.`,
    ),
  );
  const press = (/** @type {KeyboardEvent} */ { key }) => {
    if (key === "/") search.select();
    return key === "/";
  };
  return { node, title: inputs.join(" → "), follow, press };
}
