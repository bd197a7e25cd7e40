
const ROW_HEIGHT = 18;

/** A list of any length, of which only the rows in sight exist. */
class Pane {
  /** `render` gives a row's contents. `choose` is called when the user moves to a row, and `enter` on Enter. */
  constructor(id, length, { render, choose, enter }) {
    Object.assign(this, { id, length, render, chosen: -1, linked: new Set() });
    this.rows = element("div", { style: `height:${length * ROW_HEIGHT}px` });
    const rowOf = (event) => Number(event.target.closest(".row")?.dataset.row ?? NaN);
    const keydown = (event) => {
      const page = Math.floor(this.node.clientHeight / ROW_HEIGHT);
      const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: length, Home: -length }[event.key];
      if (step) choose(Math.max(0, Math.min(length - 1, this.chosen + step)));
      else if (event.key === "Enter" && this.chosen >= 0) enter(this.chosen);
      else return;
      event.preventDefault();
    };
    this.node = element("div", {
      id, class: "pane", role: "listbox", tabindex: 0, "aria-labelledby": `${id}-title`, keydown,
      scroll: () => this.draw(),
      mousedown: (event) => rowOf(event) >= 0 && (event.detail === 2 ? enter : choose)(rowOf(event)),
    }, this.rows);
    byId(id).replaceWith(this.node);
    this.node.parentElement.classList.toggle("empty", length === 0);
    new ResizeObserver(() => this.draw()).observe(this.node);
  }

  /** Marks the rows that belong together, and brings the chosen one into sight. */
  mark(chosen, linked) {
    [this.chosen, this.linked] = [chosen, new Set(linked)];
    const { scrollTop, clientHeight } = this.node;
    const top = chosen * ROW_HEIGHT;
    const isNear = top >= scrollTop - ROW_HEIGHT && top <= scrollTop + clientHeight;
    const nearest = Math.max(Math.min(scrollTop, top), top + ROW_HEIGHT - clientHeight);
    if (chosen >= 0) this.node.scrollTop = isNear ? nearest : top - clientHeight / 3;
    this.node.setAttribute("aria-activedescendant", `${this.id}-${chosen}`);
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.node.scrollTop / ROW_HEIGHT) - 10);
    const end = Math.min(this.length, first + Math.ceil(this.node.clientHeight / ROW_HEIGHT) + 20);
    const row = (index) => element("div", {
      id: `${this.id}-${index}`, class: this.linked.has(index) ? "row linked" : "row", role: "option", "data-row": index,
      "aria-selected": String(index === this.chosen), style: `top:${index * ROW_HEIGHT}px`,
    }, ...this.render(index));
    this.rows.replaceChildren(...Array.from({ length: Math.max(0, end - first) }, (_, offset) => row(first + offset)));
  }
}
