"""--off-cpu --wakers: each wait is followed by the stack that ended it."""

import glob
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.needs import need
from support.product import bpfflame, has_run, record
from support.pythons import SYSTEM, calling
from support.scenes import wait_until
from support.workloads import SOURCES, build

pytestmark = pytest.mark.usefixtures("live")


def wakers(*args, **options):
    return record("--off-cpu", "--wakers", *args, **options)


def split(frames):
    """The waiter's frames, and the waker's."""
    at = frames.index("[woken by]") if "[woken by]" in frames else len(frames)
    return frames[:at], frames[at + 1:]


def waiting_in(run):
    return lambda frames: has_run(split(frames)[0], run)


def woken_from(run):
    return lambda frames: has_run(split(frames)[1], run)


def naps_ended_by_timers(*flags):
    """Some kernels run no BPF program on top of certain tasks, so the scene keeps others away."""
    profile = wakers(*flags, "--", build("locks.c"), "naps", 60)
    assert profile.share("[woken by];[timer]", of=waiting_in("nap")) > 95
    assert profile.count("[woken by];[timer]") > 0.95 * 60 * 5000
    assert profile.count(woken_from("bystander")) == 0
    return profile


def test_a_wait_goes_to_the_stack_that_ended_it():
    piped = wakers("--", build("locks.c"), "pipe", 40)
    assert piped.count(waiting_in("await_reply")) > 35 * 20_000
    assert piped.share(woken_from("send_reply"), of=waiting_in("await_reply")) > 90
    assert piped.share("[woken by];locks;_start", of=waiting_in("await_reply")) > 90
    assert piped.share("[truncated]") == 0
    assert not any("bpf_" in frame for frames in piped.stacks for frame in frames)


def test_a_timer_does_not_blame_the_task_that_it_interrupted():
    assert "hrtimer_wakeup_[k]" in naps_ended_by_timers().text


def test_user_only_still_tells_a_timer_from_a_task():
    assert "_[k]" not in naps_ended_by_timers("--user-only").text


def test_a_local_packet_is_its_senders_doing():
    profile = wakers("--", build("locks.c"), "tcp", 40)
    assert profile.share(woken_from("send_reply"), of=waiting_in("await_reply")) > 80


def test_a_wait_across_many_drains_goes_whole_to_its_waker():
    profile = wakers("--", build("locks.c"), "late")
    assert profile.stats["drains"] >= 3
    assert profile.count(woken_from("send_reply")) == pytest.approx(2_500_000, rel=0.1)
    assert profile.count("[not woken]") == 0


def test_a_long_sleeper_keeps_its_names_while_thousands_of_others_come_and_go():
    profile = wakers("--", SYSTEM.path, SOURCES / "long_sleeper.py")
    assert len(set(re.findall(r"nap_\d+", profile.text))) > 10_000, profile.stderr
    assert profile.count(calling("long_sleeper")) > 2_500_000, profile.stderr


def test_a_deadlock_is_not_woken(processes):
    target = processes.start(build("locks.c"), "deadlock", stdout=subprocess.PIPE)
    assert target.stdout.readline() == b"ready\n"
    profile = wakers("-p", target.pid, "-d", 1.2)
    for function in ("deadlock", "lock_in_reverse"):
        assert profile.count(function) > 1_000_000
        assert profile.share("[not woken]", of=function) > 90


def test_a_waker_outside_the_target_gives_its_name_and_kernel_stack(processes):
    writer = processes.start("sh", "-c", "while echo; do sleep 0.05; done", stdout=subprocess.PIPE)
    reader = processes.start("cat", stdin=writer.stdout, stdout=subprocess.DEVNULL)
    profile = wakers("-p", reader.pid, "-d", 1.5)
    assert profile.share("[woken by];sh", of="[woken by]") > 90
    for waker in (split(frames)[1] for frames in profile.stacks if "sh" in frames):
        assert len(waker) > 3 and all(frame.endswith(("_[k]", "_[i]")) for frame in waker[1:])


def test_a_postgresql_row_lock_is_woken_by_the_commit(processes):
    programs = sorted(glob.glob("/usr/lib/postgresql/*/bin"))
    need(programs, "PostgreSQL")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        Path(folder, "hold.sql").write_text(
            "BEGIN; UPDATE t SET n = n + 1; SELECT pg_sleep(0.03); COMMIT;".replace("; ", ";\n"))
        script = f"""
            export PATH={programs[-1]}:$PATH PGHOST={folder} PGDATA={folder}/data
            initdb -N >/dev/null
            postgres -k {folder} -h '' -c fsync=off 2>/dev/null &
            until psql -qc 'CREATE TABLE t AS SELECT 0 n' postgres 2>/dev/null; do sleep 0.2; done
            pgbench -n -c 2 -T 60 -f hold.sql postgres & touch ready; wait"""
        server = processes.start("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups",
                                 "sh", "-c", script, cwd=folder)
        wait_until(Path(folder, "ready").exists, 120)
        profile = wakers("-p", server.pid, "--follow-children", "-d", 3)
        pid_file = Path(folder, "data/postmaster.pid")
        os.kill(int(pid_file.read_text().split()[0]), signal.SIGQUIT)
        wait_until(lambda: not pid_file.exists())
    row_lock = waiting_in("XactLockTableWait")
    assert profile.count(row_lock) > 1_000_000
    assert profile.share(woken_from("ProcReleaseLocks"), of=row_lock) > 90
    assert profile.share("[woken by];postgres", of=row_lock) > 90


def test_wakers_needs_off_cpu():
    assert "--wakers needs --off-cpu" in bpfflame("--wakers", "--", "true", code=2).stderr
