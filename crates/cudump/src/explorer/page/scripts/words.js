const GROUPING = new Intl.NumberFormat("en");

/** @param {number} number */
export const grouped = (number) => GROUPING.format(number);

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} address */
export const hex = (address) => address.toString(16).padStart(4, "0");

/** @param {number} part @param {number} whole */
export const percent = (part, whole) => `${((100 * part) / Math.max(1, whole)).toFixed(1)}%`;

/** @param {string} text @param {number} most */
export const cut = (text, most) => (text.length > most ? `${text.slice(0, Math.max(0, most - 1))}…` : text);

/** @param {number} number @param {string[]} units @param {number} digits */
function scaled(number, units, digits) {
  const rounded = Number(number.toPrecision(digits));
  const power = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, rounded)) / 3));
  return `${Number((rounded / 1000 ** power).toPrecision(digits))} ${units[power]}`;
}

/** @param {number} number */
export const bytes = (number) => scaled(number, ["B", "kB", "MB", "GB"], 3);

/** @param {number} nanoseconds @param {number} digits */
export const duration = (nanoseconds, digits = 3) => scaled(nanoseconds, ["ns", "µs", "ms", "s"], digits);

/** A file's name may hold anything, and this is pasted into a shell. @param {string} path */
export function shellWord(path) {
  const word = path.replace(/\p{Cc}/gu, "?").replace(/^-/, "./-");
  return /^[\w./:+@%,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {string} a @param {string} b */
export const byTarget = (a, b) => a.localeCompare(b, "en", { numeric: true });

/** The first index below `length` for which `isPast` holds, as it does for all later ones.
 * @param {number} length @param {(index: number) => boolean} isPast @param {number} low */
export function bisect(length, isPast, low = 0) {
  let [from, to] = [low, length];
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (isPast(middle)) to = middle;
    else from = middle + 1;
  }
  return from;
}

/** The next of some ascending stops, or the previous, and round the ends.
 * @param {number[]} stops @param {number} current @param {number} direction @returns {number | undefined} */
export function nextStop(stops, current, direction) {
  if (direction > 0) return stops.find((stop) => stop > current) ?? stops[0];
  return stops.findLast((stop) => stop < current) ?? stops.at(-1);
}
