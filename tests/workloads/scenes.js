// node scenes.js SECONDS SCENE...: plays each scene for that much CPU time. The tests know which
// function calls which, and find lines by the comments that end them.
"use strict";

const fs = require("fs");
const vm = require("vm");
const { Worker, isMainThread, workerData } = require("worker_threads");

function leaf(x) {
  for (let i = 0; i < 1000; i++) x = (Math.imul(x, 31) + i) | 0; // in leaf
  return x;
}

function middle(x) {
  return leaf(x) + 1; // calls leaf
}

function outer(x) {
  x |= 0;
  return middle(x) ^ 5; // calls middle
}

function steady() {
  let x = 0;
  for (let i = 0; i < steadyCalls; i++) x = outer(x); // calls outer
  return x;
}

// Recursion cannot be inlined to its end, so most of the time goes into entering and leaving.
function odd(n) {
  return n < 2 ? n : viaOdd(n - 1) + viaOdd(n - 2);
}

function viaOdd(n) {
  return even(n);
}

function even(n) {
  return n < 2 ? n : viaEven(n - 1, "an argument too many") + viaEven(n - 2);
}

function viaEven(n) {
  return odd(n);
}

function calls() {
  return odd(27);
}

function compare(a, b) {
  return leaf(a) - leaf(b);
}

function builtins() {
  return Array.from({ length: 500 }, Math.random).sort(compare);
}

function revive(key, value) {
  return leaf(key.length) ? value : null;
}

function throughCpp() {
  return JSON.parse(`[${"1,".repeat(5000)}1]`, revive);
}

let regexpUses = 0;

function regexp() {
  // V8 interprets a pattern until it has been used once.
  return /^(a|aa)+$/.test("a".repeat(regexpUses++ < 3 ? 1 : 26) + "b");
}

// (func (export "spin") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1))))
//   (call $back)), where $back is imported as "m" "f".
const WASM =
  "0061736d0100000001080260000060017f00020701016d0166000003020101070801047370696e0001" +
  "0a12011000034020004101" +
  "6b22000d000b10000b";
let spin;

function fromWasm() {
  for (let i = 0; i < 2000; i++) leaf(i);
}

function wasm() {
  spin ??= new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(WASM, "hex")), {
    m: { f: fromWasm },
  }).exports.spin;
  spin(2000000);
}

class Grid {
  constructor(x) {
    this.cell = leaf(x);
  }

  größe𝒳() {
    return leaf(this.cell);
  }
}

const holder = {};
holder.inferred = function (x) {
  return leaf(x);
};
const nameless = [(x) => leaf(x)].pop(); // nameless

function names() {
  for (let i = 0; i < 3000; i++) holder.inferred(nameless(new Grid(i).größe𝒳()));
}

// Each round makes functions, runs them, and has the collector free them or move them. Function
// aN is in the script sN.js, and calls bN alone. Meanwhile the process is called sN, which the
// kernel reports with each sample. It needs --expose-gc.
let round = 0;
const kept = [];

function runMade({ n, made }) {
  if (isMainThread) process.title = `s${n}`;
  made();
}

function make(operand, steps = 2000) {
  const n = `${workerData?.mark ?? ""}${round++}`;
  const made = vm.runInThisContext(
    `(() => {
      function b${n}(x) { for (let i = 0; i < ${steps}; i++) x = (${operand} * 3 + i) | 0; return x; }
      return function a${n}() { for (let i = 0; i < ${300000 / steps}; i++) b${n}(i); };
    })()`,
    { filename: `/made/s${n}.js` },
  );
  return { n, made };
}

// Here nothing is kept, so each function tends to get the very addresses of an earlier one.
function twins() {
  globalThis.gc();
  runMade(make("x"));
}

// The same, but much of the time goes into prologues, where only the code tells the function.
function tinyTwins() {
  globalThis.gc();
  runMade(make("x", 1));
}

function churn() {
  const next = make("[x, i][0]");
  kept[round % 7] = next;
  runMade(kept[round % 7]);
  if (round % 4 === 0) globalThis.gc();
  for (const old of kept) if (old) runMade(old);
}

// The optimized code of `discarded` is thrown away while it makes a call. It needs --allow-natives-syntax.
const settings = { step: 1 };
const v8 = (command, target) => new Function("target", `%${command}(target)`)(target);

function discard(now) {
  if (!now) return;
  v8("DeoptimizeFunction", discarded);
  until(steady);
}

function beforeDiscard(now) {
  discard(now);
  return settings.step;
}

function elsewhere(x) {
  return x.length + settings.step;
}

function discarded(now) {
  return elsewhere("a") + beforeDiscard(now) + elsewhere("b");
}

function deoptimized() {
  v8("NeverOptimizeFunction", discard);
  for (const warm of [discarded, beforeDiscard, elsewhere])
    v8("PrepareFunctionForOptimization", warm);
  for (let i = 0; i < 100; i++) discarded(false);
  v8(process.env.OPTIMIZE ?? "OptimizeFunctionOnNextCall", discarded);
  discarded(false);
  discarded(true);
}

// Maglev compiles `loops`, and inlines `inLoop`. It needs --allow-natives-syntax.
function inLoop(x) {
  return middle(x) + 1; // calls middle for the loop
}

function loops(count = 200) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    sum += i;
    sum ^= inLoop(i); // calls inLoop
  }
  return sum;
}

function maglevLoop() {
  v8("NeverOptimizeFunction", middle);
  v8("NeverOptimizeFunction", until);
  for (const warm of [loops, inLoop]) v8("PrepareFunctionForOptimization", warm);
  for (let i = 0; i < 20; i++) loops(5);
  v8("OptimizeMaglevOnNextCall", loops);
  until(loops);
}

// It grows until a pass takes 20 ms, whatever the tier and the machine's speed.
let steadyCalls = 300;

function until(scene) {
  // It leaves out a stall of the machine, as workload.h does.
  for (let left = seconds * 1e6, clock = process.cpuUsage().user, last = 0; left > 0; left -= last) {
    scene();
    const now = process.cpuUsage().user;
    last = Math.min(now - clock, 3 * last + 20000);
    clock = now;
    if (scene === steady && last < 20000) steadyCalls *= 2;
  }
}

// It goes on after the script's top level has returned, so it must be the last scene.
async function awaits() {
  for (const end = process.cpuUsage().user + seconds * 1e6; process.cpuUsage().user < end; ) {
    // This callback's frame lies where that of the built-in which resumes us will.
    await Promise.resolve().then(() => {});
    for (let i = 0; i < 50; i++) leaf(i);
  }
}

function nap() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000 * seconds);
}

function reads() {
  for (let i = 0; i < 100; i++) fs.accessSync(__filename);
}

function park(now = true) {
  if (!now) return;
  fs.writeSync(1, "ready\n");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); // parks
}

function optimizeAndPark() {
  v8("NeverOptimizeFunction", park);
  for (const warm of [parked, beforePark, maybePark]) v8("PrepareFunctionForOptimization", warm);
  for (let i = 0; i < 100; i++) parked(false);
  v8(process.env.OPTIMIZE ?? "OptimizeFunctionOnNextCall", parked);
  parked(false);
  parked(true);
}

// A call that had never been made would send the optimized code back to the interpreter.
function maybePark(now) {
  park(now); // calls park
}

function beforePark(now) {
  maybePark(now); // calls maybePark
}

function parked(now = true) {
  beforePark(now); // calls beforePark
}

// There are too many targets to inline, so a built-in moves the return address to add an argument.
const boundTargets = [0, 1, 2, 3].map((n) => new Function("a", `return a + ${n}`).bind(null, n));

function viaBound(i) {
  return boundTargets[i & 3]();
}

function bound() {
  for (let i = 0; i < 100000; i++) viaBound(i);
}

const repeated = {
  steady, calls, builtins, throughCpp, regexp, wasm, names, churn, twins, tinyTwins, bound,
};
const once = { awaits, deoptimized, maglevLoop, nap, reads, parked, optimizeAndPark };
const [seconds, ...scenes] = isMainThread ? process.argv.slice(2) : workerData.words;

function play(scene) {
  if (scene in once) once[scene]();
  else until(repeated[scene]);
}

for (const scene of scenes) {
  if (scene === "ready") {
    fs.writeSync(1, "ready\n");
  } else if (scene === "SIGSTOP" || scene === "SIGCONT") {
    process.kill(process.ppid, scene);
  } else if (scene === "collect") {
    globalThis.gc();
  } else if (scene === "forever") {
    for (;;) play("steady");
  } else if (scene === "callsForever") {
    for (;;) calls();
  } else if (scene === "workers") {
    for (const mark of ["1000", "2000"])
      new Worker(__filename, { workerData: { mark, words: [seconds, "churn", "steady"] } });
  } else {
    play(scene);
  }
}
