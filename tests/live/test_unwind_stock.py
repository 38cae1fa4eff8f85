"""The distribution's own programs, which keep no frame pointers."""

import glob
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.needs import need, need_program
from support.product import ROOT, record
from support.scenes import AS_NOBODY, wait_until
from support.unwinding import is_whole, matches
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")
OPTIONS = ("-F", 997, "--no-inline")

PYTHON = """
import json, re, time
while time.process_time() < 1:
    sorted(re.findall(r"\\d+", json.dumps([{str(i): i} for i in range(2000)])))
"""
PERL = 'while ((times)[0] < $ARGV[0]) { $h{$_} = join ",", sort map { rand } 1..10 for 1..1000 }'
BASH = "f() { if (($1)); then f $(($1 - 1)); else for ((i = 0; i < 200000; i++)); do :; done; fi; }"


def reaches_entry(frames):
    """By the name of the first frame too, where there is one: the claim is checked, not taken."""
    entries = ("_start", "_dl_start_user", "clone", "__clone", "clone3", "__clone3", "thread_start")
    return is_whole(frames) and (frames[1] in entries or frames[1].startswith("["))


def assert_whole(profile, name, least=99.5):
    def has_user_stack(frames):
        return frames[0] == name and not frames[1].endswith("_[k]")

    assert profile.count(has_user_stack) > 200, profile
    whole = profile.share(lambda frames: has_user_stack(frames) and reaches_entry(frames),
                          of=has_user_stack)
    assert whole >= least, {frames for frames in profile.stacks if not reaches_entry(frames)}
    assert profile.stats["lost"] == 0


@pytest.mark.parametrize("mode", ["auto", "copy"])
@pytest.mark.parametrize("command", [
    ("/usr/bin/python3", "-c", PYTHON),
    ("xz", "-T2", "--block-size=512K", "-kc", "input"),
    ("perl", "-e", PERL, 0.7),
    ("openssl", "speed", "-seconds", 1, "-bytes", 1024, "sha512", "rsa2048"),
    ("bash", "-c", BASH + "; f 20"),
], ids=lambda command: Path(command[0]).name)
def test_a_stock_programs_stacks_reach_their_entry(command, mode, tmp_path):
    (tmp_path / "input").write_bytes(Path("/usr/bin/python3").read_bytes()[:2 << 20])
    quiet = ("sh", "-c", 'exec "$@" >/dev/null 2>&1', "sh", need_program(command[0]), *command[1:])
    profile = record(*OPTIONS, "--unwind", mode, "--", *quiet, cwd=tmp_path)
    assert_whole(profile, Path(command[0]).name)


def test_redis_is_whole_under_its_benchmark(processes, tmp_path):
    socket = tmp_path / "socket"
    server = processes.start(need_program("redis-server"), "--port", 0, "--unixsocket", socket,
                             "--save", "", cwd=tmp_path, stdout=subprocess.DEVNULL)
    wait_until(socket.exists)
    client = f"redis-benchmark -s {socket} -q -n 100000 -P 8 -t set,lpush,zadd,lrange_100 >log"
    profile = record(*OPTIONS, "-p", server.pid, "--", "sh", "-c", client, cwd=tmp_path)
    assert_whole(profile, "redis-server")


def test_postgresql_is_whole_under_its_benchmark():
    programs = sorted(glob.glob("/usr/lib/postgresql/*/bin"))
    need(programs, "PostgreSQL")
    # The server will not run as root, and others may not enter tmp_path.
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, 65534, 65534)
        script = f"""PATH={programs[-1]}:$PATH; export PGHOST={folder}; exec >log
            initdb -N -A trust data
            trap 'pg_ctl -D data -m immediate stop' EXIT
            pg_ctl -D data -w -o "-F -k {folder} -c listen_addresses=" start
            pgbench -iq postgres 2>&1
            pgbench -c 2 -t 1500 postgres 2>&1"""
        profile = record(*OPTIONS, "--", *AS_NOBODY, "sh", "-ec", script, cwd=folder)
    assert_whole(profile, "postgres")


@pytest.mark.parametrize("mode", ["auto", "copy"])
def test_processes_of_20_ms_are_whole_from_their_first_sample(mode):
    loop = f"for i in $(seq 30); do {build('spin.c')} 20; done"
    profile = record(*OPTIONS, "--unwind", mode, "--", "sh", "-c", loop)
    assert profile.count("b") > 300
    assert profile.share(matches("_start * main a b"), of="b") >= 99, profile


def compile_some(folder, *options, compiler="gcc"):
    sources = [ROOT / "src/unwind" / name for name in ("cfi.c", "cfi_row.c", "infer.c")]
    flags = ("-O2", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include", "-c")
    return record(*OPTIONS, *options, "--", need_program(compiler), *flags, *sources, cwd=folder)


def test_the_compiler_is_whole_during_a_build(tmp_path):
    assert_whole(compile_some(tmp_path), "cc1", least=99)


def test_programs_that_have_gone_leave_room_for_the_rules_of_later_ones(tmp_path):
    """Each takes a third of the room that is left. A deleted one is let go after 2 s."""
    need(platform.machine() == "x86_64", "x86-64")
    for number in range(24):
        rows = "".join(f"nop; .cfi_def_cfa_offset {8 * (6000 * number + row)}\n"
                       for row in range(1000, 7000))
        (tmp_path / "hog.s").write_text(f""".globl main; .type main, @function
            main: .cfi_startproc; mov $30000000, %ecx; 1: loop 1b; xor %eax, %eax; ret
            {rows} .cfi_endproc; .section .note.GNU-stack, "", @progbits\n""")
        subprocess.run(["gcc", "hog.s", "-o", f"hog{number}"], cwd=tmp_path, check=True)
    script = """for hog in hog[0-9]*; do "./$hog"; rm "$hog"; done; "$0" 5000
        head -c 3000000 /dev/urandom | xz >/dev/null"""
    profile = record("-F", 999, "--", "sh", "-c", script, build("spin.c"), cwd=tmp_path)
    assert profile.stats["table_pages_evicted"] > 0, profile.stats
    # This one is running when the rules get new numbers.
    assert profile.share("__libc_start_call_main;main;a;b", of="spin") > 99, profile
    assert profile.stats["in_kernel"] > 0.8 * profile.stats["counted"], profile.stats
    assert profile.count("xz") > 100 and profile.share("[truncated]", of="xz") < 1, profile


def test_evicted_tables_lose_nothing(tmp_path):
    profile = compile_some(tmp_path, "--table-size", "64K")
    assert profile.stats["table_pages_evicted"] > 20
    assert_whole(profile, "cc1", least=99)


def test_a_library_of_100_mb_loses_no_sample_while_its_tables_are_built(tmp_path):
    profile = compile_some(tmp_path, compiler="clang")
    assert profile.stats["table_pages_built"] > 50
    assert profile.share(is_whole) >= 99 and profile.stats["lost"] == 0, profile.stats


def test_a_busy_process_is_unwound_in_the_kernel_once_it_is_warm():
    # The pauses let the first tables arrive however busy the machine is.
    warm_up = "for (1..4) { for (1..100000) {} select undef, undef, undef, 0.1 }"
    loop = "until ((times)[0] > 3) { for (1..100000) {} }"
    stats = record(*OPTIONS, "--", need_program("perl"), "-e", warm_up + loop).stats
    assert stats["in_kernel"] > 0.99 * stats["counted"], stats
