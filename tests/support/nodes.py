"""The Node.js builds under test, and what tests/workloads/scenes.js can call."""

import functools
import os
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from tools.guest import debian

from .needs import need_program
from .product import record
from .workloads import SOURCES

SCENES = SOURCES / "scenes.js"
WASM_CALLS = SOURCES / "wasm_calls.js"
DEBIAN_PACKAGES = ["nodejs", "libnode108", "libc-ares2", "libuv1", "libbrotli1", "libicu72",
                   "libnghttp2-14", "libssl3", "libstdc++6", "libgcc-s1", "zlib1g", "node-acorn",
                   "node-cjs-module-lexer", "node-undici"]


def debian_root(arch):
    return debian.cached(
        f"node-{arch}", lambda folder: debian.Apt("bookworm", arch).unpack(DEBIAN_PACKAGES, folder))


@dataclass(frozen=True)
class Node:
    name: str
    path: str = ""

    @property
    def command(self):
        if self.name != "debian":
            return (self.path or need_program("node"),)
        # It loads parts of itself from /usr/share/nodejs, so it gets a /usr/share of its own.
        script = ('mount -t overlay overlay -o "lowerdir=$0/usr/share:/usr/share" /usr/share && '
                  'LD_LIBRARY_PATH=$(echo "$0"/usr/lib/*-gnu) exec "$0/usr/bin/node" "$@"')
        return "unshare", "-m", "sh", "-c", script, debian_root("amd64")

    @functools.cached_property
    def major(self):
        return int(subprocess.check_output([*self.command, "-v"], text=True)[1:].split(".")[0])

    def tier_flags(self, tier):
        """The flags that keep code from going beyond a tier."""
        if self.major < 20:
            limits = {"interpreted": ["--no-opt", "--no-sparkplug"], "baseline": ["--no-opt"]}
        else:
            limits = {"interpreted": ["--max-opt=0"], "baseline": ["--max-opt=1"],
                      "maglev": ["--max-opt=2"]}
        return limits.get(tier, [])

    def record(self, *scenes, options=(), flags=(), seconds=0.5, **how):
        return record("-F", 999, *options, "--", *self.command, "--expose-gc", *flags, SCENES,
                      seconds, *scenes, **how)


SYSTEM = Node("system")


def find_nodes():
    """`make test-runtimes-node` names a folder of them. Otherwise there is the machine's."""
    if "BPFFLAME_NODES" not in os.environ:
        return [SYSTEM]
    paths = sorted(Path(os.environ["BPFFLAME_NODES"]).glob("node*/bin/node"))
    return [SYSTEM, Node("debian"), *(Node(path.parts[-3], str(path)) for path in paths)]


each_node = pytest.mark.parametrize("node", find_nodes(), ids=lambda node: node.name)


def functions(frames):
    """The JavaScript functions of a scene, as "a;b", without their files and suffixes."""
    names = [re.sub(r"( \(.*\))?_\[[ij]\]$", "", frame) for frame in frames
             if re.search(r"(_\[j\]|\.js(:\d+)?\)_\[i\])$", frame) or frame == "[unknown]"]
    if "play" not in names:
        return ""
    return ";".join(names[names.index("play") + 1:]).removeprefix("until;")


def exactly(chain):
    return lambda frames: functions(frames) == chain


def under(scene):
    return lambda frames: functions(frames).split(";")[0] == scene


def line_of(comment):
    lines = SCENES.read_text().splitlines()
    (number,) = [i + 1 for i, line in enumerate(lines) if line.endswith(f"// {comment}")]
    return number


def count_made_functions(profile):
    """Checks that each is in its own script, under its own caller, and under its own title."""
    made = 0
    for frames, count in profile.stacks.items():
        found = re.findall(r";([ab])(\d+) \(s(\d+)\.js\)", ";".join(frames))
        assert len(found) == len(re.findall(r";[ab]\d+\b", ";".join(frames))), frames
        title = re.findall(r"^s(\d+)$", frames[0])
        assert len({*title, *(number for _, *numbers in found for number in numbers)}) <= 1, frames
        letters = "".join(letter for letter, *_ in found)
        assert letters in ("", "a", "ab") or ";[unknown];b" in ";".join(frames), frames
        made += count * bool(found)
    return made


def wasm_chains(profile):
    """How often each chain under wasm_calls.js's `top` was seen, as "top;mid;[wasm]".

    A stack that has WebAssembly's functions but not `top` counts too, from the first of them.
    """
    chains = Counter()
    for frames, count in profile.stacks.items():
        names = [re.sub(r"(-\d+-(liftoff|turbofan))?_\[j\]$", "", frame) for frame in frames
                 if frame.endswith("_[j]") or frame == "[unknown]"]
        if found := re.search(r";((top|mid|skip|hop|leaf)(;.*)?)$", ";".join(names)):
            chains[found[1]] += count
    return chains


def assert_true_wasm_chains(profile):
    """A frame that has no name reads [wasm], and may stand for any function."""
    chains = wasm_chains(profile)
    true = r"top(;(mid|\[wasm\])(;(leaf|skip|hop|\[wasm\]))?)?"

    assert not [chain for chain in chains if not re.fullmatch(true, chain)], chains
    assert sum(chains[f"top;mid;{name}"] for name in ("leaf", "skip", "hop")) > 30, chains
