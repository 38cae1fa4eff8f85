"""`stat` and `list` with a PMU, with kprobes, and on an old kernel."""

import json

import pytest
from support.counting import values
from support.guests import in_guest

with_pmu = in_guest("6.1-arm64", workloads=["spin.c"], script="""
    attempt list bpfflame list
    attempt names bpfflame stat --json -e cycles,CPU_CYCLES,r11,cpu/event=0x11/,LLC-stores spin 300
    attempt modes bpfflame stat --json -e cycles,cycles:u,cycles:k spin 300
    many=cycles,cycles,cycles,cycles,cycles,cycles,cycles
    attempt crowded bpfflame stat --json -e task-clock,$many,$many spin 1500
    attempt table bpfflame stat spin 100
""")


@with_pmu
def test_every_way_to_name_the_cycle_counter_gives_the_same_count(guest):
    counts = values(json.loads(guest.attempt("names")[0]))
    assert counts.pop("LLC-stores") is None and counts["cycles"] > 1e8
    assert list(counts.values()) == pytest.approx([counts["cycles"]] * 4, rel=0.1)


@with_pmu
def test_user_and_kernel_cycles_add_up(guest):
    counts = values(json.loads(guest.attempt("modes")[0]))
    assert counts["cycles:u"] + counts["cycles:k"] == pytest.approx(counts["cycles"], rel=0.1)
    assert counts["cycles:u"] > counts["cycles:k"] > 0


@with_pmu
def test_multiplexed_counters_are_scaled(guest):
    """QEMU's cycle counter runs at 1 GHz, so the clock tells the true count."""
    clock, *counters = json.loads(guest.attempt("crowded")[0])["counters"]
    assert len(counters) == 14
    for counter in counters:
        assert counter["running_percent"] < 80 and counter["raw"] < 0.8 * counter["value"]
        assert counter["value"] == pytest.approx(clock["value"], rel=0.2)


@with_pmu
def test_the_list_holds_what_the_pmu_has_and_no_more(guest):
    names = [line.split()[0] for line in guest.attempt("list")[0].splitlines()]
    assert "cycles" in names and "LLC-stores" not in names
    assert any(name.endswith("/cpu_cycles/") for name in names)
    assert "GHz" in guest.attempt("table")[0]


@in_guest("5.10", "6.12", workloads=["events.c"], script="""
    attempt kprobe bpfflame stat --json -a -e kprobe:__x64_sys_getuid events calls 2000
    attempt typo bpfflame stat -a -e kprobe:vfs_raed true
    attempt list bpfflame list 'kprobe:vfs_rea*'
    sleep 60 &
    attempt pid bpfflame stat -p $! -d 10ms
    attempt children bpfflame stat -p $! --follow-children -d 10ms
    kill $!
""")
def test_kprobes_are_counted_and_an_old_kernel_refuses_what_it_cannot_do(guest):
    assert values(json.loads(guest.attempt("kprobe")[0])) == {"kprobe:__x64_sys_getuid": 1000}
    assert "the nearest here is kprobe:vfs_read;" in guest.attempt("typo", 1)[1]
    assert "kprobe:vfs_read " in guest.attempt("list")[0]
    assert "task-clock" in guest.attempt("children")[0]
    if guest.kernel == "5.10":
        assert "add --follow-children" in guest.attempt("pid", 1)[1]
    else:
        assert "task-clock" in guest.attempt("pid")[0]


@in_guest("6.1", workloads=["events.c"], own_boot=True, script="""
    for controller in cpu perf_event; do
        mkdir -p /v1/$controller; mount -t cgroup -o $controller none /v1/$controller
        mkdir /v1/$controller/job
        attempt $controller bpfflame stat --json -e syscalls:sys_enter_getuid \\
            -G /v1/$controller/job -- sh -c "
                events calls 40; echo \\$\\$ > /v1/$controller/job/tasks; exec events calls 600"
    done
""")
def test_on_cgroup_v1_only_the_perf_event_hierarchy_can_be_counted(guest):
    assert values(json.loads(guest.attempt("perf_event")[0])) == {"syscalls:sys_enter_getuid": 300}
    assert "lacks the perf_event controller" in guest.attempt("cpu", 1)[1]
