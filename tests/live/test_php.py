"""PHP's functions by name."""

import re
from pathlib import Path

import pytest

from support.interpreters import InterpreterChecks
from support.needs import need_program
from support.phps import MODES, SCENES, each_php, need_feature, php_command
from support.product import has_run, record

BURN = "burn;spin"

# What lies between each scene's function and burn().
KINDS_OF_CODE = {
    "accented": "café",
    "inherited": r"App\Grid::load",
    "closure": r"App\Grid::each;App\Grid::{closure}",
    "getter": r"App\Grid::__get",
    "missing_method": r"App\Grid::__call",
    "destructor": r"App\Guard::__destruct",
    "anonymous": "class@anonymous::run",
    "string_eval": "<eval>",
    "included": r"App\Grid::render;<require>",
    "callback": "usort;{closure}",
    "generator": "inner",
    "delegation": "outer;middle;inner",
}


@each_php
class TestPhp(InterpreterChecks):
    option = "php"
    scenes = SCENES
    eval_loop = "execute_ex"
    steady_chains = [f"<main>;steady;{path};spin"
                     for path in ("heavy", r"medium;App\Grid::area", "light")]
    plain_chain = f"<main>;plain;{BURN}"
    nap_chain = "<main>;naps;nap;usleep"
    long_nap_chain = "<main>;long_nap;nap;usleep"
    worker_chain = f"<main>;forks;worker;{BURN}"

    mode = "plain"

    def script(self, interpreter, seconds, *scenes):
        if "forks" in scenes:
            need_feature(interpreter, "function_exists('pcntl_fork')")
        return [*php_command(interpreter, self.mode), self.scenes, seconds, *scenes]

    @pytest.mark.parametrize("mode", MODES)
    def test_each_kind_of_code_has_its_frame(self, interpreter, mode):
        self.mode = mode
        profile = self.record(interpreter, *KINDS_OF_CODE, seconds=0.05, rate=2999)

        for scene, callees in KINDS_OF_CODE.items():
            chain = f"<main>;{scene};{callees};{BURN}"
            assert profile.count(self.exactly(chain)) >= 100, (scene, profile)
        assert profile.share(self.eval_loop) < 2, profile

    def test_a_fiber_has_a_whole_stack_of_its_own(self, interpreter):
        need_feature(interpreter, "class_exists('Fiber')")
        profile = self.record(interpreter, "fiber", seconds=0.1, rate=2999)
        assert profile.count(self.exactly(f"worker;{BURN}")) >= 200, profile

    def test_an_internal_function_stands_above_its_native_code(self, interpreter):
        profile = self.record(interpreter, "digests", "callback", seconds=0.1, rate=2999)

        def is_digest(frames):
            return (has_run(frames, "digests (scenes.php);md5 (<internal>)")
                    and any(frame.startswith("PHP_MD5Update") for frame in frames))

        assert profile.count(is_digest) >= 200, profile
        assert profile.count("callback (scenes.php);usort (<internal>)") >= 200, profile
        assert profile.count("zend_call_function;{closure} (scenes.php)") >= 200, profile

    @pytest.mark.parametrize("mode", ["tracing", "function"])
    def test_the_jit_changes_no_stack(self, interpreter, processes, tmp_path, mode):
        self.mode = mode
        self.test_a_steady_workload_has_exactly_its_chains_in_their_shares(interpreter, processes,
                                                                           tmp_path)

    def test_without_the_runtime_the_jit_stands_for_the_eval_loop_alone(self, interpreter):
        """Its code runs in that function's frame, so a whole stack may lack no other caller."""
        self.mode = "tracing"
        profile = self.record(interpreter, "callback", flags=["--no-runtime", "php"], seconds=0.1,
                              rate=2999)

        assert profile.count(lambda frames: frames[-1] == "[unknown]") >= 100, profile
        for frames in profile.stacks:
            if frames[-1] == "[unknown]" and "[truncated]" not in frames:
                assert frames[-2] == "zend_call_function", frames
                assert has_run(frames, "zend_execute;execute_ex"), frames

    @pytest.mark.parametrize("mode", ["plain", "tracing"])
    def test_brief_calls_give_no_chain_that_the_script_cannot_make(self, interpreter, mode):
        self.mode = mode
        profile = self.record(interpreter, "brief_calls", rate=4999, seconds=1)

        root = "<main>;brief_calls"
        paths = ["range", "cpu", "cpu;getrusage", "calls_a", "calls_a;tiny_a", "calls_b",
                 "calls_b;tiny_b", "maps", "maps;array_map", "maps;array_map;tiny_a", "counts",
                 "counts;counter"]
        possible = {root, *(f"{root};{path}" for path in paths)}
        inside = [frames for frames in profile.stacks if root in self.functions(frames)]
        assert {self.functions(frames) for frames in inside} <= possible
        assert profile.count(inside.__contains__) > 2000
        # A truncated stack has only the script's frames. A whole one has C between these two.
        adjacent = "array_map (<internal>);tiny_a (scenes.php)"
        assert not profile.count(
            lambda frames: adjacent in ";".join(frames) and "[truncated]" not in frames), profile
        assert profile.count(adjacent) <= 5, profile

    def test_a_generator_that_is_starting_is_not_taken_for_the_root(self, interpreter):
        script = "function once() { yield; } for ($i = 0; $i < 1e7; $i++) foreach (once() as $v);"
        profile = record("-F", 4999, "--", *php_command(interpreter, "plain"), "-r", script)

        assert profile.count(lambda frames: self.functions(frames) == "<main>;once") > 100, profile
        assert not profile.count(
            lambda frames: self.functions(frames) == "once" and "[truncated]" not in frames)

    def test_lines_are_those_of_the_running_instructions(self, interpreter):
        profile = self.record(interpreter, "plain", flags=["--lines"], seconds=0.1, rate=2999)
        run = "plain (scenes.php:53);burn (scenes.php:31);spin (scenes.php:25)"
        assert profile.count(run) >= 200, profile


@each_php
def test_code_from_the_command_line_has_its_frames(interpreter):
    code = "function work() { for ($i = 0; $i < 2e7; $i++); } work();"
    profile = record("-F", 999, "--", *php_command(interpreter), "-r", code)
    assert profile.count("<main> (Command line code);work (Command line code)") >= 20, profile


@pytest.mark.parametrize("original, changed, note", [
    (rb"X-Powered-By: PHP/8\.", b"X-Powered-By: PHP/9.", "the versions from 8.0 to 8.5"),
    # A thread-safe build has no such variable.
    (rb"\0executor_globals\0", b"\0executor_offsets\0", "it is a thread-safe (ZTS) build"),
])
def test_a_build_that_cannot_be_read_has_native_frames_and_one_note(tmp_path, original, changed,
                                                                    note):
    program = tmp_path / "php"
    program.write_bytes(re.sub(original, changed, Path(need_program("php")).read_bytes()))
    program.chmod(0o755)
    profile = record("-F", 999, "--", program, "-n", SCENES, 0.3, "plain", "plain")

    assert profile.count("zend_execute;execute_ex") >= 400 and ".php" not in profile.text, profile
    assert profile.stderr.count("shows native frames only") == 1 and note in profile.stderr
