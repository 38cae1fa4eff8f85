"""HotSpot's walker, compiled for the host, on the captured memory of a real JVM."""

import re

import pytest

from support.jvms import command, each_java, line_of, not_inlined
from support.replays import replay

SMALL = "-Xmx16m", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=16m"
COMPILED = "-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=compileonly,Steady::*"


@each_java
@pytest.mark.parametrize("flags", [["-Xint"], COMPILED], ids=["interpreted", "compiled"])
def test_frames_and_lines_are_right_and_damaged_memory_does_no_harm(java, flags):
    stacks = replay(*command(java, *SMALL, *flags, "Steady", "sleep"), lines=True, damage=300)
    (frames,) = [stack.split(";") for stack in stacks if "Steady" in stack]

    assert [frame.removesuffix("_[i]") for frame in frames[:4]] == [
        f"Steady.main (Steady.java:{line_of('main')})",
        f"Steady.outer (Steady.java:{line_of('outer')})",
        f"Steady.middle (Steady.java:{line_of('middle')})",
        f"Steady.leaf (Steady.java:{line_of('sleep')})",
    ]
    assert frames[-1].startswith("java.lang.Thread.sleep")
    assert frames[1].endswith("_[i]") == (flags == COMPILED)


@each_java
def test_remembered_names_are_right_and_damaged_memory_does_no_harm(java):
    """A method's name is remembered only where lines are not wanted."""
    stacks = replay(*command(java, *SMALL, *COMPILED, "Steady", "sleep"), damage=100)

    assert [stack for stack in stacks if stack.startswith("Steady.main;Steady.outer_[i];")]


@each_java
def test_a_running_method_is_named_and_damaged_memory_does_no_harm(java):
    """Only for a running method does the walker itself search the table of its rows."""
    stacks = replay(*command(java, *SMALL, *COMPILED, "Steady", 600), damage=300)

    assert [stack for stack in stacks if stack.startswith("Steady.main")], stacks


@each_java
def test_a_stub_is_named_and_damaged_memory_does_no_harm(java):
    flags = "-Xbatch", "-XX:CompileThreshold=20", "-XX:-TieredCompilation", not_inlined("*::co*")
    stacks = replay(*command(java, *SMALL, *flags, "Copying"), damage=100)

    assert [stack for stack in stacks
            if re.fullmatch(r"Copying.main;Copying.copy;\w*arraycopy\w*", stack)], stacks
