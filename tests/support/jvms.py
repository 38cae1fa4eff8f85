"""The JVMs to test: the system's, and those that $BPFFLAME_JAVAS lists."""

import atexit
import functools
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from .needs import need_program
from .product import Folded
from .scenes import start_profiler
from .workloads import SOURCES

JAVAS = ["/usr/bin/java", *os.environ.get("BPFFLAME_JAVAS", "").split()]
WORKLOADS = SOURCES / "java"

each_java = pytest.mark.parametrize("java", JAVAS)


def compile_java(folder, *sources):
    subprocess.run([need_program("javac"), "--release", "8", "-nowarn", "-d", folder, *sources],
                   check=True, capture_output=True)


@functools.cache
def classes():
    """The folder of the workloads' classes, which every version can run."""
    folder = Path(tempfile.mkdtemp(prefix="classes-"))
    folder.chmod(0o755)
    atexit.register(shutil.rmtree, folder)
    compile_java(folder, *WORKLOADS.glob("*.java"))
    return folder


@functools.cache
def major(java):
    text = subprocess.run([java, "-version"], capture_output=True, text=True, check=True).stderr
    return int(re.search(r'version "(?:1\.)?(\d+)', text)[1])


def command(java, *words):
    return java, "-XX:CompileCommand=quiet", "-cp", classes(), *words


def with_hooks():
    """The flags for a workload that uses WhiteBox.java."""
    return (f"-Xbootclasspath/a:{classes()}", "-XX:+UnlockDiagnosticVMOptions", "-XX:+WhiteBoxAPI",
            "-XX:+DisplayVMOutputToStderr")


def not_inlined(methods):
    return f"-XX:CompileCommand=dontinline,{methods}"


def line_of(mark):
    """The line of Steady.java that ends in `// line: MARK`."""
    lines = (WORKLOADS / "Steady.java").read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith(f"// line: {mark}"))


def methods(frames, prefix=""):
    """The Java methods in a stack, inlined or not, whose names start with `prefix`."""
    return [frame[:-4] for frame in frames
            if frame.startswith(prefix) and re.fullmatch(r"[\w$]+\..*_\[[ij]\]", frame)]


def is_whole(frames):
    return "[truncated]" not in frames and "[unknown]" not in frames


STEADY = ["Steady.main", "Steady.outer", "Steady.middle", "Steady.leaf"]


def is_steady(frames):
    return is_whole(frames) and "JavaMain" in frames and methods(frames) == STEADY


def in_main_thread(frames):
    """Those that lost their root count too."""
    return "JavaMain" in frames or not is_whole(frames)


def calls_chain(frames):
    names = [name.split(".")[1] for name in methods(frames, "Calls") if "$$Lambda" not in name]
    return [name for name in names if not name.startswith("<")]


def is_impossible(frames):
    """In Calls, each method's name is its caller's and one letter more."""
    chain = calls_chain(frames)
    callers = {"work": "main", **dict.fromkeys("abcdef", "work")}
    if chain and "[truncated]" not in frames and chain[0] != "main":
        return True
    return any(callers.get(callee, callee[:-1]) != caller
               for caller, callee in zip(chain, chain[1:]))


APART = not_inlined("Calls*::*")
CALLS_FLAGS = {
    "default": [],
    "c2": [APART],
    "c1": [APART, "-XX:TieredStopAtLevel=1"],
    "interpreted": ["-Xint"],
    "mixed": [APART, "-XX:CompileCommand=exclude,Calls*::ab",
              "-XX:CompileCommand=exclude,Calls::abcd", "-XX:CompileCommand=exclude,Calls::efg"],
    "frame-pointer": [APART, "-XX:+PreserveFramePointer"],
    "parallel": [APART, "-XX:+UseParallelGC"],
    "z": [APART, "-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC", "-Xmx128m"],
}
CALLS_FLAGS["z-c1"] = [*CALLS_FLAGS["z"], "-XX:TieredStopAtLevel=1"]
each_way_of_calling = pytest.mark.parametrize("java, name", [
    (java, name) for java in JAVAS for name in CALLS_FLAGS
    if not name.startswith("z") or major(java) > 8])


def check_flushed_code(java, processes, folder, prefix=(), flags=()):
    """Keeps the profiler stopped while Flush runs, so that each stack is walked far too late."""
    eager = ("-XX:ReservedCodeCacheSize=4m", "-XX:+IgnoreUnrecognizedVMOptions",
             "-XX:SweeperThreshold=0.001", "-XX:StartAggressiveSweepingAt=99")
    words = command(java, *eager, "-Xbatch", "-XX:+UseSerialGC", "-Xmx16m", *flags,
                    not_inlined("Flush*::*"), "Flush", 30)
    profiler = start_profiler(processes, "-f", "-o", folder / "out", "-F", 999, "--unwind", "copy",
                              "--ring-size", "64M", "--", *prefix, *words, stdin=subprocess.PIPE)
    profiler.stdout.readline()
    profiler.send_signal(signal.SIGSTOP)
    print(file=profiler.stdin, flush=True)
    profiler.stdout.readline()
    profiler.send_signal(signal.SIGCONT)
    profiler.communicate("\n", timeout=120)
    folded = Folded((folder / "out").read_text())

    assert not re.search(r"viaAaaa.*Flush\$Bbbb|viaBbbb.*Flush\$Aaaa", folded.text)
    assert folded.count("[unknown];[unknown]") > 10, folded
    assert folded.count("Flush.main_[j];Flush$Spin.run_[j]") > 10, folded


def check_steps(text):
    """Judges what `runtime_replay --steps` printed for Calls."""
    stacks = [tuple(frame if frame.endswith("]") else f"{frame}_[j]"
                    for frame in line.partition(" ")[2].rstrip(";").split(";"))
              for line in text.splitlines()]
    whole = [frames for frames in stacks if is_whole(frames)]
    print(f"{len(whole)} of {len(stacks)} instructions have a whole stack")

    assert not {frames for frames in stacks if is_impossible(frames)}
    # These are no part of an exception's path, so they have a caller at every instruction.
    assert not re.findall(r"(?m) \[truncated\];Calls\.(?:be|bf|ce);(?:[^;]+_\[i\];)*$", text)
    assert all("Calls.main_[j]" in frames for frames in whole)
    assert len(whole) > max(1000, 0.9 * len(stacks))
