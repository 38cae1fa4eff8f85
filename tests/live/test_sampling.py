"""The flags that say when to sample, and which frames to keep."""

import time

import pytest

from support.product import bpfflame, record
from support.scenes import FOREVER_MS, for_a_while, roots, wait_for_name
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")


def is_kernel(frame):
    return frame.endswith("_[k]")


def test_the_default_is_99_hz():
    assert record("--", build("spin.c"), 1500).total == pytest.approx(1.5 * 99, rel=0.25)


def test_a_period_is_events_per_sample():
    profile = record("-e", "cpu-clock", "-c", 2_000_000, "--", build("spin.c"), 800)
    assert profile.total == pytest.approx(400, rel=0.15)


def test_a_software_event_is_sampled_where_it_happens():
    profile = record("-e", "page-faults", "-c", 1, "--", "dd", "if=/dev/urandom", "of=/dev/null",
                     "bs=4096", "count=1")
    assert profile.total > 20
    assert roots(profile) == {"dd"}


@pytest.mark.parametrize("length", ["0.4", "400ms"])
def test_a_length_ends_the_run_and_leaves_the_target_running(length, processes):
    target = processes.start(build("spin.c"), FOREVER_MS)
    wait_for_name(target.pid, "spin")
    start = time.monotonic()
    profile = record("-F", 999, "-d", length, "-p", target.pid)
    assert time.monotonic() - start >= 0.4
    assert 0 < profile.total < 999 * (time.monotonic() - start)
    assert profile.stats["elapsed_seconds"] >= 0.4
    assert target.poll() is None


def test_a_length_ends_a_command_that_runs_on():
    profile = record("-F", 499, "-d", 1, "--", build("spin.c"), 10 * FOREVER_MS, code=None)
    assert profile.share("main;a;b") > 80


def test_a_delay_skips_the_warm_up():
    script = f"{build('shares.c')} 30; sleep 4; {build('spin.c')} 200"
    profile = record("-F", 999, "-D", "3s", "--", "sh", "-c", script)
    assert "shares" not in roots(profile)
    assert profile.count("spin") == pytest.approx(200, rel=0.3)


def test_a_later_delay_of_zero_cancels_an_earlier_one():
    assert record("-F", 999, "-D", "1m", "-D", 0, "--", build("spin.c"), 100).count("spin") > 0


@pytest.mark.parametrize("flag", ["-U", "--user-only"])
def test_user_only_drops_kernel_frames_but_not_their_samples(flag):
    profile = record("-e", "cpu-clock", "-F", 999, flag, "--", build("two_syscalls.c"), 300)
    assert profile.count(lambda frames: any(map(is_kernel, frames))) == 0
    assert profile.count("main") == pytest.approx(300, rel=0.25)


@pytest.mark.parametrize("flag", ["-K", "--kernel-only"])
def test_kernel_only_drops_user_frames(flag):
    profile = record("-F", 999, flag, "--", build("two_syscalls.c"), 300)
    assert profile.share(lambda frames: all(map(is_kernel, frames[1:]))) == 100
    assert profile.count(lambda frames: any("sys_read" in frame for frame in frames)) > 10


def test_kernel_frames_follow_user_frames():
    profile = record("-F", 999, "--", build("two_syscalls.c"), 300)
    assert profile.share(lambda frames: is_kernel(frames[-1])) > 50
    for frames in profile.stacks:
        kinds = [is_kernel(frame) for frame in frames]
        assert kinds == sorted(kinds), frames


@pytest.mark.parametrize("limit", [8, 200, 1024])
def test_max_depth_keeps_the_leaf_end(limit):
    profile = record("-F", 499, "-U", "--max-depth", limit, "--", build("recursion.c"), 200, 2100)
    assert {frames for frames in profile.stacks if frames[-1] == "bottom"} == {
        ("recursion", "[truncated]", *["recurse"] * (limit - 1), "bottom")}


@pytest.mark.parametrize("flags", [["-g"], ["--call-graph", "fp"], ["--call-graph", "dwarf"]])
def test_perfs_call_graph_flags_are_accepted(flags):
    program = build("spin.c", "-O0", "-fno-omit-frame-pointer")
    assert record("-F", 499, *flags, "--", program, 200).share("main;a;b") > 80


def test_a_very_high_frequency_gets_a_warning_and_a_usual_one_does_not():
    def warnings(frequency):
        return bpfflame("-q", "-f", "-F", frequency, *for_a_while(50)).stderr

    assert "overhead" in warnings(25000)
    assert "overhead" not in warnings(99)
