"use strict";

const byId = (id) => document.getElementById(id);

/** Children that are strings become text, and so never markup. */
function element(tag, attributes = {}, ...children) {
  const isDrawn = tag === "svg" || tag === "path";
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

async function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const grouped = (number) => number.toLocaleString("en");
const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

function bytes(number) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, number)) / 3));
  return `${power ? Number((number / 1000 ** power).toPrecision(3)) : number} ${["B", "kB", "MB", "GB"][power]}`;
}
