// Runs the binary under test, with its files in a folder that is removed at exit.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const BINARY = path.join(process.env.BPFFLAME_BUILD ?? path.join(ROOT, "build"), "bpfflame");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "bpfflame-browser-"));
let files = 0;

process.on("exit", () => fs.rmSync(folder, { recursive: true }));

export function bpfflame(...args) {
  try {
    execFileSync(BINARY, args, { stdio: "pipe" });
  } catch (error) {
    const NO_SAMPLES = 3;
    if (error.status !== NO_SAMPLES) throw error;
  }
}

export function newPath(extension) {
  return path.join(folder, `${++files}.${extension}`);
}

export function saved(content) {
  const file = newPath("in");
  fs.writeFileSync(file, content);
  return file;
}

/** The path of what `render` makes of `input`, which is a profile's content. */
export function render(extension, input, ...args) {
  const output = newPath(extension);
  bpfflame("render", saved(input), "-o", output, ...args);
  return output;
}
