// From the profile and the state to what is shown. Each stage runs only when its inputs change.
import { makeColoring } from "./colors.js";
import { PathNames } from "./path.js";
import { Matches, compilePattern } from "./search.js";
import { calleesOf, callersOf, collapseRecursion } from "./stacks.js";
import { dropStacksWith, hideFunctions, reverseStacks } from "./stacks.js";
import { Tree } from "./tree.js";
import { weighStacks } from "./weights.js";

/**
 * @typedef {object} View
 * @property {import("./format.js").Unit} unit
 * @property {import("./weights.js").Weights} weights
 * @property {import("./stacks.js").Stacks} stacks Root first, however the tree is merged.
 * @property {Tree} tree
 * @property {import("./tree.js").TreeNode} zoomed
 * @property {Matches | null} matches
 * @property {number} selected A function, or 0.
 * @property {boolean} dark
 * @property {import("./colors.js").Coloring} coloring
 * @property {PathNames} paths
 */

/**
 * @typedef {import("./state.js").State} State
 * @typedef {import("./decode.js").Profile} Profile
 */

export const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** Makes a function that reuses a stage's result for as long as its inputs are the same. */
export function makeCache() {
  /** @type {Map<string, {inputs: unknown[], result: any}>} */
  const stages = new Map();
  /**
   * @template T
   * @param {string} stage
   * @param {unknown[]} inputs
   * @param {() => T} compute
   * @returns {T}
   */
  return (stage, inputs, compute) => {
    let last = stages.get(stage);
    if (!last?.inputs.every((input, at) => input === inputs[at])) {
      stages.set(stage, (last = { inputs, result: compute() }));
    }
    return last.result;
  };
}

/** @param {Profile} profile @param {State} state */
function reshape({ stacks, functions, functionNamed }, { drop, hide, focus, recursion }) {
  if (drop.length) stacks = dropStacksWith(stacks, new Set(drop.map(functionNamed)));
  if (focus) stacks = calleesOf(stacks, functionNamed(focus));
  if (hide.length) stacks = hideFunctions(stacks, new Set(hide.map(functionNamed)));
  return recursion === "collapse" ? collapseRecursion(stacks, functions.length) : stacks;
}

/** @param {Profile} profile @returns {(state: State) => View} */
export function makeViewer(profile) {
  const { header, functions, functionNamed } = profile;
  const paths = new PathNames(functions);
  const cached = makeCache();

  return (state) => {
    const { label, time, widths, callers, merge, search, color } = state;
    const chosen = Number(state.measure);
    const measure = header.units[chosen] && !header.differential ? chosen : header.drawn;
    const sort = state.sort === "time" && !header.chart ? "name" : state.sort;
    const dark = state.theme === "auto" ? prefersDark.matches : state.theme === "dark";
    const weights = cached("weights", [measure, JSON.stringify(label), time, widths], () =>
      weighStacks(profile, measure, label, time, widths),
    );
    const edits = JSON.stringify([state.drop, state.hide, state.focus, state.recursion]);
    const stacks = cached("stacks", [edits], () => reshape(profile, state));
    const merged = cached("merged", [stacks, callers, merge], () => {
      if (callers) return callersOf(stacks, functionNamed(callers));
      return merge === "leaf" ? reverseStacks(stacks) : stacks;
    });
    const tree = cached(
      "tree",
      [merged, weights, sort],
      () => new Tree(merged, weights, functions.length, sort),
    );
    const matches = cached("matches", [tree, search], () => {
      const pattern = search && compilePattern(search);
      return pattern ? new Matches(pattern, functions, tree) : null;
    });
    return {
      unit: header.units[measure],
      weights,
      stacks,
      tree,
      zoomed: cached("zoomed", [tree, state.zoom], () => paths.find(tree, state.zoom)),
      matches,
      selected: cached("selected", [state.selected], () => functionNamed(state.selected)),
      dark,
      coloring: cached("coloring", [tree, color, dark], () =>
        makeColoring(profile, tree, color, dark),
      ),
      paths,
    };
  };
}
