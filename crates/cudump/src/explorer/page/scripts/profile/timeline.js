import { element, span, tooltip } from "../dom.js";
import { cut, duration } from "../words.js";
import { colourOf, drawLane, LANE_HEIGHT, RULER_HEIGHT, stackTracks, TITLE_WIDTH, ticksOf } from "./tracks.js";

const SHORTEST_WINDOW = 20;
const KEY_ZOOM = 1.6;
/** In pixels: how far a click may slip, and miss a thin event. */
const SLACK = 3;

/** @typedef {{ lane: import("./tracks.js").Lane, index: number }} Moment */

/** A canvas of tracks that zooms and pans. */
export class Timeline {
  /**
   * @param {Recording} recording @param {string[]} names For each label.
   * @param {{ chosen: (moment: Moment) => void, opened: (moment: Moment) => void, moved: (from: number, until: number) => void }} tell
   */
  constructor(recording, names, tell) {
    this.recording = recording;
    this.names = names;
    this.tell = tell;
    this.stack = stackTracks(recording);
    this.from = 0;
    this.until = Math.max(SHORTEST_WINDOW, recording.end_ns);
    /** @type {Moment | null} */
    this.chosen = null;
    /** The call and the work that belong together. @type {Moment[]} */
    this.related = [];
    /** The label of the kernel whose launches stand out. @type {((label: EventLabel) => boolean) | null} */
    this.spotlight = null;
    /** @type {string[]} */
    this.colours = [];
    this.frame = 0;
    this.canvas = element("canvas");
    const spacer = element("div", { style: `height:${this.stack.height + RULER_HEIGHT}px` }, this.canvas);
    this.node = element(
      "div",
      { id: "timeline", class: "scroll", tabindex: 0, role: "application", "aria-label": "Timeline" },
      spacer,
    );
    this.node.addEventListener("scroll", () => this.redraw());
    this.node.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    this.canvas.addEventListener("mousedown", (event) => this.startDrag(event));
    this.canvas.addEventListener("mousemove", (event) => this.point(event));
    this.canvas.addEventListener("mouseleave", () => tooltip(null));
    this.canvas.addEventListener("dblclick", () => this.chosen && tell.opened(this.chosen));
    this.scheme = matchMedia("(prefers-color-scheme: dark)");
    this.scheme.addEventListener("change", () => this.recolour());
    this.recolour();
    new ResizeObserver(() => this.redraw()).observe(this.node);
  }

  recolour() {
    const faded = this.scheme.matches ? "#30363d" : "#dde2e7";
    this.colours = this.recording.labels.map((label) =>
      this.spotlight?.(label) === false ? faded : colourOf(label, this.scheme.matches),
    );
    this.redraw();
  }

  /** @returns {import("./tracks.js").TimeWindow} */
  get window() {
    const width = Math.max(1, this.node.clientWidth - TITLE_WIDTH);
    return { from: this.from, until: this.until, width, scale: width / (this.until - this.from) };
  }

  /** @param {number} from @param {number} until */
  show(from, until) {
    const end = Math.max(SHORTEST_WINDOW, this.recording.end_ns);
    const length = Math.max(SHORTEST_WINDOW, Math.min(end, until - from));
    this.from = Math.max(0, Math.min(end - length, from));
    this.until = this.from + length;
    this.tell.moved(this.from, this.until);
    this.redraw();
  }

  /** @param {number} factor @param {number} time It stays where it is. */
  zoom(factor, time) {
    const allowed = Math.max(factor, SHORTEST_WINDOW / (this.until - this.from));
    this.show(time - (time - this.from) * allowed, time + (this.until - time) * allowed);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.from + pixels / this.window.scale, this.until + pixels / this.window.scale);
  }

  /** @param {number} start @param {number} length */
  frameSpan(start, length) {
    this.show(start - length, start + 2 * length);
  }

  /** @param {MouseEvent} event */
  timeAt({ clientX }) {
    return this.from + (clientX - this.canvas.getBoundingClientRect().left - TITLE_WIDTH) / this.window.scale;
  }

  /** @param {MouseEvent} event @returns {Moment | null} */
  momentAt(event) {
    const [time, y] = [this.timeAt(event), event.clientY - this.canvas.getBoundingClientRect().top - RULER_HEIGHT];
    const lane = this.stack.lanes.find(
      ({ top }) => y + this.node.scrollTop >= top && y + this.node.scrollTop < top + LANE_HEIGHT,
    );
    if (!lane || y < 0 || time < this.from) return null;
    const index = lane.nearest(time);
    return Math.max(lane.starts[index] - time, time - lane.ends[index]) * this.window.scale <= SLACK
      ? { lane, index }
      : null;
  }

  /** @param {Moment} moment */
  choose(moment) {
    const { lane, index } = moment;
    const call = lane.calls[index];
    const partnerIn = (/** @type {Moment["lane"]} */ other) => ({
      lane: other,
      index: other === lane ? -1 : other.calls.indexOf(call),
    });
    [this.chosen, this.related] = [
      moment,
      call ? this.stack.lanes.map(partnerIn).filter((partner) => partner.index >= 0) : [],
    ];
    const [length, room] = [this.until - this.from, this.node.clientHeight - RULER_HEIGHT - LANE_HEIGHT];
    if (lane.ends[index] < this.from || lane.starts[index] > this.until)
      this.show(lane.starts[index] - length / 2, lane.starts[index] + length / 2);
    this.node.scrollTop = Math.max(Math.min(this.node.scrollTop, lane.top - LANE_HEIGHT), lane.top - room);
    this.tell.chosen(moment);
    this.redraw();
  }

  /** Over the titles, the wheel scrolls as it does anywhere. @param {WheelEvent} event */
  turnWheel(event) {
    if (this.timeAt(event) < this.from) return;
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LANE_HEIGHT;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.pan(unit * (event.deltaX || event.deltaY));
    else this.zoom(Math.exp((unit * event.deltaY) / (event.ctrlKey ? 100 : 400)), this.timeAt(event));
  }

  /** @param {MouseEvent} event */
  startDrag(event) {
    if (event.button !== 0) return;
    const drag = new AbortController();
    let [last, isDragged] = [event, false];
    const move = (/** @type {MouseEvent} */ moved) => {
      isDragged ||= Math.hypot(moved.clientX - event.clientX, moved.clientY - event.clientY) > SLACK;
      if (!isDragged) return;
      this.pan(last.clientX - moved.clientX);
      this.node.scrollTop += last.clientY - moved.clientY;
      last = moved;
    };
    const end = () => {
      drag.abort();
      const moment = !isDragged && this.momentAt(event);
      if (moment) this.choose(moment);
    };
    addEventListener("mousemove", move, { signal: drag.signal });
    addEventListener("mouseup", end, { signal: drag.signal });
  }

  /** @param {MouseEvent} event */
  point(event) {
    const moment = event.buttons ? null : this.momentAt(event);
    if (!moment) return tooltip(null);
    const { lane, index } = moment;
    const { details } = this.recording.labels[lane.labels[index]];
    tooltip(
      event,
      element("b", {}, cut(this.names[lane.labels[index]], 200)),
      ` ${duration(lane.ends[index] - lane.starts[index])} `,
      span("dim", details),
    );
  }

  /** @param {string} key */
  press(key) {
    const [{ lanes }, { chosen }] = [this.stack, this];
    const middleOf = (/** @type {Moment} */ { lane, index }) => (lane.starts[index] + lane.ends[index]) / 2;
    const isInSight = chosen && middleOf(chosen) >= this.from && middleOf(chosen) <= this.until;
    const time = isInSight ? middleOf(chosen) : (this.from + this.until) / 2;
    const [across, along] = [
      ["ArrowUp", "", "ArrowDown"].indexOf(key) - 1,
      ["ArrowLeft", "", "ArrowRight"].indexOf(key) - 1,
    ];
    if (["+", "=", "w"].includes(key)) this.zoom(1 / KEY_ZOOM, time);
    else if (["-", "s"].includes(key)) this.zoom(KEY_ZOOM, time);
    else if (key === "a" || key === "d") this.pan(((key === "a" ? -1 : 1) * this.window.width) / 5);
    else if (key === "0") this.show(0, Infinity);
    else if (key === "f" && chosen)
      this.frameSpan(
        chosen.lane.starts[chosen.index],
        chosen.lane.ends[chosen.index] - chosen.lane.starts[chosen.index],
      );
    else if (key === "Enter" && chosen) this.tell.opened(chosen);
    else if (Math.abs(along) === 1 && chosen)
      this.choose({ lane: chosen.lane, index: Math.max(0, Math.min(chosen.lane.length - 1, chosen.index + along)) });
    else if ((Math.abs(across) === 1 || Math.abs(along) === 1) && lanes.length) {
      const lane = lanes[chosen ? Math.max(0, Math.min(lanes.length - 1, lanes.indexOf(chosen.lane) + across)) : 0];
      this.choose({ lane, index: lane.nearest(time) });
    } else return false;
    return true;
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const [{ clientWidth, clientHeight, scrollTop }, { canvas, window }] = [this.node, this];
    const [pen, theme] = [canvas.getContext("2d"), getComputedStyle(this.node)];
    if (!pen || clientWidth === 0) return;
    const [ink, dim, border, panel, accent] = ["--text", "--dim", "--border", "--panel", "--accent"].map((name) =>
      theme.getPropertyValue(name),
    );
    const height = Math.min(clientHeight, this.stack.height + RULER_HEIGHT);
    [canvas.width, canvas.height, canvas.style.height] = [
      clientWidth * devicePixelRatio,
      height * devicePixelRatio,
      `${height}px`,
    ];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = '11px "DejaVu Sans Mono", Menlo, Consolas, monospace';
    const yOf = (/** @type {{ top: number }} */ { top }) => RULER_HEIGHT + top - scrollTop;
    const isShown = (/** @type {{ top: number }} */ row) => yOf(row) > 0 && yOf(row) < height;
    /** @type {(colour: string, text: string, x: number, y: number) => void} */
    const write = (colour, text, x, y) => {
      pen.fillStyle = colour;
      pen.fillText(text, x, y);
    };
    const ticks = ticksOf(window);
    pen.fillStyle = border;
    for (const { x } of ticks) pen.fillRect(Math.round(x), 0, 0.5, height);
    for (const lane of this.stack.lanes.filter(isShown)) {
      write(dim, cut(lane.title, 19), 16, yOf(lane) + 13);
      drawLane(pen, lane, yOf(lane), window, { colours: this.colours, names: this.names, ink });
    }
    for (const heading of this.stack.headings.filter(isShown)) {
      pen.fillStyle = panel;
      pen.fillRect(0, yOf(heading), clientWidth, LANE_HEIGHT);
      write(ink, heading.text, 6, yOf(heading) + 14);
    }
    const xOf = (/** @type {number} */ time) =>
      TITLE_WIDTH + Math.max(0, Math.min(window.width + 2, (time - this.from) * window.scale));
    for (const { lane, index } of this.chosen ? [this.chosen, ...this.related] : []) {
      if (!this.chosen || lane.ends[index] < this.from) continue;
      const [left, right] = [xOf(lane.starts[index]), xOf(lane.ends[index])];
      [pen.strokeStyle, pen.lineWidth] = [lane === this.chosen.lane ? ink : accent, 1.5];
      pen.strokeRect(left, yOf(lane), Math.max(1, right - left), LANE_HEIGHT - 2);
      pen.beginPath();
      pen.moveTo(left, yOf(lane) + LANE_HEIGHT / 2);
      pen.lineTo(xOf(this.chosen.lane.starts[this.chosen.index]), yOf(this.chosen.lane) + LANE_HEIGHT / 2);
      pen.stroke();
    }
    pen.fillStyle = panel;
    pen.fillRect(0, 0, clientWidth, RULER_HEIGHT - 2);
    write(ink, `${duration(this.until - this.from)} shown`, 6, 15);
    for (const { x, text } of ticks) write(dim, text, x + 2, 15);
  }
}
