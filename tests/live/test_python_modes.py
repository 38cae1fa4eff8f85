"""Python frames under each way of sampling, and wherever the interpreter lives."""

import gzip
import os
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.needs import need, need_program
from support.product import bpfflame, record
from support.pythons import EVAL, SCENES, SYSTEM, calling, exactly, functions, start_script
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

BURNING = "<module>;with_gil;burn"


def record_scene(*options, scene="with_gil", python=SYSTEM.path, under=(), seconds=0.3):
    return record("-F", 999, *options, "--", *under, python, "-I", SCENES, seconds, scene)


def assert_burning(profile):
    assert profile.count(exactly(BURNING)) >= 200, profile


def test_no_python_leaves_the_eval_loop():
    profile = record_scene("--no-python")
    assert profile.share(EVAL) > 80
    assert not profile.count(functions)


def test_stacks_that_are_unwound_in_user_space_get_their_python_frames():
    profile = record_scene("--unwind", "copy")
    assert profile.stats["in_kernel"] < profile.total / 10
    assert_burning(profile)


def test_python_frames_are_whole_where_frame_pointers_lose_the_native_ones():
    profile = record_scene("--unwind", "fp")
    assert profile.count(lambda frames: functions(frames) == BURNING) >= 200, profile


def test_kernel_only_has_no_python_frames():
    assert not record_scene("--kernel-only", scene="system_calls").count(functions)


def test_max_depth_limits_python_frames_too():
    profile = record_scene("--max-depth", 40, scene="deep")
    deep = [frames for frames in profile.stacks if calling("recurse;burn")(frames)]
    assert deep
    for frames in deep:
        assert frames[1] == "[truncated]" and 30 < frames.count("recurse (scenes.py)") < 40


def test_time_blocked_is_charged_to_the_python_function():
    profile = record("--off-cpu", "--", SYSTEM.path, "-I", SCENES, 0.4, "with_gil", "naps")
    assert profile.count(exactly("<module>;naps;nap")) >= 350_000, profile


def test_a_thread_that_was_already_asleep_has_its_python_stack(processes):
    process = start_script(processes, SYSTEM.path, "-I", SCENES, 1, "long_nap")
    while "State:\tS" not in Path(f"/proc/{process.pid}/status").read_text():
        time.sleep(0.01)
    profile = record("--off-cpu", "-d", "200ms", "-p", process.pid)
    assert profile.share(exactly("<module>;long_nap")) == 100, profile


def test_a_tracepoint_names_the_python_caller():
    profile = record("-e", "syscalls:sys_enter_clock_nanosleep", "--", SYSTEM.path, "-I", SCENES,
                     0.2, "with_gil", "naps")
    assert profile.count(exactly("<module>;naps;nap")) == 10, profile


def test_workers_that_live_for_one_sample_have_their_python_stacks():
    profile = record("-F", 199, "--", SYSTEM.path, "-I", SCENES, 0.6, "brief_forks")
    assert profile.count(calling("brief_forks;forks;worker;burn")) >= 50, profile
    assert profile.share(lambda frames: EVAL in frames and not functions(frames)) < 5, profile


def test_short_scripts_keep_their_names_after_they_exit(tmp_path):
    for number in range(20):
        (tmp_path / f"s{number}.py").write_text(
            f"import time\ndef f{number}():\n while time.process_time() < 0.03: sum(range(999))\n"
            f"f{number}()")
    loop = f'for s in {tmp_path}/s*.py; do {SYSTEM.path} -I -S "$s"; rm "$s"; done'
    profile = record("-F", 999, "--", "sh", "-c", loop)
    for number in range(20):
        assert profile.count(f"<module> (s{number}.py);f{number} (s{number}.py)") >= 5, profile
    assert profile.share(lambda frames: functions(frames) and "[unknown]" in frames) < 2, profile


def test_a_venv_with_a_renamed_copy_of_the_interpreter(tmp_path):
    subprocess.run([SYSTEM.path, "-m", "venv", "--copies", "--without-pip", tmp_path], check=True)
    assert_burning(record_scene(python=(tmp_path / "bin/python3").rename(tmp_path / "bin/app")))


def test_a_container_is_read_by_its_own_interpreter_and_thread_ids(tmp_path):
    """Outside its mount namespace, the interpreter's path leads to another program."""
    python = shutil.copy("/bin/true", tmp_path / "python3")
    script = f'mount --bind {SYSTEM.path} {python} && exec "$@"'
    under = need_program("unshare"), "--mount", "--pid", "--fork", "sh", "-c", script, "sh"
    profile = record_scene(scene="threads", python=python, under=under)
    for run in "run;with_gil;burn", "run;without_gil":
        assert profile.count(lambda frames: functions(frames).endswith(run)) >= 200, profile


def test_an_interpreter_that_is_loaded_late_is_found(tmp_path):
    libraries = sorted(Path("/usr/lib").glob(f"*/libpython3.{SYSTEM.minor}.so.1"))
    need(libraries, "libpython3: run tools/bootstrap test")
    host = build("embed.c")
    assert_burning(record_scene(python=libraries[0], under=[host]))


def test_a_greenlet_has_its_own_frames():
    need(not subprocess.run([SYSTEM.path, "-c", "import greenlet"]).returncode, "python3-greenlet")
    profile = record_scene(scene="greenlets")

    def is_right(frames):
        return (functions(frames) == "in_greenlet;burn"
                and EVAL not in frames[frames.index("in_greenlet (scenes.py)"):])

    assert profile.count(is_right) >= 200, profile


def test_pprof_has_the_function_and_its_whole_path(tmp_path):
    output = tmp_path / "profile.pb.gz"
    bpfflame("-F", 999, "-o", output, "--", SYSTEM.path, "-I", SCENES, 0.1, "with_gil")
    data = gzip.decompress(output.read_bytes())
    assert b"\x08with_gil" in data and os.fsencode(SCENES) in data


def with_version(python, version, copy):
    """A copy of an interpreter whose Py_Version is another."""
    symbols = subprocess.check_output([need_program("nm"), "-D", python], text=True)
    found = re.search(r"(\w+) R Py_Version", symbols)
    need(found, "a system Python of 3.11 or later, linked statically")
    address = int(found[1], 16)
    headers = subprocess.check_output(["readelf", "-lW", python], text=True)
    loads = [[int(word, 16) for word in line.split()[1:5]] for line in headers.splitlines()
             if line.split()[:1] == ["LOAD"]]
    (offset,) = [at + address - start for at, start, _, size in loads
                 if start <= address < start + size]
    with open(shutil.copy(python, copy), "r+b") as file:
        file.seek(offset)
        file.write(struct.pack("<I", version))
    return copy


@pytest.mark.parametrize("version, name, reason", [
    (0x036300F0, "3.99.0", "bpfflame knows versions 3.8 to 3.15"),
    (0x030F00A1, "3.15.0", "the structures of an alpha or beta release are not final"),
    (0x030F09F0, "3.15.9", "its table of offsets is not in the form of its version"),
])
def test_an_unknown_version_gives_native_frames_and_one_note(tmp_path, version, name, reason):
    python = with_version(SYSTEM.path, version, tmp_path / "python3")
    profile = record_scene(scene="forks", python=python, seconds=0.2)
    assert profile.share(EVAL) > 70 and not profile.count(functions)
    assert profile.stderr.count(f"Python {name} shows native frames only: {reason}") == 1


@pytest.mark.parametrize("minor", [8, 10, 12])
def test_offsets_of_the_wrong_version_give_no_garbage(tmp_path, minor):
    minor -= minor == SYSTEM.minor
    python = with_version(SYSTEM.path, 0x030000F0 | minor << 16, tmp_path / "python3")
    profile = record_scene(python=python, seconds=0.1)
    assert profile.share(EVAL) > 50 and not profile.count(functions)


def test_a_stripped_interpreter_is_spliced_where_it_calls_from_its_cold_part():
    """Debian's has no symbol for the part of the eval loop that runs rare instructions."""
    profile = record_scene(scene="rare_instructions")
    inside = calling("<module>;rare_instructions;" + SYSTEM.name("Rare.__pos__") + ";burn")
    for frames in filter(inside, profile.stacks):
        caller = frames.index("rare_instructions (scenes.py)")
        assert frames[caller - 2] == "PyEval_EvalCode" and "scenes.py" not in frames[caller + 1]
    assert profile.count(inside) >= 50, profile
