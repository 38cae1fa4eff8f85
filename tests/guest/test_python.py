"""Debian's Python on the other kernels, and on arm64."""

from support.guest_python import debian_python
from support.guests import RECENT_ARM64_CPU, in_guest
from support.pythons import EVAL, calling, exactly, functions

on_modern_kernels = in_guest("6.1", "6.12", "6.1-arm64", files=debian_python, script="""
    record busy -F 199 -e cpu-clock --lines -- /usr/bin/python3 -S /scenes.py 0.8 threads forks
    # Under this name its walker is not expected, and is added to the running programs.
    cp /usr/bin/python3 /tmp/service
    /tmp/service -S /scenes.py 1 long_nap >/tmp/python-ready &
    until [ -s /tmp/python-ready ]; do sleep 0.1; done
    until grep -q '^State:.S' /proc/$!/status; do sleep 0.1; done
    record asleep --off-cpu -d 300ms -p $!
    record asleep_lines --off-cpu --lines -d 300ms -p $!
""")


def assert_whole(profile, run):
    def is_right(frames):
        return calling(run)(frames) and EVAL not in frames and "[truncated]" not in frames

    assert profile.count(is_right) >= 30, profile
    assert profile.share(is_right, of=calling(run)) >= 90, profile


@on_modern_kernels
def test_threads_and_forks_have_their_python_stacks(guest):
    profile = guest.folded("busy")
    assert_whole(profile, "Thread.run;with_gil;burn")
    assert_whole(profile, "Thread.run;without_gil")
    assert "with_gil (scenes.py:" in profile.text
    if "arm64" in guest.kernel:
        # A Cortex-A72 needs a page fault, which BPF cannot take, to first read a page after a fork.
        assert profile.count(calling("worker;burn")) >= 30, profile
    else:
        assert_whole(profile, "<module>;forks;worker;burn")


@in_guest("6.1-arm64", arm64_cpu=RECENT_ARM64_CPU, cpus=1, files=debian_python, script="""
    record forks -F 199 -e cpu-clock -- /usr/bin/python3 -S /scenes.py 0.8 forks
""")
def test_forks_have_whole_python_stacks_on_an_arm64_cpu_that_sets_access_flags(guest):
    assert_whole(guest.folded("forks"), "<module>;forks;worker;burn")


@on_modern_kernels
def test_a_thread_that_was_already_asleep_has_its_python_stack(guest):
    assert guest.folded("asleep").share(exactly("<module>;long_nap")) >= 99
    assert "cannot load" not in guest.folded("asleep").stderr + guest.folded("busy").stderr


@on_modern_kernels
def test_a_thread_that_was_already_asleep_has_its_lines(guest):
    profile = guest.folded("asleep_lines")
    assert profile.share(exactly("<module>;long_nap")) >= 99, profile
    assert "long_nap (scenes.py:" in profile.text


@in_guest("5.10", files=debian_python,
          script="record old -F 199 -- /usr/bin/python3 -S /scenes.py 0.5 with_gil")
def test_an_old_kernel_shows_native_frames_and_says_why(guest):
    profile = guest.folded("old")
    assert profile.count(EVAL) > 0
    assert not profile.count(functions)
    assert profile.stderr.count("lack the language runtimes' frames") == 1
