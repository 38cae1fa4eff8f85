"""Java's stacks while the JVM links and frees its code. `make test-runtimes-java` runs this."""

import re
import signal

import pytest

from support.jvms import (CALLS_FLAGS, JAVAS, command, is_impossible, is_whole, major, methods,
                          not_inlined, with_hooks)
from support.product import Folded, record
from support.scenes import start_profiler

pytestmark = pytest.mark.usefixtures("live")


def javas_from(version):
    return pytest.mark.parametrize("java", [java for java in JAVAS if major(java) >= version])


def is_in_linker(frames):
    return bool(re.search(r"(resolve_\w+_call|ic_miss)\w*_\[j\]$", frames[-1]))


@javas_from(17)
def test_a_stub_that_links_a_call_has_its_callers(java):
    profile = record("-F", 4999, "--", *command(java, *with_hooks(), *CALLS_FLAGS["c1"]),
                     "Relink", 15)

    assert profile.count(is_in_linker) > 20, profile
    assert profile.share(is_whole, of=is_in_linker) > 85, profile
    assert not profile.count(is_impossible), profile


@javas_from(21)
def test_code_that_is_freed_within_a_marking_cycle_costs_no_caller(java, processes, tmp_path):
    """The profiler is stopped until a collection has freed the code, and goes on within it."""
    words = command(java, *with_hooks(), *map(not_inlined, ["*::leaf", "*::current", "*::descend"]),
                    "-XX:CompileCommand=inline,Freed::filler", "-Xbatch", "-XX:-TieredCompilation",
                    "-XX:CompileThreshold=10000000", "-XX:-UseOnStackReplacement",
                    "-XX:+SegmentedCodeCache", "-XX:+UseSerialGC", "-XX:MarkSweepDeadRatio=0",
                    "-Xms1500m", "-Xmx1500m", "-Xlog:gc+phases", "Freed")
    profiler = start_profiler(processes, "-f", "-o", tmp_path / "out", "-F", 999,
                              "--unwind", "copy", "--", *words)
    for line in profiler.stdout:
        profiler.send_signal(signal.SIGSTOP if line == "soon\n" else signal.SIGCONT)
    profiler.wait()
    profile = Folded((tmp_path / "out").read_text())

    def descents(frames):
        return methods(frames).count("Freed.descend")

    def has_both_ends(frames):
        return {"Freed.work", "Freed.leaf"} <= set(methods(frames))

    assert profile.count(has_both_ends) > 1000, profile
    assert {descents(frames) for frames in profile.stacks if has_both_ends(frames)} == {12}
