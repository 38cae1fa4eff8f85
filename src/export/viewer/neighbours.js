// The selected function, with its direct callers and callees in the whole graph.
import { functionActions, selectFunction } from "./actions.js";
import { byId, make, meter } from "./dom.js";
import { formatAmount, formatShare } from "./format.js";
import { sumNeighbours } from "./stats.js";
import { functionRow } from "./table.js";
import { describeOrigin } from "./tooltip.js";

/** @typedef {import("./main.js").App} App */

const MOST_NEIGHBOURS = 50;

/** @param {App} app @param {string} id @param {-1 | 1} side */
function listNeighbours(app, id, side) {
  const { stacks, tree, weights, selected, unit } = app.view;
  const values =
    weights.before && app.store.state.widths === "before" ? weights.before : weights.value;
  const whole = values === weights.value ? weights.wholeValue : weights.wholeBefore;
  const found = sumNeighbours(stacks, tree.order.slice().sort(), values, selected, side);
  /** @type {HTMLElement[]} */
  const rows = found.slice(0, MOST_NEIGHBOURS).map(([fn, value]) => {
    const cell = meter(formatShare(value, whole), value / whole);
    cell.title = formatAmount(unit, value);
    return functionRow(app, fn, cell);
  });
  const rest = found.length ? `${found.length - rows.length} more` : "None";
  if (found.length > rows.length || !found.length) {
    rows.push(make("tr", {}, make("td", { className: "note", colSpan: 2 }, rest)));
  }
  byId(id).replaceChildren(...rows);
}

/** @param {App} app */
export function updateNeighbours(app) {
  const { selected } = app.view;
  const func = app.profile.functions[selected];
  byId("selection").hidden = !selected;
  if (!selected) return;
  byId("selected-name").textContent = func.name;
  byId("selected-origin").textContent = describeOrigin(func);
  byId("deselect").onclick = () => selectFunction(app, 0);
  byId("selected-actions").replaceChildren(
    ...functionActions(app, selected).map(({ label, hint, key, run }) =>
      make("button", { title: `${hint} (${key})`, onclick: run }, label),
    ),
  );
  listNeighbours(app, "callers", -1);
  listNeighbours(app, "callees", 1);
}
