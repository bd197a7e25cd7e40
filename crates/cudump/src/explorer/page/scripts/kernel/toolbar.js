import { announce, button, element, fill, span } from "../dom.js";
import { grouped, nextStop } from "../words.js";
import { hasRegister } from "./model.js";

const HOTTEST_STOPS = 50;

/** @typedef {{ key: string, title: string, stops: () => number[], isRanked?: boolean }} Landmark */

/** @param {import("./model.js").KernelModel} model @returns {Landmark[]} */
function landmarksOf(model) {
  const ascending = (/** @type {number[]} */ indices) => [...new Set(indices)].sort((a, b) => a - b);
  const spills = model.where(({ spill }) => spill);
  const inLoops = spills.filter((index) => model.loopsAround(index).length);
  const loops = ascending(model.code.loops.filter((loop) => !loop.only_waits).map((loop) => model.startOf(loop)));
  const hottest = () => model.where((_, index) => model.heat(index)).sort((a, b) => model.heat(b) - model.heat(a));
  const uses = () => model.where(({ reads, writes }) => hasRegister(`${reads} ${writes}`, model.pinnedRegister));
  return [
    { key: "h", title: "hot spot", stops: () => hottest().slice(0, HOTTEST_STOPS), isRanked: true },
    {
      key: "f",
      title: "finding",
      stops: () => ascending([...model.findingsAt.keys()].filter((index) => model.mainFindingsAt(index).length)),
    },
    { key: "l", title: "loop", stops: () => loops },
    { key: "s", title: "spill", stops: () => spills },
    { key: "i", title: "spill in a loop", stops: () => inLoops },
    { key: "u", title: "use", stops: uses },
  ];
}

/** Searches a kernel, and steps through its landmarks. */
export class Toolbar {
  /** @param {import("./model.js").KernelModel} model @param {import("../pane.js").Pane[]} panes @param {(pane: import("../pane.js").Pane) => void} reveal */
  constructor(model, panes, reveal) {
    this.model = model;
    this.panes = panes;
    this.reveal = reveal;
    /** @type {{ pane: import("../pane.js").Pane, row: number }[]} */
    this.matches = [];
    this.match = -1;
    /** From anywhere else, the way through the hot spots starts at the hottest. */
    this.lastRanked = -1;
    this.landmarks = landmarksOf(model);
    this.status = element("span", { id: "found", class: "dim", role: "status" });
    this.search = element("input", {
      type: "search",
      id: "find",
      placeholder: "Search the kernel (/)",
      "aria-label": "Search the kernel",
      spellcheck: "false",
    });
    this.search.addEventListener("input", () => {
      this.find();
      const next = this.matches.findIndex(({ pane, row }) => pane !== panes[0] || row >= pane.cursor);
      if (this.matches.length) this.showMatch(Math.max(0, next));
    });
    this.search.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.nextMatch(event.shiftKey ? -1 : 1);
      else if (event.key === "Escape") (this.matches[this.match]?.pane ?? panes[0]).node.focus();
      else return;
      event.preventDefault();
    });
    this.steppers = element("span", { id: "steppers" });
    let pinned = model.pinnedRegister;
    model.on("register", () => {
      if (pinned !== model.pinnedRegister) this.drawSteppers();
      pinned = model.pinnedRegister;
    });
    model.on("findings", () => {
      // They add rows, so the matches have moved.
      const shown = this.matches[this.match]?.pane;
      this.drawSteppers();
      this.find();
      const match = this.matches.findIndex(({ pane, row }) => pane === shown && row === pane.cursor);
      if (match >= 0) this.showMatch(match);
    });
    this.drawSteppers();
  }

  find() {
    this.matches = this.panes.flatMap((pane) => pane.search(this.search.value).map((row) => ({ pane, row })));
    this.match = -1;
    fill(this.status, [
      this.search.value && (this.matches.length ? `${grouped(this.matches.length)} found` : "no match"),
    ]);
  }

  /** @param {number} match */
  showMatch(match) {
    const { pane, row } = this.matches[match];
    this.match = match;
    this.reveal(pane);
    pane.move(row);
    fill(this.status, [`${grouped(match + 1)} of ${grouped(this.matches.length)}`]);
  }

  /** @param {number} direction */
  nextMatch(direction) {
    const { length } = this.matches;
    if (length) this.showMatch((Math.max(this.match, direction > 0 ? -1 : 0) + direction + length) % length);
  }

  /** @param {Landmark} landmark @param {number} direction */
  step({ title, stops, isRanked }, direction) {
    const [all, { current }] = [stops(), this.model];
    const byRank = () =>
      current === this.lastRanked ? all.at((all.indexOf(current) + direction) % all.length) : all[0];
    const next = isRanked ? byRank() : nextStop(all, current, direction);
    if (isRanked) this.lastRanked = next ?? -1;
    if (next !== undefined) this.model.choose(next);
    announce(
      next === undefined
        ? `There is no ${title}`
        : `${title} ${grouped(all.indexOf(next) + 1)} of ${grouped(all.length)}`,
    );
  }

  drawSteppers() {
    const stepper = (/** @type {Landmark} */ landmark) => {
      const { key, title } = landmark;
      const [name, number] = [key === "u" ? `use of ${this.model.pinnedRegister}` : title, landmark.stops().length];
      return (
        number > 0 &&
        span(
          "stepper",
          button("‹", () => this.step(landmark, -1), {
            "aria-label": `Previous ${name}`,
            title: `Previous (Shift+${key})`,
          }),
          button(`${name} ${landmark.isRanked ? "" : `(${grouped(number)}) `}›`, () => this.step(landmark, 1), {
            "aria-label": `Next ${name}`,
            title: `Next (${key})`,
          }),
        )
      );
    };
    fill(this.steppers, this.landmarks.map(stepper));
  }

  /** @param {KeyboardEvent} event */
  press({ key, shiftKey, ctrlKey, metaKey }) {
    const [direction, landmark] = [shiftKey ? -1 : 1, this.landmarks.find((one) => one.key === key.toLowerCase())];
    if (key === (ctrlKey || metaKey ? "f" : "/")) this.search.select();
    else if (ctrlKey || metaKey) return false;
    else if (key.toLowerCase() === "n") this.nextMatch(direction);
    else if (landmark) this.step(landmark, direction);
    else return false;
    return true;
  }
}
