"""Measures what profiling a busy Spring Boot service costs at 99 Hz, beside perf.

bpfflame gets the first minute after the warm-up, which has the most new code and costs the most.

Run as root, with nothing else running: make bench-java
"""

import argparse
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.bench.files import print_row
from tools.bench.java_service import WARM_UP_ROUNDS, Service, running_service
from tools.bench.profilers import Bench
from tools.bench.running_agent import MB


@contextmanager
def under_load(service: Service) -> Iterator[None]:
    done = threading.Event()

    def load() -> None:
        while not done.is_set():
            service.load(10)

    client = threading.Thread(target=load)
    client.start()
    try:
        yield
    finally:
        done.set()
        client.join()


def bench_service(bench: Bench, service: Service, seconds: float) -> None:
    flags = ("-F", 99, "-p", service.pid)
    service.load(WARM_UP_ROUNDS)
    with under_load(service):
        ours = bench.bpfflame(*flags, seconds=seconds)
        perf = bench.perf(*flags, "--call-graph", "dwarf", seconds=seconds)
    stats = bench.stats()
    print(f"Spring Boot, {seconds:g} s at 99 Hz, {stats['counted']} samples\n"
          f"  bpfflame: {ours}\n  perf, DWARF, which names no method: {perf}")
    print_row("percent of one CPU, start-up included", 100 * ours.cpu_seconds / seconds, 1)
    print_row("RSS and maps, in MB", (ours.rss_bytes + ours.map_bytes) / MB, 40)
    print_row("percent not unwound in the kernel",
              100 - 100 * stats["in_kernel"] / stats["counted"], 5)
    print_row("CPU, over perf's", ours.cpu_seconds / perf.cpu_seconds, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--jar", type=Path, required=True)
    parser.add_argument("--java", nargs="+", default=["java"])
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    for java in options.java:
        print(java)
        with tempfile.TemporaryDirectory() as folder, running_service(java, options.jar) as service:
            bench_service(Bench(options.binary, Path(folder), runs=1), service, options.seconds)


if __name__ == "__main__":
    main()
