import { button, element, fill } from "./dom.js";
import { grouped } from "./words.js";

const PAGE_ROWS = 100;

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => Child} show
 * @property {(item: Item) => string | number} [key] Without one, it cannot be sorted by.
 * @property {string} [style]
 */

/** A table that can be sorted, and makes its rows a hundred at a time. @template Item */
export class Table {
  /** @param {string} id @param {Column<Item>[]} columns @param {(order: string) => void} [onSort] */
  constructor(id, columns, onSort = () => {}) {
    this.columns = columns;
    /** @type {Item[]} */
    this.items = [];
    /** @type {Item[]} */
    this.sorted = [];
    /** A column's title, after a minus if it descends. */
    this.order = "";
    this.headings = columns.map(({ title, key, style }) => {
      const sort = () => {
        const [first, second] = style === "number" ? [`-${title}`, title] : [title, `-${title}`];
        this.order = this.order === first ? second : first;
        this.show(this.items);
        onSort(this.order);
      };
      return element("th", { class: style === "number" && style }, key ? button(title, sort) : title);
    });
    this.body = element("tbody");
    this.more = button("", () => this.extend(PAGE_ROWS), { class: "more", hidden: true });
    const table = element("table", { id }, element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    this.node = element("div", { class: "scroll" }, table, this.more);
  }

  /** @param {Item[]} items @param {boolean} keepsLength */
  show(items, keepsLength = false) {
    const [sign, title] = this.order.startsWith("-") ? [-1, this.order.slice(1)] : [1, this.order];
    const column = this.columns.find((candidate) => candidate.title === title);
    this.headings.forEach((heading, index) => {
      heading.ariaSort = this.columns[index] === column ? (sign > 0 ? "ascending" : "descending") : null;
    });
    const keyed = items.map((item) => ({ item, key: column?.key?.(item) ?? 0 }));
    keyed.sort((a, b) => sign * (a.key < b.key ? -1 : Number(a.key > b.key)));
    [this.items, this.sorted] = [items, keyed.map(({ item }) => item)];
    const length = Math.max(PAGE_ROWS, keepsLength ? this.body.rows.length : 0);
    fill(this.body, []);
    this.extend(length);
  }

  /** @param {number} length */
  extend(length) {
    for (const item of this.sorted.slice(this.body.rows.length, this.body.rows.length + length)) {
      this.body.append(
        element("tr", {}, ...this.columns.map(({ show, style }) => element("td", { class: style }, show(item)))),
      );
    }
    const left = this.sorted.length - this.body.rows.length;
    [this.more.hidden, this.more.textContent] = [left === 0, `Show more (${grouped(left)} left)`];
  }
}
