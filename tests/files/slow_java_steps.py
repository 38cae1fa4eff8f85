"""HotSpot's walker at every instruction that a JVM is single-stepped through.

A sample seldom lands in the few instructions where a frame is half built, so this looks at each.
`make test-runtimes-java` runs it.
"""

import subprocess

from support.jvms import CALLS_FLAGS, check_steps, command, each_way_of_calling
from support.unwinding import tool


@each_way_of_calling
def test_no_instruction_has_an_impossible_stack(java, name):
    words = tool("runtime_replay"), "--steps", "200", *command(java, *CALLS_FLAGS[name], "Calls")
    text = subprocess.check_output([*words, "600"], text=True, timeout=600)

    check_steps(text)
    # The default lets these be inlined, and then they may have no instruction of their own.
    assert name == "default" or all(f"Calls.{method}" in text for method in ("be", "bf", "ce"))
