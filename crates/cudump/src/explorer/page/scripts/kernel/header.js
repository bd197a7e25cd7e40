import { link } from "../address.js";
import { describeMix, describeOccupancy, placeOf } from "../catalog.js";
import { button, element } from "../dom.js";
import { showNameTree } from "../name-tree.js";
import { byTarget, count, duration, grouped } from "../words.js";

/** @param {Kernel} kernel @returns {[title: string, value: string, style?: string][]} */
function figuresOf(kernel) {
  const about = kernel.spills_estimated ? "about " : "";
  const traffic = (/** @type {Traffic} */ [stores, loads]) =>
    stores + loads ? `${about}${stores} B stored, ${loads} B loaded` : "";
  const later = kernel.reallocated_registers.length ? `, then ${kernel.reallocated_registers.join(" or ")}` : "";
  const dynamic =
    kernel.dynamic_shared === null
      ? " + unknown"
      : kernel.dynamic_shared
        ? ` + ${grouped(kernel.dynamic_shared)} B`
        : "";
  const noSpills = kernel.spills_estimated ? "none, by estimate" : "none";
  return [
    ["Time", kernel.profiled ? duration(kernel.profiled[1]) : ""],
    ["Registers", `${kernel.registers}${later}`],
    [dynamic ? "Shared + dynamic" : "Shared", `${grouped(kernel.shared)} B${dynamic}`],
    ["Stack", kernel.stack === null ? "open" : `${grouped(kernel.stack)} B`],
    ["Spills", traffic(kernel.spills) || noSpills, traffic(kernel.spills) && "bad"],
    ["Spills in subroutines", traffic(kernel.subroutine_spills), "bad"],
    ["Spills to shared memory", traffic(kernel.shared_spills)],
    ["Other local memory", traffic(kernel.other_local)],
    [`Occupancy with ${kernel.occupancy?.block_size} threads`, describeOccupancy(kernel)],
    [count(kernel.instructions, "instruction"), kernel.stub ? "a stub" : describeMix(kernel, 3)],
    ["Tensor cores", kernel.tensor_cores.join(", "), "tensor"],
  ];
}

/** @param {Kernel} kernel @param {import("../catalog.js").Catalog} catalog */
export function kernelHeader(kernel, catalog) {
  const name = element("h1", {
    id: "name",
    class: "grow",
    tabindex: -1,
    title: `${kernel.file}, module ${kernel.module}`,
  });
  const siblings = element("nav", { id: "siblings", class: "tabs", "aria-label": "Targets" });
  const update = () => {
    const namesakes = catalog.byId.get(kernel.name.id) ?? [];
    const tab = (/** @type {Kernel} */ other) =>
      link(
        placeOf(other),
        { "aria-current": other === kernel && "page", class: other.stub && "dim" },
        other.target,
        other.stub && " stub",
      );
    const ofModule = namesakes.filter((other) => other.file === kernel.file && other.module === kernel.module);
    name.textContent = kernel.name.short;
    siblings.replaceChildren(...ofModule.sort((a, b) => byTarget(a.target, b.target)).map(tab));
  };
  update();
  catalog.waitFor(() => undefined).then(update);

  const figure = (/** @type {[string, string, string?]} */ [title, value, style]) =>
    value !== "" && element("div", {}, element("dt", {}, title), element("dd", { class: style }, value));
  const doubt = element("p", { class: "notice", hidden: true });
  if (kernel.profiled) {
    const number = kernel.profiled[0];
    catalog.profile().then(({ kernels }) => {
      [doubt.hidden, doubt.textContent] = [
        !kernels[number].doubt,
        `This may not be the code that ran: ${kernels[number].doubt}.`,
      ];
    });
  }
  const back = link({ profile: catalog.index.profiles.length ? "none" : null }, { id: "back" }, "← Kernels");
  const fullName = button("Full name", () => showNameTree(kernel.name), { id: "full-name" });
  return element(
    "header",
    {},
    element("div", { class: "bar" }, back, name, fullName, siblings),
    element("dl", { id: "figures" }, ...figuresOf(kernel).map(figure)),
    doubt,
  );
}
