"""Debian's Node.js on the other kernels, and on arm64. `make test-runtimes-node` runs this."""

import re

from support.guests import in_guest
from support.nodes import (SCENES, WASM_CALLS, assert_true_wasm_chains, debian_root, exactly,
                           functions, under)


def debian_node(compiler):
    root = debian_root("arm64" if "aarch64" in compiler else "amd64")
    libraries = [*root.glob("usr/lib/*-gnu/lib*.so.*"), *root.glob("lib/*-gnu/lib*.so.*")]
    return {
        **{f"/node/{path.name}": path.resolve() for path in libraries
           if re.search(r"\.so\.\d+$", path.name)},
        "/usr/bin/node": root / "usr/bin/node",
        "/usr/share/nodejs": root / "usr/share/nodejs",
        "/scenes.js": SCENES,
        "/wasm_calls.js": WASM_CALLS,
    }


with_node = in_guest("6.1", "6.12", "6.1-arm64", files=debian_node, script="""
    export LD_LIBRARY_PATH=/node
    record busy -F 199 -e cpu-clock --lines -- node /scenes.js 3 steady calls throughCpp regexp wasm
    record slow -F 199 -e cpu-clock --lines -- node --no-opt --no-sparkplug /scenes.js 1 steady
    # In the emulator, Node itself often crashes as it moves this program to its second compiler.
    record wasm -F 499 -e cpu-clock -- \\
        node --perf-basic-prof --no-liftoff --experimental-wasm-return-call /wasm_calls.js 3
""")


@with_node
def test_each_kind_of_code_has_whole_stacks(guest):
    profile = guest.folded("busy")

    for chain in "steady;outer;middle;leaf", "throughCpp;revive;leaf", "regexp;test;[regexp]":
        assert profile.count(exactly(chain)) >= 10, profile
    assert profile.count("middle (scenes.js:15)_[i];leaf (scenes.js:10)_[i]"), profile
    assert profile.count(lambda frames: functions(frames).endswith("[wasm];fromWasm;leaf"))
    assert profile.share("_start", of=functions) >= 98, profile
    assert profile.stats["in_kernel"] > profile.stats["counted"] / 2


@with_node
def test_prologues_and_epilogues_leave_no_caller_out(guest):
    profile = guest.folded("busy")
    whole = "calls" + ";odd;viaOdd;even;viaEven" * 20

    assert profile.count(under("calls")) > 100
    for frames in filter(under("calls"), profile.stacks):
        assert whole.startswith(functions(frames)) or "[unknown]" in frames, frames


@with_node
def test_the_interpreter_has_its_lines(guest):
    run = "outer (scenes.js:20)_[j];middle (scenes.js:15)_[j];leaf (scenes.js:10)_[j]"

    assert guest.folded("slow").share(run, of=under("steady")) > 70


@with_node
def test_webassembly_leaves_no_caller_out(guest):
    assert_true_wasm_chains(guest.folded("wasm"))
