import { field, link, startRouting } from "./address.js";
import { Catalog } from "./catalog.js";
import { changeScreen, comparisonScreen } from "./comparison.js";
import { closest, element, tooltip } from "./dom.js";
import { kernelScreen } from "./kernel/screen.js";
import { overviewScreen } from "./overview/screen.js";
import { causeOf, hasPart, loadPart } from "./parts.js";
import { profileScreen } from "./profile/screen.js";

/** Where an address leads. A screen that is kept is found as it was left.
 * @typedef {{ key: string, isKept: boolean, make: () => PageScreen | Promise<PageScreen> }} Destination */

/** @param {string} text @param {string} id @returns {PageScreen} */
function messageScreen(text, id) {
  const notice = element("p", { id, class: "notice", role: "alert" }, text);
  return {
    node: element("main", {}, element("div", { class: "bar" }, link({}, { id: "back" }, "← Start")), notice),
    title: text,
    follow() {},
  };
}

/** @param {string} text @param {number} length @param {string} noun */
function numberBelow(text, length, noun) {
  if (!/^\d+$/.test(text) || Number(text) >= length) throw new Error(`There is no ${noun} ${text} here.`);
  return Number(text);
}

/** @param {Catalog} catalog @returns {Destination} */
function exploring(catalog) {
  const { profiles } = catalog.index;
  const [id, target, copy, profile] = [
    field("kernel"),
    field("target"),
    field("copy"),
    field("profile") ?? (profiles.length ? "0" : "none"),
  ];
  if (id === null && profile === "none") return { key: "overview", isKept: true, make: () => overviewScreen(catalog) };
  if (id === null)
    return {
      key: `profile ${profile}`,
      isKept: true,
      make: () => profileScreen(numberBelow(profile, profiles.length, "profile"), catalog),
    };
  const fitting = () =>
    catalog.byId
      .get(id)
      ?.filter((kernel) => kernel.target === (target ?? kernel.target) && kernel.copy === Number(copy ?? 1)) ?? [];
  const make = async () => {
    const kernel =
      (await catalog.waitFor(() => fitting().findLast((one) => target !== null || !one.stub))) ?? fitting()[0];
    if (!kernel)
      throw new Error(
        `There is no kernel with the ID ${id}${target ? ` for ${target}` : ""}${copy ? ` (copy ${copy})` : ""} here.`,
      );
    return kernelScreen(kernel, catalog);
  };
  return { key: `kernel ${id} ${target} ${copy}`, isKept: false, make };
}

/** @param {Comparison} comparison @returns {Destination} */
function comparing(comparison) {
  const change = field("change");
  if (change === null) return { key: "comparison", isKept: true, make: () => comparisonScreen(comparison) };
  return {
    key: `change ${change}`,
    isKept: false,
    make: () => changeScreen(comparison, numberBelow(change, comparison.changed.length, "change")),
  };
}

/** @param {() => Destination} destinationOf */
function showScreens(destinationOf) {
  /** @typedef {{ key: string, screen: PageScreen, top: number, focus: Element | null }} Visit */
  /** @type {Map<string, Visit>} */
  const kept = new Map();
  /** @type {Visit | null} */
  let shown = null;
  let turn = 0;

  /** @param {Visit} visit */
  function show(visit) {
    if (visit !== shown) {
      if (shown) [shown.top, shown.focus] = [scrollY, document.activeElement];
      shown?.screen.node.remove();
      document.body.append(visit.screen.node);
      shown = visit;
      scrollTo(0, visit.top);
      if (visit.focus instanceof HTMLElement) visit.focus.focus({ preventScroll: true });
    }
    tooltip(null);
    document.title = `${visit.screen.title} – cudump`;
    visit.screen.follow();
  }

  startRouting(async () => {
    const [{ key, isKept, make }, own] = [destinationOf(), ++turn];
    const known = shown?.key === key ? shown : kept.get(key);
    if (known) return show(known);
    const visitOf = (/** @type {PageScreen} */ screen, name = "") => ({ key: name, screen, top: 0, focus: null });
    const waiting = setTimeout(() => own === turn && show(visitOf(messageScreen("Reading…", "waiting"))), 400);
    let visit;
    try {
      visit = visitOf(await make(), key);
      if (isKept) kept.set(key, visit);
    } catch (error) {
      visit = visitOf(messageScreen(causeOf(error), "missing"));
    }
    clearTimeout(waiting);
    if (own === turn) show(visit);
  });

  addEventListener("keydown", (event) => {
    const isTyping = closest(event, "input[type=search], select, dialog");
    if (event.defaultPrevented || event.altKey || isTyping) return;
    if (shown?.screen.press?.(event)) event.preventDefault();
    else if (event.key === "Escape") document.getElementById("back")?.click();
  });
}

try {
  if (hasPart("comparison")) {
    const comparison = await loadPart("comparison");
    showScreens(() => comparing(comparison));
  } else {
    const catalog = new Catalog(await loadPart("index"));
    showScreens(() => exploring(catalog));
  }
} catch (error) {
  document.body.append(messageScreen(causeOf(error), "missing").node);
}
