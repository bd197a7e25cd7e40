import { assignLanes, laneCount } from "../lanes.js";

export const [NODE_WIDTH, NODE_HEIGHT, FRAME_TITLE] = [112, 36, 17];
const [NODE_GAP, LAYER_GAP, FRAME_INSET, EDGE_GAP] = [10, 22, 6, 6];
const MOST_SIDE_BY_SIDE = 2;
const EDGE_LANES = 24;
/** A graph with more blocks starts folded. */
const SMALL_GRAPH = 24;
const SHORTEST_RUN = 4;
/** Deeper loops are part of those around them, which keeps the recursion short. */
const DEEPEST_GROUP = 32;

/**
 * A block, a loop, or a run of blocks between loops.
 * @typedef {{ entry: number, blocks: number[], children: Group[], parent: Group | null, loop: Loop | null, isFolded: boolean }} Group
 * @typedef {{ group: Group, x: number, y: number, layer: number }} PlacedNode
 * @typedef {{ group: Group, x: number, y: number, width: number, height: number }} PlacedFrame
 * @typedef {{ from: number, to: number, kind: string }} GraphEdge
 */

/** @param {Code} code @returns {Group} */
export function groupBlocks({ blocks, loops }) {
  const isLarge = blocks.length > SMALL_GRAPH;
  /** @type {(entry: number, loop: Loop | null, isFolded: boolean) => Group} */
  const group = (entry, loop, isFolded) => ({ entry, blocks: [], children: [], parent: null, loop, isFolded });
  const root = group(0, null, false);
  /** @type {{ own: Group, depth: number }[]} */
  const ofLoops = [];
  for (const loop of loops) {
    const outer = loop.parent === null ? { own: root, depth: 0 } : ofLoops[loop.parent];
    if (outer.depth === DEEPEST_GROUP || loop.header >= blocks.length) ofLoops.push(outer);
    else {
      const own = group(loop.header, loop, isLarge || loop.only_waits);
      outer.own.children.push(own);
      ofLoops.push({ own, depth: outer.depth + 1 });
    }
  }
  for (const [number, { loop }] of blocks.entries()) {
    (loop === null ? root : ofLoops[loop].own).children.push({ ...group(number, null, true), blocks: [number] });
  }

  /** Blocks and waits that follow one another become one group. @param {Group[]} children */
  function withRuns(children) {
    const longest = Math.max(SMALL_GRAPH, Math.ceil(Math.sqrt(children.length)));
    /** @type {Group[][]} */
    const runs = [[]];
    for (const child of children) {
      if (child.loop && !child.loop.only_waits) runs.push([child], []);
      else if (runs[runs.length - 1].push(child) === longest) runs.push([]);
    }
    const isWorthIt = (/** @type {Group[]} */ run) => run.length >= SHORTEST_RUN && children.length > SMALL_GRAPH / 2;
    return runs.flatMap((run) => (isWorthIt(run) ? adopt({ ...group(run[0].entry, null, true), children: run }) : run));
  }
  /** @param {Group} parent */
  function adopt(parent) {
    for (const child of parent.children) child.parent = parent;
    parent.blocks = parent.children.flatMap((child) => child.blocks);
    return parent;
  }
  /** @param {Group} parent */
  function finish(parent) {
    if (parent.children.length === 0) return;
    parent.children.forEach(finish);
    const rank = (/** @type {Group} */ child) => (child.entry === parent.entry ? -1 : child.entry);
    parent.children.sort((a, b) => rank(a) - rank(b));
    if (isLarge) parent.children = withRuns(parent.children);
    adopt(parent);
  }
  finish(root);
  return root;
}

/** The groups that are drawn as one node, in the order of the code. @param {Group} group @returns {Group[]} */
const shownGroups = (group) => (group.isFolded ? [group] : group.children.flatMap(shownGroups));

/** Each once. @param {Block[]} blocks @param {Group[]} shown @returns {{ edges: GraphEdge[], nodeOf: number[] }} */
function edgesBetween(blocks, shown) {
  const nodeOf = blocks.map(() => -1);
  for (const [node, group] of shown.entries()) for (const block of group.blocks) nodeOf[block] = node;
  /** @type {Map<number, GraphEdge>} */
  const edges = new Map();
  for (const [block, { successors, calls }] of blocks.entries()) {
    for (const next of [...successors, ...calls]) {
      const [from, to] = [nodeOf[block], nodeOf[next]];
      const isTaken = successors.length > 1 && next !== block + 1;
      const kind = calls.includes(next) ? "call" : to <= from ? "back" : isTaken ? "taken" : "next";
      if (from !== to || shown[from].children.length === 0) edges.set(from * shown.length + to, { from, to, kind });
    }
  }
  return { edges: [...edges.values()], nodeOf };
}

/**
 * Layers follow the order of the code, and the two sides of a branch share one. An edge that skips a layer runs in a lane:
 * ahead on the left, and back on the right. Nothing is optimised, so the time is about linear.
 * @param {Group} root @param {Block[]} blocks
 */
export function layOutGraph(root, blocks) {
  const shown = shownGroups(root);
  const { edges, nodeOf } = edgesBetween(blocks, shown);
  const isJoined = new Set(edges.map(({ from, to }) => from * shown.length + to));
  const joins = (/** @type {number} */ from, /** @type {number} */ to) => isJoined.has(from * shown.length + to);
  /** @type {PlacedNode[]} */
  const nodes = [];
  /** @type {PlacedFrame[]} */
  const frames = [];
  /** @type {number[][]} */
  const layers = [];
  let bottom = 0;

  /** Centred on 0. Returns its width. @param {Group} group @returns {number} */
  function place(group) {
    let [width, isLayerOpen] = [NODE_WIDTH, false];
    for (const child of group.children) {
      const node = nodes.length;
      if (!child.isFolded) {
        const frame = { group: child, x: 0, y: bottom + LAYER_GAP / 2, width: 0, height: 0 };
        frames.push(frame);
        bottom += FRAME_TITLE;
        frame.width = place(child) + 2 * FRAME_INSET;
        bottom += FRAME_INSET + 4;
        [frame.x, frame.height, width, isLayerOpen] = [
          -frame.width / 2,
          bottom - frame.y,
          Math.max(width, frame.width),
          false,
        ];
        continue;
      }
      const [above = [], last = []] = [layers.at(-2), layers.at(-1)];
      const isAlternative =
        above.some((other) => joins(other, node)) && !last.some((other) => joins(other, node) || joins(node, other));
      if (isLayerOpen && last.length < MOST_SIDE_BY_SIDE && isAlternative) last.push(node);
      else {
        layers.push([node]);
        bottom += LAYER_GAP + NODE_HEIGHT;
      }
      nodes.push({ group: child, x: 0, y: bottom - NODE_HEIGHT, layer: layers.length - 1 });
      const layer = layers[layers.length - 1];
      const layerWidth = layer.length * (NODE_WIDTH + NODE_GAP) - NODE_GAP;
      for (const [column, member] of layer.entries())
        nodes[member].x = column * (NODE_WIDTH + NODE_GAP) - layerWidth / 2;
      [width, isLayerOpen] = [Math.max(width, layerWidth), true];
    }
    return width;
  }
  const half = place(root) / 2;

  const [ahead, back] = [true, false].map((isAhead) => {
    const own = edges.filter(({ from, to }) =>
      isAhead ? nodes[to].layer > nodes[from].layer + 1 : nodes[to].layer <= nodes[from].layer,
    );
    const lanes = assignLanes(own, EDGE_LANES).map((lane) => (lane < 0 ? EDGE_LANES : lane));
    return {
      laneOf: new Map(own.map((edge, index) => [edge, lanes[index]])),
      extent: half + EDGE_GAP * (laneCount(lanes) + 2),
    };
  });
  const route = (/** @type {GraphEdge} */ edge) => {
    const [from, to, aheadLane, backLane] = [
      nodes[edge.from],
      nodes[edge.to],
      ahead.laneOf.get(edge),
      back.laneOf.get(edge),
    ];
    const along = NODE_WIDTH / 2 + (aheadLane !== undefined ? -36 : backLane !== undefined ? 36 : 0);
    const [x1, y1, x2, y2] = [from.x + along, from.y + NODE_HEIGHT, to.x + along, to.y];
    const lane = aheadLane ?? backLane;
    const head = "m-3 -4l3 4l3 -4";
    if (lane === undefined) return `M${x1} ${y1}C${x1} ${y1 + 12} ${x2} ${y2 - 16} ${x2} ${y2}${head}`;
    const x = (aheadLane === undefined ? 1 : -1) * (half + EDGE_GAP * (lane + 1));
    return `M${x1} ${y1}v5H${x}V${y2 - 8}H${x2}v8${head}`;
  };
  const paths = edges.map((edge) => ({ ...edge, path: route(edge) }));
  return {
    nodes,
    frames,
    paths,
    nodeOf,
    left: -ahead.extent,
    width: ahead.extent + back.extent,
    height: bottom + LAYER_GAP,
  };
}
