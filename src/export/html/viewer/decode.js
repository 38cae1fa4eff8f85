// Reads the profile that export/html/data.h describes.
import { readFunctions } from "./functions.js";
import { flattenStacks } from "./stacks.js";

/**
 * @typedef {{name: string, color: number}} NamedColor
 * @typedef {{start: number, end: number, covered: number, live?: number}} Bar
 *   Times are in milliseconds. A heap profile also has the bytes that were live at the bar's end.
 *
 * @typedef {object} Header
 * @property {string} subtitle
 * @property {string} notes
 * @property {string} nameType
 * @property {string} font
 * @property {number} fontSize
 * @property {number} frameHeight
 * @property {number} reverse
 * @property {number} inverted
 * @property {number} chart
 * @property {number} differential Value 0 is before, and value 1 is after.
 * @property {number} compareShares Whether a differential profile opens on shares, not amounts.
 * @property {number} framesChosen Whether --frames has already made the choice of frames.
 * @property {number} offCpu
 * @property {number} drawn The value to show at first.
 * @property {number} ownPalette Whether the functions' colours are those of their categories.
 * @property {number[]} changeColors For less, the same and more.
 * @property {NamedColor[]} states On CPU, blocked and runnable.
 * @property {NamedColor[]} categories
 * @property {import("./format.js").Unit[]} units
 * @property {Bar[]} bars
 * @property {[string, string][][]} labelSets
 * @property {[string, string, number, number, number, number, number, string, number?][]} functions
 * @property {string[]} paths
 * @property {number} nodeCount
 * @property {number} sampleCount
 */

/** @typedef {import("./functions.js").Func} Func */

/**
 * @typedef {object} Profile
 * @property {Header} header
 * @property {Func[]} functions The frames in name order, after the root.
 * @property {boolean} hasLines
 * @property {(key: string) => number} functionNamed The function of the frame with this key, or 0.
 * @property {Map<string, string>[]} labelSets
 * @property {import("./stacks.js").Stacks} stacks
 * @property {Record<"stack" | "labels" | "bar", Int32Array> & {values: Float64Array[]}} samples
 */

class ColumnReader {
  /** @param {Uint8Array} bytes @param {number} at */
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  /** @param {number} length @param {number} first The first index that is stored. */
  indexes(length, first = 0) {
    const column = new Int32Array(length);
    const bytes = this.bytes;
    let at = this.at;
    for (let i = first; i < length; i++) {
      let byte = bytes[at++];
      let value = byte & 0x7f;
      for (let shift = 7; byte > 0x7f; shift += 7) {
        byte = bytes[at++];
        value |= (byte & 0x7f) << shift;
      }
      column[i] = value;
    }
    this.at = at;
    return column;
  }

  /** @param {number} length */
  values(length) {
    const column = new Float64Array(length);
    const doubles = new DataView(this.bytes.buffer);
    for (let i = 0; i < length; i++) {
      let twice = 0;
      for (let scale = 1, byte = 0x80; byte > 0x7f; scale *= 0x80) {
        byte = this.bytes[this.at++];
        twice += (byte & 0x7f) * scale;
      }
      column[i] = twice === 1 ? doubles.getFloat64(this.at, true) : twice / 2;
      if (twice === 1) this.at += 8;
    }
    return column;
  }
}

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * Turns each sample's step into the index of a stack, and returns the stacks' last nodes. In a
 * chart every sample is a stack of its own, so that the stacks keep the samples' order.
 * @param {Int32Array} steps @param {Header} header
 */
function numberStacks(steps, header) {
  const counts = new Int32Array(header.nodeCount); // the stack's index, plus one
  const leaves = [];
  for (let i = 0, node = 0; i < steps.length; i++) {
    node += (steps[i] >>> 1) ^ -(steps[i] & 1);
    if (header.chart || !counts[node]) counts[node] = leaves.push(node);
    steps[i] = counts[node] - 1;
  }
  return leaves;
}

/** @param {string} base64 @returns {Promise<Profile>} */
export async function decodeProfile(base64) {
  const bytes = await unpack(base64);
  const lineEnd = bytes.indexOf(10);
  /** @type {Header} */
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, lineEnd)));
  const reader = new ColumnReader(bytes, lineEnd + 1);
  const distances = reader.indexes(header.nodeCount, 1);
  const nodeFunctions = reader.indexes(header.nodeCount, 1);
  const samples = {
    stack: reader.indexes(header.sampleCount),
    labels: reader.indexes(header.sampleCount),
    bar: reader.indexes(header.sampleCount),
    values: header.units.map(() => reader.values(header.sampleCount)),
  };
  const { functions, numbers } = readFunctions(header);
  nodeFunctions.forEach((given, node) => (nodeFunctions[node] = numbers[given]));
  return {
    header,
    functions,
    hasLines: functions.some(({ line }) => line),
    functionNamed: (key) => (key && functions.find((f, fn) => fn && f.key === key)?.owner) || 0,
    labelSets: header.labelSets.map((pairs) => new Map(pairs)),
    stacks: flattenStacks(numberStacks(samples.stack, header), distances, nodeFunctions),
    samples,
  };
}
