"""Code that no table covers, and stacks that a plain copy does not hold."""

import platform
import subprocess
from pathlib import Path

import pytest

from support.needs import need, need_program
from support.product import record
from support.unwinding import WITHOUT_TABLES, assert_none_wrong, is_whole, matches
from support.workloads import SOURCES, build

pytestmark = [
    pytest.mark.usefixtures("live"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="is about x86"),
]
both_modes = pytest.mark.parametrize("mode", ["auto", "copy"])
CORPUS = Path(__file__).parents[2] / "tools" / "corpus" / "inputs"
# For each scene of bare_code.c, the function that is sampled and its whole stack.
SCENES = {
    "without_frame_pointer": ("leaf", "main without_frame_pointer run_generated ? work leaf"),
    "without_frame": ("run_generated", "main without_frame run_generated"),
    "replaced": ("leaf", "main replaced * run_generated ? work leaf"),
    "endless": ("leaf", "main endless run_generated ? work_and_exit work leaf"),
    "assembly": ("leaf", "main assembly aligned_by_register by_slot aligned_by_slot work leaf"),
    "coroutine": ("leaf", "work_and_exit work leaf"),
    "coroutine_with_guard": ("leaf", "on_return work_and_exit work leaf"),
    "switched": ("leaf", "main switched switch_stack work leaf"),
    "switched_when_deep": ("leaf", "main ? large_frame switched switch_stack work leaf"),
    "large_frames": ("leaf", "main large_frames large_frame ? large_frame work leaf"),
    "huge_frame": ("leaf", "main huge_frame large_frame work leaf"),
}


def run_scene(scene, mode):
    program = build("bare_code.c", "-fno-omit-frame-pointer")
    # Its samples are cut until one has been unwound, which takes as long as the machine likes.
    milliseconds = 1000 if scene == "switched_when_deep" else 200
    return record("-F", 499, "-U", "--no-inline", "--ring-size", "64M", "--unwind", mode,
                  "--", program, scene, milliseconds)


def for_a_second(*command):
    """The command is endless, and is killed."""
    script = 'prlimit --cpu=1 --core=0 "$@"; true'
    return record("-F", 499, "-U", "--no-inline", "--ring-size", "32M",
                  "--", "sh", "-c", script, "sh", *command)


@both_modes
@pytest.mark.parametrize("scene", SCENES)
def test_no_caller_is_missing(scene, mode):
    profile = run_scene(scene, mode)
    worker, pattern = SCENES[scene]
    assert profile.share(worker) > 70, profile
    assert profile.share(matches(pattern), of=worker) >= 95, profile
    assert_none_wrong(profile, worker, pattern)


@both_modes
def test_generated_code_that_hides_its_caller_is_not_called_whole(mode):
    profile = run_scene("endless_without_frame_pointer", mode)
    assert profile.count("leaf") > 50 and profile.share(is_whole, of="leaf") == 0, profile
    assert profile.count("main;endless_without_frame_pointer") < profile.count("leaf") / 10


def test_the_kernel_learns_the_rules_of_generated_code():
    profile = record("-F", 499, "-U", "--", build("bare_code.c"), "without_frame_pointer", 1000)
    assert profile.stats["deferred"] < profile.total / 2, profile.stats


@pytest.mark.parametrize("flags", ["-O2 -fomit-frame-pointer", "-Os -fomit-frame-pointer",
                                   "-O2 -fno-omit-frame-pointer"])
def test_functions_that_never_return_are_whole_in_a_large_program(flags):
    program = build("endless_loops.c", "-pthread", *flags.split(), *WITHOUT_TABLES)
    profile = record("-F", 499, "-U", "--no-inline", "--", program, 100)
    for loop in "plain_loop", "growing_loop", "large_loop":
        assert profile.share(is_whole, of=f"{loop};leaf") >= 95, profile
        assert profile.share(f"start;serve;{loop}", of=f"{loop};leaf") >= 95, profile


@pytest.mark.parametrize("frames", ["-fno-omit-frame-pointer", "-fomit-frame-pointer"])
def test_a_large_program_without_tables_is_whole(frames, tmp_path):
    """Its size keeps it from being analysed a page at a time."""
    filler = tmp_path / "filler.s"
    filler.write_text('.text\n.fill 2000000, 1, 0xcc\n.section .note.GNU-stack, ""\n')
    program = tmp_path / "program"
    subprocess.run(["clang", "-O2", frames, *WITHOUT_TABLES, "-D_GNU_SOURCE", "-pthread", filler,
                    SOURCES / "frame_shapes.c", filler, "-o", program], check=True)
    profile = record("-F", 997, "--no-inline", "--", program, 200_000_000)
    stack = ("main outermost realigned_with_alloca realigned with_alloca large_frame many_arguments"
             " * through_library * compare * info_handler * plain_handler in_handler")
    assert profile.share(matches(stack), of="in_handler") >= 99, profile


@pytest.mark.parametrize("source, library, header", [
    ("gmp.c", "gmp", "/usr/include/x86_64-linux-gnu/gmp.h"),
    ("fibers.cpp", "boost_context", "/usr/include/boost/context/fiber.hpp"),
])
def test_libraries_with_assembly_are_whole(source, library, header, tmp_path):
    need(Path(header).exists(), header)
    program = tmp_path / "program"
    subprocess.run(["g++", "-O2", CORPUS / source, "-o", program, f"-l{library}"], check=True)
    profile = for_a_second(program)
    assert profile.total > 200 and profile.share(is_whole) >= 98, profile


def test_luajit_is_whole_through_its_interpreter_and_traces():
    profile = for_a_second(need_program("luajit"), CORPUS / "work.lua")
    assert profile.share(matches("lua_cpcall * lua_pcall"), of="luajit") >= 95, profile
    assert profile.count(matches("lua_pcall [unknown]")) > 10, profile
