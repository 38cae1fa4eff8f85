"""Samples get the names of the code that ran, whatever has become of it since."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from support.needs import need, need_program
from support.product import BINARY, record
from support.symbols import profile, profile_running, run, shell, wait_until_mapped
from support.workloads import SOURCES, build

pytestmark = pytest.mark.usefixtures("live")

IS_X86 = platform.machine() == "x86_64"


def library(*flags):
    return build("names_library.c", "-shared", "-fPIC", *flags, name="libfoo.so")


def twin(name):
    """Programs that differ in a function's name alone, and lie at the same addresses."""
    return build("names_exec.c", "-no-pie", f"-DHOT={name}", name=name)


def assert_each_keeps_its_name(folded, *names):
    """The process of each name spins in the function of that name, and never in another's."""
    for name in names:
        assert folded.share(f"main;{name}", of=lambda frames: frames[0] == name) > 90, folded
        assert not folded.count(lambda frames: name in frames[1:] and frames[0] != name), folded


@pytest.mark.parametrize("step", ['"$1" 20', 'cp "$1" spin; ./spin 20; rm spin'],
                         ids=["kept", "deleted"])
def test_processes_that_live_20_ms_are_named(tmp_path, step):
    """Starting and ending take more CPU time on a busy machine, so they count on neither side."""
    def is_at_work(frames):
        return frames[0] == "spin" and not re.search(
            r";(_dl_start|_dl_start_user|exit|\w*sys_execve_\[k\]|do_exit_\[k\])(;|$)",
            ";".join(frames))

    script = shell(f"for i in $(seq 200); do {step}; done", build("spin.c"))
    folded = record("-F", 999, *script, cwd=tmp_path)
    assert folded.count("main;a;b") > 3000
    assert folded.share("main;a;b", of=is_at_work) > 98, folded
    assert folded.share("[truncated]", of="spin") < 2, folded
    assert folded.count("[spin]") + folded.count("[unknown]") < folded.total / 100, folded


ODD_ADDRESSES = {
    "bfd": "-Wl,-Ttext-segment=0x12340000,--section-start=.text=0x23456780",
    "gold": "-Wl,-Ttext-segment=0x12340000",
    "lld": "-Wl,--image-base=0x12340000,--section-start=.text=0x23456780",
    "mold": "-Wl,--image-base=0x12400000,-z,max-page-size=0x200000",
}


@pytest.mark.parametrize("linker", ODD_ADDRESSES)
def test_every_linker_and_layout_gives_the_same_stacks(linker):
    need_program(f"ld.{linker}")
    use, odd = f"-fuse-ld={linker}", ODD_ADDRESSES[linker]
    layouts = {"pie": ["-pie"], "fixed": ["-no-pie"], "static": ["-static"],
               "odd": ["-no-pie", odd]}
    programs = [build("spin.c", use, *flags, name=name) for name, flags in layouts.items()]
    script = 'loader=$1 plain=$2 odd=$3; shift 3; "$loader" 100 1 "$plain" "$odd";' \
             'for program; do "$program" 100; done'
    folded = profile(*shell(script, build("names_loader.c"), library(use), library(use, odd),
                            *programs))
    for name in layouts:
        assert folded.share("main;a;b", of=lambda frames: frames[0] == name) > 90, folded
    for caller in "use_odd", "use_even":
        assert folded.share(f"{caller};use;run;library_entry;library_hot", of=caller) > 90, folded


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_a_running_program_keeps_its_names_when_its_path_leads_elsewhere(
        tmp_path, processes, change):
    path = Path(shutil.copy(twin("first"), tmp_path))
    process = processes.start(path, 60000)
    wait_until_mapped(process, path)
    path.unlink()
    if change == "replaced":
        shutil.copy(twin("other"), path)
    assert_each_keeps_its_name(profile_running(process), "first")


def test_a_program_that_is_rewritten_in_place_between_runs_is_never_misnamed(tmp_path):
    script = 'ln -s file first; ln -s file other; cp "$1" file; ./first 200;' \
             'cat "$2" >file; ./other 200'
    folded = profile(*shell(script, twin("first"), twin("other")), cwd=tmp_path)
    assert_each_keeps_its_name(folded, "other")
    assert folded.count(lambda frames: frames[0] == "first") > 150


CONTAINERS = {
    "bind": 'mount --bind "$2" "$1"; exec "$1" "$3"',
    "overlay": 'mkdir low high root; mkdir -p "low${1%/*}"; cp "$2" "low$1";'
               'mount -t overlay overlay -o lowerdir=low:high root; exec chroot root "$1" "$3"',
}


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.parametrize("started", ["before", "during"])
def test_a_containers_path_is_not_opened_on_the_host(tmp_path, processes, kind, started):
    outer, inner = (build("names_exec.c", "-static", f"-DHOT={name}") for name in ("host", "guest"))
    command = ["unshare", "-m", *shell(CONTAINERS[kind], outer, inner)[1:]]
    if started == "before":
        process = processes.start(*command, 60000, cwd=tmp_path)
        wait_until_mapped(process, outer)
        folded = profile_running(process)
    else:
        folded = profile("--", *command, 300, cwd=tmp_path)
    assert folded.share("main;guest", of="names_exec") > 90, folded
    assert not folded.count("host")


def test_samples_before_and_after_an_exec_have_their_own_names():
    chain = [word for _ in range(5) for name in ("first", "other") for word in (twin(name), 30)]
    assert_each_keeps_its_name(profile("--", *chain), "first", "other")


def test_processes_that_reuse_a_pid_have_their_own_names():
    script = f'for program in "$@" "$@" "$@"; do {build("with_pid.c")} 500 "$program" 50; done'
    folded = profile(*shell(script, twin("first"), twin("other")),
                     prefix=["unshare", "-pf", "--mount-proc"])
    assert_each_keeps_its_name(folded, "first", "other")


@pytest.mark.parametrize("milliseconds, rounds", [(5, 60), (400, 2)], ids=["quick", "slow"])
def test_libraries_that_take_turns_at_one_address_have_their_own_names(milliseconds, rounds):
    folded = profile("--", build("names_loader.c"), milliseconds, rounds,
                     library("-DHOT=hot_a"), library("-DHOT=hot_b"))
    assert len(set(re.findall(r"loaded at (\w+)", folded.stderr))) == 1
    for caller, right, wrong in ("use_odd", "hot_a", "hot_b"), ("use_even", "hot_b", "hot_a"):
        assert folded.share(f"{caller};use;run;library_entry;{right}", of=caller) > 85, folded
        assert not folded.count(lambda frames: caller in frames and wrong in frames), folded


def test_a_stripped_function_is_named_after_its_file_and_not_its_neighbour():
    folded = profile("--", build("names_loader.c"), 200, 1, library("-s", "-fno-toplevel-reorder"))
    assert folded.share("run;library_entry;[libfoo.so]") > 90, folded
    assert not folded.count("neighbour")


@pytest.mark.parametrize("flags", [[], ["-m32"]][:1 + IS_X86], ids=" ".join)
def test_the_vdso_and_plt_stubs_are_named(flags):
    # A stub is one jump, on which a whole run's samples can fail to land.
    for _ in range(10):
        folded = record("-F", 4999, "--no-inline", "--", build("names_calls.c", *flags), 400)
        if folded.count("call_libc;strlen@plt"):
            break

    def in_vdso(frames):
        return any(re.match(r"__(vdso|kernel)_clock_gettime", frame) for frame in frames)

    assert folded.share(in_vdso, of="read_clock") > 50, folded
    assert folded.count("call_libc;strlen@plt") > 0, folded


@pytest.mark.parametrize("other", [[], [BINARY, "-q", "-o", "other.svg", "--"]],
                         ids=["alone", "beside_another_profiler"])
def test_bpf_programs_that_come_and_go_during_the_run_are_named(other, tmp_path):
    need(Path("/proc/sys/net/core/bpf_jit_kallsyms").read_text() == "1\n", "bpf_jit_kallsyms=1")
    folded = record("-F", 999, "--", *other, build("names_bpf.c"), 400, "early", "late",
                    cwd=tmp_path)
    for name in "early", "late":
        pattern = re.compile(rf"bpf_prog_[0-9a-f]{{16}}_{name}_\[k\]")
        assert 25 < folded.share(lambda frames: pattern.fullmatch(frames[-1]),
                                 of=lambda frames: frames[0] == "names_bpf") < 60, folded


def test_processes_are_still_followed_after_another_profiler_has_run(tmp_path):
    """The reports of its BPF programs end in whatever the buffer held, so that is filled first."""
    script = """for _ in $(seq 20); do "$1" maps 500; done
        for _ in 1 2 3; do "$2" -q -F 999 -o other.svg -- "$3" 50; done
        "$1" execs 1000"""
    command = ("sh", "-c", script, "sh", build("crowd.c"), BINARY, build("spin.c"))
    folded = record("-F", 999, "--", "taskset", "-c", min(os.sched_getaffinity(0)), *command,
                    cwd=tmp_path)
    assert folded.count("main;toil") > 30, folded
    assert folded.share("[truncated]", of=lambda frames: frames[0] == "crowd") < 3, folded


def test_kernel_frames_have_names_from_kallsyms():
    folded = record("-F", 999, "-K", "--no-inline", "--", "dd", "if=/dev/urandom", "of=/dev/null",
                    "bs=64k", "count=1000")
    known = {line.split()[2].split(".llvm.")[0] for line in open("/proc/kallsyms")}
    names = {frame[:-4] for frames in folded.stacks for frame in frames if frame.endswith("_[k]")}
    assert len(names) > 3 and names <= known
    assert folded.share(lambda frames: any("sys_read" in frame for frame in frames)) > 70, folded


def test_50_processes_share_one_table_of_500000_symbols(tmp_path):
    (tmp_path / "many.s").write_text("".join(
        f".type _ZN4many7f{i:06}Ev,%function; _ZN4many7f{i:06}Ev: nop; .size _ZN4many7f{i:06}Ev,1\n"
        for i in range(500000)) + '.section .note.GNU-stack,"",%progbits\n')
    run("gcc", "-O2", "-shared", "-fPIC", "-DHOT=_ZN4many3hotEv", "many.s", "-o", "libmany.so",
        SOURCES / "names_library.c", cwd=tmp_path)
    peaks = []
    for count in 1, 50:
        script = f'for i in $(seq {count}); do "$1" {1000 // count} 1 ./libmany.so & done; wait'
        folded = profile(*shell(script, build("names_loader.c")), cwd=tmp_path)
        assert folded.share("library_entry;many::hot", of="use") > 90, folded
        peaks.append(folded.stats["peak_rss_bytes"])
    assert peaks[1] < 2 * peaks[0]
