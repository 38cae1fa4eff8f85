// Our JSON, opened in the real speedscope.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { browserTest } from "./support/browser.js";
import { render } from "./support/product.js";

const SPEEDSCOPE = fileURLToPath(
  new URL("node_modules/speedscope/dist/release/index.html", import.meta.url),
);

/** The rows of speedscope's sandwich view, as "total self name". */
async function sandwich(open, file) {
  const page = await open(SPEEDSCOPE);
  await page.locator("input[type=file]").setInputFiles(file);
  await page.getByText("Sandwich").click();
  await page.getByText("Symbol Name").waitFor();
  const rows = page.locator("tr:visible:has(td)");
  await rows.first().waitFor();
  const texts = await rows.allInnerTexts();
  return { page, rows: texts.map((text) => text.trim().replace(/\s+/g, " ")).sort() };
}

browserTest("speedscope shows each function's total and self, and names as text", async (open) => {
  const input = 'main;parse;<img src="x"> 30\nmain;parse 10\nmain;read_[k] 60\n';
  const { page, rows } = await sandwich(open, render("speedscope.json", input, "--title", "Shop"));
  assert.deepEqual(rows, [
    "100 (100%) 0 (<0.01%) main",
    '30 (30%) 30 (30%) <img src="x">',
    "40 (40%) 10 (10%) parse",
    "60 (60%) 60 (60%) read",
  ]);
  assert.match(await page.title(), /^Shop/);
});

browserTest("speedscope shows CPU time as time", async (open) => {
  const input = "app 1 1.000001:  250000000 cpu-clock:\n\t1000 work+0x1 (/opt/app)\n\n";
  const { rows } = await sandwich(open, render("speedscope.json", input));
  assert.ok(rows.includes("250.00ms (100%) 250.00ms (100%) work"), rows.join("\n"));
});

browserTest("speedscope opens a comparison as two profiles, and an empty profile", async (open) => {
  const { page } = await sandwich(open, render("speedscope.json", "main;a 1 2\nmain;b 3 0\n"));
  assert.match(await page.locator("body").innerText(), /before\s*\(1\/2\)/);
  const empty = await open(SPEEDSCOPE);
  await empty.locator("input[type=file]").setInputFiles(render("speedscope.json", ""));
  await empty.getByText("Sandwich").waitFor();
});
