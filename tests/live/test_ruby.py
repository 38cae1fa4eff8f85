"""Ruby's methods by name."""

import os
import platform
import re
import struct
import subprocess
from pathlib import Path

import pytest

from support.interpreters import InterpreterChecks
from support.product import record
from support.rubies import SCENES, SYSTEM, each_ruby, line_of, ruby_command
from support.workloads import build

BURN = "Object#burn;Object#spin"
GRID = "Shapes::Grid"

# What lies between each scene and `burn`.
CALLEES = {
    "singleton": f"{GRID}.load",
    "mixed_in": "Shapes::Named#describe",
    "of_module": "Shapes::Named.catalog",
    "accented": f"{GRID}#café",
    "aliased": f"Shapes::Tile#café;{GRID}#café",
    "copied_class": "Shapes::Copy#café",
    "aliased_mixin": "Shapes::Named#describe",
    "nested_blocks": f"{GRID}#cells;Array#index;block in {GRID}#cells;"
                     f"Array#index;block (2 levels) in {GRID}#cells",
    "after_match": f"{GRID}#matched",
    "escaped_block": f"block in {GRID}#escaped",
    "by_define_method": "block in <class:Grid>",
    "in_rescue": f"{GRID}#rescued;rescue in {GRID}#rescued",
    "named_late": "Shapes::Late#run",
    "anonymous": "run",
    "of_one_object": "run",
    "operator": "Array#<=>;<=>",
}


@each_ruby
class TestRuby(InterpreterChecks):
    option = "ruby"
    scenes = SCENES
    eval_loop = "rb_vm_exec"
    steady_chains = [f"<main>;Object#steady;{path};Object#spin" for path in (
        "Object#heavy", f"Object#medium;{GRID}#area",
        "Object#light;Array#index;block in Object#light")]
    plain_chain = f"<main>;Object#plain;{BURN}"
    nap_chain = "<main>;Object#naps;Object#nap;Kernel#sleep"
    long_nap_chain = "<main>;Object#long_nap;Object#nap;Kernel#sleep"
    worker_chain = f"<main>;Object#forks;Object#worker;{BURN}"

    def script(self, interpreter, seconds, *scenes):
        return [*ruby_command(interpreter), self.scenes, seconds, *scenes]

    def functions(self, frames):
        """A method that is written in C has no file. A native name may have a compiler's suffix."""
        c_method = re.compile(r"[A-Z][\w:]*[#.](?!cold$)[^\s.]+")
        return super().functions([f"{frame} ()" if c_method.fullmatch(frame) else frame
                                  for frame in frames])

    def test_no_runtime_leaves_the_eval_loop(self, interpreter):
        """From 3.3, a stripped build has no name for it."""
        profile = self.record(interpreter, "plain", flags=["--no-runtime", "ruby"])
        assert profile.total > 200 and not profile.count(self.functions), profile

    def test_a_nameless_eval_loop_is_no_reason_to_advise_debug_symbols(self, interpreter):
        profile = self.record(interpreter, "counting", seconds=1)
        method = "Object#count_down (scenes.rb)"
        assert profile.share(method, of="<main> (scenes.rb)") > 90, profile
        assert profile.share(lambda frames: frames[-1] == method, of=method) > 80, profile
        assert "no names" not in profile.stderr

    def test_each_kind_of_code_has_its_frame(self, interpreter):
        profile = self.record(interpreter, *CALLEES, "string_eval", seconds=0.06)

        # Its label changed in 3.4.
        assert profile.count(self.exactly(*(f"<main>;Object#string_eval;Kernel#eval;{label};{BURN}"
                                            for label in ("Object#string_eval", "<eval>")))) >= 40
        for scene, callee in CALLEES.items():
            chain = f"<main>;Object#{scene};{callee};{BURN}"
            assert profile.count(self.exactly(chain)) >= 40, scene

    def test_a_block_stands_below_the_native_code_that_yields_to_it(self, interpreter):
        profile = self.record(interpreter, "nested_blocks")

        def is_right(frames):
            return "rb_yield;block (2 levels) in " in ";".join(frames).rpartition("Array#index")[2]

        assert profile.share(is_right, of="Object#burn (scenes.rb)") >= 99, profile

    def test_threads_and_fibers_have_whole_stacks_of_their_own(self, interpreter):
        callers = {"threads": "", "fibers": "",
                   "enumerator": "Enumerator#each;Enumerator::Generator#each;"}
        profile = self.record(interpreter, *callers, seconds=0.15)
        for scene, caller in callers.items():
            chain = f"{caller}block in Object#{scene};Object#worker;{BURN}"
            assert profile.count(self.exactly(chain)) >= 100, (scene, profile)

    def test_a_freed_string_of_code_does_not_lend_its_file(self, interpreter):
        profile = self.record(interpreter, "reused_evals", seconds=0.6)
        for number in range(1, 21):
            run = f"(made_{number}.rb);Object#burn"
            samples = profile.count(lambda frames: run in ";".join(frames))
            assert 10 <= samples <= 60, (number, profile)

    def test_a_freed_class_does_not_lend_its_name(self, interpreter):
        profile = self.record(interpreter, "reused_classes", seconds=0.02)
        pairs = set(re.findall(r"via_(\d+) [^;]*;Made(\d+)#", profile.text))
        assert pairs == {(str(number),) * 2 for number in range(1, 21)}, profile

    def test_methods_keep_their_names_when_the_heap_is_compacted(self, interpreter):
        profile = self.record(interpreter, "compacted")
        chains = [f"<main>;Object#compacted;{method};{BURN}"
                  for method in ("MovedA#first", "MovedB#second")]

        assert all(profile.count(self.exactly(chain)) >= 100 for chain in chains), profile
        assert profile.share(self.exactly(*chains), of="Object#spin (scenes.rb)") >= 99, profile

    def test_brief_calls_give_no_chain_that_the_script_cannot_make(self, interpreter):
        profile = self.record(interpreter, "brief_calls", flags=["-F", 4999], seconds=1)

        root = "<main>;Object#brief_calls"
        paths = ["cpu", "cpu;Process.clock_gettime", "calls_a", "calls_a;Object#tiny_a", "calls_b",
                 "calls_b;Object#tiny_b", "yields", "yields;Array#index",
                 "yields;Array#index;block in Object#yields"]
        # YJIT calls a Float's operators as methods, where the interpreter has instructions.
        paths += [f"cpu;Float#{operator}" for operator in "+-*<"]
        possible = {root, f"{root};Float#<", *(f"{root};Object#{path}" for path in paths)}
        inside = [frames for frames in profile.stacks if root in self.functions(frames)]
        assert {self.functions(frames) for frames in inside} <= possible
        assert profile.count(inside.__contains__) > 2000
        assert profile.share(self.exactly(*possible), of=inside.__contains__) >= 99, profile

    def test_lines_are_those_of_the_calls(self, interpreter):
        profile = self.record(interpreter, "plain", flags=["--lines"], seconds=0.1, rate=2999)
        run = (f"<main> (scenes.rb:{line_of('__send__(ARGV')});"
               f"Object#plain (scenes.rb:{line_of('def plain')});"
               f"Object#burn (scenes.rb:{line_of('spin(100_000)')})")
        assert profile.count(run) >= 200, profile


def test_the_require_of_rubygems_has_its_file(live):
    profile = record("-F", 2999, "--", SYSTEM, "-e", "require 'optparse'; require 'yaml'")
    assert profile.count("Kernel#require (kernel_require.rb)") > 10, profile


@pytest.mark.skipif(platform.machine() != "x86_64", reason="generates x86 code")
def test_an_extensions_generated_code_is_not_taken_for_compiled_ruby(live):
    engine = build("ruby_engine.c", "-shared", "-fPIC", name="engine.so")
    profile = record("-F", 2999, "--", *ruby_command(SYSTEM), "-r", engine, "-e", "run_engine")

    def is_cut_at_the_code(frames):
        return frames[1] == "[truncated]" and "[unknown]" in frames

    assert profile.count("Kernel#run_engine") > 50, profile
    assert profile.share(is_cut_at_the_code, of="Kernel#run_engine") > 90, profile


def record_as_version(folder, major, minor):
    """Runs the system's Ruby with a copy of its library that claims another version."""
    listing = subprocess.check_output(["ldd", SYSTEM], text=True)
    library = Path(re.search(r"=> (\S*libruby\S*)", listing)[1])
    real = subprocess.check_output([SYSTEM, "-e", "print RUBY_VERSION"])
    api = struct.pack("<ii", major, minor)
    # Its built-in bytecode has the version too, and must agree.
    content = re.sub(rb"(?s)YARB.\0\0\0.\0\0\0", lambda _: b"YARB" + api, library.read_bytes())
    # Ruby's file is mapped as it lies, so a constant's address is its offset.
    symbols = subprocess.check_output(["nm", "-D", library], text=True)
    for name, value in {"ruby_api_version": api,
                        "ruby_version": b"%d.%d.0\0" % (major, minor)}.items():
        at = int(re.search(rf"(?m)^(\w+) R {name}$", symbols)[1], 16)
        assert name != "ruby_version" or content.startswith(real, at)
        content = content[:at] + value + content[at + len(value):]
    (folder / library.name).write_bytes(content)
    return record("-F", 999, "--", *ruby_command(SYSTEM), SCENES, 0.2, "forks",
                  env={**os.environ, "LD_LIBRARY_PATH": str(folder)})


def test_an_unknown_version_gives_native_frames_and_one_note(live, tmp_path):
    profile = record_as_version(tmp_path, 4, 9)

    assert profile.share("rb_vm_exec") > 70 and "scenes.rb" not in profile.text
    assert profile.stderr.count("Ruby 4.9.0 shows native frames only: bpfflame knows") == 1
