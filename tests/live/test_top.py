import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.counting import wait_for
from support.product import BINARY, Folded, bpfflame
from support.terminal import terminal  # noqa: F401
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

HOT_ROW = r"^. *(8\d|9\d|100)\.\d\d% +[\d.]+% +[\d,.]+( m?s)? +b +spin +spin$"


@pytest.fixture
def spin(processes):
    return processes.start(build("spin.c"), 600000)


@pytest.fixture
def top(terminal):  # noqa: F811
    return lambda *args: terminal.start("top", "--interval", "200ms", *args)


def test_the_hot_function_leads_to_its_callers_its_flame_and_a_saved_profile(top, spin, tmp_path):
    tui = top("-p", spin.pid)
    tui.expect(HOT_ROW)
    tui.expect(rf"pid {spin.pid} \(spin\)")
    tui.press("Enter").expect(r"100.00% .* from  a +spin.*\n>100.00% .* b  \(self")
    tui.press("f").expect(r"^>b\b.*\n\|a\b.*\n\|main")
    tui.resize(60, 30).expect(r"\A(.*\n){29} \? help")
    tui.press("w", "C-u", "now.folded", "Enter").expect("Saved now.folded")
    assert Folded((tmp_path / "now.folded").read_text()).share("main;a;b") > 90
    assert tui.press("q").restored_exit_code() == 0


def test_frames_user_leaves_the_kernel_out_of_the_tables():
    def table(*flags):
        return bpfflame("top", "-F", "999", "-n", "200", *flags, "--", "dd", "if=/dev/zero",
                        "of=/dev/null", "count=300000", "status=none").stdout
    assert "do_syscall_64" in table() or "el0_svc" in table()
    assert "read" in (user := table("--frames", "user")) and not re.search("syscall_64|el0_", user)


def test_a_pause_holds_the_screen_and_loses_no_samples(top, spin):
    def seconds():
        match = tui.expect(r" in ([\d.]+) (m?s) ")
        return float(match.group(1)) / (1000 if match.group(2) == "ms" else 1)

    tui = top("-p", spin.pid, "--cumulative")
    tui.expect(HOT_ROW)
    tui.press("p").expect("PAUSED")
    before, screen = seconds(), tui.screen()
    time.sleep(1.5)
    assert tui.screen() == screen
    tui.press("p").expect("q quit", absent="PAUSED")
    wait_for(lambda: seconds() > before + 1.2, tui.screen)
    assert tui.press("C-c").restored_exit_code() == 0


def test_old_samples_leave_the_window(top, spin):
    tui = top("-p", spin.pid, "--window", "1")
    tui.expect(HOT_ROW)
    spin.send_signal(signal.SIGSTOP)
    tui.expect("No samples")
    spin.send_signal(signal.SIGCONT)
    tui.expect(HOT_ROW)


def test_z_forgets_the_samples_so_far(top, spin):
    tui = top("-p", spin.pid, "--cumulative")
    tui.expect(HOT_ROW)
    spin.send_signal(signal.SIGSTOP)
    os.waitpid(spin.pid, os.WUNTRACED)
    tui.press("z").expect("No samples")


def test_a_commands_last_profile_stays_and_its_output_does_not_reach_the_screen(top):
    script = f"echo $((6*7))noise; {build('spin.c')} 400; exit 5"
    tui = top("--cumulative", "--", "sh", "-c", script)
    tui.expect("The target has exited")
    tui.expect(HOT_ROW)
    assert tui.press("q").restored_exit_code() == 5
    assert "42noise" not in tui.screen()


def test_quitting_ends_the_command(top, tmp_path):
    tui = top("--", "sh", "-c", f"echo $$ > pid; exec {build('spin.c')} 600000")
    tui.expect(HOT_ROW)
    assert tui.press("q").restored_exit_code() == 0
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_the_summary_is_left_on_the_restored_screen(top, spin):
    tui = top("-p", spin.pid, "--syscalls")
    tui.expect("clock_gettime")
    assert tui.press("q").restored_exit_code() == 0
    tui.expect(r"^clock_gettime +[\d,]+ ")


def test_piped_it_prints_plain_tables():
    output = bpfflame("top", "--interval", "200ms", "-n", 2, "--", build("spin.c"), 1000).stdout
    tables = [table.splitlines() for table in output.split("\n\n")]
    assert len(tables) >= 2 and "\x1b" not in output
    assert len(tables[-1]) == 4 and tables[-1][1].split()[-3:] == ["Process", "Module", "Function"]
    assert re.fullmatch(r" *(8\d|9\d|100)\.\d\d% .* spin +spin +b", tables[-1][2])


def test_it_ends_quietly_when_its_reader_leaves(spin, processes):
    top = processes.start(BINARY, "top", "-q", "--interval", "100ms", "-p", spin.pid,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    top.stdout.readline()
    top.stdout.close()
    assert top.wait(60) == 0 and top.stderr.read() == b""


def test_an_idle_target_gives_no_samples(processes):
    sleeper = processes.start("sleep", 600)
    wait_for(lambda: "(sleep) S" in Path(f"/proc/{sleeper.pid}/stat").read_text(), "its start")
    assert "no samples" in bpfflame("top", "-d", "200ms", "-p", sleeper.pid, code=3).stderr


def test_a_delay_adds_no_table(spin):
    tables = bpfflame("top", "-D", "100ms", "-d", 1, "-p", spin.pid).stdout

    assert tables.count("samples in") == 1, tables


def test_a_timed_run_ends_though_its_command_did_so_within_the_delay(top):
    assert top("-D", "1s", "-d", "200ms", "--", "sleep", "0.2").restored_exit_code() == 0
