import { element } from "./dom.js";

/** @typedef {Record<string, string | number | null | undefined>} Fields */

/** These say where the user is. The others are the overview's filters, which stay wherever that is. */
const PLACE_FIELDS = ["kernel", "target", "copy", "at", "to", "profile", "from", "until", "change"];
/** Browsers refuse a page that rewrites its address too often. */
const AMEND_DELAY = 120;

const navigation = { fields: new URLSearchParams(location.hash.slice(1)), timer: 0, route: () => {} };

/** @param {string} name */
export const field = (name) => navigation.fields.get(name);

/** @param {Fields} changes @param {string[]} dropped */
function changed(changes, dropped) {
  const fields = new URLSearchParams(navigation.fields);
  for (const name of dropped) fields.delete(name);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === undefined || value === "") fields.delete(name);
    else fields.set(name, String(value));
  }
  return fields;
}

function writeAddress() {
  clearTimeout(navigation.timer);
  history.replaceState(null, "", `#${navigation.fields}`);
}

/** Records what has already happened on the screen, and adds nothing to the history. @param {Fields} changes */
export function amend(changes) {
  navigation.fields = changed(changes, []);
  clearTimeout(navigation.timer);
  navigation.timer = setTimeout(writeAddress, AMEND_DELAY);
}

/** Back returns from it. @param {Fields} place */
export function go(place) {
  writeAddress();
  navigation.fields = changed(place, PLACE_FIELDS);
  history.pushState(null, "", `#${navigation.fields}`);
  navigation.route();
}

/** @param {Fields} place @param {import("./dom.js").Attributes} attributes @param {Child[]} children */
export function link(place, attributes, ...children) {
  const click = (/** @type {MouseEvent} */ event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(place);
  };
  return element("a", { href: `#${changed(place, PLACE_FIELDS)}`, click, ...attributes }, ...children);
}

/** @param {() => void} route */
export function startRouting(route) {
  navigation.route = route;
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    clearTimeout(navigation.timer);
    navigation.fields = new URLSearchParams(location.hash.slice(1));
    route();
  });
  route();
}
