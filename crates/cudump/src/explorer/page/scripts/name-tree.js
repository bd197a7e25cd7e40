import { button, copyText, element, showDialog } from "./dom.js";

const LONGEST_LEAF = 72;
const LEVELS_OPEN = 1;

/** `f<a, b<c>>(d)` has the outline `f<…>(…)`, and the lists `a`, `b<c>` and `d`. @param {string} text */
function splitName(text) {
  /** @type {string[][]} */
  const lists = [];
  let [outline, depth, start] = ["", 0, 0];
  for (const { 0: mark, index } of text.matchAll(/\(anonymous namespace\)|->|[<>(),]/g)) {
    if ("<(".includes(mark) && depth++ === 0) {
      outline += `${text.slice(start, index + 1)}…`;
      start = index + 1;
      lists.push([]);
    } else if (depth > 0 && (">)".includes(mark) ? --depth === 0 : mark === "," && depth === 1)) {
      lists[lists.length - 1].push(text.slice(start, index).trim());
      start = mark === "," ? index + 1 : index;
    }
  }
  return { outline: outline + text.slice(start), lists: depth === 0 ? lists : [] };
}

/** Each level is made when it is opened. @param {string} text @param {number} level @returns {HTMLElement} */
function nameBranch(text, level) {
  const { outline, lists } = splitName(text);
  if (lists.length === 0 || (level > 0 && text.length <= LONGEST_LEAF)) return element("div", {}, text);
  const branch = element("details", { open: level < LEVELS_OPEN }, element("summary", {}, outline));
  const grow = () => {
    if (!branch.open || branch.children.length > 1) return;
    const items = (/** @type {string[]} */ list) =>
      list.filter(Boolean).map((item) => element("li", {}, nameBranch(item, level + 1)));
    branch.append(...lists.map((list) => element("ol", { start: 0 }, ...items(list))));
  };
  branch.addEventListener("toggle", grow);
  grow();
  return branch;
}

/** @param {{ name: string, id: string, mangled?: string }} name */
export function showNameTree({ name, id, mangled }) {
  const copies = element(
    "div",
    { class: "bar" },
    button("Copy the name", () => copyText(name, "the name")),
    mangled !== undefined && button("Copy the symbol", () => copyText(mangled, "the symbol")),
    button(`Copy the ID ${id}`, () => copyText(id, "the ID")),
  );
  showDialog("Full name", copies, element("div", { id: "name-tree" }, nameBranch(name, 0)));
}
