// The source pane of a page that was written with --source.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { browserTest } from "./support/browser.js";
import { newPath, render } from "./support/product.js";
import { Viewer } from "./support/viewer.js";

/** A protobuf field: a number below 128, or fewer than 128 bytes. */
const field = (number, ...parts) =>
  typeof parts[0] === "number"
    ? [number << 3, parts[0]]
    : [(number << 3) | 2, parts.flat().length, ...parts.flat()];

/** A pprof profile of functions called `name` in `file`, from [line, samples, first line]. */
function profileOf(file, name, lines) {
  const strings = ["", "samples", "count", name, file];
  return Buffer.from([
    ...field(1, field(1, 1), field(2, 2)),
    ...lines.flatMap(([line, samples, start = 0]) => [
      ...field(2, field(1, line), field(2, samples)),
      ...field(4, field(1, line), field(4, field(1, line), field(2, line))),
      ...field(5, field(1, line), field(2, 3), field(4, 4), field(5, start)),
    ]),
    ...strings.flatMap((text) => field(6, [...Buffer.from(text)])),
  ]);
}

browserTest("a selected function shows its source, as text", async (open) => {
  const source = newPath("py");
  const file = path.basename(source);
  fs.writeFileSync(source, 'def work():\n    a = "</script><b>"\n    b = 2\n');
  fs.chmodSync(path.dirname(source), 0o755); // the profile names no user, so all must be able to read
  const profile = profileOf(file, "work", [
    [2, 75],
    [3, 25],
  ]);
  const page = render("html", profile, "--lines", "--source", "--source-dir", path.dirname(source));
  const viewer = await Viewer.open(open, page);
  assert.equal(await viewer.page.locator("#source").isVisible(), false);
  await viewer.page.locator("#function-rows button").first().click();
  assert.match(await viewer.text("#source-rows"), /75.00%75.00%2 *a = "<\/script><b>"/);
});

browserTest("each anonymous function has its own row and its own source", async (open) => {
  const source = newPath("js");
  const file = path.basename(source);
  fs.writeFileSync(source, "f(() => {\n  a();\n  b();\n});\nf(() => {\n  c();\n});\n");
  fs.chmodSync(path.dirname(source), 0o755);
  const profile = profileOf(file, "<anonymous>", [
    [2, 40, 1],
    [3, 35, 1],
    [6, 25, 5],
  ]);
  const page = render("html", profile, "--lines", "--source", "--source-dir", path.dirname(source));
  const viewer = await Viewer.open(open, page);
  const rows = viewer.page.locator("#function-rows button");
  assert.deepEqual(await rows.allTextContents(), [
    `<anonymous> (${file}:1)`,
    `<anonymous> (${file}:5)`,
  ]);
  await rows.last().click();
  assert.match(await viewer.text("#source-rows"), /100.00%100.00%6 *c\(\)/);
});
