import { element, fill, span } from "../dom.js";
import { causeOf, loadPart } from "../parts.js";
import { Table } from "../table.js";
import { count, grouped } from "../words.js";

const CARDS_SHOWN = 4;

/** @param {string} name */
const cardKey = (name) => name.toLowerCase().replace(/nvidia|geforce|tesla|[^a-z0-9]/g, "");

/** @param {Gpu} gpu */
function describeVerdict({ verdict, modules }) {
  const all = modules.native + modules.jit + modules.unknown + modules.fails;
  const share = modules[verdict] < all ? ` for ${grouped(modules[verdict])} of ${count(all, "module")}` : "";
  return span(verdict, (verdict === "jit" ? "JIT" : verdict) + share);
}

/** Which GPUs run the input. Without a search, those older than any that runs some of it are left out. */
export function gpuSection() {
  const search = element("input", {
    type: "search",
    id: "card",
    placeholder: "Search cards",
    "aria-label": "Search cards",
    spellcheck: "false",
  });
  const status = element("p", { class: "caption dim", role: "status" }, "Reading…");
  const cardsOf = (/** @type {Gpu} */ { names, cards }) => {
    const wanted = cardKey(search.value);
    const found = wanted ? [...new Set([...names, ...cards])].filter((card) => cardKey(card).includes(wanted)) : [];
    return found.sort((a, b) => a.length - b.length);
  };
  /** @type {Table<Gpu>} */
  const table = new Table("gpus", [
    { title: "GPU", show: (gpu) => gpu.gpu },
    {
      title: "Such as",
      show: (gpu) => (cardsOf(gpu).length ? cardsOf(gpu) : gpu.names).slice(0, CARDS_SHOWN).join(", "),
      style: "wide dim",
    },
    { title: "Verdict", show: describeVerdict },
  ]);
  /** @param {Gpu[]} gpus */
  function filter(gpus) {
    const known = gpus.filter((gpu) => gpu.names.length || gpu.verdict === "native").reverse();
    const end = known.findLastIndex((gpu) => gpu.verdict !== "fails" || gpu.modules.native + gpu.modules.jit > 0) + 1;
    const wanted = cardKey(search.value);
    table.show(
      wanted ? known.filter((gpu) => cardsOf(gpu).length || cardKey(gpu.gpu).includes(wanted)) : known.slice(0, end),
    );
    if (wanted) fill(status, [table.items.length === 0 && "No known card has that name."]);
    else fill(status, [end < known.length && `It fails on ${known[end].gpu} and on all before it.`]);
  }
  loadPart("gpus").then(
    (gpus) => {
      search.addEventListener("input", () => filter(gpus));
      filter(gpus);
    },
    (error) => fill(status, [causeOf(error)]),
  );
  return element(
    "section",
    { id: "gpu-section" },
    element("div", { class: "bar" }, element("h2", {}, "GPUs"), search),
    table.node,
    status,
  );
}
