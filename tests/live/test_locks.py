"""--locks: time waiting for a lock goes to the stack that held it."""

import os
import re
import signal
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from support.needs import need_program
from support.product import Folded, bpfflame, has_run, record
from support.pythons import start_script
from support.scenes import wait_until
from support.workloads import SOURCES, build

pytestmark = pytest.mark.usefixtures("live")

STUCK = "from threading import Lock; l = Lock(); l.acquire(); print('ready'); l.acquire(timeout=99)"
HELD_IN_EXIT = """
import threading, time
guard = threading.Condition()
class Commit:
    def __enter__(self): pass
    def __exit__(self, *_):
        with guard:
            threading.Thread(target=guard.acquire).start()
            time.sleep(0.2)
with Commit(): pass
"""


def locks(*command):
    # On a busy machine, a woken thread that cannot get a CPU keeps the queue behind it waiting.
    return record("--locks", "--", "nice", "-n", "-20", *command)


def scene(*args):
    return locks(build("locks.c"), *args)


def held_by(run):
    return lambda frames: "[released by]" in frames and has_run(
        frames[frames.index("[released by]"):], run)


@pytest.fixture(scope="module")
def convoy():
    return scene("convoy", 70)


def test_a_convoy_goes_to_the_slow_holder_and_not_to_the_queue(convoy):
    assert convoy.share(held_by("slow_update")) > 90
    assert convoy.share("[lock ledger_lock];[released by];locks") > 90
    assert convoy.share("quick_read") > 90
    assert convoy.share("[truncated]") == 0 and convoy.share("[lost]") == 0


def test_the_time_is_what_the_waiters_measured(convoy):
    # Theirs also has the wait for a CPU after each release.
    measured = int(re.search(r"^waited (\d+)$", convoy.stderr, re.M)[1])
    counted = convoy.count(lambda frames: "quick_read" in frames[:frames.index("__schedule_[k]")])
    assert 0.7 * measured < counted <= measured


def test_conditions_and_joins_are_left_out(convoy):
    assert convoy.share("wait_for_work") < 1 and convoy.share("main") < 1
    assert "of waiting on conditions" in convoy.stderr
    assert convoy.stats["taken"] == convoy.stats["counted"]


def test_the_summary_has_a_row_for_the_lock(convoy):
    row = re.search(r"^ledger_lock +\d+ +[\d.]+ s +([\d,]+) +([\d.]+) ms  slow_update \((\d+)%\)$",
                    convoy.stderr, re.M)
    assert row, convoy.stderr
    assert int(row[1].replace(",", "")) > 100 and float(row[2]) >= 19 and int(row[3]) >= 90


def test_a_stripped_holder_goes_by_its_programs_name():
    stderr = locks(build("locks.c", "-s"), "convoy", 10).stderr
    assert re.search(r"^0x[0-9a-f]+ .*  locks \(\d+%\)$", stderr, re.M), stderr


def test_folded_text_keeps_both_sides_apart():
    text = "p;main;run (a.py);lock;[lock x];[released by];main;unlock 5\n"
    chosen = Folded(bpfflame("collapse", "--frames", "app", input=text).stdout)
    assert chosen.count("run (a.py);[lock x];[released by];main;unlock") == 5


def test_a_read_write_lock():
    profile = scene("rwlock", 40)
    assert profile.share(held_by("slow_write"), of="[lock table_lock]") > 90
    assert profile.share("[lock table_lock]") > 95


def test_a_lock_on_the_heap_goes_by_its_address():
    assert re.search(r";\[lock 0x[0-9a-f]+\];\[released by\];", scene("heap", 10).text)


def test_a_holder_in_another_process():
    profile = scene("shared", 40)
    assert profile.share(held_by("holder")) > 90 and profile.share(held_by("slow_update")) > 90


def test_a_wait_that_gives_up_has_no_holder():
    profile = scene("timeout")
    assert profile.count("[lock ledger_lock];[timed out]") == pytest.approx(1_000_000, rel=0.2)


def test_a_mutex_that_is_never_regained_after_a_timed_wait_shows():
    profile = scene("mailbox")
    assert profile.count("[not woken]") > 250_000 and profile.share("poll_mailbox") > 95, profile


def test_the_top_holder_is_a_programs_own_exit_method_and_not_a_wrapper_of_the_library():
    stderr = locks(sys.executable, "-c", HELD_IN_EXIT).stderr
    assert re.search(r"^0x[0-9a-f]+ .*  Commit\.__exit__ \(<string>\)", stderr, re.M), stderr


def test_a_deadlock_names_both_locks(processes):
    target = processes.start(build("locks.c"), "deadlock", stdout=subprocess.PIPE)
    assert target.stdout.readline() == b"ready\n"
    profile = record("--locks", "-p", target.pid, "-d", 1.2)
    assert profile.share("[lock other_lock];[not woken]", of="deadlock") > 90
    assert profile.share("[lock ledger_lock];[not woken]", of="lock_in_reverse") > 90
    assert profile.total > 2_000_000


def test_a_timed_wait_is_seen_after_its_process_was_stopped(processes):
    target = start_script(processes, sys.executable, "-uc", STUCK)
    wait_until(lambda: "futex" in Path(f"/proc/{target.pid}/wchan").read_text())
    target.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, target.pid, os.WSTOPPED)
    target.send_signal(signal.SIGCONT)
    assert record("--locks", "-p", target.pid, "-d", 0.5).count("[not woken]") > 250_000


def test_a_long_queue_does_not_take_the_blame():
    profile = scene("crowd", 50)
    held = int(re.search(r"^held (\d+)$", profile.stderr, re.M)[1])
    assert profile.share(held_by("slow_update"), of="[lock ledger_lock]") > 0.8 * held


@pytest.mark.parametrize("kind, holder", [("gil", "hog_the_gil"), ("lock", "hold_the_lock")])
def test_python(kind, holder):
    profile = locks(sys.executable, SOURCES / "locks.py", kind, 3)
    assert profile.total > 1_000_000
    assert profile.share(held_by(f"{holder} (locks.py)"), of="serve (locks.py)") > 90
    assert profile.share("stay_idle (locks.py)") < 2
    assert profile.share("serve (locks.py)", of="_worker (thread.py)") > 95, "the idle pool"
    assert not re.search(r"\d (h|min) ", profile.stderr), "no wait was that long"


def test_two_holders_of_the_gil_get_their_shares_and_its_waiters_none():
    profile = locks(sys.executable, SOURCES / "gil_shares.py", 1.5)

    def serve_waits(frames):
        return any(name == "serve (gil_shares.py)"
                   for name in takewhile(lambda name: not name.startswith("[lock "), frames))

    def share(holder):
        return profile.share(held_by(f"{holder} (gil_shares.py)"), of=serve_waits)

    assert share("hold_long") == pytest.approx(75, abs=10), profile
    assert share("hold_short") == pytest.approx(25, abs=10), profile
    assert share("serve") < 5 and profile.share("[timed out]") < 3, profile


def test_a_java_monitor_goes_to_the_slow_holder_and_not_to_the_queue(tmp_path):
    subprocess.run([need_program("javac"), "-d", tmp_path, SOURCES / "Locks.java"], check=True)
    profile = record("--locks", "--group-by", "thread", "--", "nice", "-n", "-20",
                     need_program("java"), "-cp", tmp_path, "Locks", 3, 100)
    assert profile.count("[lock monitor]") > 3_000_000
    assert profile.share(lambda frames: any(frame.startswith("updater/") for frame in frames[1:]),
                         of="[lock monitor]") > 90


def test_cpp_locks_are_named_and_idle_latches_and_openmp_threads_are_left_out():
    profile = locks(build("locks.cpp", "-std=c++20", "-fopenmp", compiler="g++"))
    assert profile.share("[lock bank::ledger]") + profile.share("[lock bank::rates]") > 95
    for lock in ("[lock bank::ledger]", "[lock bank::rates]"):
        # The updater itself waits, and rightly so, whenever a reader is preempted in the lock.
        def reader_waits(frames):
            return lock in frames and "slow_update" not in frames[:frames.index(lock)]

        assert profile.share(held_by("slow_update"), of=reader_waits) > 90


def test_a_rust_mutex(tmp_path):
    subprocess.run([need_program("rustc"), "-O", SOURCES / "locks.rs", "-o", tmp_path / "locks"],
                   check=True)
    profile = locks(tmp_path / "locks")
    assert profile.share(held_by("locks::slow_update")) > 90
    assert profile.share("[lock locks::LEDGER]") > 95


@pytest.mark.parametrize("flags, message", [
    (["--off-cpu"], "choose one of"),
    (["--wakers"], "--wakers needs --off-cpu"),
    (["-F", "99"], "counts every wait"),
    (["--min-block", "1ms"], "--min-block needs"),
    (["--kernel-only"], "leave out --kernel-only"),
])
def test_flags_that_cannot_apply_are_refused(flags, message):
    assert message in bpfflame("--locks", *flags, "--", "true", code=2).stderr
