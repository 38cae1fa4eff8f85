// The switches above the graph, and the filters by label.
import {
  choose,
  isTableShown,
  resetAll,
  toggleRecursion,
  toggleTable,
  toggleTheme,
} from "./actions.js";
import { byId, make, setPressed } from "./dom.js";
import { formatShare } from "./format.js";

/** @typedef {import("./main.js").App} App */

/** The labels that bpfflame records, from the widest to the narrowest. Others follow them. */
const LABEL_TITLES = new Map([
  ["host", "Host"],
  ["pod", "Pod"],
  ["container", "Container"],
  ["unit", "Unit"],
  ["cgroup", "Cgroup"],
  ["comm", "Process"],
  ["pid", "PID"],
  ["thread", "Thread"],
  ["cpu", "CPU"],
  ["state", "State"],
]);

/**
 * Each label's values, with their shares of the profile.
 * @param {import("./decode.js").Profile} profile
 */
function weighLabels({ header, labelSets, samples }) {
  const sums = new Float64Array(labelSets.length);
  samples.labels.forEach((set, i) => (sums[set] += samples.values[header.drawn][i]));
  const whole = sums.reduce((a, b) => a + b, 0);
  /** @type {Map<string, Map<string, number>>} */
  const labels = new Map([...LABEL_TITLES.keys()].map((key) => [key, new Map()]));
  labelSets.forEach((set, at) => {
    for (const [key, value] of set) {
      const values = labels.get(key) ?? new Map();
      labels.set(key, values.set(value, (values.get(value) ?? 0) + sums[at] / whole));
    }
  });
  // A label that is the same on every sample filters nothing.
  return [...labels].filter(
    ([key, values]) => values.size > 1 || (values.size && !labelSets.every((set) => set.has(key))),
  );
}

/** @param {App} app @param {string} key @param {Map<string, number>} values */
function makeFilter({ store }, key, values) {
  const title = LABEL_TITLES.get(key) ?? key;
  const select = document.createElement("select");
  select.name = key;
  select.ariaLabel = title;
  select.add(new Option(`${title}: all`, ""));
  for (const [value, share] of [...values].sort((a, b) => b[1] - a[1])) {
    select.add(new Option(`${value} (${formatShare(share, 1)})`, `${key}=${value}`));
  }
  select.onchange = () => {
    const others = store.state.label.filter((filter) => !filter.startsWith(`${key}=`));
    store.push({ label: select.value ? [...others, select.value] : others });
  };
  return select;
}

/**
 * Each part of the state that has a switch: its title, and its values with their labels.
 * @param {App} app
 * @returns {[string, string, string[][]][]}
 */
function switchesOf({ profile: { header }, view }) {
  /** @param {string[]} values */
  const plain = (values) => values.map((value) => [value, value[0].toUpperCase() + value.slice(1)]);
  return [
    [
      "merge",
      "",
      [
        ["root", "Root first"],
        ["leaf", "Leaf first"],
      ],
    ],
    ["shape", "", plain(["flame", "icicle"])],
    ["sort", "Sort", plain([...(header.chart ? ["time"] : []), "name", "size"])],
    ["color", "Colour", plain(view.coloring.modes)],
    ["widths", "Widths", plain(header.differential ? ["before", "both", "after"] : [])],
    [
      "measure",
      "Show",
      header.differential ? [] : header.units.map(({ name }, at) => [`${at}`, name]),
    ],
  ];
}

export class Toolbar {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.filters = weighLabels(app.profile).map(([key, values]) => makeFilter(app, key, values));
    byId("filters").append(...this.filters);
    for (const [name, title, choices] of switchesOf(app)) {
      if (choices.length < 2) continue;
      const buttons = choices.map(([value, label]) =>
        make("button", { name, value, onclick: () => choose(app, name, value) }, label),
      );
      const group = make(
        "div",
        { className: "switch", role: "group", ariaLabel: title || name },
        ...buttons,
      );
      byId("switches").append(make("div", { className: "control" }, title, group));
    }
    byId("recursion").onclick = () => toggleRecursion(app);
    byId("toggle-table").onclick = () => toggleTable(app);
    byId("theme").onclick = () => toggleTheme(app);
    byId("undo").onclick = () => app.store.undo();
    byId("reset").onclick = () => resetAll(app);
  }

  update() {
    const { store, view } = this.app;
    /** @type {Record<string, unknown>} */
    const chosen = {
      ...store.state,
      color: view.coloring.mode,
      ...(store.state.callers && { merge: "" }),
    };
    for (const button of byId("switches").querySelectorAll("button")) {
      setPressed(button, chosen[button.name] === button.value);
    }
    for (const select of this.filters) {
      select.value = store.state.label.find((filter) => filter.startsWith(`${select.name}=`)) ?? "";
    }
    setPressed(byId("recursion"), store.state.recursion === "collapse");
    setPressed(byId("toggle-table"), isTableShown(this.app));
    byId("undo").toggleAttribute("disabled", !store.step);
  }
}
