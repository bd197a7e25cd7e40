import { bisect, cut, duration } from "../words.js";

export const [LANE_HEIGHT, TITLE_WIDTH, RULER_HEIGHT] = [20, 150, 24];
const CHARACTER_WIDTH = 6.7;
const TICK_SPACING = 130;

/** Events that do not overlap, in the order of their starts. */
export class Lane {
  /** @param {PackedLane} packed @param {string} title @param {number} top */
  constructor({ pauses, durations, labels, calls }, title, top) {
    this.title = title;
    this.top = top;
    this.length = labels.length;
    this.labels = Uint32Array.from(labels);
    this.calls = Uint32Array.from(calls);
    this.starts = new Float64Array(this.length);
    this.ends = new Float64Array(this.length);
    /** The time of all events before each, which tells at once how full a pixel is. */
    this.busy = new Float64Array(this.length + 1);
    for (let index = 0, time = 0; index < this.length; index++) {
      this.starts[index] = time + pauses[index];
      time += pauses[index] + durations[index];
      this.ends[index] = time;
      this.busy[index + 1] = this.busy[index] + durations[index];
    }
  }

  /** @param {number} time @param {number} low */
  firstEndingAfter(time, low = 0) {
    return bisect(this.length, (index) => this.ends[index] > time, low);
  }

  /** @param {number} time */
  nearest(time) {
    const next = Math.min(this.length - 1, this.firstEndingAfter(time));
    return next > 0 && time - this.ends[next - 1] < this.starts[next] - time ? next - 1 : next;
  }
}

/** Stacks the tracks, with a heading for each GPU and thread. @param {Recording} recording */
export function stackTracks({ tracks }) {
  /** @type {Lane[]} */
  const lanes = [];
  /** @type {{ text: string, top: number }[]} */
  const headings = [];
  let top = 0;
  for (const [index, { owner, title, lanes: packed }] of tracks.entries()) {
    if (owner !== tracks[index - 1]?.owner) {
      headings.push({ text: owner, top });
      top += LANE_HEIGHT + 2;
    }
    for (const [depth, lane] of packed.entries()) {
      lanes.push(new Lane(lane, depth ? "" : title, top));
      top += LANE_HEIGHT;
    }
    top += 4;
  }
  return { lanes, headings, height: top };
}

/** @param {EventLabel} label @param {boolean} isDark */
export function colourOf({ kind, name }, isDark) {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) % 1009;
  /** @type {Record<string, [hue: number, saturation: number] | undefined>} */
  const tones = {
    kernel: [170 + (hash % 130), 65],
    graph: [260, 65],
    copy: [name === "DtoH" ? 25 : 45, 85],
    gap: [0, 70],
    call: [100 + (hash % 50), 35],
  };
  const [hue, saturation] = tones[kind] ?? [hash % 360, 28];
  return `hsl(${hue} ${saturation}% ${isDark ? 34 : 74}%)`;
}

/** @typedef {{ from: number, until: number, scale: number, width: number }} TimeWindow */

/**
 * Events that share a pixel become one bar, as high as they fill it. So the work grows with the width, not with the events.
 * @param {CanvasRenderingContext2D} pen @param {Lane} lane @param {number} y @param {TimeWindow} window
 * @param {{ colours: string[], names: string[], ink: string }} look
 */
export function drawLane(pen, lane, y, { from, until, scale, width }, { colours, names, ink }) {
  const [{ starts, ends, busy, labels }, height] = [lane, LANE_HEIGHT - 2];
  for (let index = lane.firstEndingAfter(from - 1); index < lane.length && starts[index] <= until; ) {
    const left = Math.max(0, (starts[index] - from) * scale);
    const right = Math.min(width, (ends[index] - from) * scale);
    pen.fillStyle = colours[labels[index]];
    if (right - left >= 1) {
      pen.fillRect(TITLE_WIDTH + left, y, right - left - (right - left > 4 ? 0.75 : 0), height);
      const room = Math.floor((right - left - 6) / CHARACTER_WIDTH);
      pen.fillStyle = ink;
      if (room >= 3) pen.fillText(cut(names[labels[index]], room), TITLE_WIDTH + left + 3, y + 13);
      index++;
    } else {
      const next = Math.max(index + 1, lane.firstEndingAfter(from + (Math.floor(left) + 1) / scale, index));
      const filled = height * Math.min(1, 0.25 + 0.75 * (busy[next] - busy[index]) * scale);
      pen.fillRect(TITLE_WIDTH + Math.floor(left), y + height - filled, 1, filled);
      index = next;
    }
  }
}

/** @param {TimeWindow} window @returns {{ x: number, text: string }[]} */
export function ticksOf({ from, until, scale }) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, TICK_SPACING / scale)));
  const step = power * ([1, 2, 5].find((factor) => factor * power * scale >= TICK_SPACING) ?? 10);
  const digits = Math.min(15, Math.max(3, Math.ceil(Math.log10(until / step)) + 1));
  const ticks = [];
  for (let number = Math.ceil(from / step); number * step <= until && ticks.length < 100; number++) {
    ticks.push({ x: TITLE_WIDTH + (number * step - from) * scale, text: duration(number * step, digits) });
  }
  return ticks;
}
