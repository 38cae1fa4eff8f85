// The profile's frames, and the functions that they belong to. A function may be several frames:
// one for each line under --lines, and one for its inlined copies. The graph draws frames, while
// the table and the edits go by function. A function's number is that of its plainest frame.

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} key Its name with any suffix, which no other frame has.
 * @property {string} category
 * @property {number} color
 * @property {string} module
 * @property {string} file
 * @property {number} line The one in its name, or 0 if the name is that of a whole function.
 * @property {number} start For an anonymous function, the first line, which its name keeps; or 0.
 * @property {string} role See frames.js.
 * @property {number} state For [blocked] and [runnable], an index into the states; otherwise 0.
 * @property {number} owner The function that it is a frame of.
 */

/** @param {Func} frame */
const isInlined = (frame) => frame.key.endsWith("_[i]");

/** @param {Func} frame @returns {Func} */
function withoutLine(frame) {
  const name = frame.name.replace(/:\d+\)$/, frame.start ? `:${frame.start})` : ")");
  return { ...frame, name, key: name + frame.key.slice(frame.name.length), line: 0 };
}

/** A kernel function is not the user function of the same name. @param {Func} frame */
function identityOf(frame) {
  return `${frame.role === "kernel"} ${(frame.line ? withoutLine(frame) : frame).name}`;
}

/** Adds `f (a.c)` where there is only `f (a.c:12)`, keeping name order. @param {Func[]} frames */
function addWholeFunctions([root, ...frames]) {
  const byKey = new Map(frames.map((frame) => [frame.key, frame]));
  for (const whole of frames.filter(({ line }) => line).map(withoutLine)) {
    // `<anonymous> (a.js:2)` may already stand for line 2 of an outer function. The two cannot be
    // told apart, so it becomes the function that starts there.
    const known = byKey.get(whole.key);
    if (known) Object.assign(known, { line: 0, start: whole.start });
    else byKey.set(whole.key, whole);
  }
  if (byKey.size === frames.length) return [root, ...frames];
  return [root, ...[...byKey.values()].sort((a, b) => (a.key < b.key ? -1 : 1))];
}

/**
 * `numbers` gives the place in `functions` of each of the header's.
 * @param {import("./decode.js").Header} header
 */
export function readFunctions(header) {
  const states = header.states.map(({ name }) => name);
  /** @type {Func[]} */
  const given = header.functions.map(
    ([name, suffix, kind, color, module, file, line, role, start = 0]) => ({
      name,
      key: name + suffix,
      category: header.categories[kind].name,
      color,
      module: header.paths[module],
      file: header.paths[file],
      line,
      start,
      role,
      state: Math.max(states.indexOf(header.categories[kind].name), 0),
      owner: 0,
    }),
  );
  const functions = addWholeFunctions(given);
  const identities = functions.map(identityOf);
  /** @type {Map<string, number>} */
  const owners = new Map();
  functions.forEach((frame, fn) => {
    const known = owners.get(identities[fn]);
    if (fn && !frame.line && (!known || isInlined(functions[known])))
      owners.set(identities[fn], fn);
  });
  functions.forEach((frame, fn) => (frame.owner = fn && (owners.get(identities[fn]) ?? fn)));
  const places = new Map(functions.map((frame, fn) => [frame, fn]));
  return { functions, numbers: given.map((frame) => places.get(frame) ?? 0) };
}
