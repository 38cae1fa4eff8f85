// What the colours mean. Pointing at an entry lights up its frames.
import { byId, make, swatch } from "./dom.js";

/** @param {import("./main.js").App} app */
export function updateLegend(app) {
  const entries = app.view.coloring.legend.map(({ name, color, covers }) => {
    const entry = make("li", {}, swatch(color), name);
    entry.onmouseenter = () => app.graph.highlight(covers ?? null);
    entry.onmouseleave = () => app.graph.highlight(null);
    return entry;
  });
  if (app.view.weights.before) {
    const stripes = "repeating-linear-gradient(135deg, #fff9 0 2px, #0000 2px 4px)";
    const color = app.view.coloring.legend[0]?.color ?? "grey";
    entries.push(make("li", {}, swatch(`${stripes}, ${color}`), "vanished"));
  }
  byId("legend").replaceChildren(...entries);
}
