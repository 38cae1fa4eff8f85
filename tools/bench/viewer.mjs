// Times the HTML viewer in headless Chromium on a large profile, beside flamegraph.pl's SVG of it.
//
//     make bench-viewer        or        node tools/bench/viewer.mjs [STACKS [RUNS]]
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../../tests/browser/support/chromium.js";
import { ROOT, bpfflame, newPath } from "../../tests/browser/support/product.js";
import { Viewer } from "../../tests/browser/support/viewer.js";

const FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";
const [stackCount = 200000, runs = 5] = process.argv.slice(2).map(Number);
const viewport = { width: 1600, height: 1000 };

/** The input of the render benchmark. */
function writeInput() {
  const file = newPath("folded");
  const script =
    "import sys, pathlib; from tools.bench.file_inputs import write_folded; " +
    "write_folded(pathlib.Path(sys.argv[1]), int(sys.argv[2]))";
  execFileSync("python3", ["-c", script, file, `${stackCount}`], { cwd: ROOT });
  return file;
}

/** The frames of the merged graph, with none left out. */
function countFrames(file) {
  const stacks = fs
    .readFileSync(file, "latin1")
    .trimEnd()
    .split("\n")
    .map((line) => `${line.slice(0, line.lastIndexOf(" "))};`);
  let last = [];
  let count = 0;
  for (const stack of stacks.sort()) {
    const frames = stack.split(";").slice(0, -1);
    const firstNew = frames.findIndex((frame, at) => frame !== last[at]);
    count += firstNew < 0 ? 0 : frames.length - firstNew;
    last = frames;
  }
  return count;
}

/**
 * Runs in the page. Notes how long after each click or key the next frame is painted, and the page
 * is idle.
 */
function watchInput() {
  const painted = () =>
    new Promise((resolve) =>
      requestAnimationFrame(() => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => resolve(performance.now());
        port2.postMessage(null);
      }),
    );
  window.timeFrom = async (start) => {
    const graph = (await painted()) - start;
    while (document.body?.ariaBusy === "true") await painted();
    return { graph, all: performance.now() - start };
  };
  for (const type of ["click", "keydown", "input"]) {
    addEventListener(type, (event) => (window.timing = window.timeFrom(event.timeStamp)), true);
  }
  addEventListener("load", () => (window.timing = window.timeFrom(0)));
}

async function withPage(browser, file, use) {
  const page = await browser.newPage({ viewport, reducedMotion: "reduce" });
  await page.addInitScript(watchInput);
  await page.goto(pathToFileURL(file).href, { timeout: 0 });
  await use(page, () => page.evaluate(() => window.timing));
  await page.close();
}

function timeViewer(browser, file, note) {
  return withPage(browser, file, async (page, timing) => {
    const viewer = new Viewer(page);
    const zooms = [];
    note("open", (await timing()).all);
    // From the root's whole width to a small corner, and back out.
    for (const [share, row] of [
      [0.5, 1],
      [0.5, 3],
      [0.5, 6],
      [0.5, 8],
      [0.5, 0],
    ]) {
      const before = await viewer.crumbs();
      await viewer.clickAt(share, row);
      if ((await viewer.crumbs()) !== before) zooms.push(await timing());
    }
    if (zooms.length < 3) throw new Error("the clicks did not zoom");
    note("zoom", Math.max(...zooms.map(({ graph }) => graph)));
    note("zoom, with the table", Math.max(...zooms.map(({ all }) => all)));
    await viewer.press("l");
    note("flip to leaf first", (await timing()).graph);
    await viewer.search("flush.*cache");
    note("search", (await timing()).graph);
  });
}

function timePeer(browser, file, note) {
  return withPage(browser, file, async (page, timing) => {
    note("peer open", (await timing()).all);
    await page.locator("g rect").first().dispatchEvent("click");
    note("peer zoom", (await timing()).graph);
  });
}

function drawWithPerl(input) {
  const file = newPath("svg");
  execFileSync("perl", [FLAMEGRAPH, input], {
    stdio: ["ignore", fs.openSync(file, "w"), "inherit"],
  });
  return file;
}

const input = writeInput();
const html = newPath("html");
bpfflame("render", input, "-o", html);
const frames = countFrames(input);
const peer = fs.existsSync(FLAMEGRAPH) && !process.env.NO_PEER && drawWithPerl(input);
const times = new Map();
const note = (what, ms) => times.set(what, [...(times.get(what) ?? []), ms]);
const median = (what) => times.get(what).sort((a, b) => a - b)[runs >> 1];
const browser = await launchChromium();
for (let run = 0; run < runs; run++) {
  await timeViewer(browser, html, note);
  if (peer) await timePeer(browser, peer, note);
}
console.log(
  `${stackCount} stacks, ${frames} frames; Chromium ${browser.version()}; medians of ${runs}`,
);
await browser.close();

function printRow(what, value, unit, bound) {
  const verdict = bound ? `   under ${bound}: ${value < bound ? "met" : "MISSED"}` : "";
  console.log(
    `  ${what.padEnd(36)}${value.toFixed(unit === "ms" ? 0 : 2).padStart(8)} ${unit}${verdict}`,
  );
}

const bytesPerFrame = fs.statSync(html).size / frames;
printRow("size", bytesPerFrame, "bytes a frame", 30);
printRow("open", median("open"), "ms", 2000);
printRow("slowest zoom", median("zoom"), "ms", 100);
printRow("slowest zoom, with the table", median("zoom, with the table"), "ms", 100);
for (const what of ["flip to leaf first", "search"]) printRow(what, median(what), "ms");
if (peer) {
  const kept = fs.readFileSync(peer, "latin1").split("<title>").length - 1;
  console.log(`over flamegraph.pl's SVG, which keeps ${kept} of the frames`);
  printRow("bytes a frame", bytesPerFrame / (fs.statSync(peer).size / kept), "x");
  printRow("open", median("open") / median("peer open"), "x");
  printRow("zoom", median("zoom") / median("peer zoom"), "x");
} else {
  console.log(
    "no comparison with flamegraph.pl: it needs libdevel-nytprof-perl, and NO_PEER unset",
  );
}
