"""Measures what it costs to profile one busy Node.js process at 99 Hz.

Run as root, with nothing else running: make bench-node
"""

import argparse
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.bench.one_process import report_cost
from tools.bench.profilers import Bench, running
from tools.bench.running_agent import ROOT

WORKLOADS = ROOT / "tests" / "workloads"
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
        with steady_loop(options.node[0]) as pid:
            report_cost(bench, f"a steady loop on {options.node[0]}", pid, options.seconds)
        for node in options.node:
            with express_under_load(node) as pid:
                report_cost(bench, f"Express on {node}", pid, options.seconds)


if __name__ == "__main__":
    main()
