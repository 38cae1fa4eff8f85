// Finds functions by regular expression. Shares come from the stacks, not from what is drawn.

/**
 * @typedef {import("./tree.js").Tree} Tree
 * @typedef {import("./tree.js").TreeNode} TreeNode
 */

/** A pattern with no capital letter ignores case. Null if it is not valid. @param {string} text */
export function compilePattern(text) {
  try {
    return new RegExp(text, /\p{Lu}/u.test(text.replace(/\\./g, "")) ? "" : "i");
  } catch {
    return null;
  }
}

export class Matches {
  /** @param {RegExp} pattern @param {import("./decode.js").Func[]} functions @param {Tree} tree */
  constructor(pattern, functions, tree) {
    const { frames, starts } = tree.stacks;
    const matches = Uint8Array.from(functions, (f, fn) => Number(fn > 0 && pattern.test(f.name)));
    this.tree = tree;
    this.functions = matches;
    /** By stack, the depth of its deepest match, or 0. */
    this.deepest = new Int32Array(starts.length);
    for (const stack of tree.order) {
      let end = starts[stack + 1];
      while (end > starts[stack] && !matches[frames[end - 1]]) end--;
      this.deepest[stack] = end - starts[stack];
    }
    /** @type {{stack: number, depth: number, size: number}[] | null} */
    this.list = null;
  }

  /**
   * The weight of a node's stacks that have a match.
   * @param {TreeNode} node
   * @param {Float64Array} weights
   */
  weightIn(node, weights) {
    return this.tree
      .stacksOf(node)
      .reduce((sum, s) => (this.deepest[s] ? sum + weights[s] : sum), 0);
  }

  /** Whether the node matches, or any above it. @param {TreeNode} node */
  reaches(node) {
    for (let at = node.from; at < node.to; at++) {
      if (this.deepest[this.tree.order[at]] >= node.depth) return true;
    }
    return false;
  }

  /**
   * The matching frames that are not inside another, largest first.
   * @param {import("./path.js").PathNames} paths
   */
  outermost(paths) {
    if (this.list) return this.list;
    const { order, stacks, weights, sort } = this.tree;
    const places = new Map();
    this.list = [];
    for (let at = 0, last = -1; at < order.length; at++) {
      const stack = order[at];
      const from = stacks.starts[stack];
      let depth = this.deepest[stack] && 1;
      while (depth && !this.functions[stacks.frames[from + depth - 1]]) depth++;
      const hash = paths.hash(stacks.frames, from, from + depth);
      if (sort === "time" && hash !== last) places.clear();
      last = hash;
      if (!depth || !weights.size[stack]) continue;
      if (!places.has(hash)) places.set(hash, this.list.push({ stack, depth, size: 0 }) - 1);
      this.list[places.get(hash)].size += weights.size[stack];
    }
    return this.list.sort((a, b) => b.size - a.size || a.stack - b.stack);
  }
}
