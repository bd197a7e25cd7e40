import { link } from "../address.js";
import { spilledBytes } from "../catalog.js";
import { element, fill, messageList } from "../dom.js";
import { count, grouped } from "../words.js";
import { gpuSection } from "./gpu-table.js";
import { KernelTable } from "./kernel-table.js";
import { Treemap } from "./treemap.js";

/** The title, and the way between the kernels and the profiles.
 * @param {Index} index @param {number | null} profile The one that is shown. */
export function titleBar(index, profile) {
  const tab = (/** @type {string} */ text, /** @type {number | null} */ number) =>
    link(
      { profile: number ?? (index.profiles.length ? "none" : null) },
      { "aria-current": number === profile && "page" },
      text,
    );
  const profiles = index.profiles.map((name, number) => tab(index.profiles.length > 1 ? name : "Timeline", number));
  const tabs =
    profiles.length > 0 &&
    element(
      "nav",
      { id: "screens", class: "tabs" },
      ...profiles,
      (index.has_binaries || index.cubins > 0) && tab("Kernels", null),
    );
  return element("div", { class: "bar" }, element("h1", { class: "grow" }, index.inputs.join(", ")), tabs);
}

/** @param {import("../catalog.js").Catalog} catalog @returns {Child[]} */
function describeCatalog({ kernels, index, isComplete, cubinsRead, errors, notes }) {
  const counted = (/** @type {(kernel: Kernel) => unknown} */ holds) => kernels.filter(holds).length;
  const totals =
    `${count(kernels.length, "kernel")}, once for each target: ${grouped(counted(spilledBytes))} with spills, ` +
    `${grouped(counted((kernel) => kernel.tensor_cores.length))} on tensor cores, ${count(
      counted((kernel) => kernel.stub),
      "stub",
    )}.`;
  const leftOut = counted((kernel) => !kernel.has_code && !kernel.stub);
  return [
    element(
      "p",
      { id: "totals", class: isComplete ? "dim complete" : "dim" },
      totals,
      !isComplete && ` Reading cubin ${grouped(cubinsRead)} of ${grouped(index.cubins)}…`,
    ),
    leftOut > 0 &&
      element(
        "p",
        { id: "left-out", class: "notice" },
        `This page has the figures, but not the code, of ${count(leftOut, "kernel")}. Each has a command that opens it. ` +
          `To bring them in, narrow the report with -k or --arch, or raise --max-instructions from ${grouped(index.max_instructions ?? 0)}.`,
      ),
    messageList(errors, "bad"),
    messageList(notes, "dim"),
  ];
}

/** @param {import("../catalog.js").Catalog} catalog @returns {PageScreen} */
export function overviewScreen(catalog) {
  const [{ index }, summary, table] = [catalog, element("div"), new KernelTable(catalog)];
  const treemap = index.has_binaries ? new Treemap(catalog) : null;
  const update = () => {
    fill(summary, describeCatalog(catalog));
    if (catalog.isComplete) treemap?.draw();
  };
  catalog.addEventListener("change", update);
  update();
  const legend =
    `Made by cudump ${index.version}. ~ marks an estimate, ≤ an occupancy without dynamic shared memory of unknown size, and ? what was not analysed. ` +
    "Square brackets in a name hold only the template arguments in which kernels differ. Registers in brackets are the most after setmaxnreg.";
  const node = element(
    "main",
    { id: "overview" },
    element("header", {}, titleBar(index, null), summary),
    treemap && element("div", { class: "columns" }, treemap.node, gpuSection()),
    table.node,
    element("footer", { class: "dim" }, legend),
  );
  const press = (/** @type {KeyboardEvent} */ { key }) => {
    if (key === "/") table.search.select();
    return key === "/";
  };
  return { node, title: index.inputs.join(", "), follow: () => table.follow(), press };
}
