"""Profiles on each of Debian's kernels, and on machines that are set up in awkward ways."""

import re
from pathlib import Path

import pytest

from support.guests import ALL_KERNELS, X86_KERNELS, in_guest
from support.needs import need_program
from support.scenes import roots

# Frame pointers, which work on every kernel.
SPIN = ("spin.c", "-O0", "-fno-omit-frame-pointer")


def assert_spin_is_named(profile):
    """Under emulation, starting a program can take as long as running it."""
    assert profile.count("b") > 10 and profile.share("main;a;b", of="b") == 100, profile
    assert profile.count("[lost]") == 0


BASICS = in_guest(*ALL_KERNELS, workloads=[SPIN, "two_syscalls.c"], script="""
    record command -F 199 -- sh -c 'spin 400; two_syscalls 600'
    spin 600000 &
    record pid -F 199 -p $! -- spin 300
    kill $!
""")


@BASICS
def test_a_command_is_profiled(guest):
    assert_spin_is_named(guest.folded("command"))


@BASICS
def test_a_running_process_is_profiled(guest):
    assert_spin_is_named(guest.folded("pid"))
    assert guest.folded("pid").share("spin;_start", of="b") == 100


@BASICS
def test_kernel_frames_are_named(guest):
    calls = re.compile(r"__\w+_sys_(read|getrandom)_\[k]")
    assert guest.folded("command").count(lambda frames: any(map(calls.fullmatch, frames))) > 10


@BASICS
def test_only_an_old_kernel_has_limits_to_state(guest):
    assert ("frame pointer" in guest.folded("pid").stderr) == (guest.kernel == "5.10")


@in_guest("6.1-arm64", workloads=["shares.c"], script="""
    record default -F 199 -- shares 9000
""")
def test_with_a_pmu_cycles_is_the_default_and_gives_true_shares(guest):
    profile = guest.folded("default")
    assert profile.stats["event"] == "cycles"
    for function, share in {"sixty": 60, "thirty": 30, "ten": 10}.items():
        assert profile.share(f"main;{function}", of="main") == pytest.approx(share, abs=10), profile


@in_guest("6.1", workloads=[SPIN], script="""
    record default -- spin 200
    attempt named bpfflame -e cycles -- spin 200
""")
def test_without_a_pmu_the_default_falls_back_and_a_named_event_is_refused(guest):
    assert "cpu-clock" in guest.folded("default").stderr
    assert re.fullmatch(r"bpfflame: .*cycles.*cpu-clock.*\n", guest.attempt("named", code=1)[1])


# Under emulation, unwind tables would keep the CPUs busy for the whole run.
@in_guest("6.1", script="record with --unwind fp --idle -d 0.5; record without --unwind fp -d 0.5")
def test_the_idle_task_is_kept_only_when_asked_for(guest):
    assert guest.folded("with").count("do_idle_[k]") > 10
    assert "do_idle" not in guest.text("without.out")


@in_guest(*X86_KERNELS, workloads=[SPIN], script="""
    top=/sys/fs/cgroup
    mount -t tmpfs none $top
    mkdir $top/cpu,cpuacct $top/perf_event
    mount -t cgroup -o cpu,cpuacct none $top/cpu,cpuacct
    mount -t cgroup -o perf_event none $top/perf_event
    cat >/tmp/run-in <<'END'
for hierarchy in /sys/fs/cgroup/*; do
    mkdir -p $hierarchy/$1 && echo $$ >$hierarchy/$1/cgroup.procs
done
cp "$(which spin)" /tmp/$2 && exec /tmp/$2 $3
END
    sh /tmp/run-in docker/one inside 600000 & inside=$!
    sh /tmp/run-in docker/two sibling 600000 & sibling=$!
    until pidof inside && pidof sibling; do sleep 0.1; done
    record relative -G docker/one -- sh /tmp/run-in docker/one/made/later late 300
    record absolute -G $top/cpu,cpuacct/docker/two -- spin 300
    mkdir $top/cpu,cpuacct/service $top/perf_event/service
    record restarted -G service -- sh -c "rmdir $top/*/service; sh /tmp/run-in service again 1000"
    kill $inside $sibling; wait
    find $top -depth -mindepth 2 -type d -exec rmdir {} +
    umount $top/* $top
""")
def test_with_cgroup_v1_alone_a_cgroup_takes_its_children_and_no_sibling(guest):
    assert roots(guest.folded("relative")) - {"sh", "cp", "mkdir", "which"} == {"inside", "late"}
    assert roots(guest.folded("absolute")) == {"sibling"}
    assert roots(guest.folded("restarted")) - {"sh", "cp", "mkdir", "which"} == {"again"}


@in_guest(*X86_KERNELS, workloads=[SPIN], cpus=4, script="""
    cat >/tmp/plug <<'END'
set -e
# On CPU $1, spin under the name $2.
run() { cp "$(which spin)" /tmp/$2; taskset -c $1 /tmp/$2 $3; }
# The kernel's news wakes the profiler, which under emulation may first have seconds of other work.
plug() {
    echo 1 >/sys/devices/system/cpu/cpu$1/online
    while grep -h ^State /proc/$PPID/task/*/status | grep -qv sleeping; do sleep 0.1; done
}
run 0 zero 200; run 2 two 200; run 3 three 200
plug 1
run 1 one 500
echo 0 >/sys/devices/system/cpu/cpu2/online
plug 2
run 2 again 500
END
    echo 0 >/sys/devices/system/cpu/cpu1/online
    cat /sys/devices/system/cpu/online >online
    record plug --group-by comm,cpu -- sh /tmp/plug
""")
def test_every_online_cpu_is_sampled_as_cpus_come_and_go(guest):
    assert guest.text("online") == "0,2-3\n"
    profile = guest.folded("plug")
    for name, cpu in {"zero": 0, "one": 1, "two": 2, "three": 3, "again": 2}.items():
        cpus = {frames[1] for frames in profile.stacks if frames[0] == name and "b" in frames}
        assert [re.findall(r"\d+", frame) for frame in cpus] == [[str(cpu)]], profile


@in_guest(*X86_KERNELS, workloads=[("two_syscalls.c", *SPIN[1:]), SPIN], script="""
    echo 2 >/proc/sys/kernel/kptr_restrict
    record hidden -F 199 -- sh -c 'two_syscalls 600; spin 600'
    attempt doctor bpfflame doctor
    echo 0 >/proc/sys/kernel/kptr_restrict
""")
def test_hidden_kernel_addresses_cost_one_warning_and_the_kernels_names(guest):
    profile = guest.folded("hidden")
    assert profile.stderr.count("kptr_restrict") == 1
    assert {frame for frames in profile.stacks for frame in frames if frame.endswith("_[k]")} <= {
        "[kernel]_[k]"}
    assert profile.count(lambda frames: frames[-1].startswith("[kernel]")) > 10
    assert profile.count("main;a;b") > 10
    assert re.search(r"^warn .*kptr_restrict", guest.attempt("doctor")[0], re.M)


@in_guest("6.1", workloads=[SPIN], own_boot=True, script="""
    echo integrity >/sys/kernel/security/lockdown
    record integrity -F 199 -- spin 300
    echo confidentiality >/sys/kernel/security/lockdown
    attempt confidentiality bpfflame -- spin 300
    attempt doctor bpfflame doctor
    umount /sys/kernel/security
    attempt unseen bpfflame -- spin 300
""")
def test_integrity_lockdown_allows_profiling_and_confidentiality_is_explained(guest):
    assert_spin_is_named(guest.folded("integrity"))
    for name in ("confidentiality", "unseen"):
        assert re.fullmatch(r"bpfflame: .*lockdown.*\n", guest.attempt(name, code=1)[1])
    assert re.search(r"^FAIL .*lockdown=integrity", guest.attempt("doctor", code=1)[0], re.M)


@in_guest("6.1", script="""
    export LD_PRELOAD=$(which fake_release)
    FAKE_RELEASE=6.1.35 record faulty -U -- recursion 300 200
    FAKE_RELEASE=6.1.36 record fixed -U -- recursion 300 200
""", workloads=[("recursion.c", *SPIN[1:]), ("fake_release.c", "-shared", "-fPIC")])
def test_on_a_kernel_that_can_freeze_only_the_kernels_own_walker_is_used(guest):
    faulty, fixed = guest.folded("faulty"), guest.folded("fixed")
    assert "freeze" in faulty.stderr and "freeze" not in fixed.stderr
    assert faulty.share("recursion;[truncated];recurse", of="bottom") == 100
    assert fixed.share("main;recurse", of="bottom") == 100


@in_guest("6.1", workloads=[SPIN], files=lambda _: {"limit": Path(need_program("setpriv"))},
          script="""
    attempt strict limit --bounding-set=-sys_admin bpfflame -- spin 100
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    attempt relaxed limit --bounding-set=-sys_admin bpfflame -f -- spin 300
    echo 3 >/proc/sys/kernel/perf_event_paranoid
""")
def test_debians_stricter_perf_setting_is_explained_and_the_fix_works(guest):
    assert re.fullmatch(r"bpfflame: .*perf_event_paranoid=2\n", guest.attempt("strict", code=1)[1])
    assert "main;a;b" in guest.attempt("relaxed")[0]
