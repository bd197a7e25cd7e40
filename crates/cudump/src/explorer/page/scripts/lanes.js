import { bisect } from "./words.js";

/** @typedef {{ from: number, to: number }} Jump */

/**
 * Gives each jump a lane beside the rows, with the short ones innermost. Jumps share a line if they all leave one row,
 * as in a switch, or all enter one. Those for which there is no room get -1.
 * @param {Jump[]} jumps @param {number} most @returns {number[]}
 */
export function assignLanes(jumps, most) {
  /** @type {Map<string, number>} */
  const degrees = new Map();
  for (const { from, to } of jumps) {
    for (const end of [`from ${from}`, `to ${to}`]) degrees.set(end, (degrees.get(end) ?? 0) + 1);
  }
  /** @type {Map<string, { first: number, last: number, members: number[] }>} */
  const trunks = new Map();
  jumps.forEach(({ from, to }, index) => {
    const [leaving, entering] = [degrees.get(`from ${from}`) ?? 0, degrees.get(`to ${to}`) ?? 0];
    const key = leaving > Math.max(2, entering) ? `from ${from}` : `to ${to}`;
    const trunk = trunks.get(key) ?? { first: from, last: from, members: [] };
    [trunk.first, trunk.last] = [Math.min(trunk.first, from, to), Math.max(trunk.last, from, to)];
    trunk.members.push(index);
    trunks.set(key, trunk);
  });

  const laneOf = jumps.map(() => -1);
  /** @type {{ first: number, last: number }[][]} */
  const lanes = Array.from({ length: most }, () => []);
  for (const trunk of [...trunks.values()].sort((a, b) => a.last - a.first - (b.last - b.first))) {
    for (const [lane, taken] of lanes.entries()) {
      const place = bisect(taken.length, (index) => taken[index].last >= trunk.first);
      if (place < taken.length && taken[place].first <= trunk.last) continue;
      taken.splice(place, 0, trunk);
      for (const member of trunk.members) laneOf[member] = lane;
      break;
    }
  }
  return laneOf;
}

/** @param {number[]} lanes */
export const laneCount = (lanes) => lanes.reduce((most, lane) => Math.max(most, lane + 1), 0);
