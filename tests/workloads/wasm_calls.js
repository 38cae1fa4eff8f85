// node wasm_calls.js SECONDS: spends that much CPU time in WebAssembly functions so small that most
// of it goes into entering and leaving them. Node 18 needs --experimental-wasm-return-call.
"use strict";

// Each function takes and returns an i32. The table holds leaf and mid.
//   top(n):  n times, mid(table[1](n))
//   mid(x):  skip(leaf(x))
//   skip(x): a tail call of hop(x)
//   hop(x):  a tail call of table[0](x)
//   leaf(x): 3 * x
const WASM =
  "0061736d0100000001060160017f017f03060500000000000405017001020207070103746f7000040908010041" +
  "000b0200030a3e050700200041036c0b0900200041001300000b0600200012010b08002000100010020b1a0003" +
  "402000410111000010031a200041016b22000d000b20000b0030046e616d65011c0500046c6561660103686f70" +
  "0204736b697003036d69640403746f70020b0500000100020003000400";
const wasm = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(WASM, "hex"))).exports;

function callWasm() {
  const end = process.cpuUsage().user + process.argv[2] * 1e6;
  while (process.cpuUsage().user < end) wasm.top(100000);
}

callWasm();
