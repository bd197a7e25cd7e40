/** @param {string} name */
export const hasPart = (name) => document.getElementById(`part/${name}`) !== null;

/** @param {string} name @returns {Promise<Blob>} */
async function packedPart(name) {
  const text = document.getElementById(`part/${name}`)?.textContent;
  if (text) {
    const characters = atob(text);
    const packed = new Uint8Array(characters.length);
    for (let index = 0; index < packed.length; index++) packed[index] = characters.charCodeAt(index);
    return new Blob([packed]);
  }
  if (hasPart("index") || hasPart("comparison")) throw new Error(`This page lacks its part “${name}”.`);
  const reply = await fetch(name).catch(() => null);
  if (!reply) throw new Error("cudump view no longer answers. Start it again, and open its new address.");
  if (!reply.ok) throw new Error(`cudump view could not read “${name}”.`);
  return reply.blob();
}

/**
 * From the page itself, or else from its server.
 * @template {keyof Parts} Kind
 * @param {Kind} kind @param {number} [number] @returns {Promise<Parts[Kind]>}
 */
export async function loadPart(kind, number) {
  const packed = await packedPart(number === undefined ? kind : `${kind}/${number}`);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/** @param {unknown} error */
export const causeOf = (error) => (error instanceof Error ? error.message : String(error));
