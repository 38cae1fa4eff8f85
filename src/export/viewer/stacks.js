// Stacks as runs of function IDs in one array, and the ways to reshape them. A stack keeps its
// index through every change, so one set of weights serves all shapes.

/**
 * Stack `s` is `frames[starts[s]]` up to `frames[starts[s + 1]]`, root first.
 * @typedef {{frames: Int32Array, starts: Int32Array, dropped: Uint8Array}} Stacks
 *
 * Copies what it keeps of `frames[from..to)` to `out[at..)`. Returns the new end, or DROP.
 * @typedef {(frames: Int32Array, from: number, to: number, out: Int32Array,
 *   at: number) => number} Rewrite
 */

const DROP = -1;

/**
 * @param {number[]} leaves @param {Int32Array} distances @param {Int32Array} functions
 * @returns {Stacks}
 */
export function flattenStacks(leaves, distances, functions) {
  const depths = new Int32Array(distances.length);
  const starts = new Int32Array(leaves.length + 1);
  for (let node = 1; node < depths.length; node++) {
    depths[node] = depths[node - distances[node]] + 1;
  }
  leaves.forEach((leaf, stack) => (starts[stack + 1] = starts[stack] + depths[leaf]));
  const frames = new Int32Array(starts[leaves.length]);
  leaves.forEach((leaf, stack) => {
    for (let node = leaf, at = starts[stack + 1]; node; node -= distances[node]) {
      frames[--at] = functions[node];
    }
  });
  return { frames, starts, dropped: new Uint8Array(leaves.length) };
}

/** @param {Stacks} stacks @param {Rewrite} rewrite @returns {Stacks} */
function rewriteStacks({ frames, starts, dropped }, rewrite) {
  const result = {
    frames: new Int32Array(starts[dropped.length]),
    starts: new Int32Array(starts.length),
    dropped: new Uint8Array(dropped.length),
  };
  for (let stack = 0; stack < dropped.length; stack++) {
    const at = result.starts[stack];
    const end = dropped[stack]
      ? DROP
      : rewrite(frames, starts[stack], starts[stack + 1], result.frames, at);
    result.dropped[stack] = Number(end === DROP);
    result.starts[stack + 1] = end === DROP ? at : end;
  }
  return result;
}

/**
 * A hidden function's own time goes to its caller.
 * @param {Stacks} stacks
 * @param {Set<number>} hidden
 */
export function hideFunctions(stacks, hidden) {
  return rewriteStacks(stacks, (frames, from, to, out, at) => {
    for (let i = from; i < to; i++) if (!hidden.has(frames[i])) out[at++] = frames[i];
    return at;
  });
}

/**
 * Drops the stacks that have any of these functions.
 * @param {Stacks} stacks
 * @param {Set<number>} unwanted
 */
export function dropStacksWith(stacks, unwanted) {
  return rewriteStacks(stacks, (frames, from, to, out, at) => {
    for (let i = from; i < to; i++) {
      if (unwanted.has(frames[i])) return DROP;
      out[at++] = frames[i];
    }
    return at;
  });
}

/** Makes the outermost call of `fn` the root. @param {Stacks} stacks @param {number} fn */
export function calleesOf(stacks, fn) {
  return rewriteStacks(stacks, (frames, from, to, out, at) => {
    while (from < to && frames[from] !== fn) from++;
    if (from === to) return DROP;
    while (from < to) out[at++] = frames[from++];
    return at;
  });
}

/**
 * Runs from the outermost call of `fn` back to the root.
 * @param {Stacks} stacks
 * @param {number} fn
 */
export function callersOf(stacks, fn) {
  return rewriteStacks(stacks, (frames, from, to, out, at) => {
    let i = from;
    while (i < to && frames[i] !== fn) i++;
    if (i === to) return DROP;
    while (i >= from) out[at++] = frames[i--];
    return at;
  });
}

/** @param {Stacks} stacks */
export function reverseStacks(stacks) {
  return rewriteStacks(stacks, (frames, from, to, out, at) => {
    while (to > from) out[at++] = frames[--to];
    return at;
  });
}

/**
 * Cuts out each cycle, so a;b;a;c becomes a;c. Every call that is left is one that was made.
 * @param {Stacks} stacks @param {number} functionCount
 */
export function collapseRecursion(stacks, functionCount) {
  const lastAt = new Int32Array(functionCount);
  return rewriteStacks(stacks, (frames, from, to, out, at) => {
    const first = at;
    for (let i = from; i < to; i++) {
      const earlier = lastAt[frames[i]];
      if (earlier >= first && earlier < at && out[earlier] === frames[i]) at = earlier;
      lastAt[frames[i]] = at;
      out[at++] = frames[i];
    }
    return at;
  });
}
