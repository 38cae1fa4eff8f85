"""Measures what profiling a busy Spring Boot service costs at 99 Hz, beside perf.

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
from tools.bench.one_process import RATE, report_cost
from tools.bench.profilers import Bench

PERF_SECONDS = 5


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


def bench_service(bench: Bench, java: str, service: Service, seconds: float) -> None:
    service.load(WARM_UP_ROUNDS)
    with under_load(service):
        ours = report_cost(bench, f"Spring Boot on {java}", service.pid, seconds)
        rate = ours.cpu_seconds / bench.stats()["elapsed_seconds"]
        perf = bench.perf("-F", RATE, "-p", service.pid, "--call-graph", "dwarf",
                          seconds=PERF_SECONDS)
    print_row("CPU, over perf's, which names no method", rate * PERF_SECONDS / perf.cpu_seconds, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--jar", type=Path, required=True)
    parser.add_argument("--java", nargs="+", default=["java"])
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    for java in options.java:
        with tempfile.TemporaryDirectory() as folder, running_service(java, options.jar) as service:
            bench_service(Bench(options.binary, Path(folder), runs=1), java, service,
                          options.seconds)


if __name__ == "__main__":
    main()
