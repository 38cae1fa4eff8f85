import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.counting import Counting, stat, values, wait_for
from support.needs import need, need_program
from support.product import BINARY, bpfflame
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

GETPPID = "syscalls:sys_enter_getppid"


def waiting(processes, mode, count, *prefix):
    """Starts the workload, and returns once it waits for its line."""
    process = processes.start(*prefix, build("events.c"), mode + "+", count, stdin=subprocess.PIPE)
    wait_for(lambda: "(events) S" in Path(f"/proc/{process.pid}/stat").read_text(), "its start")
    return process


def test_software_counters_agree_with_perf_stat(tmp_path):
    """perf measures bpfflame measuring, so both see the very same run of the workload."""
    theirs_file = tmp_path / "perf.csv"
    events = "task-clock,page-faults,context-switches"
    script = f"{build('spin.c')} 300; {build('events.c')} faults 20000; " \
        "for i in $(seq 600); do sleep 0.001; done"
    result = bpfflame("stat", "--json", "-e", events, "sh", "-c", script,
                      prefix=[need_program("perf"), "stat", "-x,", "-o", theirs_file, "-e", events])
    ours = values(json.loads(result.stdout))
    rows = [line.split(",") for line in theirs_file.read_text().splitlines() if "," in line]
    theirs = {row[2]: float(row[0]) * (1e6 if row[1] == "msec" else 1) for row in rows}
    assert ours["page-faults"] > 20000 and ours["task-clock"] > 290e6
    for event, value in ours.items():
        assert 0.95 * theirs[event] <= value <= theirs[event] * 1.001, event


def test_a_command_is_counted_exactly_with_its_threads_and_children():
    report = stat("-e", "syscalls:sys_enter_get[pu]*id", build("events.c"), "family", 1000)
    counts = values(report)
    assert (counts[GETPPID], counts["syscalls:sys_enter_getuid"]) == (2000, 1000)
    assert report["target"].endswith("family 1000") or report["target"].endswith("...")
    assert report["elapsed_ns"] > 0 and "user_ns" in report


@pytest.mark.parametrize("flags, expected", [
    (["-p"], 1000), (["--follow-children", "-p"], 2000), (["-t"], 0),
])
def test_new_threads_count_for_a_pid_and_new_children_only_on_request(processes, flags, expected):
    target = waiting(processes, "family", 1000)
    counting = Counting(processes, "-e", GETPPID, *flags, target.pid)
    target.communicate(b"\n")
    assert counting.totals() == {GETPPID: expected}


def test_children_that_already_run_are_followed(processes):
    shell = processes.start("sh", "-c", f"{build('events.c')} calls+ 700; true",
                            stdin=subprocess.PIPE)
    wait_for(Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text, "the child")
    counting = Counting(processes, "-e", "syscalls:sys_enter_getuid", "--follow-children",
                        "-p", shell.pid)
    shell.communicate(b"\n")
    assert counting.totals() == {"syscalls:sys_enter_getuid": 350}


def test_a_cpu_list_narrows_a_pid(processes):
    cpus = sorted(os.sched_getaffinity(0))
    need(len(cpus) > 1, "two CPUs")
    target = waiting(processes, "calls", 500, "taskset", "-c", cpus[0])
    runs = [Counting(processes, "-e", GETPPID, "-p", target.pid, "-C", cpu) for cpu in cpus[:2]]
    target.communicate(b"\n")
    assert [run.totals()[GETPPID] for run in runs] == [500, 0]


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [fields[1] for fields in mounts if fields[2] == "cgroup2"]
    need(roots and not any("perf_event" in fields[3] for fields in mounts),
         "the perf_event controller on cgroup v2")
    top = Path(tempfile.mkdtemp(prefix="bpfflame-stat-", dir=roots[0]))
    yield top
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


def test_a_cgroup_counts_once_with_later_children_and_without_siblings(cgroup, processes):
    for name in ("chosen", "chosen/early", "sibling"):
        (cgroup / name).mkdir()
    counting = Counting(processes, "-e", GETPPID, "-G", cgroup / "chosen/early",
                        "-G", cgroup / "chosen", "-G", cgroup / "chosen")
    (cgroup / "chosen/late").mkdir()
    for name, count in (("chosen/early", 100), ("chosen/late", 20), ("sibling", 3)):
        subprocess.run(["sh", "-c", f"echo $$ > {cgroup / name}/cgroup.procs; "
                        f"exec {build('events.c')} calls {count}"], check=True)
    assert counting.totals(interrupt=True) == {GETPPID: 120}


def test_the_whole_machine_has_a_clock_on_every_cpu():
    report = stat("-a", "-d", "300ms")
    cpus = values(report)["cpu-clock"] / report["elapsed_ns"]
    assert report["target"] == "whole machine"
    assert cpus == pytest.approx(os.cpu_count(), rel=0.35)


def test_a_probe_counts_for_a_thread_and_is_refused_where_it_would_be_inherited(processes):
    probe = f"uprobe:{build('events.c')}:tick"
    target = waiting(processes, "ticks", 321)
    assert "use -t" in bpfflame("stat", "-e", probe, "-p", target.pid, code=1).stderr
    counting = Counting(processes, "-e", probe, "-t", target.pid)
    target.communicate(b"\n")
    assert counting.totals() == {probe: 321}


def test_the_delay_skips_the_warm_up():
    script = f"{build('events.c')} calls 100; sleep 3; {build('events.c')} calls 10"
    counts = values(stat("-e", "syscalls:sys_enter_getuid", "-D", "1.5s", "sh", "-c", script))
    assert 5 <= counts["syscalls:sys_enter_getuid"] < 50


def test_the_commands_exit_code_and_output_pass_through(tmp_path):
    result = bpfflame("stat", "sh", "-c", "echo mine; exit 7", code=7)
    assert "mine" in result.stderr and "task-clock" in result.stdout
    assert ("not supported     cycles" in result.stdout) != ("GHz" in result.stdout)
    result = bpfflame("stat", "-o", tmp_path / "counts", "echo", "mine")
    assert result.stdout == "mine\n" and "page-faults" in (tmp_path / "counts").read_text()
    assert "cannot run" in bpfflame("stat", tmp_path / "absent", code=127).stderr


def test_a_duration_ends_the_command():
    assert stat("-d", "100ms", "sleep", "100")["elapsed_ns"] < 50e9


def test_without_privileges_user_mode_is_counted_and_says_so():
    need(Path("/proc/sys/kernel/perf_event_paranoid").read_text() == "2\n", "paranoid level 2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        command = [shutil.copy(BINARY, folder), "stat", "--json", "true"]
        result = subprocess.run(command, user=65534, capture_output=True, text=True, check=True)
    status = {row["event"]: row["status"] for row in json.loads(result.stdout)["counters"]}
    assert (status["page-faults:u"], status["context-switches"]) == ("counted", "not permitted")
    assert "user mode only" in result.stderr
