// One headless Chromium for all tests. $CHROMIUM names it, if it is not on the PATH.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium, findChromium } from "./chromium.js";

let browser = null;
let context = null;

export async function closeBrowser() {
  await browser?.close();
}

/**
 * A test that gets `open(file, {hash, ...options})`, which returns a page. It fails if a page
 * throws, logs an error or asks for anything but a local file. Without Chromium it is skipped,
 * but not in CI.
 */
export function browserTest(name, body) {
  const skip = !findChromium() && !process.env.CI && "needs chromium: run tools/bootstrap test";
  test(name, { skip, timeout: 180000 }, async (t) => {
    const opened = [];
    const faults = [];
    let fail;
    const crash = new Promise((_, reject) => (fail = reject));
    const usual = { viewport: { width: 1300, height: 800 }, reducedMotion: "reduce" };
    const open = async (file, { hash = "", ...options } = {}) => {
      browser ??= await launchChromium();
      context ??= await browser.newContext(usual);
      const page = await (Object.keys(options).length
        ? browser.newPage({ ...usual, ...options })
        : context.newPage());
      opened.push(page);
      page.setDefaultTimeout(90000);
      page.on("pageerror", fail);
      page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
      page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
      page.on(
        "request",
        (request) => /^(file|data|blob):/.test(request.url()) || faults.push(request.url()),
      );
      await page.goto(pathToFileURL(file).href + hash);
      return page;
    };
    try {
      await Promise.race([body(open, t), crash]);
    } finally {
      for (const page of opened) await page.close();
    }
    assert.deepEqual(faults, []);
  });
}
