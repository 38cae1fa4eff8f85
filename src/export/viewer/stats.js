// Sums by function. A stack counts once for a function, however often it recurs.

/** @typedef {import("./stacks.js").Stacks} Stacks @typedef {{self: Float64Array, total: Float64Array}} Sums */

/**
 * @param {Stacks} stacks @param {Int32Array} members The stacks to sum.
 * @param {Float64Array} weights @param {number} functionCount
 * @returns {Sums}
 */
export function sumFunctions({ frames, starts }, members, weights, functionCount) {
  const self = new Float64Array(functionCount);
  const total = new Float64Array(functionCount);
  const countedIn = new Int32Array(functionCount).fill(-1);
  for (const stack of members) {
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
 * The functions next to `fn`, heaviest first, as [function, weight].
 * @param {Stacks} stacks @param {Int32Array} members @param {Float64Array} weights
 * @param {number} fn @param {-1 | 1} side -1 for callers, and 1 for callees.
 * @returns {[number, number][]}
 */
export function sumNeighbours({ frames, starts }, members, weights, fn, side) {
  /** @type {Map<number, {weight: number, countedIn: number}>} */
  const found = new Map();
  for (const stack of members) {
    const end = starts[stack + 1] - Math.max(side, 0);
    for (let at = starts[stack] - Math.min(side, 0); at < end; at++) {
      if (frames[at] !== fn) continue;
      let sum = found.get(frames[at + side]);
      if (!sum) found.set(frames[at + side], (sum = { weight: 0, countedIn: -1 }));
      if (sum.countedIn !== stack) sum.weight += weights[stack];
      sum.countedIn = stack;
    }
  }
  const pairs = [...found].map(
    ([other, { weight }]) => /** @type {[number, number]} */ ([other, weight]),
  );
  return pairs.sort((a, b) => b[1] - a[1] || a[0] - b[0]);
}
