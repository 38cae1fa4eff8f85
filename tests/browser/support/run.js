// Runs the test files that are named, one after another, in one process and one browser.
import path from "node:path";
import { after, describe } from "node:test";
import { pathToFileURL } from "node:url";
import { closeBrowser } from "./browser.js";

describe("in the browser", async () => {
  after(closeBrowser);
  for (const file of process.argv.slice(2)) await import(pathToFileURL(path.resolve(file)));
});
