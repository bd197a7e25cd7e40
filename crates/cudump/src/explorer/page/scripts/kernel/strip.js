import { element, fill, shape, span } from "../dom.js";

/** The whole kernel at a glance: live registers, with loops, spills, findings and heat. @param {import("./model.js").KernelModel} model */
export function kernelStrip(model) {
  const { kernel, code } = model;
  const { sass } = code;
  const registers = Math.max(kernel.registers, ...kernel.reallocated_registers);
  const peak = sass.reduce((best, { live }, index) => (live > sass[best].live ? index : best), 0);
  const top = Math.max(registers, sass[peak].live, 1) * 1.1;
  const steps = sass.map(({ live }, index) => (live === sass[index - 1]?.live ? "" : `H${index}V${top - live}`));
  const ticks = (
    /** @type {number[]} */ indices,
    /** @type {number} */ y,
    /** @type {(index: number) => number} */ length,
  ) => indices.map((index) => `M${index + 0.5} ${y}v${length(index)}`).join("");
  const loops = code.blocks.map(({ start }, block) =>
    model.loopsAround(start).length
      ? `M${start} 0H${code.blocks[block + 1]?.start ?? sass.length}V${top}H${start}Z`
      : "",
  );
  const [cursor, findings, heat] = ["cursor", "findings", "samples"].map((style) => shape("path", { class: style }));
  const click = (/** @type {MouseEvent} */ { clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    model.choose(Math.max(0, Math.min(sass.length - 1, Math.floor((sass.length * (clientX - left)) / width))));
  };
  /** @type {SVGElement} */
  const plot = shape(
    "svg",
    {
      viewBox: `0 0 ${sass.length} ${top}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-labelledby": "pressure-note",
      click,
    },
    shape("path", { class: "loops", d: loops.join("") }),
    shape("path", { class: "live", d: `M0 ${top}${steps.join("")}H${sass.length}V${top}` }),
    shape("path", { class: "limit", d: `M0 ${top - registers}H${sass.length}` }),
    heat,
    shape("path", {
      class: "spills",
      d: ticks(
        model.where(({ spill }) => spill),
        top,
        () => -top / 5,
      ),
    }),
    findings,
    cursor,
  );
  const drawHeat = () => {
    const hot = model.where((_, index) => model.heat(index));
    const most = hot.reduce((hottest, index) => Math.max(hottest, model.heat(index)), 1);
    heat.setAttribute(
      "d",
      ticks(hot, top, (index) => (-top * model.heat(index)) / most),
    );
  };
  drawHeat();
  model.on("heat", drawHeat);
  model.on("cursor", () =>
    cursor.setAttribute(
      "d",
      ticks([model.current], 0, () => top),
    ),
  );
  model.on("findings", () =>
    findings.setAttribute(
      "d",
      ticks([...model.findingsAt.keys()], 0, () => top / 6),
    ),
  );

  const note = element("div", { id: "pressure-note" });
  const toPeak = element(
    "button",
    { type: "button", class: "link", click: () => model.choose(peak) },
    `At most ${sass[peak].live}`,
  );
  fill(note, [element("b", {}, "Live registers"), span(false, toPeak, `, of ${registers}`)]);
  return element(
    "div",
    {
      id: "strip",
      title: "Live registers along the kernel. Loops are shaded, spills red, findings amber and samples orange.",
    },
    note,
    plot,
  );
}
