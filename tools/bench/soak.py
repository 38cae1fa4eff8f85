"""Runs the agent while short processes and their binaries come and go, and looks for leaks."""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import median

from tools.bench.running_agent import MB, ROOT, Reading, RunningAgent, build_workload

RUNS_PER_BINARY = 50
NAME = "soak-spin"


def churn(spin: Path, processes: int, seconds: float, go: Event) -> None:
    """Each binary is a new file, and is deleted once its processes have run."""
    go.wait()
    started = time.monotonic()
    program = spin.with_name(NAME)
    for index in range(processes):
        if index % RUNS_PER_BINARY == 0:
            program.unlink(missing_ok=True)
            shutil.copy(spin, program)
        if os.waitpid(os.posix_spawn(program, [NAME, "0.5"], os.environ), 0)[1]:
            raise SystemExit("the workload failed")
        time.sleep(max(0, started + seconds * (index + 1) / processes - time.monotonic()))


def levels_off(name: str, values: list[float], allowance: float) -> bool:
    """Compares the last quarter with the second, as caches fill in the first."""
    quarter = max(len(values) // 4, 1)
    early, late = median(values[quarter:2 * quarter]), median(values[-quarter:])
    print(f"{name}: {early:.1f} in the second quarter, {late:.1f} in the last, "
          f"{max(values):.1f} at most")
    return late <= early + allowance


def counts_add_up(binary: Path, agent: RunningAgent) -> bool:
    folded = subprocess.check_output(
        [str(binary), "collapse", "--sample-type", "samples", str(agent.store)], text=True)
    stacks = [(stack, int(count)) for stack, count in
              (line.rsplit(" ", 1) for line in folded.splitlines())]
    taken, counted, lost = (int(agent.metric(f"samples_{kind}_total"))
                            for kind in ("taken", "counted", "lost"))
    stored = sum(count for _, count in stacks)
    own = sum(count for stack, count in stacks if stack.startswith(f"{NAME};"))
    named = sum(count for stack, count in stacks if stack.startswith(f"{NAME};") and
                ";main;a;b" in stack)
    print(f"samples: {taken} taken, {counted} counted, {lost} lost, {stored} stored")
    print(f"the short processes have {own}, and {named} of those are in main;a;b")
    return taken == counted + lost == stored and named > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=ROOT / "build" / "bpfflame")
    parser.add_argument("--seconds", type=float, default=900)
    parser.add_argument("--processes", type=int, default=100000)
    parser.add_argument("--own", action="store_true", help="profile only the short processes")
    parser.add_argument("options", nargs="*", help="for the agent, after --")
    options = parser.parse_args()
    readings: list[Reading] = []
    with tempfile.TemporaryDirectory() as name:
        go = multiprocessing.Event()
        load = multiprocessing.Process(target=churn, daemon=True, args=(
            build_workload("spin", Path(name)), options.processes, options.seconds, go))
        load.start()
        # With a second target that stays, the agent outlives the load.
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
            target = ["-p", f"{load.pid},{idle.pid}", "--follow-children"] if options.own else []
            with RunningAgent(options.binary, Path(name), "--interval",
                              str(min(10, options.seconds / 20)), *target,
                              *options.options) as agent:
                start = agent.next_interval().time
                go.set()
                while load.is_alive():
                    readings.append(now := agent.next_interval())
                    print(f"{now.time - start:5.0f} s  {now.cpu_seconds:6.2f} CPU s  "
                          f"{now.rss / MB:5.1f} MB RSS  {now.map_bytes / MB:5.1f} MB maps  "
                          f"{now.open_files} open files", flush=True)
        checks = [
            load.exitcode == agent.process.returncode == 0,
            levels_off("MB of RSS and maps", [(r.rss + r.map_bytes) / MB for r in readings], 2),
            levels_off("open files", [r.open_files for r in readings], 16),
            counts_add_up(options.binary, agent),
        ]
    print("passed" if all(checks) else "FAILED")
    return 0 if all(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
