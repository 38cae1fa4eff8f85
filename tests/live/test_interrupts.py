"""Ctrl-C in a run that cannot end: a server never answers, or a file or pipe blocks."""

import fcntl
import os
import select
import signal
import socket
import time
from pathlib import Path

import pytest
from support.product import Folded
from support.scenes import FOREVER_MS, start_profiler, wait_until
from support.symbols import build_id, debuginfod_environment, split_debug
from support.terminal import terminal  # noqa: F401
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")


@pytest.fixture
def app(tmp_path):
    return split_debug(build("inlined.c", "-g"), tmp_path / "app", tmp_path / "withheld/app.debug")


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        yield server


@pytest.fixture
def environment(silent, tmp_path):
    return debuginfod_environment(tmp_path / "client", silent.getsockname()[1])


def interrupt_until_it_ends(process):
    wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None, 30)
    output, errors = process.communicate(timeout=30)
    assert process.returncode == 0, errors
    return output


@pytest.fixture
def unread_pipe(tmp_path):
    """The reading end of tmp_path/pipe.svg, which is too small for a graph."""
    os.mkfifo(tmp_path / "pipe.svg")
    with open(os.open(tmp_path / "pipe.svg", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        yield reader


def is_running(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_a_second_ctrl_c_writes_the_profile_without_debuginfod(app, silent, environment, processes):
    profiler = start_profiler(processes, "-f", "-U", "--debuginfod", "-p",
                              processes.start(app, FOREVER_MS).pid, env=environment)
    with silent.accept()[0]:
        assert Folded(interrupt_until_it_ends(profiler)).share("[app];[app]") > 90


def test_a_double_press_keeps_the_profile(app, silent, environment, processes):
    profiler = start_profiler(processes, "-f", "-U", "--debuginfod", "-p",
                              processes.start(app, FOREVER_MS).pid, env=environment)
    with silent.accept()[0], silent:
        for _ in range(2):
            profiler.send_signal(signal.SIGINT)
            time.sleep(0.1)
    output, errors = profiler.communicate(timeout=60)
    assert profiler.returncode == 0, errors
    assert Folded(output).share("[app];[app]") > 90


def test_a_second_ctrl_c_ends_the_agent(app, silent, environment, processes, tmp_path):
    agent = start_profiler(processes, "agent", "--dir", tmp_path / "store", "--interval", "200ms",
                           "--debuginfod", "-p", processes.start(app, FOREVER_MS).pid,
                           env=environment)
    with silent.accept()[0]:
        interrupt_until_it_ends(agent)


def test_no_number_of_signals_costs_a_script_its_profile(app, unread_pipe, processes, tmp_path):
    profiler = start_profiler(processes, "-o", tmp_path / "pipe.svg", "-d", 0.3, "-p",
                              processes.start(app, FOREVER_MS).pid)
    wait_until(lambda: select.select([unread_pipe], [], [], 0)[0])
    for _ in range(9):
        profiler.send_signal(signal.SIGINT)
        time.sleep(0.5)
    os.set_blocking(unread_pipe.fileno(), True)
    assert unread_pipe.read().endswith(b"</svg>\n")
    assert profiler.wait(timeout=30) == 0


@pytest.mark.parametrize("words", [("record", "-o", "old.svg"), ("top",)])
def test_on_a_terminal_ctrl_c_quits_a_stuck_run(words, app, terminal, tmp_path):  # noqa: F811
    # Opening this waits for ever, as on a file server that is down.
    cached = tmp_path / "cache" / build_id(app) / "debuginfo"
    cached.parent.mkdir(parents=True)
    os.mkfifo(cached)
    (tmp_path / "old.svg").write_text("old")
    terminal.start(*words, "--debuginfod", "--", "sh", "-c",
                   f"trap '' INT; echo $$ >pid; exec {app} {FOREVER_MS}", size=(200, 24),
                   env=[f"DEBUGINFOD_URLS=file://{tmp_path}/none",
                        f"DEBUGINFOD_CACHE_PATH={tmp_path}/cache"])
    wait_until((tmp_path / "cache" / "cache_clean_interval_s").exists)
    terminal.press("C-c").expect("another Ctrl-C goes on without debuginfod")
    terminal.press("C-c").expect("another Ctrl-C quits")
    assert terminal.press("C-c").restored_exit_code() == 1
    terminal.expect("interrupted again")
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())))
    assert (tmp_path / "old.svg").read_text() == "old"
