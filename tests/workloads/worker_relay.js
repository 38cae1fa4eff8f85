// worker_relay.js COUNT: runs one short worker after another. They all start alike, so one that
// gets another's pages has its functions at the same addresses. Each names them after its thread.
"use strict";

const fs = require("fs");
const vm = require("vm");
const { Worker, isMainThread } = require("worker_threads");

function relay(left) {
  if (left) new Worker(__filename).on("exit", () => relay(left - 1));
}

if (isMainThread) {
  relay(Number(process.argv[2]));
} else {
  const n = fs.readlinkSync("/proc/thread-self").split("/").pop();
  vm.runInThisContext(
    `function b${n}(x) { for (let i = 0; i < 200; i++) x = (x * 31 + i) | 0; return x; }
    (function a${n}() { for (let i = 0; i < 8000; i++) b${n}(i); })();`,
    { filename: `/made/s${n}.js` },
  );
}
