from pathlib import Path

import pytest
from support.counting import stat
from support.product import bpfflame
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")


def listed(*pattern):
    return dict(line.split()[:2] for line in bpfflame("list", *pattern).stdout.splitlines())


def test_every_listed_counter_opens_and_every_default_that_opens_is_listed():
    events = listed()
    counters = [name for name in events if events[name] in ("hardware", "cache", "software")]
    assert {"cpu-clock", "page-faults"} <= set(counters)
    rows = stat("-e", ",".join(counters), "true")["counters"]
    assert [row["event"] for row in rows if row["status"] == "not supported"] == []
    for row in stat("--detailed", "true")["counters"]:
        assert (row["event"] in events) == (row["status"] != "not supported")


def test_a_pattern_is_a_glob_a_word_an_alias_or_a_family():
    assert list(listed("sched:sched_sw?tch")) == ["sched:sched_switch"]
    assert {"page-faults", "minor-faults"} <= set(listed("FAULTS"))
    assert "cpu-migrations" in listed("migrations")
    assert set(listed("software").values()) >= {"software"} and "cpu-clock" in listed("software")
    assert "no event here matches" in bpfflame("list", "no-such-*", code=1).stderr


def test_the_functions_of_a_file_are_listed_as_probes():
    prefix = f"uprobe:{build('events.c')}:"
    assert list(listed(prefix + "ask_*")) == [prefix + "ask_parent", prefix + "ask_user"]
    assert "uprobe:libc:malloc" in listed("uprobe:libc:*alloc")


def test_tracepoints_are_listed_without_a_mount_and_leave_none():
    script = 'umount -q /sys/kernel/tracing; umount -qR /sys/kernel/debug; "$@"; cat /proc/mounts'
    before = Path("/proc/mounts").read_text().count(" tracefs ")
    output = bpfflame("list", "sched:*", prefix=["unshare", "-m", "sh", "-c", script, "sh"]).stdout
    assert "sched:sched_switch" in output and " tracefs " not in output
    assert Path("/proc/mounts").read_text().count(" tracefs ") == before


@pytest.mark.parametrize("typed, nearest", [
    ("page-fault", "page-faults"),
    ("task_clock:u", "task-clock"),
    ("sched_switch", "sched:sched_switch"),
    ("kernel:sched_swich", "sched:sched_switch"),
    ("uprobe:libc:maloc", "uprobe:libc:malloc"),
])
def test_an_unknown_event_names_the_nearest(typed, nearest):
    assert f"the nearest here is {nearest};" in bpfflame("stat", "-e", typed, "true", code=1).stderr
