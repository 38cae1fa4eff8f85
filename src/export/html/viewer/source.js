// The selected function's source lines, on a page that was written with --source.
import { byId, make, meter } from "./dom.js";

/**
 * A row is its kind, its line number or 0, its self and total shares of the function in hundredths
 * of a percent, and its text. `place` is the base name of the function's module, or else its file.
 * `line` is the first of an anonymous function, or 0.
 * @typedef {["note" | "heading" | "code" | "gap", number, number, number, string]} SourceRow
 * @typedef {{name: string, place: string, line: number, rows: SourceRow[]}} Listing
 */

/** @param {Listing} listing @param {import("./functions.js").Func} func */
function isListingOf({ name, place, line }, func) {
  if (line !== func.start) return false;
  const ownPlace = (func.module || func.file).split("/").pop();
  return place === ownPlace && (func.name === name || func.name.startsWith(`${name} (`));
}

/** @param {number} hundredths */
function sourceShare(hundredths) {
  return meter(hundredths ? `${(hundredths / 100).toFixed(2)}%` : "", hundredths / 10000);
}

/** @param {SourceRow} row */
function sourceRow([kind, line, self, total, text]) {
  if (kind === "heading") {
    const cells = ["Self", "Total", "", text].map((title) => make("th", {}, title));
    return make("tr", {}, ...cells);
  }
  const cells = [make("td", {}, line ? String(line) : ""), make("td", {}, text)];
  return make("tr", {}, sourceShare(self), sourceShare(total), ...cells);
}

export class SourcePane {
  /** @param {import("./main.js").App} app */
  constructor(app) {
    this.app = app;
    /** @type {Listing[]} */
    this.listings = JSON.parse(byId("sources").textContent ?? "");
    this.selected = 0;
  }

  update() {
    const { selected } = this.app.view;
    if (selected === this.selected || !this.listings.length) return;
    this.selected = selected;
    const func = this.app.profile.functions[selected];
    const listing = this.listings.find((each) => isListingOf(each, func));
    byId("source").hidden = !selected;
    byId("source-name").textContent = func.name;
    const all = listing?.rows ?? [["note", 0, 0, 0, "This page holds no source for it."]];
    byId("source-notes").replaceChildren(
      ...all.filter(([kind]) => kind === "note").map((row) => make("p", {}, row[4])),
    );
    const rows = all.filter(([kind]) => kind !== "note");
    const elements = rows.map(sourceRow);
    byId("source-rows").replaceChildren(...elements);
    const hottest = rows.reduce((best, row, i) => (row[3] > rows[best][3] ? i : best), 0);
    const lines = byId("source-lines");
    lines.scrollTop = (elements[hottest]?.offsetTop ?? 0) - lines.clientHeight / 2;
  }
}
