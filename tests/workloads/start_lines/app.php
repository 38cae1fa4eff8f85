<?php
// Each function's start line ends in a comment that gives its name.

function outer(...$steps) // starts: outer
{
    for ($end = microtime(true) + 0.25; microtime(true) < $end;) {
        foreach ($steps as $step) {
            $step();
        }
    }
}

outer(
    function () { // starts: {closure}
        return md5(str_repeat("a", 90000));
    },
    fn () => sha1(str_repeat("a", 90000)), // starts: {closure}
);
