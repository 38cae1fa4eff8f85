"""Every sample is counted once, on the right stack."""

import re
import shutil
import subprocess

import pytest

from support.product import record
from support.scenes import roots
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

FRAME_POINTERS = ("-O0", "-fno-omit-frame-pointer")


def assert_books_balance(profile):
    stats = profile.stats
    assert profile.total == stats["taken"] == stats["counted"] + stats["lost"]
    assert profile.count("[lost]") == stats["lost"]


def test_known_shares_come_out_within_two_and_a_half_points():
    profile = record("-F", 2999, "--", build("shares.c"), 3000)
    for function, share in {"sixty": 60, "thirty": 30, "ten": 10}.items():
        assert profile.share(f"main;{function}") == pytest.approx(share, abs=2.5), profile
    assert_books_balance(profile)


def test_the_sample_count_is_cpu_time_times_frequency():
    profile = record("-e", "cpu-clock", "-F", 999, "--", build("spin.c"), 3000)
    assert profile.total == pytest.approx(3 * 999, rel=0.03)


@pytest.mark.parametrize("unwind, flags", [("auto", ()), ("fp", FRAME_POINTERS)])
def test_no_stack_is_lost_or_confused_among_a_million_call_paths(unwind, flags):
    program = build("call_paths.c", *flags)
    profile = record("-F", 4999, "--unwind", unwind, "-U", "--", program, 3000)
    assert profile.count("[lost]") == 0
    assert profile.share("[truncated]") <= 0.1, profile
    walks = [frames for frames in profile.stacks if frames[-1] in ("odd", "even")]
    assert len(walks) > 0.8 * profile.total
    wrong = [frames for frames in walks
             if "main" not in frames or frames.count("left") + frames.count("right") != 20
             or (frames[-1] == "odd") != frames.count("right") % 2]
    # By frame pointers, a sample in a function's prologue skips its caller.
    assert len(wrong) <= (len(walks) // 100 if unwind == "fp" else 0), wrong[:3]
    assert_books_balance(profile)


def test_with_tiny_maps_what_does_not_fit_is_counted_as_lost():
    profile = record("-e", "cpu-clock", "-F", 4999, "--map-entries", 16, "--unwind", "fp", "--",
                     build("call_paths.c", *FRAME_POINTERS), 1500)
    assert profile.count("[lost]") > 0
    assert "lost" in profile.stderr
    assert profile.total == pytest.approx(1.5 * 4999, rel=0.1)
    assert_books_balance(profile)


def test_kernel_stacks_never_land_on_another_user_stack():
    profile = record("-F", 4999, "--", build("two_syscalls.c"), 1000)
    for caller, call in {"reader": "sys_read", "randomizer": "sys_getrandom"}.items():
        inside = {frames: count for frames, count in profile.stacks.items()
                  if "main" in frames and any(f.endswith(f"{call}_[k]") for f in frames)}
        assert sum(inside.values()) > 100, profile
        assert [frames for frames in inside if caller not in frames] == []


@pytest.mark.parametrize("unwind, flags", [("auto", ()), ("fp", FRAME_POINTERS)])
@pytest.mark.parametrize("depth", [126, 127, 128, 500, 5000])
def test_deep_stacks_are_whole_up_to_the_limit_and_marked_past_it(depth, unwind, flags):
    program = build("recursion.c", *flags)
    profile = record("-F", 499, "--unwind", unwind, "-U", "--", program, 200, depth)
    stacks = [frames for frames in profile.stacks if frames[-1] == "bottom"]
    assert sum(profile.stacks[frames] for frames in stacks) > 50, profile
    for frames in stacks:
        if depth < 1024:
            assert frames[-depth - 2:] == ("main", *["recurse"] * depth, "bottom")
            assert "[truncated]" not in frames
        else:
            assert frames == ("recursion", "[truncated]", *["recurse"] * 1023, "bottom")


def test_threads_that_outlive_the_main_thread_are_counted_and_named():
    profile = record("-e", "cpu-clock", "-F", 999, "--group-by", "comm,thread", "--",
                     build("relay.c"), 300, stdin=subprocess.DEVNULL)
    for name in ("first", "second", "third"):
        in_thread = profile.count(lambda frames: name in frames[1] and name in frames[2:])
        assert in_thread == pytest.approx(300, rel=0.2), profile


def test_two_hundred_binaries_are_named_with_sixty_four_descriptors(tmp_path):
    for number in range(200):
        shutil.copy(build("spin.c"), tmp_path / f"spin{number}")
    profile = record("-F", 1999, "--", "sh", "-c", "for p in ./spin*; do $p 6; done", cwd=tmp_path,
                     prefix=("prlimit", "--nofile=64"))
    named = {frames[0] for frames in profile.stacks if "main;a;b" in ";".join(frames)}
    assert named == {f"spin{number}" for number in range(200)}
    assert not [frames for frames in profile.stacks if re.search(r"\[spin\d", ";".join(frames))]
    assert "[lost]" not in roots(profile)
