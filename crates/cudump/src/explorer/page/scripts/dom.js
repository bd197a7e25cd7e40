/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>} Attributes */

/**
 * Children that are strings become text, and so never markup.
 * @template {Element} T
 * @param {T} node @param {Attributes} attributes @param {Child[]} children @returns {T}
 */
function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, /** @type {EventListener} */ (value));
    else if (value !== null && value !== undefined && value !== false) node.setAttribute(name, String(value));
  }
  fill(node, children);
  return node;
}

/** @param {Element} node @param {Child[]} children */
export function fill(node, children) {
  node.replaceChildren();
  for (const child of children) if (child) node.append(child);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children @returns {SVGElement} */
export function shape(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string | false | undefined} style @param {Child[]} children */
export function span(style, ...children) {
  return element("span", { class: style }, ...children);
}

/** @param {string} text @param {() => unknown} click @param {Attributes} attributes */
export function button(text, click, attributes = {}) {
  return element("button", { type: "button", click, ...attributes }, text);
}

/** @param {Event} event @param {string} selector @returns {HTMLElement | null} */
export function closest(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/** Says something briefly, also to a screen reader. @param {string} text */
export function announce(text) {
  document.getElementById("toast")?.remove();
  /** @type {HTMLElement} */
  const toast = element("div", { id: "toast", role: "status", animationend: () => toast.remove() }, text);
  (document.querySelector("dialog[open]") ?? document.body).append(toast);
}

/** @param {string} text @param {string} what */
export async function copyText(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    announce(`Copied ${what}`);
  } catch {
    announce("The browser refused to copy");
  }
}

/** @param {string} command */
export function commandToCopy(command) {
  return span(
    "command",
    element("code", {}, command),
    button("Copy", () => copyText(command, "the command")),
  );
}

/** Shows a note beside the pointer, or without children hides it. @param {MouseEvent | null} event @param {Child[]} children */
export function tooltip(event, ...children) {
  document.getElementById("tooltip")?.remove();
  if (!event || children.length === 0) return;
  const note = element("div", { id: "tooltip", role: "tooltip" }, ...children);
  document.body.append(note);
  const isLow = event.clientY + note.offsetHeight + 24 > innerHeight;
  note.style.left = `${Math.max(4, Math.min(event.clientX + 10, innerWidth - note.offsetWidth - 8))}px`;
  note.style.top = `${isLow ? event.clientY - note.offsetHeight - 12 : event.clientY + 18}px`;
}

/** @param {string} title @param {Child[]} children */
export function showDialog(title, ...children) {
  const bar = element(
    "div",
    { class: "bar" },
    element("h2", { class: "grow" }, title),
    button("Close", () => dialog.close()),
  );
  /** @type {HTMLDialogElement} */
  const dialog = element("dialog", { "aria-label": title, close: () => dialog.remove() }, bar, ...children);
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {[keys: string, meaning: string][]} keys */
export function keysButton(keys) {
  const row = (/** @type {[string, string]} */ [key, meaning]) =>
    element("tr", {}, element("td", {}, element("kbd", {}, key)), element("td", {}, meaning));
  return button("Keys", () => showDialog("Keys", element("table", {}, ...keys.map(row))), { class: "keys" });
}

/** @param {string[]} messages @param {string} style */
export function messageList(messages, style) {
  return (
    messages.length > 0 &&
    element("ul", { class: `messages ${style}` }, ...messages.map((text) => element("li", {}, text)))
  );
}
