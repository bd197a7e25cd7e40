import { amend, go } from "../address.js";
import { placeOf } from "../catalog.js";
import { bisect, hex } from "../words.js";

/** @typedef {"cursor" | "register" | "findings" | "heat"} Aspect */

/** One kernel's code, and what the user has picked in it. The panes follow this, and know nothing of each other. */
export class KernelModel {
  /** @param {Kernel} kernel @param {Code} code */
  constructor(kernel, code) {
    this.kernel = kernel;
    this.code = code;
    /** Instructions, by their indices. */
    this.current = 0;
    this.anchor = 0;
    /** Those of the source or PTX line that was picked, or else the current one. */
    this.linked = [0];
    /** The pane in which it was picked, which has moved its own cursor. @type {object | null} */
    this.origin = null;
    /** @type {string | null} */
    this.pointedRegister = null;
    /** @type {string | null} */
    this.pinnedRegister = null;
    /** @type {Findings | null} */
    this.findings = null;
    /** @type {Map<number, Finding[]>} */
    this.findingsAt = new Map();
    this.samples = code.sass.reduce((sum, { measured }) => sum + (measured?.samples ?? 0), 0);
    /** @type {"samples" | "charged"} */
    this.heatKind = "samples";
    /** @type {[Aspect, () => void][]} */
    this.listeners = [];
  }

  /** @param {Aspect} aspect @param {() => void} listener */
  on(aspect, listener) {
    this.listeners.push([aspect, listener]);
  }

  /** @param {Aspect} changed */
  tell(changed) {
    for (const [aspect, listener] of this.listeners) if (aspect === changed) listener();
  }

  /** @param {number} index @param {{ anchor?: number, linked?: number[], origin?: object }} more */
  choose(index, { anchor = index, linked = [index], origin } = {}) {
    [this.current, this.anchor, this.linked, this.origin] = [index, anchor, linked, origin ?? null];
    const { sass } = this.code;
    amend({ at: hex(sass[index].address), to: anchor === index ? null : hex(sass[anchor].address) });
    this.tell("cursor");
  }

  /** Back returns from it. @param {number} index */
  jump(index) {
    go({ ...placeOf(this.kernel), at: hex(this.code.sass[index].address) });
  }

  /** -1 if no instruction starts there. @param {number} address */
  indexOf(address) {
    const { sass } = this.code;
    const index = bisect(sass.length, (at) => sass[at].address >= address);
    return sass[index]?.address === address ? index : -1;
  }

  /** @param {number} index */
  blockOf(index) {
    const { blocks } = this.code;
    return bisect(blocks.length, (at) => blocks[at].start > index) - 1;
  }

  /** The loops around an instruction that do not only wait, the innermost first. @param {number} index */
  loopsAround(index) {
    const { blocks, loops } = this.code;
    const around = [];
    for (let loop = blocks[this.blockOf(index)]?.loop ?? null; loop !== null; loop = loops[loop].parent) {
      if (!loops[loop].only_waits) around.push(loop);
    }
    return around;
  }

  /** @param {Loop} loop */
  startOf(loop) {
    return this.code.blocks[loop.header]?.start ?? 0;
  }

  /** @param {(instruction: Instruction, index: number) => unknown} holds */
  where(holds) {
    const found = [];
    for (const [index, instruction] of this.code.sass.entries()) if (holds(instruction, index)) found.push(index);
    return found;
  }

  /** @param {number} index */
  heat(index) {
    return this.code.sass[index].measured?.[this.heatKind] ?? 0;
  }

  /** @param {Findings} findings */
  addFindings(findings) {
    this.findings = findings;
    for (const finding of findings.findings) {
      for (const index of finding.addresses.map((address) => this.indexOf(address)).filter((found) => found >= 0)) {
        this.findingsAt.set(index, [...(this.findingsAt.get(index) ?? []), finding]);
      }
    }
    this.tell("findings");
  }

  /** The findings of which this is the main instruction. @param {number} index */
  mainFindingsAt(index) {
    return (this.findingsAt.get(index) ?? []).filter(
      (finding) => finding.addresses[0] === this.code.sass[index].address,
    );
  }

  get register() {
    return this.pointedRegister ?? this.pinnedRegister;
  }
}

/** @param {string} registers As an instruction lists them. @param {string | null} register */
export const hasRegister = (registers, register) => register !== null && ` ${registers} `.includes(` ${register} `);
