// The selected function, with its direct callers and callees in the whole graph.
import { functionActions, selectFunction } from "./actions.js";
import { byId, make } from "./dom.js";
import { sumNeighbours } from "./stats.js";
import { functionRow, shareCell } from "./table.js";
import { describeOrigin } from "./tooltip.js";

/** @typedef {import("./main.js").App} App */

const MOST_NEIGHBOURS = 50;

/** @param {App} app @param {string} id @param {[number, number][]} found */
function listNeighbours(app, id, found) {
  const rows = found
    .slice(0, MOST_NEIGHBOURS)
    .map(([fn, sum]) => functionRow(app, fn, shareCell(app, sum)));
  const rest = found.length ? `${found.length - rows.length} more` : "None";
  if (found.length > rows.length || !found.length) {
    rows.push(make("tr", {}, make("td", { className: "note", colSpan: 2 }, rest)));
  }
  byId(id).replaceChildren(...rows);
}

/** @param {App} app */
export function updateNeighbours(app) {
  const { selected, stacks, tree, weights } = app.view;
  const func = app.profile.functions[selected];
  byId("selection").hidden = !selected;
  if (!selected) return;
  byId("selected-name").textContent = func.name;
  byId("selected-origin").textContent = describeOrigin(func);
  byId("deselect").onclick = () => selectFunction(app, 0);
  byId("selected-actions").replaceChildren(
    ...functionActions(app, selected).map(({ label, hint, key, run }) =>
      make("button", { title: `${label}: ${hint} (${key})`, onclick: run }, label),
    ),
  );
  const count = app.profile.functions.length;
  const { callers, callees } = sumNeighbours(stacks, tree.order, weights, selected, count);
  listNeighbours(app, "callers", callers);
  listNeighbours(app, "callees", callees);
}
