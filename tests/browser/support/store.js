// Writes a folder like the agent's: the only input with both labels and times that needs no root.
import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { bpfflame, newPath } from "./product.js";

const START_MS = Date.UTC(2025, 0, 15, 12);

function varint(number) {
  const rest = Math.floor(number / 128);
  return rest ? [(number % 128) + 128, ...varint(rest)] : [number];
}

/** A protobuf message of [field, value] pairs; a value is a number, a string or another message. */
function message(fields) {
  return Buffer.concat(
    fields.flatMap(([field, value]) => {
      if (typeof value === "number") return [Buffer.from([field << 3, ...varint(value)])];
      const bytes = typeof value === "string" ? Buffer.from(value) : message(value);
      return [Buffer.from([(field << 3) | 2, ...varint(bytes.length)]), bytes];
    }),
  );
}

/** A sample is [stack, count, labels]. A frame may be NAME@MODULE. Each counts for 10 ms of CPU. */
export function pprof(samples) {
  const strings = [""];
  const frames = [];
  const modules = [];
  const idIn = (list, item) => list.indexOf(item) + 1 || list.push(item);
  const string = (text) => idIn(strings, text) - 1;
  const pair = (a, b) => [
    [1, string(a)],
    [2, string(b)],
  ];
  const fields = [
    [1, pair("samples", "count")],
    [1, pair("cpu", "nanoseconds")],
    [14, string("samples")],
  ];
  for (const [stack, count, labels = {}] of samples) {
    const locations = stack
      .split(";")
      .reverse()
      .map((frame) => [1, idIn(frames, frame)]);
    const pairs = Object.entries(labels).map(([key, value]) => [3, pair(key, value)]);
    fields.push([2, [...locations, [2, count], [2, count * 1e7], ...pairs]]);
  }
  frames.forEach((frame, at) => {
    const [name, module] = frame.split("@");
    fields.push([
      4,
      [
        [1, at + 1],
        [2, module ? idIn(modules, module) : 0],
        [4, [[1, at + 1]]],
      ],
    ]);
    fields.push([
      5,
      [
        [1, at + 1],
        [2, string(name)],
      ],
    ]);
  });
  modules.forEach((module, at) =>
    fields.push([
      3,
      [
        [1, at + 1],
        [5, string(module)],
      ],
    ]),
  );
  return gzipSync(message([...fields, ...strings.map((text) => [6, text])]));
}

/** The HTML of a store with one profile every 10 s. */
export function renderStore(profiles, ...args) {
  const folder = newPath("store");
  const output = newPath("html");
  fs.mkdirSync(folder);
  profiles.forEach((samples, at) => {
    const start = new Date(START_MS + at * 10000).toISOString().replace(/[-:]/g, "");
    fs.writeFileSync(path.join(folder, `${start}-10000ms.pb.gz`), pprof(samples));
  });
  bpfflame("render", folder, "-o", output, ...args);
  return output;
}
