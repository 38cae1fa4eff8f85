"""A target that does not exist, or cannot be honoured, is refused before anything is measured."""

import os
import subprocess
import threading
from pathlib import Path

import pytest
from support.counting import wait_for
from support.product import bpfflame

NO_TASK = str(2**22 + 1)


@pytest.mark.parametrize("flags, code, words", [
    (["-p", NO_TASK], 1, f"no process with the ID {NO_TASK}"),
    (["-t", NO_TASK], 1, f"no thread with the ID {NO_TASK}"),
    (["-p", "nginx"], 2, "use --comm"),
    (["-p", "1,,2"], 2, "not a process ID"),
    (["-p", "0"], 2, "not a process ID"),
    (["-p", "4294967297"], 2, "not a process ID"),
    (["-u", "no-such-user"], 1, "no user named 'no-such-user'"),
    (["-C", "8191"], 1, "no CPU 8191"),
    (["-C", "3-1"], 2, "not a CPU list"),
    (["-G", "no/such/cgroup"], 1, "no/such/cgroup"),
    (["--comm", "systemd-journald"], 2, "use 'systemd-journal'"),
    (["--follow-children"], 2, "needs -p"),
    (["-u", "root"], 2, "counters cannot follow a user"),
    (["--comm", "nginx"], 2, "counters cannot follow a process name"),
    (["-D", "5"], 2, "unit"),
    (["-I", "1ns"], 2, "10ms or more"),
])
def test_a_bad_target_is_refused(flags, code, words):
    result = bpfflame("stat", "-d", "1ms", *flags, code=code)
    assert words in result.stderr and not result.stdout


def test_a_thread_given_as_a_process_is_named_as_one():
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    try:
        message = bpfflame("stat", "-d", "1ms", "-p", thread.native_id, code=1).stderr
    finally:
        done.set()
    assert f"use -t {thread.native_id} or -p {os.getpid()}" in message


def test_a_process_that_has_exited_is_refused():
    with subprocess.Popen(["true"]) as zombie:
        wait_for(lambda: ") Z" in Path(f"/proc/{zombie.pid}/stat").read_text(), "its exit")
        assert "has exited" in bpfflame("stat", "-p", zombie.pid, code=1).stderr


@pytest.mark.parametrize("flags", [[], ["-a"], ["-C", "0"], ["-a", "--", "true"]])
def test_jvm_attach_is_refused_for_the_whole_machine(flags):
    # The bad pattern would end the run before it samples, were the refusal to break.
    result = bpfflame("--jvm-attach", "--include", "(", *flags, code=2)
    assert "--jvm-attach needs a target" in result.stderr
