// Sums by function. A stack counts once for a function, however often it recurs.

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

/**
 * The direct callers and callees of `fn`, each heaviest first, as [function, weight].
 * @param {Stacks} stacks @param {(stack: number) => number | null} weightOf Null leaves one out.
 * @param {number} fn @param {number} functionCount
 */
export function sumNeighbours({ frames, starts }, weightOf, fn, functionCount) {
  const [callers, callees] = [new Tally(functionCount), new Tally(functionCount)];
  const used = frames.subarray(0, starts.at(-1));
  for (let at = used.indexOf(fn), stack = 0; at >= 0; at = used.indexOf(fn, at + 1)) {
    while (starts[stack + 1] <= at) stack++;
    const weight = weightOf(stack);
    if (weight === null) continue;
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
