"""JavaScript frames under each way of sampling, in containers, and in builds that are unknown."""

import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.needs import need, need_program
from support.nodes import SCENES, SYSTEM, Node, exactly, functions, under
from support.product import bpfflame, record
from support.pythons import start_script

pytestmark = pytest.mark.usefixtures("live")

STEADY = exactly("steady;outer;middle;leaf")


def test_no_inline_leaves_inlined_functions_to_their_caller():
    profile = SYSTEM.record("steady", options=["--no-inline"], seconds=0.3)
    assert profile.count(exactly("steady")) >= 100 and "_[i]" not in profile.text, profile


@pytest.mark.parametrize("mode", ["--off-cpu", "--wall"])
def test_time_blocked_is_charged_to_the_function(mode):
    profile = record(mode, "--", *SYSTEM.command, SCENES, 0.4, "nap")
    assert profile.count(under("nap")) >= 350_000, profile


def test_a_thread_that_was_already_asleep_has_its_functions(processes):
    process = start_script(processes, *SYSTEM.command, "--expose-gc", SCENES, 0, "collect",
                           "parked")
    while "futex" not in Path(f"/proc/{process.pid}/wchan").read_text():
        time.sleep(0.01)
    profile = record("--off-cpu", "-d", "200ms", "-p", process.pid)
    assert profile.count(exactly("parked;beforePark;maybePark;park")) >= 150_000, profile


def test_a_tracepoint_names_the_caller():
    profile = record("-e", "syscalls:sys_enter_*access*", "--", *SYSTEM.command, SCENES, 0.3,
                     "reads", "nap")
    assert profile.count(exactly("reads;accessSync")) == 100, profile


def test_a_renamed_copy_in_a_container_is_read_by_its_own_file(tmp_path):
    """Outside its mount namespace, the path leads to another program."""
    app = shutil.copy("/bin/true", tmp_path / "app")
    script = f'mount --bind {SYSTEM.command[0]} {app} && exec "$@"'
    profile = record("-F", 999, "--", "unshare", "--mount", "--pid", "--fork", "sh", "-c", script,
                     "sh", app, SCENES, 0.3, "steady")
    assert profile.count(STEADY) >= 200, profile


def test_short_runs_keep_their_names_after_they_exit():
    loop = f'for run in 1 2 3 4 5; do "$@" {SCENES} 0.05 steady; done'
    profile = record("-F", 999, "--", "sh", "-c", loop, "sh", *SYSTEM.command)
    assert profile.count(STEADY) >= 150, profile


def test_top_shows_the_function(processes):
    process = start_script(processes, *SYSTEM.command, SCENES, 1, "ready", "forever")
    assert "leaf (scenes.js)" in bpfflame("top", "-F", 999, "-d", 1, "-p", process.pid).stdout


def test_beside_a_perf_map_a_function_shows_once_and_a_regexp_has_its_pattern(tmp_path):
    shutil.copy(SCENES, tmp_path)
    script = 'mount --bind . /tmp; cd /tmp; NODE_OPTIONS=--perf-basic-prof exec "$@"'
    profile = record("-F", 999, "--", "unshare", "-m", "sh", "-c", script, "sh", *SYSTEM.command,
                     "--interpreted-frames-native-stack", "scenes.js", 0.3, "steady", "regexp",
                     cwd=tmp_path)
    assert profile.share(STEADY, of=under("steady")) > 90, profile
    assert "^(a|aa)+$" in profile.text and "--perf" not in profile.stderr


def with_constant(name, value, copy):
    """A copy of the machine's Node in which one exported number is another."""
    node = Path(SYSTEM.command[0]).resolve()
    symbols = subprocess.check_output([need_program("nm"), "-D", node], text=True)
    found = re.search(rf"(\w+) D {name}\n", symbols)
    need(found, "a Node.js that is linked statically")
    headers = subprocess.check_output(["readelf", "-lW", node], text=True)
    loads = [[int(word, 16) for word in line.split()[1:5]] for line in headers.splitlines()
             if line.split()[:1] == ["LOAD"]]
    (offset,) = [at + int(found[1], 16) - start for at, start, _, size in loads
                 if start <= int(found[1], 16) < start + size]
    with open(shutil.copy(node, copy), "r+b") as file:
        file.seek(offset)
        file.write(struct.pack("<i", value))
    return Node("changed", str(copy))


@pytest.mark.parametrize("name, value, reason", [
    ("_ZN2v88internal7Version6major_E", 99, "bpfflame knows Node.js 18, 20, 22, 24 and 26"),
    ("v8dbg_TaggedSize", 4, "it was built with compressed pointers"),
    ("v8dbg_class_Script__name__Object", -8, "the layout that it exports is not that of its"),
], ids=["version", "pointers", "layout"])
def test_an_unknown_build_gives_native_frames_and_one_note(tmp_path, name, value, reason):
    node = with_constant(name, value, tmp_path / "node")
    # V8 aborts when its snapshot is of another version, but by then it has been sampled.
    profile = record("-F", 999, "--", *node.command, SCENES, 0.2, "steady", code=None)
    (tmp_path / "node").unlink()

    assert profile.count("node::Start") and not profile.count(functions), profile
    assert profile.stderr.count(f"shows native frames only: {reason}") == 1
