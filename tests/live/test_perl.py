"""Perl's subs by name."""

import subprocess

import pytest

from support.interpreters import InterpreterChecks
from support.perls import SCENES, each_perl
from support.product import has_run

BURN = "main::burn;main::spin"


def need_module(interpreter, module):
    if subprocess.run([interpreter, f"-M{module}", "-e1"], capture_output=True).returncode:
        pytest.skip(f"this Perl has no {module}")


@each_perl
class TestPerl(InterpreterChecks):
    option = "perl"
    scenes = SCENES
    eval_loop = "Perl_runops_standard"
    steady_chains = [f"<main>;main::steady;{path};main::spin"
                     for path in ("main::heavy", "main::medium;Grid::area", "main::light")]
    plain_chain = f"<main>;main::plain;{BURN}"
    nap_chain = "<main>;main::naps;main::nap"
    long_nap_chain = "<main>;main::long_nap;main::nap"
    worker_chain = f"<main>;main::forks;main::worker;{BURN}"

    def test_each_kind_of_code_has_its_frame(self, interpreter):
        callees = {"accented": "Grid::café", "closure": "main::__ANON__", "string_eval": "<eval>",
                   "tied_scalar": "Grid::FETCH", "sort_block": "<sort block>"}
        profile = self.record(interpreter, *callees, seconds=0.15)

        for scene, callee in callees.items():
            chain = f"<main>;main::{scene};{callee};{BURN}"
            assert profile.count(self.exactly(chain)) >= 100, (scene, profile)
        assert profile.share(self.eval_loop) < 2, profile

    def test_a_sub_that_a_block_calls_last_is_shown(self, interpreter):
        profile = self.record(interpreter, "sort_call", "in_pattern", seconds=0.15)

        for caller in "main::sort_call;<sort block>", "main::in_pattern":
            assert profile.count(self.exactly(f"<main>;{caller};{BURN}")) >= 100, profile
        assert profile.count("<sort block> (scenes.pl);main::burn (scenes.pl)") >= 100, profile

    def test_a_callback_from_xs_stands_above_the_xs_function(self, interpreter):
        need_module(interpreter, "List::Util")
        profile = self.record(interpreter, "from_xs", seconds=0.1, rate=2999)

        def is_right(frames):
            return (self.exactly(f"<main>;main::from_xs;main::__ANON__;{BURN}")(frames)
                    and not has_run(frames, "main::from_xs (scenes.pl);main::__ANON__ (scenes.pl)"))

        assert profile.count(is_right) >= 200, profile

    def test_a_thread_has_its_own_interpreter(self, interpreter):
        need_module(interpreter, "threads")
        profile = self.record(interpreter, "threads", seconds=0.1, rate=2999)
        assert profile.count(self.exactly(f"main::worker;{BURN}")) >= 200, profile

    @pytest.mark.parametrize("scene, module", [("renamed_closures", "Sub::Util"),
                                               ("threads_in_turn", "threads")])
    def test_subs_alike_in_all_but_name_are_told_apart(self, interpreter, scene, module):
        need_module(interpreter, module)
        profile = self.record(interpreter, scene, seconds=0.02, rate=2999)
        for number in range(1, 7):
            assert profile.count(lambda frames: f"twin_{number};{BURN}" in self.functions(frames)
                                 ) >= 15, (number, profile)

    def test_brief_calls_give_no_chain_that_the_script_cannot_make(self, interpreter):
        profile = self.record(interpreter, "brief_calls", rate=4999, seconds=1)

        root = "<main>;main::brief_calls"
        paths = ["cpu", "calls_a", "calls_a;main::tiny_a", "calls_b", "calls_b;main::tiny_b",
                 "sorts", "sorts;<sort block>"]
        possible = {root, *(f"{root};main::{path}" for path in paths)}
        inside = [frames for frames in profile.stacks if root in self.functions(frames)]
        assert {self.functions(frames) for frames in inside} <= possible
        assert profile.count(inside.__contains__) > 2000
        assert not profile.count("main::sorts (scenes.pl);<sort block> (scenes.pl)"), profile

    def test_lines_are_those_of_the_running_statements(self, interpreter):
        profile = self.record(interpreter, "plain", flags=["--lines"], seconds=0.1, rate=2999)
        run = "main::plain (scenes.pl:49);main::burn (scenes.pl:18);main::spin (scenes.pl:12)"
        assert profile.count(run) >= 200, profile

    def test_a_sub_keeps_its_own_file_while_its_callee_dies(self, interpreter):
        profile = self.record(interpreter, "unwinding", seconds=0.1, rate=2999)
        assert profile.share("main::guarded (scenes.pl)", of="Guard::DESTROY (scenes.pl)") == 100
