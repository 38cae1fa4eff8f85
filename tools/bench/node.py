"""Measures what it costs to profile one busy Node.js process at 99 Hz.

Run as root, with nothing else running: make bench-node
"""

import argparse
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from tools.bench.files import print_row
from tools.bench.profilers import Bench, running
from tools.bench.running_agent import MB, ROOT

WORKLOADS = ROOT / "tests" / "workloads"
RATE = 99
WARM_UP_REQUESTS = 5000


@contextmanager
def started(*command: object) -> Iterator[tuple[int, str]]:
    """Gives a program's pid and the first line that it prints."""
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        try:
            assert process.stdout
            yield process.pid, process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGTERM)


@contextmanager
def steady_loop(node: str) -> Iterator[int]:
    with started(node, WORKLOADS / "scenes.js", 0.5, "steady", "ready", "forever") as (pid, _):
        yield pid


@contextmanager
def express_under_load(node: str) -> Iterator[int]:
    script = WORKLOADS / "express_server.js"
    with started(node, script) as (pid, port):
        subprocess.run([node, script, port, str(WARM_UP_REQUESTS)], check=True)
        with running(node, script, port, 10_000_000):
            yield pid


def report(bench: Bench, title: str, target: AbstractContextManager[int], seconds: int) -> None:
    """The cost covers the whole run: loading BPF, building tables, naming and writing."""
    with target as pid:
        cost = bench.bpfflame("-F", RATE, "-d", seconds, "-p", pid)
    stats = bench.stats()
    print(f"{title}, {seconds} s at {RATE} Hz: {stats['counted']} samples, with a load average of "
          f"{os.getloadavg()[0]:.1f}\n  {cost}")
    # If the target never waits, this is the share of one CPU.
    target_seconds = stats["counted"] / RATE
    print_row("CPU, in percent of the target's", 100 * cost.cpu_seconds / target_seconds, 1)
    print_row("RSS and maps, in MB", (cost.rss_bytes + cost.map_bytes) / MB, 40)
    print_row("percent unwound in the kernel", 100 * stats["in_kernel"] / stats["counted"], 95,
              at_least=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build" / "bpfflame")
    parser.add_argument("--node", nargs="+", default=["node"])
    parser.add_argument("--modules", type=Path, required=True, help="the folder that has Express")
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    os.environ["NODE_PATH"] = str(options.modules)
    with tempfile.TemporaryDirectory(prefix="bpfflame-bench-") as folder:
        bench = Bench(options.binary.resolve(), Path(folder), runs=1)
        for node in options.node:
            print(node)
            report(bench, "a steady loop", steady_loop(node), options.seconds)
            report(bench, "an Express server", express_under_load(node), options.seconds)


if __name__ == "__main__":
    main()
