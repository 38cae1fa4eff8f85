// Sums by function. A stack counts once for a function, however often it recurs.
import { changeOf } from "./change.js";

/**
 * @typedef {import("./stacks.js").Stacks} Stacks
 * @typedef {{self: Float64Array, total: Float64Array}} Sums
 */

/**
 * @param {Stacks} stacks @param {Int32Array} members The stacks to sum.
 * @param {Float64Array} weights @param {number} functionCount
 * @returns {Sums}
 */
export function sumFunctions({ frames, starts }, members, weights, functionCount) {
  const self = new Float64Array(functionCount);
  const total = new Float64Array(functionCount);
  const countedIn = new Int32Array(functionCount).fill(-1);
  for (let i = 0; i < members.length; i++) {
    const stack = members[i];
    const weight = weights[stack];
    const end = starts[stack + 1];
    if (end > starts[stack]) self[frames[end - 1]] += weight;
    for (let at = starts[stack]; at < end; at++) {
      const fn = frames[at];
      if (countedIn[fn] !== stack) total[fn] += weight;
      countedIn[fn] = stack;
    }
  }
  return { self, total };
}

/** The sums for the stacks under any node of one tree. */
export class NodeSums {
  /**
   * @param {Stacks} stacks Root first. @param {import("./tree.js").Tree} tree
   * @param {Float64Array} weights @param {number} functionCount
   */
  constructor(stacks, tree, weights, functionCount) {
    /** @param {number} from @param {number} to */
    this.sumRange = (from, to) =>
      sumFunctions(stacks, tree.order.subarray(from, to), weights, functionCount);
    this.count = tree.order.length;
    this.subtractsExactly =
      weights.every(Number.isInteger) && Number.isSafeInteger(weights.reduce((a, b) => a + b, 0));
    /** @type {Sums | null} */
    this.whole = null;
  }

  /**
   * A node with most of the stacks is the whole less the others, so a zoom reads half at most.
   * @param {import("./tree.js").TreeNode} node @returns {Sums}
   */
  of({ from, to }) {
    if (2 * (to - from) <= this.count || !this.subtractsExactly) return this.sumRange(from, to);
    const whole = (this.whole ??= this.sumRange(0, this.count));
    return subtractSums(subtractSums(whole, this.sumRange(0, from)), this.sumRange(to, this.count));
  }
}

/** @param {Sums} sums @param {Sums} less @returns {Sums} */
function subtractSums(sums, less) {
  return {
    self: sums.self.map((sum, fn) => sum - less.self[fn]),
    total: sums.total.map((sum, fn) => sum - less.total[fn]),
  };
}

/**
 * Where each function is among the stacks' frames: for `fn`, at `places[ends[fn - 1]]` up to
 * `places[ends[fn]]`, in rising order.
 * @typedef {{stacks: Stacks, places: Int32Array, ends: Int32Array}} FrameIndex
 */

/** @param {Stacks} stacks @param {number} functionCount @returns {FrameIndex} */
export function indexFrames(stacks, functionCount) {
  const { frames, starts } = stacks;
  const places = new Int32Array(starts[starts.length - 1]);
  const counts = new Int32Array(functionCount);
  for (let at = 0; at < places.length; at++) counts[frames[at]]++;
  const ends = new Int32Array(functionCount);
  for (let fn = 1; fn < functionCount; fn++) ends[fn] = ends[fn - 1] + counts[fn - 1];
  for (let at = 0; at < places.length; at++) places[ends[frames[at]]++] = at;
  return { stacks, places, ends };
}

/**
 * The direct callers and callees of `fn`, each heaviest first, as [function, weight]. In a
 * differential profile the weight is the change.
 * @param {FrameIndex} index @param {Int32Array} members The stacks to sum.
 * @param {import("./weights.js").Weights} weights @param {number} fn
 */
export function sumNeighbours({ stacks, places, ends }, members, weights, fn) {
  const { frames, starts } = stacks;
  const { value, before } = weights;
  const [callers, callees] = [new Tally(ends.length), new Tally(ends.length)];
  const isMember = new Uint8Array(starts.length);
  for (let i = 0; i < members.length; i++) isMember[members[i]] = 1;
  for (let i = ends[fn - 1], stack = 0; i < ends[fn]; i++) {
    const at = places[i];
    while (starts[stack + 1] <= at) stack++;
    if (!isMember[stack]) continue;
    const weight = before ? changeOf(weights, before[stack], value[stack]) : value[stack];
    if (at > starts[stack]) callers.add(frames[at - 1], stack, weight);
    if (at + 1 < starts[stack + 1]) callees.add(frames[at + 1], stack, weight);
  }
  return { callers: callers.ranked(), callees: callees.ranked() };
}

class Tally {
  /** @param {number} functionCount */
  constructor(functionCount) {
    this.sums = new Float64Array(functionCount);
    this.countedIn = new Int32Array(functionCount).fill(-1);
    /** @type {number[]} */
    this.found = [];
  }

  /** @param {number} fn @param {number} stack @param {number} weight */
  add(fn, stack, weight) {
    if (this.countedIn[fn] < 0) this.found.push(fn);
    if (this.countedIn[fn] !== stack) this.sums[fn] += weight;
    this.countedIn[fn] = stack;
  }

  /** @returns {[number, number][]} */
  ranked() {
    const { sums, found } = this;
    found.sort((a, b) => Math.abs(sums[b]) - Math.abs(sums[a]) || a - b);
    return found.map((fn) => [fn, sums[fn]]);
  }
}
