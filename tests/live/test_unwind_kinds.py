"""Each kind of stack and of binary, unwound in the kernel and in user space."""

import json
import platform
import subprocess
from pathlib import Path

import pytest

from support.needs import need_program
from support.product import BUILD, Folded, make, record
from support.scenes import wait_until
from support.unwinding import (
    SCENES, assert_scene, build_go, copy_with_sections_filled, is_whole, matches,
)
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")
only_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="is about x86")
both_modes = pytest.mark.parametrize("mode", ["auto", "copy"])
OPTIONS = ("-F", 997, "--no-inline")
COPYING = (*OPTIONS, "--ring-size", "64M", "--unwind")


def scenes(*flags, compiler="gcc"):
    return build("odd_stacks.c", "-fno-builtin", *flags, compiler=compiler)


def run_scene(scene, *options, program=None, ms=200):
    return record(*OPTIONS, *options, "--", program or scenes(), scene, ms)


def assert_nearly_all(profile, match, of):
    assert profile.count(of) > 0 and profile.count(match) >= 0.98 * profile.count(of), profile


@both_modes
@pytest.mark.parametrize("scene", SCENES)
def test_each_kind_of_stack_is_whole(scene, mode):
    profile = run_scene(scene, "--unwind", mode)
    assert_scene(profile, scene)
    on_user_stack = profile.stats["counted"] - profile.stats["outcomes"]["no_user_stack"]
    if mode == "copy":
        assert profile.stats["deferred"] == on_user_stack
    else:
        assert profile.stats["deferred"] < on_user_stack / 2
    leaf = {"vdso": "vdso", "kernel": "_[k]", "plt": "@plt"}.get(scene, "leaf")
    assert profile.count(lambda frames: leaf in frames[-1] and is_whole(frames)) > 0, profile


@only_on_x86
@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_a_thread_is_whole_from_its_first_instruction_to_its_last(compiler):
    profile = run_scene("many-threads", program=scenes(compiler=compiler), ms=500)
    assert profile.total > 200 and profile.share(is_whole) >= 99, profile


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-static"), ("musl-gcc", ""), ("musl-gcc", "-static"),
    pytest.param("gcc", "-m32 -idirafter /usr/include/x86_64-linux-gnu", marks=only_on_x86),
])
@pytest.mark.parametrize("scene", ["signal", "thread", "vdso"])
def test_static_musl_and_32_bit_programs_are_whole(scene, compiler, flags):
    assert_scene(run_scene(scene, program=scenes(*flags.split(), compiler=compiler)), scene)


def test_a_running_process_is_unwound_in_the_kernel_through_its_highest_mapping(processes):
    """With musl that is libc, which every stack passes. /proc lists [vsyscall] after it."""
    target = processes.start(build("spin.c", compiler="musl-gcc"), 600_000)
    wait_until(lambda: "musl" in Path(f"/proc/{target.pid}/maps").read_text())
    stats = record(*OPTIONS, "-d", 1, "-p", target.pid).stats
    assert stats["in_kernel"] > stats["counted"] / 2, stats


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_realigned_frames_and_alloca_are_whole_under_two_signals(compiler):
    profile = record(*OPTIONS, "--", build("frame_shapes.c", compiler=compiler), 200_000_000)
    stack = ("main outermost realigned_with_alloca realigned with_alloca large_frame many_arguments"
             " * through_library * compare * info_handler * plain_handler in_handler")
    assert profile.share(matches(stack), of="in_handler") >= 99, profile


@only_on_x86
@pytest.mark.parametrize("compiler, flags", [
    ("clang", "-mretpoline"),
    ("gcc", "-fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk"),
    ("gcc", "-fuse-ld=lld -Wl,-z,retpolineplt,-z,lazy"),
    ("gcc", "-fuse-ld=lld -Wl,-z,retpolineplt,-z,now"),
])
def test_a_retpoline_has_no_false_caller(compiler, flags):
    program = build("indirect_calls.c", "-fno-builtin", *flags.split(), compiler=compiler)
    profile = record(*OPTIONS, "--", program, 30_000_000)
    stacks = {tuple(name for name in frames[frames.index("call_often"):] if "_[k]" not in name)
              for frames in profile.stacks if "call_often" in frames}

    assert profile.count("main;call_often") > 50, profile
    assert profile.share(is_whole) >= 99, profile
    assert all(len(stack) <= 2 for stack in stacks), stacks


@only_on_x86
def test_a_frameless_leafs_caller_is_there_although_frame_pointers_skip_it():
    program = scenes("-fno-omit-frame-pointer")
    assert_scene(run_scene("leaf", program=program), "leaf")
    assert run_scene("leaf", "--unwind", "fp", program=program).share("main;leaf", of="leaf") > 99


def test_frame_pointers_alone_give_the_stack_of_a_program_that_keeps_them():
    profile = run_scene("leaf", "--unwind", "fp", program=scenes("-O0"))
    assert profile.share("main;work;leaf", of="leaf") > 99
    assert profile.stats["deferred"] == profile.stats["table_pages_built"] == 0


@pytest.mark.parametrize("mode, flags", [("copy", ()), ("auto", ("-ldflags=-s -w",))])
def test_go_is_whole_stripped_or_not_and_across_its_system_stack(mode, flags):
    profile = record(*COPYING, mode, "--", build_go("go_stacks.go", *flags))
    top = "runtime.goexit runtime.main main.main main.repeat"
    assert profile.share(matches(f"{top} main.compute main.leaf"), of="main.leaf") > 99, profile
    assert_nearly_all(profile, matches(f"{top} main.readClock time.Now"), of="time.now")
    assert profile.count(matches(f"{top} main.allocate * runtime.systemstack ?")) > 0, profile
    assert_nearly_all(profile, is_whole, of=lambda frames: True)


@only_on_x86
@pytest.mark.parametrize("mode, flags", [
    ("copy", ()), ("auto", ("-buildmode=pie", "-ldflags=-s -w")),
])
def test_cgo_is_whole_into_c_and_back(mode, flags):
    profile = record(*COPYING, mode, "--", build_go("cgo_stacks.go", *flags, CGO_ENABLED="1"))
    into_c = "runtime.goexit runtime.main main.main main.callC ? runtime.cgocall runtime.asmcgocall"
    back = f"{into_c} ? ? crosscall2 runtime.cgocallback * main.goCallback main.goLeaf"
    assert_nearly_all(profile, matches(f"{into_c} ?"), of="runtime.asmcgocall")
    assert_nearly_all(profile, matches(back), of="main.goLeaf")


@pytest.mark.parametrize("byte", [0x01, 0xFF])
def test_a_corrupt_eh_frame_costs_that_files_frames_and_nothing_else(byte, tmp_path):
    broken = copy_with_sections_filled(scenes(), tmp_path / "broken", [".eh_frame"], byte)
    script = f"{broken} leaf 200; {scenes()} thread 200"
    profile = record(*OPTIONS, "--", "sh", "-c", script)
    assert profile.count("broken;[truncated];leaf") > 100, profile
    assert profile.share(matches(SCENES["thread"][1]), of="thread_main;work;leaf") == 100
    assert profile.count("thread_main") > 100 and profile.stats["lost"] == 0
    assert profile.stats["outcomes"]["unsupported_rule"] >= profile.count("broken;[truncated];leaf")


def test_a_build_without_the_kernels_walker_copies_every_stack(tmp_path):
    folder, stats = BUILD / "no-tables", tmp_path / "stats.json"
    make("UNWIND_TABLES=0", "OPTIONAL=0", "CFLAGS=-O0", folder=folder)
    command = [folder / "bpfflame", "-fF997", "--stats", stats, "--", scenes(), "signal", "200"]
    profile = Folded(subprocess.check_output(command, text=True))
    assert_scene(profile, "signal")
    assert json.loads(stats.read_text())["deferred"] >= profile.count("leaf")


def test_javascript_is_whole_through_generated_code_and_v8s_built_ins():
    script = """const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
        while (process.cpuUsage().user < 1e6) JSON.stringify([9, 19].map(fib).join().split(','));"""
    profile = record(*OPTIONS, "--", need_program("node"), "-e", script)
    assert profile.share(is_whole) >= 98, profile
    assert profile.stats["lost"] == profile.stats["outcomes"]["ring_full"] == 0


@only_on_x86
def test_a_frame_pointer_is_followed_up_another_stack_but_not_into_data():
    program = build("stray_pointer.c", "-O0", "-fno-omit-frame-pointer", "-pthread")
    profile = record("-F", 999, "-U", "--unwind", "fp", "--", program, 200)
    assert profile.count("[truncated];stray") > 50 and profile.count("bystander") == 0
    assert profile.count("in_thread;switched") > 0.95 * profile.count("switched") > 50
