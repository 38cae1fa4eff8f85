// The changes that buttons, menus and keys can make.

/**
 * @typedef {import("./main.js").App} App
 * @typedef {import("./tree.js").TreeNode} TreeNode
 */

/** @param {App} app @param {TreeNode} node */
export function zoomTo({ profile, store, view }, node) {
  const selected = node.fn ? profile.functions[node.fn].key : "";
  store.push({ zoom: view.paths.nameOf(view.tree, node), selected });
}

/** @param {App} app @param {number} fn */
export function selectFunction({ profile, store }, fn) {
  store.replace({ selected: fn ? profile.functions[fn].key : "" });
}

/** What can be done with a function, each with its key. @param {App} app @param {number} fn */
export function functionActions(app, fn) {
  const { store } = app;
  const { key, name } = app.profile.functions[fn];
  const root = { zoom: "", selected: key, focus: "", callers: "" };
  const hide = () => {
    const { paths, tree, zoomed } = app.view;
    const zoom = paths.nameOf(tree, zoomed, fn);
    const callers = store.state.callers === key ? "" : store.state.callers;
    store.push({ hide: [...new Set([...store.state.hide, key])], zoom, callers, selected: "" });
  };
  const drop = () => store.push({ drop: [...new Set([...store.state.drop, key])], selected: "" });
  const search = () => store.push({ search: `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$` });
  return [
    {
      key: "f",
      label: "Focus",
      hint: "merge all its calls, with what they call",
      run: () => store.push({ ...root, focus: key, merge: "root" }),
    },
    {
      key: "c",
      label: "Callers",
      hint: "merge all its calls, with what calls them",
      run: () => store.push({ ...root, callers: key }),
    },
    {
      key: "h",
      label: "Hide",
      hint: "give its own time to its callers",
      run: hide,
    },
    { key: "x", label: "Exclude", hint: "remove every stack that it is in", run: drop },
    { key: "s", label: "Search", hint: "mark all its frames", run: search },
    {
      key: "y",
      label: "Copy",
      hint: "its full name",
      run: () => void navigator.clipboard?.writeText(name),
    },
  ];
}

/** Choices that change every call path, so that a zoom means nothing after them. */
const RESHAPING = ["merge", "recursion"];

/** @param {App} app @param {string} name A part of the state. @param {string} value */
export function choose({ store }, name, value) {
  store.push({
    ...(RESHAPING.includes(name) && { zoom: "" }),
    ...(name === "merge" && { callers: "" }),
    [name]: value,
  });
}

/** @param {App} app */
export function toggleRecursion(app) {
  choose(app, "recursion", app.store.state.recursion === "collapse" ? "keep" : "collapse");
}

/** @param {App} app */
export function toggleTheme({ store, view }) {
  store.replace({ theme: view.dark ? "light" : "dark" });
}

/** The table is there unasked only where the graph can spare the room. @param {App} app */
export function isTableShown({ store: { state } }) {
  return state.table === "auto" ? innerWidth >= 1100 : state.table === "on";
}

/** @param {App} app */
export function toggleTable(app) {
  app.store.replace({ table: isTableShown(app) ? "off" : "on" });
}

/** @param {App} app */
export function resetAll({ store }) {
  store.push({ ...store.defaults, theme: store.state.theme, table: store.state.table });
}
