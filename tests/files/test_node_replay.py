"""V8's walker and readers, on memory captured from a real process, whole and damaged."""

import re
import subprocess

import pytest

from support.nodes import SCENES, SYSTEM, line_of
from support.replays import replay, replay_tool


@pytest.mark.parametrize("scene, flags, suffix", [
    ("parked", ["--no-opt", "--no-sparkplug"], ""),
    ("parked", ["--always-sparkplug"], ""),
    ("optimizeAndPark", ["--allow-natives-syntax"], "_[i]"),
], ids=["interpreted", "baseline", "optimized"])
def test_a_parked_thread_is_read_and_damage_does_no_harm(scene, flags, suffix):
    (thread,) = replay(*SYSTEM.command, *flags, SCENES, 0, scene, lines=True, damage=400)
    frames = [f"parked (scenes.js:{line_of('calls beforePark')})",
              f"beforePark (scenes.js:{line_of('calls maybePark')}){suffix}",
              f"maybePark (scenes.js:{line_of('calls park')}){suffix}",
              f"park (scenes.js:{line_of('parks')})"]

    assert thread.endswith(";".join(frames)), thread
    assert not re.search(r"\[(unknown|truncated)\]", thread)


@pytest.mark.parametrize("scenes, is_named", [([], True), (["collect"], False)],
                         ids=["undisturbed", "collected"])
def test_a_late_copy_has_names_only_if_no_collection_may_have_come_between(scenes, is_named):
    """It is stepped through every instruction of its calls, so prologues are among the leaves."""
    node = *SYSTEM.command, "--expose-gc", "--no-turbo-inlining", "--no-concurrent-recompilation"
    words = (replay_tool(), "--main-thread", "--late", "--steps", "5",
             *node, SCENES, "0.05", "calls", *scenes, "ready", "callsForever")
    lines = subprocess.check_output(words, text=True, timeout=120).splitlines()
    named = [line for line in lines if re.search(r"(?i)(odd|even) \(scenes.js\)", line)]
    unknown = [line for line in lines if "[unknown];[unknown]" in line]

    assert len(named if is_named else unknown) > max(100, 0.8 * len(lines)), lines
    assert not set(named) & set(unknown)
