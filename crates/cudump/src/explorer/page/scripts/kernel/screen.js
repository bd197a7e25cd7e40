import { field } from "../address.js";
import { announce, button, commandToCopy, element, keysButton, messageList, span } from "../dom.js";
import { causeOf, loadPart } from "../parts.js";
import { splitter } from "../splitter.js";
import { grouped } from "../words.js";
import { Graph } from "./graph.js";
import { kernelHeader } from "./header.js";
import { Listing } from "./listing.js";
import { KernelModel } from "./model.js";
import { Panels } from "./panels.js";
import { kernelStrip } from "./strip.js";
import { ptxText, sourceText } from "./texts.js";
import { Toolbar } from "./toolbar.js";

/** @type {[string, string][]} */
const KERNEL_KEYS = [
  ["↑ ↓ Home End", "Move in a pane or in the graph; with Shift, select lines"],
  ["Ctrl+C, Ctrl+A", "Copy the selected lines; select all"],
  ["Enter", "Follow a branch, from which Back returns; step through a source line's instructions"],
  ["/, n", "Search; go to the next match"],
  [
    "s, i, f, l, h",
    "Go to the next spill, spill in a loop, finding, loop, or hot instruction; with Shift, the previous",
  ],
  ["r, u", "Mark the writers and readers of each register in turn; go to the next of them"],
  ["→ ←", "In the graph, unfold and fold"],
  ["Tab", "Go to the next pane, or to a border, which arrows move"],
  ["Esc", "Return to the kernels"],
];
/** In pixels. A narrower window starts without the PTX, and then without the graph beside the source. */
const [WIDE_WINDOW, MEDIUM_WINDOW] = [1500, 1100];

/** The panes that the user has turned on or off, for every kernel. @type {Map<string, boolean>} */
const paneChoices = new Map();

/** @typedef {{ name: string, note: Child[], content: Child[], lack?: string | false, isUsual: boolean }} PaneSection */

/** Panes side by side, each with a switch. An empty one takes no room. @param {PaneSection[]} sections */
function paneRow(sections) {
  const panes = sections.map(({ name, note, content, lack, isUsual }) => {
    const heading = element("div", { class: "pane-title" }, element("h2", {}, name), ...note);
    const section = element("section", { "data-pane": name }, heading, ...content);
    const toggle = button(name, () => (lack ? announce(lack) : show(name, Boolean(section.hidden))), {
      title: lack,
      "aria-disabled": Boolean(lack) && "true",
    });
    section.hidden = Boolean(lack) || !(paneChoices.get(name) ?? isUsual);
    return { name, section, toggle, handle: splitter("x") };
  });
  const update = () => {
    for (const [index, { section, toggle, handle }] of panes.entries()) {
      toggle.ariaPressed = String(!section.hidden);
      handle.hidden = section.hidden || panes.slice(0, index).every((earlier) => earlier.section.hidden);
    }
  };
  /** @param {string} name @param {boolean} isShown */
  function show(name, isShown) {
    paneChoices.set(name, isShown);
    for (const pane of panes) if (pane.name === name) pane.section.hidden = !isShown;
    update();
  }
  update();
  const node = element("div", { id: "panes" }, ...panes.flatMap(({ handle, section }) => [handle, section]));
  return {
    node,
    show,
    toggles: element("span", { id: "toggles", class: "stepper" }, ...panes.map(({ toggle }) => toggle)),
  };
}

/** @param {Kernel} kernel @param {import("../catalog.js").Catalog} catalog @returns {PageScreen} */
function screenWithoutCode(kernel, catalog) {
  const limit = grouped(catalog.index.max_instructions ?? 0);
  const cause = kernel.stub
    ? `For ${kernel.target} this is a stub, which only returns, prints or traps.`
    : `This page does not have the code of this kernel. Raise --max-instructions from ${limit}, or open it with`;
  const notice = element(
    "div",
    { id: "no-code", class: "notice" },
    element("p", {}, cause),
    commandToCopy(catalog.commandFor("view", kernel)),
  );
  const node = element("main", { id: "kernel", class: "full" }, kernelHeader(kernel, catalog), notice);
  return { node, title: `${kernel.name.short} ${kernel.target}`, follow: () => node.querySelector("h1")?.focus() };
}

/** @param {KernelModel} model */
function heatChoice(model) {
  const options = [
    new Option("samples, where warps waited", "samples"),
    new Option("charged to their cause", "charged"),
  ];
  const choice = element("select", { id: "heat-kind", "aria-label": "Heat" }, ...options);
  choice.addEventListener("input", () => {
    model.heatKind = choice.value === "charged" ? "charged" : "samples";
    model.tell("heat");
  });
  return choice;
}

/** @param {Kernel} kernel @param {import("../catalog.js").Catalog} catalog @returns {Promise<PageScreen>} */
export async function kernelScreen(kernel, catalog) {
  if (!kernel.has_code) return screenWithoutCode(kernel, catalog);
  const code = await loadPart("code", kernel.number);
  if (code.sass.length === 0) throw new Error(`${kernel.name.short} has no instructions.`);
  const model = new KernelModel(kernel, code);
  const [listing, source, ptx, graph, panels] = [
    new Listing(model),
    sourceText(model),
    ptxText(model),
    new Graph(model),
    new Panels(model),
  ];

  const hasText = code.source.some(([, , text]) => text !== null);
  const noText = catalog.index.has_source ? "The files are not under --source-root." : "For the text, add --source.";
  const foldButtons = [
    button("Fold", () => graph.foldAll(true), { class: "small" }),
    button("Unfold", () => graph.foldAll(false), { class: "small" }),
  ];
  const row = paneRow([
    {
      name: "Source",
      note: [span("dim", !hasText && noText)],
      content: [source.pane.node],
      lack: code.source.length === 0 && "There is no line information. Build with -lineinfo.",
      isUsual: hasText || innerWidth >= MEDIUM_WINDOW,
    },
    {
      name: "PTX",
      note: [span("dim", code.unlinked_ptx && `For ${code.unlinked_ptx}. To link it, build with -lineinfo.`)],
      content: [ptx.pane.node],
      lack: code.ptx.length === 0 && "The binary has no PTX for this kernel.",
      isUsual: innerWidth >= (hasText ? WIDE_WINDOW : MEDIUM_WINDOW),
    },
    {
      name: "SASS",
      note: [span("dim", "address, live registers"), model.samples > 0 && heatChoice(model)],
      content: [listing.pane.node, listing.details],
      isUsual: true,
    },
    { name: "Graph", note: foldButtons, content: [graph.node], isUsual: !hasText || innerWidth >= MEDIUM_WINDOW },
  ]);
  row.node.querySelector("[data-pane=Source]")?.classList.toggle("textless", !hasText);
  const toolbar = new Toolbar(model, [listing.pane, source.pane, ptx.pane], (pane) => {
    const section = pane.node.parentElement;
    if (section?.hidden) row.show(section.dataset.pane ?? "", true);
  });

  if (catalog.index.max_instructions !== null && kernel.findings === null) {
    panels.withoutFindings(
      "This kernel was not analysed. Raise --max-analysed, or open it with",
      catalog.commandFor("view", kernel),
    );
  } else {
    loadPart("findings", kernel.number).then(
      (findings) => model.addFindings(findings),
      (error) => panels.withoutFindings(causeOf(error)),
    );
  }

  const missing = element("p", { id: "missing", class: "notice", role: "alert", hidden: true });
  const node = element(
    "main",
    { id: "kernel", class: "full" },
    kernelHeader(kernel, catalog),
    messageList(code.errors, "bad"),
    missing,
    element(
      "div",
      { class: "bar" },
      toolbar.search,
      toolbar.status,
      toolbar.steppers,
      span("grow"),
      row.toggles,
      keysButton(KERNEL_KEYS),
    ),
    kernelStrip(model),
    element("div", { id: "work" }, row.node, splitter("y"), panels.node),
  );
  const follow = () => {
    const [at, to] = [field("at"), field("to") ?? field("at")];
    const [index, anchor] = [at, to].map((text) =>
      text === null ? 0 : /^[0-9a-f]+$/i.test(text) ? model.indexOf(Number.parseInt(text, 16)) : -1,
    );
    [missing.hidden, missing.textContent] = [
      index >= 0 && anchor >= 0,
      `This kernel has no instruction at ${index < 0 ? at : to}.`,
    ];
    model.choose(Math.max(0, index), { anchor: Math.max(0, index < 0 || anchor < 0 ? index : anchor) });
    listing.pane.node.focus({ preventScroll: true });
  };
  const press = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "r" || event.ctrlKey || event.metaKey) return toolbar.press(event);
    listing.pinNextRegister();
    return true;
  };
  return { node, title: `${kernel.name.short} ${kernel.target}`, follow, press };
}
