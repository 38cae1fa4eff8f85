"""Reports what it costs to profile one busy process at 99 Hz."""

from tools.bench.files import print_row
from tools.bench.profilers import Bench, Cost
from tools.bench.running_agent import MB

RATE = 99


def report_cost(bench: Bench, title: str, pid: int, seconds: float) -> Cost:
    """The first `seconds` include the start-up. The half as many that follow include the output."""
    first, later, cost = bench.warming_up("-F", RATE, "-p", pid, first=seconds, then=seconds / 2)
    stats = bench.stats()
    print(f"{title}: {stats['counted']} samples\n  {cost}")
    print_row(f"percent of one CPU, in the first {seconds:g} s", first, 1)
    print_row("percent of one CPU, after that", later, 1)
    print_row("RSS and maps, in MB", (cost.rss_bytes + cost.map_bytes) / MB, 40)
    print_row("percent unwound in the kernel", 100 * stats["in_kernel"] / stats["counted"], 95,
              at_least=True)
    return cost
