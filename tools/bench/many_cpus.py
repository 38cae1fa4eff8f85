"""Whether one collector keeps up with a machine of many busy CPUs and 10,000 processes.

One CPU runs the processes in turns. They cause as many page faults as all the CPUs together would
give samples, and each fault is sampled. So user space gets what such a machine would send it, and
has one other CPU to do its work on.
Run as root, with nothing else running: make bench-many-cpus
"""

import argparse
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tools.bench.files import print_row
from tools.bench.profilers import Bench
from tools.bench.running_agent import ROOT, build_program, enter_own_namespaces

RATE = 99
START_SECONDS, LONG_SECONDS = 2, 10


def record(bench: Bench, cpus: int, seconds: int) -> dict[str, float]:
    # These are the sizes that bpfflame would choose on the large machine.
    sizes = ("--table-size", "64M", "--ring-size", "64M",
             "--map-entries", 1 << (cpus * RATE).bit_length())
    cost = bench.bpfflame("-C", 0, "-e", "page-faults", "-c", 1, *sizes, "-d", seconds)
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
    # One CPU may be unable to cause that many faults, and the rows above then prove less.
    print_row("samples, in percent of those that were due",
              100 * min(start["taken"] / START_SECONDS, long["taken"] / LONG_SECONDS)
              / (cpus * RATE), 95, at_least=True)
    later = {name: long[name] - start[name] for name in ("taken", "user_seconds", "system_seconds")}
    seconds = later["user_seconds"] + later["system_seconds"]
    print(f"  after the start, one CPU would keep up with {later['taken'] / seconds:.0f} samples "
          "a second")


@contextmanager
def running_swarm(swarm: Path, processes: int, rate: int) -> Iterator[None]:
    with subprocess.Popen(["taskset", "-c", "0", swarm, str(processes), str(rate)],
                          stdout=subprocess.PIPE, process_group=0) as crowd:
        try:
            if not crowd.stdout or not crowd.stdout.readline():
                raise SystemExit("the processes did not start")
            yield
        finally:
            os.killpg(crowd.pid, signal.SIGKILL)
    # We are the first process of the pid namespace, so the orphans are ours.
    with suppress(ChildProcessError):
        while True:
            os.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build" / "bpfflame")
    parser.add_argument("--processes", type=int, default=10_000)
    parser.add_argument("--cpus", type=int, nargs="+", default=[256, 512])
    options = parser.parse_args()
    enter_own_namespaces()
    with tempfile.TemporaryDirectory(prefix="bpfflame-bench-") as name:
        swarm = build_program(ROOT / "tools" / "bench" / "swarm.c", Path(name), "-lz")
        os.sched_setaffinity(0, {1})
        for cpus in options.cpus:
            with running_swarm(swarm, options.processes, cpus * RATE):
                report(Bench(options.binary.resolve(), Path(name), runs=1), cpus)


if __name__ == "__main__":
    main()
