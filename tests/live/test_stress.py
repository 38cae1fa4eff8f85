"""Hard conditions. bpfflame must not crash or hang, and its counts must still add up."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.needs import need_program
from support.product import BINARY, Folded, bpfflame, record
from support.scenes import FOREVER_MS, start_profiler, wait_until
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

# `make stress` raises it to 30.
STOPPED_SECONDS = float(os.environ.get("STOPPED_SECONDS", 2))
# Busy tasks take turns at the scheduler's tick. At 999 Hz the samples would stay in step with that
# for most of a second, and favour whichever task has that part of the tick.
RATE = 1147


def assert_adds_up(profile, taken):
    """`taken` must come from outside bpfflame, whose own total is a sum of the same counts."""
    stats = profile.stats
    assert profile.total == taken, profile
    assert profile.total == stats["taken"] == stats["counted"] + stats["lost"] > 0
    assert profile.count("[lost]") == stats["lost"]
    assert stats["counted"] == sum(stats["outcomes"].values())
    assert stats["counted"] == stats["in_kernel"] + stats["deferred"]
    assert profile.count("[truncated]") == stats["counted"] - stats["whole"]


def samples_in(cpu_time):
    """What a clock at that rate gives. Time slices on a busy machine make it vary."""
    return pytest.approx(RATE * cpu_time, rel=0.15, abs=40)


def record_with_cpu_time(*flags, command):
    """The profile, and the CPU time that the scheduler charged to the command."""
    timed = ("bash", "-c", 'TIMEFORMAT="cpu %U %S"; time "$@"', "bash", *command)
    profile = record("-e", "cpu-clock", "-F", RATE, *flags, "--", *timed)
    return profile, sum(map(float, re.search(r"^cpu (\S+) (\S+)$", profile.stderr, re.M).groups()))


def start_sampling(processes, *args):
    """Returns once sampling has begun, which is when a command is let run."""
    command = ("sh", "-c", 'trap "exit 0" INT; echo >&2; read -r line; exit 0')
    profiler = start_profiler(processes, *args, "--", *command, stdin=subprocess.PIPE)
    assert os.read(profiler.stderr.fileno(), 1) == b"\n", profiler.stderr.read()
    return profiler


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def let_run(process, seconds):
    until = cpu_seconds(process.pid) + seconds
    wait_until(lambda: cpu_seconds(process.pid) >= until, seconds=60 + 10 * seconds)


def pause(process):
    """Returns its CPU time so far."""
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
    return cpu_seconds(process.pid)


class Recording:
    """Samples a clock in `target`, which runs only while it is sampled."""

    def __init__(self, processes, folder, target, *flags):
        self.target, self.stats_file = target, folder / "stats.json"
        self.cpu_before = pause(target)
        self.profiler = start_sampling(processes, "-f", "--stats", self.stats_file, "-e",
                                       "cpu-clock", "-F", RATE, "-p", target.pid, *flags)
        target.send_signal(signal.SIGCONT)

    def finish(self, by_killing_the_target=False):
        cpu_time = pause(self.target) - self.cpu_before
        if by_killing_the_target:
            self.target.kill()
            self.profiler.wait(60)
        else:
            self.profiler.send_signal(signal.SIGINT)
        out, err = self.profiler.communicate(timeout=60)
        assert self.profiler.returncode == 0, err
        profile = Folded(out, err, json.loads(self.stats_file.read_text()))
        assert_adds_up(profile, samples_in(cpu_time))
        return profile


@pytest.mark.parametrize("storm, caller", [("forks", "run_children"), ("execs", "main")])
def test_a_storm_of_short_processes_is_named(storm, caller):
    profile, cpu_time = record_with_cpu_time(command=(build("crowd.c"), storm, 3000))
    assert_adds_up(profile, samples_in(cpu_time))
    assert profile.count("toil") > 100
    assert profile.share(f"{caller};toil", of="toil") == 100
    assert profile.stats["whole"] > 0.97 * profile.total


def test_five_thousand_threads_are_sampled():
    profile, cpu_time = record_with_cpu_time("--group-by", "thread",
                                             command=(build("crowd.c"), "threads", 5000))
    assert_adds_up(profile, samples_in(cpu_time))
    assert len({frames[0] for frames in profile.stacks}) > 200
    assert profile.share("start_thread;member;toil", of="toil") == 100


def test_five_thousand_threads_are_followed_off_the_cpu():
    stats = record("--wall", "--", build("crowd.c"), "threads", 5000).stats
    assert stats["taken"] == stats["counted"] + stats["lost"] > 10_000
    assert stats["tasks_not_followed"] == 0
    assert stats["whole"] > 0.97 * stats["taken"]


def test_a_target_that_is_killed_ends_the_run_and_keeps_its_names(processes, tmp_path):
    target = processes.start(build("spin.c"), FOREVER_MS)
    recording = Recording(processes, tmp_path, target)
    let_run(target, 0.3)
    profile = recording.finish(by_killing_the_target=True)
    assert profile.share("main;a;b") > 95


def test_a_profiler_that_is_stopped_loses_no_sample_of_a_known_process(processes, tmp_path):
    target = processes.start(build("spin.c"), FOREVER_MS)
    recording = Recording(processes, tmp_path, target)
    let_run(target, 0.3)
    recording.profiler.send_signal(signal.SIGSTOP)
    # Meanwhile, far more mappings than the kernel has room to report.
    subprocess.run([build("crowd.c"), "maps", "30000"], check=True)
    let_run(target, STOPPED_SECONDS)
    recording.profiler.send_signal(signal.SIGCONT)
    let_run(target, 0.3)
    profile = recording.finish()
    assert profile.total > 0.95 * RATE * (STOPPED_SECONDS + 0.5)
    assert profile.share("main;a;b") > 97


def test_a_full_ring_truncates_stacks_and_loses_no_sample(processes, tmp_path):
    target = processes.start(build("spin.c"), FOREVER_MS)
    recording = Recording(processes, tmp_path, target, "--unwind", "copy", "--ring-size", "64K")
    recording.profiler.send_signal(signal.SIGSTOP)
    let_run(target, 0.5)
    recording.profiler.send_signal(signal.SIGCONT)
    profile = recording.finish()
    assert profile.stats["lost"] == 0
    assert profile.stats["outcomes"]["ring_full"] > 300
    assert profile.count("[truncated];b") > 300
    assert "--ring-size" in profile.stderr


def test_full_maps_count_what_they_cannot_store(processes, tmp_path):
    target = processes.start(build("call_paths.c"), FOREVER_MS)
    recording = Recording(processes, tmp_path, target, "--map-entries", 8)
    recording.profiler.send_signal(signal.SIGSTOP)
    let_run(target, 0.5)
    recording.profiler.send_signal(signal.SIGCONT)
    profile = recording.finish()
    assert profile.count("[lost]") > 300
    assert "--map-entries" in profile.stderr


@pytest.mark.parametrize("flags, suffered", [
    (("--map-entries", 8), lambda stats: stats["lost"]),
    (("--unwind", "copy", "--ring-size", "64K"), lambda stats: stats["outcomes"]["ring_full"]),
], ids=["full maps", "full ring"])
def test_a_known_number_of_events_is_counted_exactly(flags, suffered):
    """The command stops the profiler for half of the events."""
    calls = f"for i in $(seq 10); do {build('events.c')} calls 1000; done"
    profile = record("-e", "syscalls:sys_enter_getppid", *flags, "--", "sh", "-c",
                     f"kill -STOP $PPID; {calls}; kill -CONT $PPID; {calls}")
    # The shell makes one call, for $PPID.
    assert_adds_up(profile, 20 * 1000 + 1)
    assert suffered(profile.stats) > 0


def test_a_closed_pipe_is_one_line_and_the_other_outputs_are_written(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    saved = tmp_path / "saved.folded"
    command = [BINARY, "-f", "-o", "-", "-o", saved, "--", build("spin.c"), "200"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, timeout=60)
    os.close(writer)
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1 and "pipe" in result.stderr
    assert Folded(saved.read_text()).count("main;a;b") > 10


@pytest.mark.parametrize("megabytes", [12, 16, 24, 32, 48, 96])
def test_too_little_memory_gives_a_true_profile_or_one_line(megabytes):
    limit = (need_program("prlimit"), f"--as={megabytes << 20}")
    result = bpfflame("-f", "--", build("spin.c"), 500, prefix=limit, code=None)
    if result.returncode == 0:
        assert Folded(result.stdout).count("main;a;b") > 5
    else:
        assert result.returncode == 1 and not result.stdout
        assert len(result.stderr.splitlines()) == 1, result.stderr


def kernel_objects(pid):
    """The BPF programs, maps and links that a process holds, as bpftool names them."""
    text = subprocess.run(f"cat /proc/{pid}/fdinfo/*", shell=True, capture_output=True, text=True)
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", text.stdout, re.M))


@pytest.mark.parametrize("flags", [[], ["--wall"], ["-e", "syscalls:sys_enter_getppid"]])
def test_nothing_is_left_after_kill_9(processes, tmp_path, flags):
    bpftool = need_program("bpftool")
    target = processes.start("sleep", 100)
    profiler = start_sampling(processes, *flags, "-p", target.pid, "-o", tmp_path / "out.svg")
    held = kernel_objects(profiler.pid)
    assert {kind for kind, _ in held} == {"prog", "map", "link"}
    profiler.kill()
    profiler.wait()

    def exists(kind, number):
        shown = subprocess.run([bpftool, kind, "show", "id", number], capture_output=True)
        return shown.returncode == 0

    # An open perf event would keep its program alive.
    wait_until(lambda: not any(exists(*found) for found in held))
    assert not list(tmp_path.iterdir())
