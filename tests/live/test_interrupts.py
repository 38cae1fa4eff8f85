"""Ctrl-C while naming waits for a debuginfod server that never answers."""

import signal
import socket
import time
from pathlib import Path

import pytest
from support.product import Folded
from support.scenes import FOREVER_MS, start_profiler, wait_until
from support.symbols import debuginfod_environment, split_debug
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
    assert process.returncode == 1
    assert "interrupted again" in process.communicate(timeout=30)[1]


def is_running(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_a_second_ctrl_c_ends_the_run_and_its_command(app, silent, environment, processes,
                                                      tmp_path):
    results = tmp_path / "results"
    results.mkdir()
    (results / "old.svg").write_text("old")
    profiler = start_profiler(
        processes, "-U", "--debuginfod", "-o", "old.svg", "-o", "new.html", "--", "sh", "-c",
        f"echo $$; exec {app} {FOREVER_MS}", env=environment, cwd=results)
    command = int(profiler.stdout.readline())
    with silent.accept()[0]:
        interrupt_until_it_ends(profiler)
    wait_until(lambda: not is_running(command))
    assert {path.name: path.read_text() for path in results.iterdir()} == {"old.svg": "old"}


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


def test_top_offers_the_way_out_and_restores_the_terminal(app, silent, environment, processes,
                                                          terminal):  # noqa: F811
    settings = [f"{name}={value}" for name, value in environment.items() if "DEBUGINFOD" in name]
    terminal.start("top", "--debuginfod", "-p", processes.start(app, FOREVER_MS).pid,
                   env=["no_proxy=*", *settings], size=(200, 24))
    with silent.accept()[0]:
        terminal.press("C-c").expect("another Ctrl-C quits")
        assert terminal.press("C-c").restored_exit_code() == 1
    terminal.expect("interrupted again")
