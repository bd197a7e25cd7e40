import { causeOf, loadPart } from "./parts.js";
import { shellWord } from "./words.js";

const PAUSE_BETWEEN_BATCHES = 100;

/** All kernels. A server sends them as it reads them. */
export class Catalog extends EventTarget {
  /** @param {Index} index */
  constructor(index) {
    super();
    this.index = index;
    /** @type {Kernel[]} */
    this.kernels = [];
    /** @type {KernelName[]} */
    this.names = [];
    /** @type {Map<string, Kernel[]>} */
    this.byId = new Map();
    this.cubinsRead = 0;
    this.isComplete = false;
    /** @type {string[]} */
    this.errors = [];
    /** @type {string[]} */
    this.notes = [];
    /** @type {Promise<Profile> | undefined} */
    this.summary = undefined;
    this.read();
  }

  async read() {
    while (!this.isComplete) {
      try {
        this.add(await loadPart("kernels", this.kernels.length));
      } catch (error) {
        [this.isComplete, this.errors] = [true, [causeOf(error)]];
      }
      this.dispatchEvent(new Event("change"));
      await new Promise((resume) => setTimeout(resume, PAUSE_BETWEEN_BATCHES));
    }
  }

  /** @param {Batch} batch */
  add({ names, kernels, cubins_read, end }) {
    for (const name of names) this.names.push(name);
    for (const row of kernels) {
      const name = this.names[row.name_index];
      const namesakes = this.byId.get(name.id) ?? [];
      const copy = 1 + (namesakes.findLast((other) => other.target === row.target)?.copy ?? 0);
      const kernel = Object.assign(row, { number: this.kernels.length, name, copy });
      this.kernels.push(kernel);
      namesakes.push(kernel);
      this.byId.set(name.id, namesakes);
    }
    this.cubinsRead = cubins_read;
    if (!end) return;
    for (const [index, short] of end.short_names.entries()) this.names[index].short = short;
    [this.isComplete, this.errors, this.notes] = [true, end.errors, end.notes];
  }

  /** Waits until `pick` finds one, or all are known.
   * @param {() => Kernel | undefined} pick @returns {Promise<Kernel | undefined>} */
  async waitFor(pick) {
    while (!pick() && !this.isComplete)
      await new Promise((resume) => this.addEventListener("change", resume, { once: true }));
    return pick();
  }

  /** The code of one of the profile's kernels: that which the file holds itself, if it does.
   * @param {number} number @param {string} file */
  ranAs(number, file) {
    const all = this.kernels.filter((kernel) => kernel.profiled?.[0] === number);
    const own = all.filter((kernel) => kernel.file.startsWith(`${file}: `));
    const candidates = own.length > 0 ? own : all;
    return candidates.sort((a, b) => (b.profiled?.[1] ?? 0) - (a.profiled?.[1] ?? 0)).at(0);
  }

  profile() {
    this.summary ??= loadPart("profile");
    return this.summary;
  }

  /** A command line for one kernel. @param {string} command @param {Kernel} kernel */
  commandFor(command, kernel) {
    return `cudump ${command} ${this.index.inputs.map(shellWord).join(" ")} -k ${kernel.name.id} --arch ${kernel.target}`;
  }
}

/** The same in every build, unlike its number. @param {Kernel} kernel */
export const placeOf = (kernel) => ({
  kernel: kernel.name.id,
  target: kernel.target,
  copy: kernel.copy > 1 ? kernel.copy : null,
});

/** @param {Kernel} kernel */
export const spilledBytes = ({ spills, subroutine_spills }) =>
  spills[0] + spills[1] + subroutine_spills[0] + subroutine_spills[1];

/** @param {Kernel} kernel */
export const occupancyOf = ({ occupancy }) =>
  occupancy ? Math.round((100 * occupancy.warps) / occupancy.max_warps) : -1;

/** @param {Kernel} kernel */
export function describeOccupancy(kernel) {
  if (!kernel.occupancy) return "";
  const limits = occupancyOf(kernel) < 100 ? ` (${kernel.occupancy.limited_by.join(", ").replaceAll("_", " ")})` : "";
  return `${kernel.occupancy.is_upper_bound ? "≤" : ""}${occupancyOf(kernel)}%${limits}`;
}

/** @param {Kernel} kernel @param {number} classes */
export function describeMix({ mix, instructions }, classes) {
  return mix
    .slice(0, classes)
    .map(([kind, some]) => `${Math.floor((100 * some) / instructions)}% ${kind}`)
    .join(", ");
}
