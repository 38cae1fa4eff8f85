"""Times `collapse` and `render` beside `wc -l` and flamegraph.pl, and prints medians and ratios.

    python3 -m tools.bench.files [--binary build/bpfflame] [--runs 5] [--scale 1]
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tools.bench.file_inputs import write_folded, write_perf_text

DEBIAN_FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
PERF_TEXT_SIZE = 200_000_000
FOLDED_STACKS = 200_000
MEGABYTE = 1_000_000

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.peak_bytes / MEGABYTE:.1f} MB"


def run_once(command: Command) -> Cost:
    """GNU time reads the peak: a child forked from Python would start at Python's own size."""
    start = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, check=True, text=True)
    return Cost(time.perf_counter() - start, int(result.stderr.split()[-1]) * 1024)


def measure(commands: list[Command], runs: int) -> list[Cost]:
    """Medians. The commands take turns, so that a busy moment falls on all of them."""
    rounds = [[run_once(command) for command in commands] for _ in range(runs)]
    return [Cost(statistics.median(cost.seconds for cost in costs),
                 statistics.median(cost.peak_bytes for cost in costs)) for costs in zip(*rounds)]


def print_row(what: str, ratio: float, bound: float, at_least: bool = False) -> None:
    met = ratio >= bound if at_least else ratio <= bound
    target = f"{'at least' if at_least else 'at most'} {bound:g}"
    print(f"  {what:<44}{ratio:8.3f}   {target}: {'met' if met else 'MISSED'}", flush=True)


def bench_collapse(binary: Path, folder: Path, runs: int, scale: float) -> None:
    short, usual, long = (folder / f"{name}.perf" for name in ("short", "usual", "long"))
    write_perf_text(usual, int(PERF_TEXT_SIZE * scale))
    # The same stacks ten times over: only the length differs.
    write_perf_text(short, int(PERF_TEXT_SIZE * scale / 5))
    with long.open("wb") as out:
        for _ in range(10):
            out.write(short.read_bytes())
    collapses: list[Command] = [[binary, "collapse", path] for path in (usual, short, long)]
    count, ours, once, tenfold = measure([["wc", "-l", usual], *collapses], runs)
    print(f"collapse, {usual.stat().st_size / MEGABYTE:.0f} MB of perf script text: {ours}; "
          f"wc -l: {count.seconds:.3f} s")
    print_row("time, over wc -l's", ours.seconds / count.seconds, 8)
    print(f"collapse, {short.stat().st_size / MEGABYTE:.0f} MB: {once}; ten times that: {tenfold}")
    print_row("time, at ten times the length", tenfold.seconds / once.seconds, 12)
    print_row("memory, at ten times the length", tenfold.peak_bytes / once.peak_bytes, 1.1)
    for path in (short, usual, long):
        path.unlink()


def bench_render(binary: Path, folder: Path, runs: int, scale: float) -> None:
    small, usual = folder / "small.folded", folder / "usual.folded"
    stacks = int(FOLDED_STACKS * scale)
    write_folded(small, stacks // 10)
    write_folded(usual, stacks)
    tenth, ours = measure([[binary, "render", small], [binary, "render", usual]], runs)
    print(f"render, {stacks:,} stacks in {usual.stat().st_size / MEGABYTE:.0f} MB: {ours}; "
          f"a tenth of the stacks: {tenth}")
    print_row("time, at ten times the stacks", ours.seconds / tenth.seconds, 12)
    script = Path(shutil.which("flamegraph.pl") or DEBIAN_FLAMEGRAPH)
    if not script.exists():
        print("flamegraph.pl is missing: install libdevel-nytprof-perl to compare with it")
        return
    [perl] = measure([["perl", script, usual]], min(runs, 3))
    print(f"flamegraph.pl, the same stacks: {perl}")
    print_row("flamegraph.pl's time, over render's", perl.seconds / ours.seconds, 25, at_least=True)
    print_row("memory, over flamegraph.pl's", ours.peak_bytes / perl.peak_bytes, 0.25)


def run(binary: Path, runs: int = 5, scale: float = 1) -> None:
    if not shutil.which("time"):
        sys.exit("the file benchmarks need GNU time: install the package `time`")
    with tempfile.TemporaryDirectory(prefix="bpfflame-bench-") as folder:
        bench_collapse(binary, Path(folder), runs, scale)
        bench_render(binary, Path(folder), runs, scale)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times collapse and render beside their peers.")
    parser.add_argument("--binary", type=Path, default=Path("build/bpfflame"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="of the inputs' usual size")
    options = parser.parse_args()
    run(options.binary.resolve(), options.runs, options.scale)


if __name__ == "__main__":
    main()
