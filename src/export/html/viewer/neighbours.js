// The selected function, with its direct callers and callees in the whole graph.
import { functionActions, selectFunction } from "./actions.js";
import { describeChange } from "./change.js";
import { changeCell, shareCell } from "./columns.js";
import { byId, make } from "./dom.js";
import { functionRow, makeOneTabStop } from "./rows.js";
import { indexFrames, sumNeighbours } from "./stats.js";
import { describeOrigin } from "./tooltip.js";

/** @typedef {import("./main.js").App} App */

const MOST_NEIGHBOURS = 50;

/** @param {App} app @param {string} id @param {[number, number][]} found */
function listNeighbours(app, id, found) {
  /** @param {number} sum */
  const cellOf = (sum) =>
    app.view.weights.before
      ? changeCell(app, describeChange(app.view, sum), sum)
      : shareCell(app, sum);
  const hadFocus = byId(id).contains(document.activeElement);
  const rows = found
    .slice(0, MOST_NEIGHBOURS)
    .map(([fn, sum]) => functionRow(app, fn, [cellOf(sum)]));
  const rest = found.length ? `${found.length - rows.length} more` : "None";
  if (found.length > rows.length || !found.length) {
    rows.push(make("tr", {}, make("td", { className: "note", colSpan: 2 }, rest)));
  }
  byId(id).replaceChildren(...rows);
  makeOneTabStop(byId(id));
  if (hadFocus) (byId(id).querySelector("button") ?? byId("deselect")).focus();
}

/** @param {App} app */
export function updateNeighbours(app) {
  const { selected, functionStacks, tree, weights } = app.view;
  const func = app.profile.functions[selected];
  const stacks = functionStacks();
  // Made before anything is selected, so that the first zoom need not wait for it.
  const index = app.cached("frame index", [stacks], () =>
    indexFrames(stacks, app.profile.functions.length),
  );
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
  const { callers, callees } = sumNeighbours(index, tree.order, weights, selected);
  listNeighbours(app, "callers", callers);
  listNeighbours(app, "callees", callees);
}
