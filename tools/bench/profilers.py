"""Runs bpfflame and its peers on a process, and measures what each costs."""

import json
import os
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from tools.bench.running_agent import MB, map_bytes

Words = Sequence[object]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float = 0
    bpf_seconds: float = 0  # within cpu_seconds; only bpfflame reports it
    wait_seconds: float = 0  # from the end of sampling to the finished output
    rss_bytes: float = 0
    map_bytes: float = 0
    written_bytes: float = 0

    def __str__(self) -> str:
        return (f"CPU {self.cpu_seconds:.3f} s (BPF {self.bpf_seconds:.3f} s), "
                f"wait {self.wait_seconds:.3f} s, RSS {self.rss_bytes / MB:.1f} MB, "
                f"maps {self.map_bytes / MB:.1f} MB, wrote {self.written_bytes / MB:.2f} MB")


def column_medians(rows: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(row[index] for row in rows) for index in range(len(rows[0]))]


def medians(profilers: Sequence[Callable[[], Cost]], runs: int) -> list[Cost]:
    """The profilers take turns, so that a busy moment falls on all of them."""
    rounds = [[profiler() for profiler in profilers] for _ in range(runs)]
    return [Cost(*column_medians([astuple(cost) for cost in costs])) for costs in zip(*rounds)]


@contextmanager
def running(*command: object) -> Iterator["subprocess.Popen[bytes]"]:
    """A process in the background, until the block ends."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_seconds(pid: int) -> float:
    """Of all its threads, those that have ended too."""
    return time.clock_gettime((~pid << 3) | 2)


def measure(command: Words, output: Path, seconds: float = 0,
            exit_codes: Sequence[int] = (0, -signal.SIGINT)) -> Cost:
    """Runs it to its end, or for `seconds` and then sends SIGINT."""
    with output.open("wb") as out:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=subprocess.DEVNULL)
    maps = 0
    # bpftrace can miss a signal. That run's wait is then an outlier, which the median drops.
    reminder = threading.Timer(30, os.kill, (process.pid, signal.SIGINT))
    if seconds:
        time.sleep(seconds)
        maps = map_bytes(process.pid)
        os.kill(process.pid, signal.SIGINT)
        reminder.start()
    start = time.perf_counter()
    _, status, usage = os.wait4(process.pid, 0)
    reminder.cancel()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in exit_codes:
        raise SystemExit(f"{' '.join(map(str, command))}: exit code {process.returncode}")
    return Cost(cpu_seconds=usage.ru_utime + usage.ru_stime,
                wait_seconds=time.perf_counter() - start, rss_bytes=usage.ru_maxrss << 10,
                map_bytes=maps, written_bytes=output.stat().st_size)


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path
    runs: int

    def stats(self) -> dict[str, float]:
        """Of the last run of bpfflame."""
        figures: dict[str, float] = json.loads((self.folder / "stats.json").read_text())
        return figures

    def bpfflame(self, *flags: object, seconds: float = 0) -> Cost:
        command = [self.binary, "-f", "--stats", self.folder / "stats.json", *flags]
        cost, stats = measure(command, self.folder / "out.folded", seconds), self.stats()
        # With a command, wait4() would count the command's time too.
        own = stats["user_seconds"] + stats["system_seconds"] if "--" in flags else cost.cpu_seconds
        return Cost(own + stats["bpf_seconds"], stats["bpf_seconds"], cost.wait_seconds,
                    stats["peak_rss_bytes"], stats["map_bytes"], cost.written_bytes)

    def warming_up(self, *flags: object, first: float, then: float) -> tuple[float, float, Cost]:
        """One run's percent of a CPU in its `first` seconds and in the rest, and its whole cost."""
        command = [self.binary, "-f", "--stats", self.folder / "stats.json",
                   "-o", self.folder / "out.folded", "-d", f"{first + then:g}", *flags]
        with running(*command) as process:
            time.sleep(first)
            early = cpu_seconds(process.pid)
            if process.wait():
                raise SystemExit(f"bpfflame: exit code {process.returncode}")
        stats = self.stats()
        own, bpf = stats["user_seconds"] + stats["system_seconds"], stats["bpf_seconds"]
        # Only the total time in BPF is known, and the samples come evenly.
        in_bpf = bpf / (first + then)
        return (100 * (early / first + in_bpf), 100 * ((own - early) / then + in_bpf),
                Cost(own + bpf, bpf, 0, stats["peak_rss_bytes"], stats["map_bytes"]))

    def perf(self, *flags: object, seconds: float = 0) -> Cost:
        """`perf record` and then `perf script`. The kernel's time in taking samples is left out."""
        data = self.folder / "perf.data"
        home = ["perf", "--buildid-dir", self.folder / "build-ids"]
        record = measure([*home, "record", "-o", data, *flags], self.folder / "perf.log", seconds)
        script = measure([*home, "script", "-i", data], self.folder / "perf.txt")
        return Cost(cpu_seconds=record.cpu_seconds + script.cpu_seconds,
                    wait_seconds=record.wait_seconds + script.wait_seconds,
                    rss_bytes=max(record.rss_bytes, script.rss_bytes),
                    written_bytes=data.stat().st_size + script.written_bytes)

    def bpftrace(self, program: str, seconds: float) -> Cost:
        return measure(["bpftrace", "-e", program], self.folder / "bpftrace.txt", seconds)
