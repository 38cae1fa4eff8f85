"""Debug files, inlined frames and lines in a recording."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support.needs import need, need_program
from support.product import record
from support.scenes import FOREVER_MS, start_profiler
from support.symbols import (add_minidebug, build_id, build_id_path, debuginfod_environment,
                             libc_with_debug_file, line_of, profile, run, shell, shrink_with_dwz,
                             split_debug, wait_until)
from support.workloads import SOURCES, build

pytestmark = pytest.mark.usefixtures("live")

INLINED = "main;hot;outer_[i];inner_[i]"


@pytest.fixture
def program():
    return build("inlined.c", "-g")


def test_inlined_frames_are_shown_unless_refused(program):
    assert profile("--", program, 200).share(INLINED) > 90
    flat = profile("--no-inline", "--", program, 200)
    assert flat.share("main;hot") > 90 and "_[i]" not in flat.text


def test_lines_are_those_of_each_call(program):
    marks = {"main": "call of hot", "hot": "call of outer", "outer": "call of inner",
             "inner": "innermost"}
    stack = [f"{name} (inlined.c:{line_of('inlined.c', mark)})" + "_[i]" * (depth > 1)
             for depth, (name, mark) in enumerate(marks.items())]
    folded = profile("--lines", "--", program, 200)
    assert folded.share(";".join(stack)) > 90, folded


def test_each_kind_of_debug_file_is_used_and_a_stale_one_is_refused(program, tmp_path):
    folder = tmp_path / "debug"
    split_debug(program, tmp_path / "by_id", build_id_path(folder, program))
    builds = [build("inlined.c", "-g", f"-Wl,--build-id=0x{index:040x}") for index in range(1, 5)]
    split_debug(builds[0], tmp_path / "by_link", tmp_path / "by_link.debug", link=True)
    shutil.copy(shrink_with_dwz(builds[1], tmp_path)[0], tmp_path / "dwz")
    add_minidebug(builds[2], tmp_path / "mini")
    split_debug(builds[3], tmp_path / "stale", tmp_path / "stale.debug", link=True)
    shutil.copy(tmp_path / "by_link.debug", tmp_path / "stale.debug")
    expected = {"by_id": INLINED, "by_link": INLINED, "dwz": INLINED, "mini": "main;hot",
                "stale": "[stale];[stale]"}
    folded = profile("--debug-dir", folder, *shell('for name; do ./$name 100; done', *expected),
                     cwd=tmp_path)
    for name, stack in expected.items():
        own = folded.count(lambda frames: frames[0] == name and stack in ";".join(frames))
        assert own > 0.9 * folded.count(lambda frames: frames[0] == name) > 0, folded
    assert "stale.debug: its build ID is not that of" in folded.stderr


def test_a_containers_debug_files_are_found_in_its_own_root(tmp_path):
    program = build("inlined.c", "-g", "-static")
    split_debug(program, tmp_path / "app", build_id_path(tmp_path / "usr/lib/debug", program))
    folded = profile("--", need_program("chroot"), tmp_path, "/app", 300)
    assert folded.share(INLINED, of="app") > 90, folded


def test_libcs_internal_functions_are_named():
    libc_with_debug_file()
    folded = profile("--", build("spin.c"), 100)
    assert folded.share("__libc_start_main;__libc_start_call_main;main") > 90, folded


def test_debug_files_are_read_under_a_low_limit_on_descriptors(program, tmp_path):
    split_debug(program, tmp_path / "app", tmp_path / "app.debug", link=True)
    for index in range(200):
        shutil.copy(tmp_path / "app", tmp_path / f"copy{index}")
    folded = profile(*shell("for copy in ./copy*; do $copy 10; done"), cwd=tmp_path,
                     prefix=["prlimit", "--nofile=64:64"])
    named = {frames[0] for frames in folded.stacks if INLINED in ";".join(frames)}
    assert len(named) >= 195 and not re.search(r"\[copy", folded.text), folded


def kernel_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    found = re.search(rb"\x04\0\0\0(.)\0\0\0\x03\0\0\0GNU\0", notes, re.S)
    need(found, "a kernel with a build ID")
    return notes[found.end():][:found[1][0]].hex()


def test_kernel_frames_get_inlines_from_a_vmlinux_with_the_kernels_build_id(tmp_path):
    rows = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    address = {row[2]: int(row[0], 16) for row in rows}
    start = address["vfs_read"]
    size = min(other for other in address.values() if other > start) - start

    def record_with(identity):
        run("gcc", "-O2", "-g", "-fcf-protection=none", "-nostdlib", "-static", "-Wl,-e,_stext",
            f"-DOFFSET={start - address['_stext']}", f"-DSIZE={size}",
            f"-Wl,--build-id=0x{identity}", SOURCES / "names_vmlinux.c", "-o", tmp_path / "vmlinux")
        return record("-F", 999, "-K", "--debug-dir", tmp_path, "--", "dd", "if=/dev/urandom",
                      "of=/dev/null", "bs=64k", "count=1000")

    def follows(frames):
        return {before for before, frame in zip(frames, frames[1:]) if frame.startswith("planted")}

    folded = record_with(kernel_build_id())
    assert folded.share(follows) > 70, folded
    assert set().union(*map(follows, folded.stacks)) == {"vfs_read_[k]"}
    stale = record_with("ab" * 20)
    assert "planted" not in stale.text and "not that of the running kernel" in stale.stderr


@pytest.fixture
def server(program, tmp_path, processes):
    """A prefix that runs a command beside a debuginfod server which has the program's debug file.

    The server cannot be told an address, so it gets a network that has only a loopback.
    """
    split_debug(program, tmp_path / "app", tmp_path / "served/app.debug")
    process = processes.start(
        "unshare", "-n", *shell('"$1" link set lo up; exec "$2" -p 8002 -d :memory: -F served',
                                need_program("ip"), need_program("debuginfod"))[1:],
        cwd=tmp_path, env={**os.environ, "DEBUGINFOD_URLS": ""}, stderr=subprocess.DEVNULL)
    wait_until(lambda: os.readlink(f"/proc/{process.pid}/ns/net") != os.readlink(
        "/proc/self/ns/net"), "the server has its own network")
    prefix = ["nsenter", "-n", "-t", str(process.pid)]

    def has_the_file():
        shutil.rmtree(tmp_path / "probe", ignore_errors=True)
        command = [*prefix, need_program("debuginfod-find"), "debuginfo", build_id(program)]
        return subprocess.run(command, env=debuginfod_environment(tmp_path / "probe", 8002),
                              capture_output=True).returncode == 0

    wait_until(has_the_file, "debuginfod has scanned its folder")
    return prefix


def test_debuginfod_is_asked_only_on_request(server, tmp_path):
    options = {"prefix": server, "env": debuginfod_environment(tmp_path, 8002)}
    assert profile("--", tmp_path / "app", 100, **options).share("[app];[app]") > 90
    assert not (tmp_path / "cache").exists()
    folded = profile("--debuginfod", "--", tmp_path / "app", 200, **options)
    assert folded.share(INLINED) > 90, folded


def test_sampling_ends_on_time_while_naming_is_held_up(program, tmp_path, processes):
    split_debug(program, tmp_path / "app", tmp_path / "withheld/app.debug")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        profiler = start_profiler(
            processes, "-f", "-U", "--debuginfod", "-d", 1.2, "--stats", tmp_path / "stats.json",
            "--", tmp_path / "app", FOREVER_MS,
            env=debuginfod_environment(tmp_path, silent.getsockname()[1]))
        request, _ = silent.accept()
        time.sleep(3)
    request.close()
    _, errors = profiler.communicate(timeout=60)
    assert profiler.returncode == 0, errors
    assert json.loads((tmp_path / "stats.json").read_text())["elapsed_seconds"] < 3
