// node names_node.js MS: drive calls crunch, which computes for that much CPU time.
"use strict";

function crunch(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}

function drive(milliseconds) {
  let sum = 0;
  while (process.cpuUsage().user < milliseconds * 1000) sum ^= crunch(3000000);
  return sum;
}

drive(Number(process.argv[2]));
