// The tree that is drawn. A node is a range of one array of stack indexes, and is split into its
// children only when they are first needed, so the cost follows what is on screen.

export class TreeNode {
  /** @param {TreeNode | null} parent @param {number} fn @param {number} from @param {number} to */
  constructor(parent, fn, from, to) {
    this.parent = parent;
    this.fn = fn;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.from = from;
    this.to = to;
    this.start = 0;
    this.size = 0;
    this.value = 0;
    this.before = 0;
    this.blocked = 0;
    this.runnable = 0;
    /** @type {TreeNode[] | null} */
    this.children = null;
  }

  /** The nodes from the root to this one. */
  lineage() {
    /** @type {TreeNode[]} */
    const nodes = [];
    for (let node = /** @type {TreeNode | null} */ (this); node; node = node.parent)
      nodes.push(node);
    return nodes.reverse();
  }
}

export class Tree {
  /**
   * @param {import("./stacks.js").Stacks} stacks
   * @param {import("./weights.js").Weights} weights
   * @param {number} functionCount
   * @param {string} sort By "name", "size" or "time". By time only neighbours merge.
   */
  constructor(stacks, weights, functionCount, sort) {
    this.stacks = stacks;
    this.weights = weights;
    this.sort = sort;
    const order = new Int32Array(weights.size.length);
    let count = 0;
    for (let stack = 0; stack < order.length; stack++) {
      // In a differential tree, a stack with no width still counts in the change.
      const counts = weights.value[stack] || weights.before?.[stack];
      if (counts && !stacks.dropped[stack]) order[count++] = stack;
    }
    this.order = order.subarray(0, count);
    /** The function that each stack of `order` goes on to, or 0 where it ends. */
    this.next = new Int32Array(this.order.length);
    this.scratch = new Int32Array(this.order.length);
    this.counts = new Int32Array(functionCount);
    this.root = this.makeNode(null, 0, 0, this.order.length);
  }

  /** The stacks that pass through a node. @param {TreeNode} node */
  stacksOf(node) {
    return this.order.subarray(node.from, node.to);
  }

  /** @param {TreeNode | null} parent @param {number} fn @param {number} from @param {number} to */
  makeNode(parent, fn, from, to) {
    const { size, value, before, state } = this.weights;
    const node = new TreeNode(parent, fn, from, to);
    for (let at = from; at < to; at++) {
      const stack = this.order[at];
      node.size += size[stack];
      node.value += value[stack];
      if (before) node.before += before[stack];
      if (state?.[stack] === 1) node.blocked += value[stack];
      if (state?.[stack] === 2) node.runnable += value[stack];
    }
    return node;
  }

  /** A counting sort of part of `order` by `next`. @param {number} from @param {number} to */
  sortRange(from, to) {
    const { order, next, scratch, counts } = this;
    const found = [];
    for (let at = from; at < to; at++) if (!counts[next[at]]++) found.push(next[at]);
    found.sort((a, b) => a - b);
    let edge = from;
    for (const fn of found) {
      edge += counts[fn];
      counts[fn] = edge - counts[fn];
    }
    for (let at = from; at < to; at++) scratch[counts[next[at]]++] = order[at];
    edge = from;
    for (const fn of found) {
      for (; edge < counts[fn]; edge++) {
        order[edge] = scratch[edge];
        next[edge] = fn;
      }
      counts[fn] = 0;
    }
  }

  /** From left to right. @param {TreeNode} node */
  childrenOf(node) {
    if (node.children) return node.children;
    const { order, next } = this;
    const { frames, starts } = this.stacks;
    let mixed = false;
    for (let at = node.from; at < node.to; at++) {
      const frame = starts[order[at]] + node.depth;
      next[at] = frame < starts[order[at] + 1] ? frames[frame] : 0;
      mixed ||= next[at] !== next[node.from];
    }
    if (mixed && this.sort !== "time") this.sortRange(node.from, node.to);

    // The stacks that end here make a part too, which takes room but is not a child.
    const parts = [];
    for (let from = node.from, to = from; from < node.to; from = to) {
      while (to < node.to && next[to] === next[from]) to++;
      parts.push(this.makeNode(node, next[from], from, to));
    }
    if (this.sort === "size")
      parts.sort((a, b) => Number(!a.fn) - Number(!b.fn) || b.size - a.size);
    let edge = node.start;
    for (const part of parts) {
      part.start = edge;
      edge += part.size;
    }
    return (node.children = parts.filter((part) => part.fn));
  }

  /**
   * The weight of the stacks that end in a node.
   * @param {TreeNode} node
   * @param {Float64Array} weights
   */
  selfOf(node, weights) {
    const { starts } = this.stacks;
    let sum = 0;
    for (let at = node.from; at < node.to; at++) {
      const stack = this.order[at];
      if (starts[stack + 1] - starts[stack] === node.depth) sum += weights[stack];
    }
    return sum;
  }

  /**
   * The node at `depth` on the path of a stack that is in the tree.
   * @param {number} stack
   * @param {number} depth
   */
  nodeOn(stack, depth) {
    const { frames, starts } = this.stacks;
    let node = this.root;
    while (node.depth < depth) {
      const fn = frames[starts[stack] + node.depth];
      const child = this.childrenOf(node).find(
        (other) => other.fn === fn && (this.sort !== "time" || this.order[other.to - 1] >= stack),
      );
      if (!child) break;
      node = child;
    }
    return node;
  }
}
