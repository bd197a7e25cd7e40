import { closest, copyText, element } from "./dom.js";
import { count } from "./words.js";

export const ROW_HEIGHT = 18;
const SPARE_ROWS = 10;

/**
 * @typedef {object} PaneRows
 * @property {(row: number) => Child[]} render
 * @property {(row: number) => string} text As it is copied and searched.
 * @property {(row: number) => string} style Its classes, which may change while it is in sight.
 * @property {() => void} moved The user has moved the cursor.
 * @property {(row: number) => void} enter
 * @property {(first: number, end: number) => void} [drawn]
 */

/** Text of any length, with a cursor and a selection of lines. Only the rows in sight exist. */
export class Pane {
  /** @param {string} id @param {string} label @param {PaneRows} rows */
  constructor(id, label, rows) {
    this.rows = rows;
    this.length = 0;
    this.cursor = -1;
    /** The other end of the selection. */
    this.anchor = -1;
    /** @type {Set<number>} */
    this.matches = new Set();
    /** @type {Map<number, HTMLElement>} */
    this.shown = new Map();
    this.sheet = element("div", { class: "sheet" });
    this.node = element(
      "div",
      { id, class: "pane", role: "listbox", tabindex: 0, "aria-label": label, "aria-multiselectable": "true" },
      this.sheet,
    );
    this.node.addEventListener("scroll", () => this.draw());
    this.node.addEventListener("keydown", (event) => this.press(event) && event.preventDefault());
    this.node.addEventListener("mousedown", (event) => this.startDrag(event));
    let wasHidden = true;
    new ResizeObserver(() => {
      // A pane without a size could not scroll to its cursor.
      if (wasHidden) this.reveal();
      wasHidden = this.node.clientHeight === 0;
      this.draw();
    }).observe(this.node);
  }

  /** Forgets how the rows looked. @param {number} length */
  reset(length = this.length) {
    this.length = length;
    this.sheet.style.height = `${length * ROW_HEIGHT}px`;
    for (const row of this.shown.values()) row.remove();
    this.shown.clear();
    this.draw();
  }

  /** @param {number} cursor @param {number} anchor */
  place(cursor, anchor = cursor) {
    [this.cursor, this.anchor] = [cursor, anchor];
    this.reveal();
    this.draw();
  }

  /** @param {number} row @param {boolean} extending */
  move(row, extending = false) {
    const cursor = Math.max(0, Math.min(this.length - 1, row));
    this.place(cursor, extending && this.anchor >= 0 ? this.anchor : cursor);
    this.rows.moved();
  }

  reveal() {
    if (this.cursor < 0) return;
    const [{ scrollTop, clientHeight }, top] = [this.node, this.cursor * ROW_HEIGHT];
    const isNear = top >= scrollTop - 2 * ROW_HEIGHT && top <= scrollTop + clientHeight + ROW_HEIGHT;
    const nearest = Math.max(Math.min(scrollTop, top), top + ROW_HEIGHT - clientHeight);
    this.node.scrollTop = isNear ? nearest : top - clientHeight / 3;
  }

  /** @returns {[first: number, last: number]} */
  selection() {
    return [Math.min(this.cursor, this.anchor), Math.max(this.cursor, this.anchor)];
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const [isCommand, page] = [event.ctrlKey || event.metaKey, Math.floor(this.node.clientHeight / ROW_HEIGHT) - 1];
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: this.length, Home: -this.length };
    const step = steps[event.key];
    if (step) this.move(this.cursor + step, event.shiftKey);
    else if (event.key === "Enter" && this.cursor >= 0) this.rows.enter(this.cursor);
    else if (isCommand && event.key === "a") [this.anchor, this.cursor] = [0, this.length - 1];
    else if (isCommand && event.key === "c") return this.copy();
    else return false;
    this.draw();
    return true;
  }

  /** Words that are selected within one line are left to the browser. */
  copy() {
    const [first, last] = this.selection();
    if (first < 0 || (first === last && getSelection()?.toString())) return false;
    const lines = Array.from({ length: last - first + 1 }, (_, offset) => `${this.rows.text(first + offset)}\n`);
    copyText(lines.join(""), count(lines.length, "line"));
    return true;
  }

  /** @param {MouseEvent} event */
  startDrag(event) {
    if (event.button !== 0 || !closest(event, ".row")) return;
    const rowAt = (/** @type {MouseEvent} */ { clientY }) =>
      Math.floor((clientY - this.sheet.getBoundingClientRect().top) / ROW_HEIGHT);
    const row = rowAt(event);
    if (event.shiftKey) event.preventDefault();
    this.node.focus({ preventScroll: true });
    this.move(row, event.shiftKey);
    if (event.detail === 2) {
      this.rows.enter(row);
      return;
    }
    const drag = new AbortController();
    const extend = (/** @type {MouseEvent} */ moved) => rowAt(moved) !== this.cursor && this.move(rowAt(moved), true);
    addEventListener("mousemove", extend, { signal: drag.signal });
    addEventListener("mouseup", () => drag.abort(), { signal: drag.signal });
  }

  draw() {
    const first = Math.max(0, Math.floor(this.node.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(this.length, first + Math.ceil(this.node.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
    for (const [index, row] of this.shown) {
      if (index >= first && index < end) continue;
      row.remove();
      this.shown.delete(index);
    }
    const [from, to] = this.selection();
    for (let index = end - 1; index >= first; index--) {
      const row = this.shown.get(index) ?? this.create(index);
      row.className = `row ${this.rows.style(index)}${this.matches.has(index) ? " match" : ""}`;
      row.ariaSelected = String(index >= from && index <= to);
    }
    this.node.classList.toggle("whole-lines", from !== to);
    this.node.setAttribute("aria-activedescendant", `${this.node.id}-${this.cursor}`);
    this.rows.drawn?.(first, end);
  }

  /** @param {number} index */
  create(index) {
    const attributes = {
      id: `${this.node.id}-${index}`,
      role: "option",
      "data-row": index,
      style: `top:${index * ROW_HEIGHT}px`,
    };
    const row = element("div", attributes, ...this.rows.render(index));
    this.sheet.insertBefore(row, this.shown.get(index + 1) ?? null);
    this.shown.set(index, row);
    return row;
  }

  /** The rows that contain some text, in any case and with any spacing. @param {string} wanted */
  search(wanted) {
    const plain = (/** @type {string} */ text) => text.toLowerCase().replace(/\s+/g, " ");
    const words = plain(wanted);
    this.matches = new Set();
    for (let row = 0; words && row < this.length; row++)
      if (plain(this.rows.text(row)).includes(words)) this.matches.add(row);
    this.draw();
    return [...this.matches];
  }
}
