"""Whether one collector keeps up with a machine of many busy CPUs and 10,000 processes.

One CPU runs the processes in turns, and is sampled as often as all the CPUs together would be. So
user space gets what such a machine would send it, and has one other CPU to do its work on.
Run as root, with nothing else running: make bench-many-cpus
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from tools.bench.files import print_row
from tools.bench.profilers import Bench
from tools.bench.running_agent import ROOT, build_program, enter_own_namespaces

RATE = 99
START_SECONDS, LONG_SECONDS = 2, 10


def record(bench: Bench, cpus: int, seconds: int) -> dict[str, float]:
    # The other sizes follow the rate, and so are those of the large machine already.
    cost = bench.bpfflame("-C", 0, "-F", cpus * RATE, "--table-size", "64M", "-d", seconds)
    stats = bench.stats()
    print(f"  {seconds:2} s: {stats['taken']:.0f} samples, {stats['whole']:.0f} whole, "
          f"{stats['in_kernel']:.0f} unwound in the kernel; {cost}", flush=True)
    return stats


def report(bench: Bench, cpus: int) -> None:
    print(f"as {cpus} CPUs at {RATE} Hz")
    start, long = record(bench, cpus, START_SECONDS), record(bench, cpus, LONG_SECONDS)
    print_row(f"percent whole in the first {START_SECONDS} s",
              100 * start["whole"] / start["taken"], 99, at_least=True)
    print_row(f"percent whole in {LONG_SECONDS} s", 100 * long["whole"] / long["taken"], 99,
              at_least=True)
    # One CPU may be unable to take that many interrupts, and the rows above then prove less.
    print_row("samples, in percent of those that were due",
              100 * long["taken"] / (cpus * RATE * LONG_SECONDS), 95, at_least=True)
    later = {name: long[name] - start[name] for name in ("taken", "user_seconds", "system_seconds")}
    seconds = later["user_seconds"] + later["system_seconds"]
    print(f"  after the start, one CPU would keep up with {later['taken'] / seconds:.0f} samples "
          "a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build" / "bpfflame")
    parser.add_argument("--processes", type=int, default=10_000)
    parser.add_argument("--cpus", type=int, nargs="+", default=[64, 256, 512])
    options = parser.parse_args()
    enter_own_namespaces()
    with tempfile.TemporaryDirectory(prefix="bpfflame-bench-") as name:
        swarm = build_program(ROOT / "tools" / "bench" / "swarm.c", Path(name), "-lz")
        os.sched_setaffinity(0, {1})
        # They end with the namespace.
        crowd = subprocess.Popen(["taskset", "-c", "0", swarm, str(options.processes)],
                                 stdout=subprocess.PIPE)
        if not crowd.stdout or not crowd.stdout.readline():
            raise SystemExit("the processes did not start")
        for cpus in options.cpus:
            report(Bench(options.binary.resolve(), Path(name), runs=1), cpus)


if __name__ == "__main__":
    main()
