"""Mapped files keep their names through odd changes, and are let go when nobody maps them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.agents import Agent
from support.stored import total
from support.symbols import profile, profile_running, shell, wait_until_mapped
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

NO_BUILD_ID = "-Wl,--build-id=none"


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]], ids=["build_id", "no_build_id"])
def test_touching_a_running_program_changes_nothing(tmp_path, flags):
    """The file is touched once the profiler holds it, and before any sample needs it."""
    path = shutil.copy(build("names_loader.c", *flags), tmp_path / "loader")
    library = build("names_library.c", "-shared", "-fPIC", name="libfoo.so")
    os.mkfifo(tmp_path / "gate")
    script = 'LD_PRELOAD=./gate "$1" 500 1 "$2" & exec 3>gate; sleep 0.5;' \
             'touch "$1"; exec 3>&-; wait'
    folded = profile(*shell(script, path, library), cwd=tmp_path)
    assert folded.share("main;use_odd;use;run;library_entry;library_hot", of="run") > 95, folded
    assert folded.share("[truncated]", of="run") < 2, folded


def test_a_rewritten_program_without_a_build_id_does_not_pass_for_a_touched_one(tmp_path):
    first, other = (build("names_exec.c", "-no-pie", NO_BUILD_ID, f"-DHOT={name}", name=name)
                    for name in ("first", "other"))
    assert first.stat().st_size == other.stat().st_size
    script = 'ln -s file first; cp "$1" file; ./first 100; cat "$2" >file; touch file'
    folded = profile(*shell(script, first, other), cwd=tmp_path)
    assert folded.count("first") > 50 and not folded.count("other"), folded


def moved_text_command(how, folder, milliseconds):
    program = build("moved_text.c", "-D_GNU_SOURCE")
    archive = folder / "archive"
    archive.write_bytes(b"PK".ljust(0x13000, b"x") + program.read_bytes() + b"end")
    return [program, how, milliseconds, archive, 0x13000]


@pytest.mark.parametrize("how", ["mremap", "memfd", "inside"])
def test_code_that_was_moved_before_the_run_is_whole_and_named(tmp_path, processes, how):
    process = processes.start(*moved_text_command(how, tmp_path, 60000), stderr=subprocess.PIPE)
    assert process.stderr.readline() == b"moved\n"
    folded = profile_running(process)
    assert folded.share("main;middle;leaf") > 95 and folded.share("[truncated]") < 2, folded


@pytest.mark.parametrize("how", ["mremap", "memfd", "inside"])
def test_code_that_is_moved_during_the_run_is_whole_and_named(tmp_path, how):
    folded = profile("--", *moved_text_command(how, tmp_path, 400))
    assert folded.share("main;middle;leaf") > 90 and folded.share("[truncated]") < 5, folded


def holds(agent, name):
    """Whether the agent has a descriptor or a mapping of a file with that name."""
    folder = Path(f"/proc/{agent.process.pid}")
    links = [os.path.realpath(link) for link in (folder / "fd").iterdir()]
    return name in "".join(links) + (folder / "maps").read_text()


def wait_until_released(agent, name):
    """Counts in the agent's own intervals, of 200 ms, so that a busy machine does not matter."""
    def written():
        return agent.metrics()["store_profiles_total:written"]

    before = written()
    agent.wait_for(lambda: not holds(agent, name))
    assert written() - before < 50


LOAD_AND_DELETE = """
import ctypes, os, signal, sys
os.kill(os.getppid(), signal.SIGSTOP)  # the profiler, so that it cannot open the path in time
library = ctypes.CDLL(sys.argv[1])
os.unlink(sys.argv[1])
os.kill(os.getppid(), signal.SIGCONT)
library.run(ctypes.c_double(500))
"""


@pytest.mark.parametrize("layout", ["separate-code", "noseparate-code"])
def test_a_library_that_is_deleted_as_it_is_loaded_keeps_its_names(tmp_path, layout):
    library = build("names_library.c", "-shared", "-fPIC", f"-Wl,-z,{layout}")
    copy = shutil.copy(library, tmp_path)
    folded = profile("--", "/usr/bin/python3", "-c", LOAD_AND_DELETE, copy)
    assert folded.share("run;library_entry;library_hot", of="ffi_call") > 90, folded


def test_a_deleted_program_is_let_go_soon_after_it_exits(tmp_path, processes):
    path = Path(shutil.copy(build("spin.c"), tmp_path / "short_lived"))
    process, other = processes.start(path, 60000), processes.start("sleep", 600)
    wait_until_mapped(process, path)
    agent = Agent(processes, tmp_path, "-p", f"{process.pid},{other.pid}")
    agent.wait_for(lambda: total(agent.profiles(), frame="b"))
    assert holds(agent, path.name)
    path.unlink()
    process.kill()
    process.wait()
    wait_until_released(agent, path.name)
    agent.stop()


def test_a_deleted_library_is_let_go_soon_after_dlclose(tmp_path, processes):
    first, second = (shutil.copy(build("names_library.c", "-shared", "-fPIC", f"-DHOT={name}"),
                                 tmp_path / f"lib{name}.so") for name in ("unloaded", "kept"))
    process = processes.start(build("unloader.c"), first, second, stdin=subprocess.PIPE)
    wait_until_mapped(process, first)
    agent = Agent(processes, tmp_path, "-p", process.pid)
    agent.wait_for(lambda: total(agent.profiles(), frame="unloaded"))
    for library in first, second:
        wait_until_mapped(process, library)
        os.unlink(library)
    assert holds(agent, "libunloaded.so")
    process.stdin.close()
    wait_until_released(agent, "libunloaded.so")
    named = total(agent.profiles(), frame="kept")
    agent.wait_for(lambda: total(agent.profiles(), frame="kept") > named + 20)
    agent.stop()
