"""--off-cpu, --runq, --wall and --syscalls, against what the workloads and the kernel say."""

import os
import re
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from support.needs import need
from support.product import BUILD, bpfflame, record
from support.pythons import SYSTEM
from support.scenes import wait_until
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

Thread = namedtuple("Thread", "lifetime cpu waited")


def waits():
    return build("waits.c")


def threads_of(profile):
    """What each thread said of itself, in microseconds."""
    lines = re.findall(r"^(left|right) (\d+) (\d+) (\d+)$", profile.stderr, re.M)
    assert len(lines) == 2, profile.stderr
    return {name: Thread(*map(int, figures)) for name, *figures in lines}


def in_thread(name, leaf=None):
    return lambda frames: frames[0].startswith(name + "/") and leaf in (None, frames[-1])


def start_deadlock(processes):
    target = processes.start(waits(), "deadlock", stdout=subprocess.PIPE)
    assert target.stdout.readline() == b"ready\n"
    tasks = Path(f"/proc/{target.pid}/task")
    wait_until(lambda: all(") S " in (task / "stat").read_text() for task in tasks.iterdir()))
    return target


def test_off_cpu_time_goes_to_the_stack_that_slept():
    profile = record("--off-cpu", "--", waits(), "naps", 40)
    assert 40 * 30_000 <= profile.count("main;long_nap;usleep") < 40 * 36_000
    assert 40 * 1_000 <= profile.count("main;short_nap;usleep") < 40 * 7_000
    assert profile.share("[truncated]") == 0
    assert not any("bpf_" in frame for frames in profile.stacks for frame in frames)


def test_a_sleep_across_many_drains_is_counted_once():
    profile = record("--off-cpu", "--", "sleep", 3.3)
    assert profile.stats["drains"] >= 3
    assert profile.count("do_nanosleep_[k]") == pytest.approx(3_300_000, rel=0.03)


def test_one_long_truncated_wait_among_many_short_ones_is_explained():
    script = """if True:
        import time
        def down(depth): return down(depth - 1) if depth else time.sleep(1)
        for _ in range(300): time.sleep(1e-4)
        down(200)"""
    profile = record("--off-cpu", "--max-depth", 100, "--", SYSTEM.path, "-c", script)
    assert profile.stats["whole"] > 0.98 * profile.stats["counted"]
    stated = re.search(r"(\d+)% of the time .*\[truncated\].*--max-depth", profile.stderr)
    assert stated and int(stated[1]) == pytest.approx(profile.share("[truncated]"), abs=1), profile


def test_one_long_wait_without_a_name_among_many_short_ones_is_explained():
    """So large a name has pages of its own, which can be taken out of memory."""
    script = """if True:
        import ctypes, mmap, os, time
        def nap(): time.sleep(1)
        for _ in range(300): time.sleep(1e-4)
        name = "x" * (64 << 20)
        nap.__code__ = nap.__code__.replace(co_filename=name)
        page = ctypes.c_void_p(id(name) & -mmap.PAGESIZE)
        ctypes.CDLL(None).madvise(page, mmap.PAGESIZE, mmap.MADV_DONTNEED)
        nap()
        os._exit(0)"""
    profile = record("--off-cpu", "--", SYSTEM.path, "-c", script)
    stated = re.search(r"(\d+)% of the time has no names in some Python frames", profile.stderr)
    assert stated and int(stated[1]) == pytest.approx(profile.share("[unknown]"), abs=1), profile


def test_min_block_leaves_out_short_waits():
    profile = record("--off-cpu", "--min-block", "25ms", "--", waits(), "naps", 10)
    assert profile.count("long_nap") >= 10 * 30_000
    # On a busy machine a short nap can, rarely, be long.
    assert profile.count("short_nap") == 0 or profile.count("short_nap") >= 25_000
    assert 10 <= profile.stats["taken"] < 15


def test_state_tells_disk_waits_from_sleeps():
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", BUILD], text=True).strip()
    need(kind != "tmpfs", "the build folder on a disk")
    disk = record("--off-cpu", "--state", "io", "--", waits(), "disk", 5, cwd=BUILD)
    assert disk.count("main;save") > 0 and disk.count("long_nap") == 0
    sleep = record("--off-cpu", "--state", "sleep", "--", waits(), "disk", 5, cwd=BUILD)
    assert sleep.count("long_nap") >= 5 * 30_000 and sleep.count("main;save") == 0


@pytest.mark.parametrize("flags", [["--off-cpu"], ["--wall"], ["--off-cpu", "--unwind", "copy"]])
def test_a_deadlock_from_before_the_start_shows_with_its_stacks(processes, flags):
    profile = record(*flags, "-p", start_deadlock(processes).pid, "-d", 1.5)
    window = profile.stats["elapsed_seconds"] * 1e6
    assert profile.count("start_thread;lock_both") == pytest.approx(2 * window, rel=0.03)
    assert profile.count("main;in_two_threads") == pytest.approx(window, rel=0.03)
    assert profile.share(lambda frames: any("futex" in frame for frame in frames)) == 100
    assert profile.stats["taken"] == profile.stats["whole"] == 3


def test_wall_time_adds_up_to_each_threads_life_and_splits_as_it_was_spent():
    profile = record("--wall", "--group-by", "thread", "--", waits(), "cycle", 60)
    for name, thread in threads_of(profile).items():
        total = profile.count(in_thread(name))
        blocked = profile.count(in_thread(name, "[blocked]"))
        running = total - blocked - profile.count(in_thread(name, "[runnable]"))
        assert total == pytest.approx(thread.lifetime, rel=0.03)
        assert 100 * running / (running + blocked) == pytest.approx(25, abs=3)
    assert profile.share("cycle;long_nap", of="cycle") > 10
    assert profile.share("cycle;compute", of="cycle") > 10


def test_unsampled_time_has_the_name_that_the_thread_ended_with():
    profile = record("--wall", "-F", 1, "--", "sh", "-c", "printf renamed > /proc/$$/comm")
    assert {frames[0] for frames in profile.stacks if frames[-1] == "[unsampled]"} == {"renamed"}


def test_a_thread_asleep_at_the_start_belongs_to_the_cpu_that_it_left(processes):
    cpus = sorted(os.sched_getaffinity(0))
    need(len(cpus) > 1, "two CPUs")
    ours, theirs = cpus[:2]
    target = processes.start("taskset", "-c", theirs, "sleep", 600)
    wait_until(lambda: "(sleep) S " in Path(f"/proc/{target.pid}/stat").read_text())
    flags = ["--off-cpu", "-p", target.pid, "-d", 0.1, "--group-by", "cpu", "-C"]
    pinned = ["taskset", "-c", ours]
    profile = record(*flags, theirs, prefix=pinned)
    assert {frames[0] for frames in profile.stacks} == {f"cpu{theirs}"}
    assert record(*flags, ours, prefix=pinned, code=3).total == 0


def test_runq_time_agrees_with_the_schedulers_own_count():
    profile = record("--runq", "--group-by", "thread", "--", waits(), "rivals", 400)
    for name, thread in threads_of(profile).items():
        # A kernel without scheduler statistics reports 0.
        expected = thread.waited or thread.lifetime - thread.cpu
        assert profile.count(in_thread(name)) == pytest.approx(expected, rel=0.1)
    assert profile.share("rival;compute") > 80


def microseconds(text):
    number, unit = text.split()
    return float(number) * {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6}[unit]


def table_row(stderr, name):
    [line] = [line for line in stderr.splitlines() if line.split()[:1] == [name]]
    return re.split(r"\s{2,}", line)[1:]


def test_runq_prints_a_latency_table():
    profile = record("--runq", "--", waits(), "rivals", 300)
    _, count, *times = table_row(profile.stderr, "waits")
    total, mean, p99, longest = map(microseconds, times)
    assert int(count.replace(",", "")) == pytest.approx(profile.stats["taken"], abs=2)
    assert total == pytest.approx(profile.total, rel=0.06)
    assert 0 < mean <= p99 <= longest <= total


def test_a_process_that_is_not_the_target_adds_no_waits(processes):
    processes.start(waits(), "naps", 1000)
    profile = record("--wall", "--", "sleep", 0.3)
    assert {frames[0] for frames in profile.stacks} == {"sleep"}


def test_syscalls_are_counted_by_name_and_stack_and_timed():
    profile = record("--syscalls", "--", waits(), "naps", 10)
    for nap in ("short_nap", "long_nap"):
        assert profile.count(lambda f: nap in f and f[-1] == "clock_nanosleep") == 10
    count, total, _, longest = table_row(profile.stderr, "clock_nanosleep")
    assert int(count) == 20
    assert microseconds(total) >= 310_000 and microseconds(longest) >= 30_000
    assert table_row(profile.stderr, "exit_group")[0] == "1"


def test_a_32_bit_process_has_its_own_system_call_names():
    profile = record("--syscalls", "--", build("waits.c", "-m32"), "naps", 3)
    assert profile.count(lambda f: "long_nap" in f and f[-1].startswith("clock_nanosleep")) == 3


def test_every_switch_of_a_ping_pong_is_counted():
    profile = record("--runq", "--", waits(), "pingpong", 20_000)
    stats = profile.stats
    assert stats["taken"] == stats["counted"] + stats["lost"] >= 40_000
    assert stats["whole"] > 0.99 * stats["taken"]


@pytest.mark.parametrize("flags, words", [
    (["--off-cpu", "--wall"], "choose one"),
    (["--off-cpu", "-e", "page-faults"], "do not go with"),
    (["--runq", "-F", "99"], "every event"),
    (["--min-block", "1ms"], "needs --off-cpu"),
    (["--off-cpu", "--min-block", "5"], "with a unit"),
    (["--off-cpu", "--state", "napping"], "sleep|io"),
])
def test_flags_that_make_no_sense_together_are_refused(flags, words):
    assert words in bpfflame(*flags, code=2).stderr
