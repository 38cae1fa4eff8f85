// Each function's start line ends in a comment that gives its name.
"use strict";

function inner(number) { // starts: inner
    return Math.sin(number) * Math.cos(number);
}

function outer() { // starts: outer
    let sum = 0;
    for (let number = 0; number < 9000; number++)
        sum += inner(number);
    return sum;
}

for (const end = Date.now() + 400; Date.now() < end;)
    outer();
