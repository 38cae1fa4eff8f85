"""A tour of the profiler's threads, which `make test-asan` and `make test-tsan` take too.

A sanitizer's report ends bpfflame with code 66. The checks allow for a profiler that is many times
slower than usual; the other live tests have the exact ones.
"""

import signal
import sys

import pytest

from support import nodes
from support.agents import Agent
from support.product import Folded, bpfflame, record
from support.pyroscope import Pyroscope
from support.pythons import SCENES, calling
from support.scenes import FOREVER_MS, start_profiler
from support.stored import total
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")


@pytest.mark.parametrize("flags", [
    ("--lines",), ("--unwind", "copy", "--ring-size", "64K"), ("--map-entries", 16),
    ("--table-size", "64K"), ("--max-overhead", 0.001),
])
def test_many_call_paths(flags):
    profile = record("-F", 1999, *flags, "--", build("call_paths.c", "-g"), 500)
    assert "left" in profile.text
    assert profile.stats["taken"] == profile.stats["counted"] + profile.stats["lost"]


@pytest.mark.parametrize("storm", ["forks", "execs", "threads"])
def test_tasks_that_come_and_go(storm, tmp_path):
    profile = record("-F", 999, "--group-by", "cgroup,pid,thread", "-o", "-", "-o",
                     tmp_path / "out.html", "--", build("crowd.c"), storm, 500)
    assert profile.count("toil") > 0


@pytest.mark.parametrize("mode", ["--wall", "--runq", "--syscalls"])
def test_waits(mode):
    assert record(mode, "--", build("waits.c"), "cycle", 8).count("main") > 0


def test_python_threads_and_forks():
    profile = record("-F", 499, "--lines", "--", sys.executable, SCENES, 0.3, "threads", "forks")
    assert profile.count(calling("worker;burn")) > 0


def test_node_and_its_workers():
    profile = record("-F", 499, "--", *nodes.SYSTEM.command, "--expose-gc", nodes.SCENES, 0.3,
                     "calls", "workers")
    assert profile.count(nodes.under("calls")) > 0


def test_top_refreshes_while_it_samples():
    result = bpfflame("top", "--interval", "100ms", "--", build("shares.c"), 600)
    assert result.stdout.count("sixty") > 1


def test_a_signal_ends_a_run(processes):
    target = processes.start(build("shares.c"), FOREVER_MS)
    profiler = start_profiler(processes, "top", "--interval", "100ms", "-p", target.pid)
    assert any("sixty" in line for line in profiler.stdout)
    profiler.send_signal(signal.SIGTERM)
    assert profiler.wait(60) == 0, profiler.stderr.read()


def test_the_agent_stores_and_pushes(processes, tmp_path):
    target = processes.start(build("shares.c"), FOREVER_MS)
    with Pyroscope() as server:
        # A sanitizer's own memory counts as the agent's.
        agent = Agent(processes, tmp_path, "-p", target.pid, "--push", server.url,
                      "--max-memory", "4G")
        agent.wait_for_metric("push_profiles_total:pushed", 3)
        agent.stop()
    assert total(agent.profiles(), frame="sixty") > 0
    assert Folded(bpfflame("collapse", agent.store).stdout).count("main;sixty") > 0
