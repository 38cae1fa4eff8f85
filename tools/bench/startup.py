"""Measures the CPU time of runs that end at once, beside another build of bpfflame.

Run as root, with nothing else running: make bench-startup BASELINE=FILE
"""

import argparse
import os
import statistics
from pathlib import Path

from tools.bench.profilers import Words, measure, running

MODES = ["", "-e page-faults", "--off-cpu", "--wall", "--runq", "--syscalls", "--unwind fp",
         "--unwind fp --no-python", "--unwind copy"]
# Version 0.1.0 knows no other runtime.
PYTHON_ALONE = ["--no-runtime", "ruby,php,perl,node,java"]
NO_SAMPLES = 3


def cpu_ms(command: Words) -> float:
    return 1000 * measure(command, Path(os.devnull), exit_codes=(0, NO_SAMPLES)).cpu_seconds


def compare(baseline: Path, binary: Path, flags: str, runs: int) -> None:
    """The builds take turns, and each ratio is the median of those within a turn."""
    builds: list[Words] = [[baseline], [binary, *PYTHON_ALONE], [binary]]
    turns = [[cpu_ms([*build, "-f", *flags.split()]) for build in builds] for _ in range(runs)]
    before = statistics.median(turn[0] for turn in turns)
    alone, default = (statistics.median(turn[i] / turn[0] for turn in turns) for i in (1, 2))
    print(f"{flags:<52}{before:6.0f} ms{alone:14.2f}{default:12.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--baseline", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=21)
    options = parser.parse_args()
    print(f"{'':<52}{'Baseline':>9}{'Python alone':>14}{'By default':>12}")
    with running("sleep", 3600) as idle:
        # A name that no process has loads what the whole machine does, and samples nothing.
        targets = ["-- true", "-- /usr/bin/python3 -V", "-- env true", f"-d 1ms -p {idle.pid}",
                   "-d 1ms --comm no-such-name"]
        for mode in MODES:
            for target in targets:
                compare(options.baseline, options.binary, f"{mode} {target}".strip(), options.runs)


if __name__ == "__main__":
    main()
