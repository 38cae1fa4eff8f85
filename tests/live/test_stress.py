"""Hard conditions. bpfflame must not crash or hang, and its counts must still add up."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.needs import need_program
from support.product import BINARY, Folded, bpfflame, record
from support.scenes import FOREVER_MS, start_profiler, wait_until
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

# `make stress` raises it to 30.
STOPPED_SECONDS = float(os.environ.get("STOPPED_SECONDS", 2))


def assert_adds_up(profile):
    stats = profile.stats
    assert profile.total == stats["taken"] == stats["counted"] + stats["lost"] > 0
    assert profile.count("[lost]") == stats["lost"]
    assert stats["counted"] == sum(stats["outcomes"].values())
    assert stats["counted"] == stats["in_kernel"] + stats["deferred"]
    assert profile.count("[truncated]") == stats["counted"] - stats["whole"]


def wait_until_sampling(profiler):
    """The collector's thread starts just after sampling does."""
    wait_until(lambda: len(os.listdir(f"/proc/{profiler.pid}/task")) > 1)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def let_run(process, seconds):
    until = cpu_seconds(process.pid) + seconds
    wait_until(lambda: cpu_seconds(process.pid) >= until, seconds=60 + 10 * seconds)


def start_recording(processes, folder, *flags):
    profiler = start_profiler(processes, "-f", "--stats", folder / "stats.json", *flags)
    wait_until_sampling(profiler)
    return profiler


def finish(profiler, folder):
    out, err = profiler.communicate(timeout=60)
    assert profiler.returncode == 0, err
    return Folded(out, err, json.loads((folder / "stats.json").read_text()))


@pytest.mark.parametrize("storm, caller", [("forks", "run_children"), ("execs", "main")])
def test_a_storm_of_short_processes_is_named(storm, caller):
    profile = record("-F", 999, "--", build("crowd.c"), storm, 3000)
    assert_adds_up(profile)
    assert profile.count("toil") > 100
    assert profile.share(f"{caller};toil", of="toil") == 100
    assert profile.stats["whole"] > 0.97 * profile.total


def test_five_thousand_threads_are_sampled():
    profile = record("-F", 999, "--group-by", "thread", "--", build("crowd.c"), "threads", 5000)
    assert_adds_up(profile)
    assert len({frames[0] for frames in profile.stacks}) > 200
    assert profile.share("start_thread;member;toil", of="toil") == 100


def test_five_thousand_threads_are_followed_off_the_cpu():
    stats = record("--wall", "--", build("crowd.c"), "threads", 5000).stats
    assert stats["taken"] == stats["counted"] + stats["lost"] > 10_000
    assert stats["tasks_not_followed"] == 0
    assert stats["whole"] > 0.97 * stats["taken"]


def test_a_target_that_is_killed_ends_the_run_and_keeps_its_names(processes, tmp_path):
    target = processes.start(build("spin.c"), FOREVER_MS)
    profiler = start_recording(processes, tmp_path, "-F", 999, "-p", target.pid)
    let_run(target, 0.3)
    target.kill()
    profile = finish(profiler, tmp_path)
    assert_adds_up(profile)
    assert profile.share("main;a;b") > 95


def test_a_profiler_that_is_stopped_loses_no_sample_of_a_known_process(processes, tmp_path):
    target = processes.start(build("spin.c"), FOREVER_MS)
    profiler = start_recording(processes, tmp_path, "-F", 999, "-p", target.pid)
    let_run(target, 0.3)
    profiler.send_signal(signal.SIGSTOP)
    # Meanwhile, far more mappings than the kernel has room to report.
    subprocess.run([build("crowd.c"), "maps", "30000"], check=True)
    let_run(target, STOPPED_SECONDS)
    profiler.send_signal(signal.SIGCONT)
    let_run(target, 0.3)
    profiler.send_signal(signal.SIGINT)
    profile = finish(profiler, tmp_path)
    assert_adds_up(profile)
    assert profile.total > 950 * (STOPPED_SECONDS + 0.5)
    assert profile.share("main;a;b") > 97


def test_a_full_ring_truncates_stacks_and_loses_no_sample(processes, tmp_path):
    target = processes.start(build("spin.c"), FOREVER_MS)
    flags = ("-F", 999, "--unwind", "copy", "--ring-size", "64K", "-p", target.pid)
    profiler = start_recording(processes, tmp_path, *flags)
    profiler.send_signal(signal.SIGSTOP)
    let_run(target, 0.5)
    profiler.send_signal(signal.SIGCONT)
    profiler.send_signal(signal.SIGINT)
    profile = finish(profiler, tmp_path)
    assert_adds_up(profile)
    assert profile.stats["lost"] == 0
    assert profile.stats["outcomes"]["ring_full"] > 300
    assert profile.count("[truncated];b") > 300
    assert "--ring-size" in profile.stderr


def test_full_maps_count_what_they_cannot_store(processes, tmp_path):
    target = processes.start(build("call_paths.c"), FOREVER_MS)
    profiler = start_recording(processes, tmp_path, "-F", 999, "--map-entries", 8, "-p", target.pid)
    profiler.send_signal(signal.SIGSTOP)
    let_run(target, 0.5)
    profiler.send_signal(signal.SIGCONT)
    profiler.send_signal(signal.SIGINT)
    profile = finish(profiler, tmp_path)
    assert_adds_up(profile)
    assert profile.count("[lost]") > 300
    assert "--map-entries" in profile.stderr


def test_a_closed_pipe_is_one_line_and_the_other_outputs_are_written(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    saved = tmp_path / "saved.folded"
    command = [BINARY, "-f", "-o", "-", "-o", saved, "--", build("spin.c"), "200"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, timeout=60)
    os.close(writer)
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1 and "pipe" in result.stderr
    assert Folded(saved.read_text()).count("main;a;b") > 10


@pytest.mark.parametrize("megabytes", [12, 16, 24, 32, 48, 96])
def test_too_little_memory_gives_a_true_profile_or_one_line(megabytes):
    limit = (need_program("prlimit"), f"--as={megabytes << 20}")
    result = bpfflame("-f", "--", build("spin.c"), 500, prefix=limit, code=None)
    if result.returncode == 0:
        assert Folded(result.stdout).count("main;a;b") > 5
    else:
        assert result.returncode == 1 and not result.stdout
        assert len(result.stderr.splitlines()) == 1, result.stderr


def kernel_objects(pid):
    """The BPF programs, maps and links that a process holds, as bpftool names them."""
    text = subprocess.run(f"cat /proc/{pid}/fdinfo/*", shell=True, capture_output=True, text=True)
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", text.stdout, re.M))


@pytest.mark.parametrize("flags", [[], ["--wall"], ["-e", "syscalls:sys_enter_getppid"]])
def test_nothing_is_left_after_kill_9(processes, tmp_path, flags):
    bpftool = need_program("bpftool")
    target = processes.start("sleep", 100)
    profiler = start_profiler(processes, *flags, "-p", target.pid, "-o", tmp_path / "out.svg")
    wait_until_sampling(profiler)
    held = kernel_objects(profiler.pid)
    assert {kind for kind, _ in held} == {"prog", "map", "link"}
    profiler.kill()
    profiler.wait()

    def exists(kind, number):
        shown = subprocess.run([bpftool, kind, "show", "id", number], capture_output=True)
        return shown.returncode == 0

    # An open perf event would keep its program alive.
    wait_until(lambda: not any(exists(*found) for found in held))
    assert not list(tmp_path.iterdir())
