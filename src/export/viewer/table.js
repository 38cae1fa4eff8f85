// The table of functions, for the stacks in the zoomed frame.
import { functionActions, selectFunction } from "./actions.js";
import { byId, make, meter, swatch } from "./dom.js";
import { formatAmount, formatChange, formatCount, formatShare } from "./format.js";
import { openMenu } from "./menu.js";
import { NodeSums, subtractSums } from "./stats.js";
import { makeCache } from "./view.js";

/** @typedef {import("./main.js").App} App */

const PAGE_ROWS = 100;

/**
 * A row that is linked to the graph: pointing lights up the function, and a click selects it.
 * @param {App} app @param {number} fn @param {HTMLElement[]} cells
 */
export function functionRow(app, fn, ...cells) {
  const { name, module } = app.profile.functions[fn];
  const title = module ? `${name}\n${module}` : name;
  const label = make("button", { title }, swatch(app.view.coloring.ofFunction(fn)), name);
  const row = make("tr", {}, ...cells, make("td", {}, label));
  row.dataset.fn = String(fn);
  row.onclick = () => selectFunction(app, fn === app.view.selected ? 0 : fn);
  row.onmouseenter = () => app.graph.highlight((other) => other === fn);
  row.onmouseleave = () => app.graph.highlight(null);
  row.oncontextmenu = (event) => {
    event.preventDefault();
    openMenu(name, functionActions(app, fn), event.clientX, event.clientY);
  };
  return row;
}

/** A share of the profile, or a change in it. @param {App} app @param {number} value */
export function shareCell({ profile, view: { weights, unit } }, value) {
  const whole = weights.wholeValue || weights.wholeBefore;
  const cell = meter((weights.before ? formatChange : formatShare)(value, whole), value / whole);
  cell.title = (value < 0 ? "−" : "") + formatAmount(unit, Math.abs(value));
  cell.classList.toggle("zero", !value);
  if (weights.before) {
    const color = profile.header.changeColors[value > 0 ? 2 : 0];
    cell.style.setProperty("--accent-wash", `#${color.toString(16)}55`);
  }
  return cell;
}

/** One for the values and, in a differential profile, one for before. @param {App} app */
function makeNodeSums({ profile, view: { tree, stacks, weights } }) {
  const columns = weights.before ? [weights.value, weights.before] : [weights.value];
  return columns.map((column) => new NodeSums(stacks, tree, column, profile.functions.length));
}

/**
 * In a differential profile the sums are changes.
 * @param {NodeSums[]} columns @param {import("./tree.js").TreeNode} zoomed
 */
function sumZoomed(columns, zoomed) {
  const [sums, before] = columns.map((column) => column.of(zoomed));
  const present = [...sums.total.keys()].filter((fn) => sums.total[fn] || before?.total[fn]);
  return { ...(before ? subtractSums(sums, before) : sums), present };
}

export class FunctionTable {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.cached = makeCache();
    this.limit = PAGE_ROWS;
    this.headings = [...byId("functions").querySelectorAll("th")];
    for (const heading of this.headings) {
      const column = String(heading.dataset.rank);
      heading.onclick = () =>
        app.store.replace({ rank: app.store.state.rank === column ? `-${column}` : column });
      if (app.profile.header.differential && column !== "name")
        heading.firstElementChild?.prepend("Δ ");
    }
    byId("more").onclick = () => {
      this.limit *= 4;
      this.update();
    };
  }

  /** @param {ReturnType<typeof sumZoomed>} sums */
  rank({ self, total, present }) {
    const { rank } = this.app.store.state;
    const { matches } = this.app.view;
    const [first, second] = rank.endsWith("total") ? [total, self] : [self, total];
    const listed = present.filter((fn) => !matches || matches.functions[fn]);
    if (!rank.endsWith("name")) {
      listed.sort(
        (a, b) =>
          Math.abs(first[b]) - Math.abs(first[a]) || Math.abs(second[b]) - Math.abs(second[a]),
      );
    }
    for (const heading of this.headings) {
      const rising = rank.startsWith("-") !== rank.endsWith("name");
      heading.ariaSort = rank.endsWith(String(heading.dataset.rank))
        ? rising
          ? "ascending"
          : "descending"
        : null;
    }
    this.limit = PAGE_ROWS;
    return rank.startsWith("-") ? listed.reverse() : listed;
  }

  update() {
    const { app, cached } = this;
    const { tree, zoomed, matches, coloring, selected } = app.view;
    const body = byId("function-rows");
    const columns = cached("columns", [tree], () => makeNodeSums(app));
    const sums = cached("sums", [zoomed], () => sumZoomed(columns, zoomed));
    const listed = cached("ranked", [sums, matches, app.store.state.rank], () => this.rank(sums));
    cached("rows", [listed, coloring, this.limit], () => {
      const shown = listed.slice(0, this.limit);
      body.replaceChildren(
        ...shown.map((fn) =>
          functionRow(app, fn, shareCell(app, sums.self[fn]), shareCell(app, sums.total[fn])),
        ),
      );
    });
    for (const row of body.querySelectorAll("tr"))
      row.ariaSelected = String(row.dataset.fn === `${selected}`);
    byId("more").hidden = listed.length <= this.limit;
    byId("scope").textContent = [
      formatCount(listed.length),
      matches && "matching",
      listed.length === 1 ? "function" : "functions",
      zoomed.depth && "in the zoomed stacks",
    ]
      .filter(Boolean)
      .join(" ");
  }
}
