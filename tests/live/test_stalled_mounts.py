"""A file system that hangs, is slow, or lets only its user in, spoils nothing but its own files."""

import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from support import nodes
from support.agents import Agent, wait_for
from support.needs import need
from support.product import BINARY, Folded, bpfflame, record
from support.pythons import STEADY, SYSTEM, python_frames, start_script
from support.stored import total
from support.symbols import shell, split_debug
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

NOBODY = 65534
# Far longer than any deadline, even on a busy machine, and shorter than the mount's life.
PATIENCE = 45


class Mount:
    """Start it before whatever uses it: it is then ended first, which frees all who wait for it."""

    def __init__(self, processes, folder, read_ms=0, user=0):
        need(Path("/dev/fuse").exists(), "/dev/fuse")
        need(Path("/usr/include/fuse3").exists(), "libfuse3-dev: run tools/bootstrap test")
        self.processes, self.hang_file = processes, folder / "hang"
        self.source, self.folder = folder / "source", folder / "mounted"
        for path in self.source, self.folder:
            path.mkdir()
        shutil.copy(build("names_exec.c", "-DHOT=on_mount"), self.source / "remote")
        self.program = self.folder / "remote"
        server = processes.start(build("stalling_fs.c", "-D_GNU_SOURCE", "-lfuse3"),
                                 self.source, self.folder, self.hang_file, read_ms, user,
                                 stdout=subprocess.PIPE)
        assert server.stdout.readline() == b"mounted\n"
        self.enter = ["nsenter", "-m", "-t", str(server.pid)]

    def start(self, *command, **options):
        """Returns once the program has used some CPU time, and so needs the mount no more."""
        process = self.processes.start(*self.enter, *command, **options)
        stat = Path(f"/proc/{process.pid}/stat")
        wait_for(lambda: int(stat.read_text().split()[13]) > 5)
        return process

    def hang(self):
        self.hang_file.touch()

    def recover(self):
        self.hang_file.unlink()


def wait_for_cpu_time(pid, ticks):
    stat = Path(f"/proc/{pid}/stat")
    start = int(stat.read_text().split()[13])
    wait_for(lambda: int(stat.read_text().split()[13]) > start + ticks)


def start_both(mount, processes):
    """A program on the mount and one that is not, as -p takes them."""
    remote, local = mount.start(mount.program, 120000), processes.start(build("spin.c"), 120000)
    return f"{remote.pid},{local.pid}"


def assert_local_program_is_whole(folded):
    assert folded.count("spin") > 20, folded
    assert folded.share("main;a;b", of="spin") > 97, folded
    assert folded.share("[truncated]", of="spin") < 1, folded


@pytest.mark.parametrize("unwind", ["auto", "fp"])
def test_a_hung_mount_neither_holds_up_the_run_nor_spoils_other_programs(
        tmp_path, processes, unwind):
    mount = Mount(processes, tmp_path)
    pids = start_both(mount, processes)
    mount.hang()
    folded = record("-F", 499, "-d", 2, "-p", pids, "--unwind", unwind, timeout=PATIENCE)
    assert folded.share("b", of="spin") > 97, folded
    if unwind == "auto":
        assert_local_program_is_whole(folded)
        assert folded.stats["outcomes"]["tables_late"] > 20
    assert folded.share("[remote]", of="remote") > 90, folded
    assert f"{mount.program} did not answer" in folded.stderr
    assert "unwind tables" not in folded.stderr
    assert folded.stats["lost"] == 0 and folded.stats["taken"] == folded.total


def test_sigterm_ends_a_run_whose_mount_hangs_after_its_files_were_opened(tmp_path, processes):
    mount = Mount(processes, tmp_path)
    pids = start_both(mount, processes)
    profiler = processes.start(BINARY, "-f", "-F", 499, "-p", pids, stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE, text=True)
    children = Path(f"/proc/{profiler.pid}/task")
    wait_for(lambda: any(path.read_text() for path in children.glob("*/children")))
    wait_for_cpu_time(pids.split(",")[1], ticks=30)
    mount.hang()
    profiler.send_signal(signal.SIGTERM)
    # This needs the end of both pipes too, which a stuck helper must not hold.
    folded = Folded(*profiler.communicate(timeout=PATIENCE))
    assert profiler.returncode == 0, folded.stderr
    assert_local_program_is_whole(folded)


def test_the_agent_keeps_writing_and_the_names_come_once_the_mount_is_back(tmp_path, processes):
    mount = Mount(processes, tmp_path)
    pids = start_both(mount, processes)
    mount.hang()
    agent = Agent(processes, tmp_path, "-p", pids)
    agent.wait_for(lambda: f"{mount.program} did not answer" in agent.log)
    agent.wait_for_files(5)
    assert total(agent.profiles(), frame="a") and not total(agent.profiles(), frame="on_mount")
    mount.recover()
    agent.wait_for(lambda: total(agent.profiles(), frame="on_mount"))
    mount.hang()
    agent.wait_for_files(5)
    agent.stop()


def test_a_slow_mount_truncates_nobody_else(tmp_path, processes):
    mount = Mount(processes, tmp_path, read_ms=150)
    script = '"$1" 300 & for i in $(seq 40); do "$2" 20; done; wait'
    folded = record("-F", 999, "--ring-size", "256K", "--", *mount.enter,
                    *shell(script, mount.program, build("spin.c"))[1:], timeout=PATIENCE)
    assert folded.count("main;a;b") > 600, folded
    assert folded.share("[truncated]", of="b") < 1, folded
    assert folded.share("on_mount", of="remote") > 90, folded


MAP_AS_CODE = """
import mmap, sys, time
files = [open(path, "rb") for path in sys.argv[1:]]
code = [mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC) for file in files]
time.sleep(100)
"""


def test_interpreters_on_a_slow_mount_cost_other_scripts_no_frames(tmp_path, processes):
    mount = Mount(processes, tmp_path, read_ms=700)
    shutil.copy(SYSTEM.path, mount.source / "python")
    # The mount shows each link as a file of its own, and probing them all takes most of a minute.
    for number in range(20):
        os.link(mount.source / "python", mount.source / f"python{number}")
    script = '"$1" -S -c "$2" $3 & sleep 3; for i in 1 2 3 4; do "$1" -S "$4" 0.1; done; kill $!'
    files = " ".join(f"{mount.folder}/python{number}" for number in range(20))
    command = shell(script, SYSTEM.path, MAP_AS_CODE, files, STEADY)
    folded = record("-F", 499, "--", *mount.enter, *command[1:], timeout=PATIENCE)
    assert folded.share(python_frames, of="PyEval_EvalCode") > 95, folded


@pytest.mark.parametrize("ending", ["duration", "signal"])
def test_naming_gives_up_on_a_slow_mount_when_the_run_is_to_end(tmp_path, processes, ending):
    mount = Mount(processes, tmp_path, read_ms=500)
    padding, program, stripped = (tmp_path / name for name in ("padding", "program", "stripped"))
    padding.write_bytes(os.urandom(16 << 20))
    # With no build ID, all of the debug file is read for its checksum. That takes 30 s or more.
    subprocess.run(["objcopy", f"--add-section=.debug_padding={padding}",
                    build("spin.c", "-g", "-Wl,--build-id=none"), program], check=True)
    split_debug(program, stripped, mount.source / "stripped.debug", link=True)
    pid = processes.start(stripped, 120000).pid
    stop = ["timeout", "--preserve-status", 4] if ending == "signal" else []
    folded = record("-p", pid, "--debug-dir", mount.folder, *([] if stop else ["-d", 2]),
                    prefix=[*mount.enter, *stop], timeout=PATIENCE)
    assert folded.count("[stripped]") and f"did not answer, so {stripped} may" in folded.stderr


def test_a_debug_file_on_a_hung_mount_does_not_hold_up_naming(tmp_path, processes):
    mount = Mount(processes, tmp_path)
    stripped = tmp_path / "stripped"
    split_debug(build("spin.c", "-g"), stripped, mount.source / "stripped.debug", link=True)
    arguments = ["--debug-dir", mount.folder, "--", stripped, 200]
    assert record(*arguments, prefix=mount.enter).count("main;a;b")
    mount.hang()
    folded = record(*arguments, prefix=mount.enter, timeout=PATIENCE)
    assert folded.count("[stripped]") and f"did not answer, so {stripped} may" in folded.stderr


@pytest.mark.parametrize("started", ["before", "during"])
def test_a_program_on_a_users_private_mount_is_whole_and_named(tmp_path, processes, started):
    mount = Mount(processes, tmp_path, user=NOBODY)
    assert subprocess.run([*mount.enter, "cat", mount.program], capture_output=True).returncode
    # The user cannot pass through the test's folders, so it starts in the one that has the mount.
    os.chmod(tmp_path, 0o755)
    command = [f"--wdns={tmp_path}", "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}",
               "--clear-groups", "sh", "-c", 'exec mounted/remote "$0"']
    if started == "before":
        folded = record("-F", 499, "-d", 1, "-p", mount.start(*command, 120000).pid)
    else:
        folded = record("-F", 499, "--", *mount.enter, *command, 500)
    assert folded.share("main;on_mount", of="remote") > 90, folded
    assert folded.share("[truncated]", of="on_mount") < 2, folded


def test_code_without_tables_on_a_slow_mount_is_read_by_workers(tmp_path, processes):
    """Each step lies in a block of its own, which takes a slow read. Others must not wait."""
    mount = Mount(processes, tmp_path, read_ms=20)
    shutil.copy(build("far_steps.c", "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer"),
                mount.source / "steps")
    remote = mount.start(mount.folder / "steps", 120000)
    local = processes.start(build("spin.c"), 120000)
    # The ring outlasts a virtual machine's stall of 100 ms, but not the 2.5 s that the reads take.
    folded = record("-F", 199, "-d", 3, "--unwind", "copy", "--ring-size", "512K",
                    "-p", f"{remote.pid},{local.pid}", timeout=PATIENCE)
    assert_local_program_is_whole(folded)
    assert folded.share("main;run_steps", of="steps") > 90, folded


def test_a_node_whose_memory_stops_answering_costs_another_no_names(tmp_path, processes):
    """The agent does not drain meanwhile, so nothing but the stall itself can be noticed."""
    node = [*nodes.SYSTEM.command, nodes.SCENES, 0.1, "ready"]
    # Its samples in prologues get new IDs several times a second.
    stuck = start_script(processes, *node, "callsForever")
    other = start_script(processes, *node, "forever")
    other.send_signal(signal.SIGSTOP)
    agent = processes.start(
        BINARY, "agent", "-v", "--dir", tmp_path / "store", "--interval", "10m", "-F", 499,
        "--max-overhead", 50, "-p", f"{stuck.pid},{other.pid}", stderr=subprocess.PIPE, text=True,
        env={**os.environ, "LD_PRELOAD": build("stalled_reads.c", "-shared", "-fPIC"),
             "HUNG_PID": str(stuck.pid), "HANG_FILE": tmp_path / "hang"})
    watchdog = threading.Timer(PATIENCE, agent.kill)
    watchdog.start()
    next(line for line in agent.stderr if "Node" in line)
    wait_for_cpu_time(stuck.pid, ticks=30)
    (tmp_path / "hang").touch()
    next(line for line in agent.stderr if "did not answer" in line)
    watchdog.cancel()
    other.send_signal(signal.SIGCONT)
    wait_for_cpu_time(other.pid, ticks=50)
    agent.terminate()
    errors = agent.communicate(timeout=PATIENCE)[1]
    folded = Folded(bpfflame("render", "-f", tmp_path / "store").stdout)

    assert agent.returncode == 0, errors
    assert folded.count(nodes.exactly("steady;outer;middle;leaf")) > 150, folded
