"""When bpfflame falls behind, samples do not pile up without end, and none goes uncounted."""

import fcntl
import json
import os
import select
import shutil
import signal
import subprocess

import pytest

from support import nodes
from support.agents import wait_for
from support.product import BINARY, Folded
from support.scenes import start_profiler
from support.symbols import shell, split_debug
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")


def test_samples_that_naming_has_no_time_for_are_counted_as_lost(tmp_path, processes):
    """Naming gets stuck on a warning about a debug file, since standard error is a full pipe."""
    program, debug = tmp_path / "paths", tmp_path / "paths.debug"
    split_debug(build("call_paths.c", "-g", "-fno-omit-frame-pointer"), program, debug, link=True)
    shutil.copy(build("spin.c", "-g"), debug)
    reader, writer = os.pipe()
    output, stats, done = tmp_path / "out.folded", tmp_path / "stats.json", tmp_path / "done"
    profiler = processes.start(
        BINARY, "-q", "-e", "cpu-clock", "-c", 40000, "-U", "--unwind", "fp", "--map-entries", 4096,
        "-o", output, "--stats", stats,
        *shell('echo >&2 started; read go; "$1" 3000; touch "$2"', program, done),
        stdin=subprocess.PIPE, stderr=writer, bufsize=0)
    wait_for(lambda: select.select([reader], [], [], 0)[0]
             and os.read(reader, 1 << 16).endswith(b"started\n"))
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    profiler.stdin.write(b"\n")
    os.close(writer)
    wait_for(done.exists, 120)
    with open(reader, errors="replace") as pipe:
        warnings = pipe.read()
    assert profiler.wait() == 0
    folded = Folded(output.read_text(), warnings, json.loads(stats.read_text()))
    assert folded.stats["lost_by_cause"]["queue_full"] > 0, folded.stats
    assert "faster than they could be named" in warnings
    assert folded.count("[lost]") == folded.stats["lost"]
    assert folded.total == folded.stats["taken"]


def test_a_full_ring_does_not_hold_up_the_tables_that_its_stacks_need(tmp_path, processes):
    """Each stack crosses a dozen pages of Node's tables, and the ring holds more than can wait."""
    script = """const pause = () => (fs.writeSync(1, "paused\\n"), fs.readSync(0, Buffer.alloc(1)));
                pause();
                for (let i = 0; i < 30000; i++) fs.accessSync("/");
                pause();"""
    node = processes.start(*nodes.SYSTEM.command, "-e", script, stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE, bufsize=0)
    node.stdout.readline()
    profiler = start_profiler(processes, "--syscalls", "--ring-size", "64M", "-p", node.pid,
                              "-o", tmp_path / "out.folded", "--stats", tmp_path / "stats.json",
                              *shell("echo sampling; read end"), stdin=subprocess.PIPE)
    profiler.stdout.readline()
    profiler.send_signal(signal.SIGSTOP)
    node.stdin.write(b"\n")
    node.stdout.readline()
    profiler.send_signal(signal.SIGCONT)
    profiler.communicate("\n", timeout=120)
    outcomes = json.loads((tmp_path / "stats.json").read_text())["outcomes"]

    assert outcomes["root"] > 3 * outcomes["tables_late"] + 1000, outcomes
