"""Ways to set workloads up around a profiler."""

import os
import shutil
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from .needs import need
from .product import BINARY
from .workloads import build

FOREVER_MS = 120_000
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def spin_copy(folder):
    """A copy of spin under a name that no other process has."""
    return Path(shutil.copy(build("spin.c"), folder / f"spin{uuid.uuid4().hex[:10]}"))


def for_a_while(ms=250):
    """Sets a run's length by CPU time, so that others get their turn on a busy machine too."""
    return ("--", build("spin.c"), ms)


def roots(profile):
    return {frames[0] for frames in profile.stacks}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def wait_for_name(pid, name):
    wait_until(lambda: Path(f"/proc/{pid}/comm").read_text() == name + "\n")


def start_profiler(processes, *args, **options):
    words = (BINARY, *args)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return processes.start(*words, **(streams | options))


def cgroup2_root():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    folders = [Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"]
    need(folders and os.access(folders[0], os.W_OK), "a writable cgroup v2 hierarchy")
    return folders[0]


@contextmanager
def own_cgroup():
    """A new cgroup. Afterwards, its processes are ended and it is removed with its children."""
    top = cgroup2_root() / f"bpfflame-test-{uuid.uuid4().hex[:10]}"
    top.mkdir()
    try:
        yield top
    finally:
        (top / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (top / "cgroup.events").read_text())
        for folder, _, _ in os.walk(top, topdown=False):
            os.rmdir(folder)


def in_cgroup(cgroup, *command):
    """A command line that makes the cgroup if need be, and runs `command` in it."""
    script = 'mkdir -p "$0" && echo $$ >"$0/cgroup.procs" && exec "$@"'
    return ("sh", "-c", script, cgroup, *command)
