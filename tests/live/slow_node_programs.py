"""The TypeScript compiler and an Express server, beside --cpu-prof in the same run.

`make test-runtimes-node` runs this. It prints its figures, which pytest shows with -rP.
"""

import collections
import json
import os
import re
from pathlib import Path

import pytest

from support.needs import need
from support.nodes import each_node
from support.product import record
from support.workloads import SOURCES

pytestmark = [pytest.mark.usefixtures("live"), each_node]

MODULES = Path(os.environ.get("BPFFLAME_NODE_MODULES", "node_modules"))
FUNCTION = re.compile(r"(.+) \(([^():]+|node:[^():]+)(:\d+)?\)_\[[ij]\]")
# --cpu-prof gives a collection no stack, and does not see itself writing its file at the exit.
UNSEEN = re.compile(r"Heap::(CollectGarbage|PerformGarbageCollection)|;exit \(per_thread\)")


def runs_javascript(frames):
    return any(frame.endswith("_[j]") or frame == "[unknown]" for frame in frames)


def our_totals(profile):
    totals = collections.Counter()
    for frames, count in profile.stacks.items():
        names = {found.group(1, 2) for found in map(FUNCTION.fullmatch, frames) if found}
        if names and not UNSEEN.search(";".join(frames)):
            totals.update(dict.fromkeys(names | {"all"}, count))
    return totals


def their_totals(path):
    """V8 adds a sample at each deoptimization, and from Node 24 tsc has hundreds of those.

    So a sample counts as the part of a millisecond that has passed since the last one.
    """
    profile = json.loads(path.read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    parents = {child: node["id"] for node in nodes.values() for child in node.get("children", [])}
    totals = collections.Counter()
    for number, microseconds in zip(profile["samples"], profile["timeDeltas"]):
        count = min(microseconds / 1000, 1)
        names = set()
        while number:
            frame = nodes[number]["callFrame"]
            if frame["url"]:
                names.add((frame["functionName"] or "<anonymous>", frame["url"].split("/")[-1]))
            number = parents.get(number)
        totals.update(dict.fromkeys(names | {"all"} if names else (), count))
    return totals


def compare(profile, folder):
    ours = our_totals(profile)
    theirs = sum(map(their_totals, folder.glob("*.cpuprofile")), collections.Counter())
    gaps = {name: 100 * (ours[name] / ours["all"] - theirs[name] / theirs["all"])
            for totals in (ours, theirs) for name in totals if totals[name] > totals["all"] / 20}
    worst = sorted(gaps.items(), key=lambda item: -abs(item[1]))[:3]
    good = profile.share(lambda frames: not {"[truncated]", "[unknown]"} & set(frames),
                         of=runs_javascript)
    print(f"{good:.1f}% whole and named; {len(gaps)} hot functions in {ours['all']} and "
          f"{theirs['all']:.0f} samples; widest gaps:",
          [(name, round(gap, 1)) for name, gap in worst])
    assert good >= 98
    assert abs(worst[0][1]) <= 3


def profiled(node, folder):
    """In Node 22 and 24, --cpu-prof leaves out the functions that Maglev has inlined."""
    flags = ["--no-maglev-inlining"] if node.major in (22, 24) else []
    return (*node.command, *flags, "--cpu-prof", f"--cpu-prof-dir={folder}")


def test_the_typescript_compiler(node, tmp_path):
    """It checks Express and what that depends on, and has many complaints to print."""
    command = (*profiled(node, tmp_path), MODULES / "typescript/lib/tsc.js", "--noEmit",
               "--checkJs", "--maxNodeModuleJsDepth", 3, "--target", "es2022", "--module", "node16",
               *sorted(MODULES.glob("express/lib/**/*.js")))
    # In one run, sampling noise alone can put two points between the profilers.
    script = 'for run in 1 2 3; do "$@" >/dev/null; done; true'
    profile = record("-F", 999, "--", "sh", "-c", script, "sh", *command, timeout=600)
    compare(profile, tmp_path)


def test_an_express_server(node, tmp_path):
    """The server and its client get a CPU each, because --cpu-prof samples by the wall clock.

    On one CPU, each reply wakes the client, which takes the CPU while the server is in writev.
    --cpu-prof then charges that wait to writev, whose share grows threefold.

    Each side gets 10,000 samples or more, so that chance alone gives gaps of about 0.7 points.
    """
    cpus = sorted(os.sched_getaffinity(0))
    need(len(cpus) >= 2, "two CPUs")
    script = f'''server=$1; shift
        mkfifo port done
        taskset -c {cpus[0]} "$@" "$server" <done >port &
        exec 3>done
        read -r port <port
        taskset -c {cpus[1]} node --title=client "$server" "$port" 120000
        exec 3>&-
        wait'''
    profile = record("-F", 999, "--", "sh", "-c", script, "sh", SOURCES / "express_server.js",
                     *profiled(node, tmp_path), cwd=tmp_path, timeout=600,
                     env={**os.environ, "NODE_PATH": str(MODULES)})
    profile.stacks = {frames: count for frames, count in profile.stacks.items()
                      if frames[0] != "client"}
    compare(profile, tmp_path)
