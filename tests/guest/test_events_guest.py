"""Sampling on a PMU and on kprobes, and tracepoints and uprobes on each kernel."""

import re

from support.guests import ALL_KERNELS, in_guest


@in_guest("6.1-arm64", workloads=["spin.c"], script="""
    record default -o - -o default.svg -- spin 2000
    record vendor -e CPU_CYCLES:u -c 10000000 -- spin 1000
    record raw -e r11 -c 10000000 --weight period -- spin 1000
    record absent -e LLC-stores -- true
""")
def test_the_pmu_is_sampled_by_each_kind_of_name(guest):
    for name in ("default", "vendor", "raw"):
        assert guest.folded(name).share("main;a;b") > 50, name
    assert "cycles at 99 Hz" in guest.text("default.svg")
    assert guest.folded("vendor").share(lambda frames: frames[-1].endswith("_[k]")) < 15
    # QEMU's cycle counter runs at 1 GHz.
    assert 0.7e9 < guest.folded("raw").total < 1.5e9
    assert "the nearest here is" in guest.attempt("absent", 1)[1]


@in_guest(*ALL_KERNELS, workloads=["events.c"], script="""
    record kprobe -e kprobe:vfs_write --weight arg3 -- events write 100
    record tracepoint -e syscalls:sys_enter_getppid -- events calls 200
    record glob -e 'syscalls:sys_enter_get[pu]*id' -- events calls 200
    record uprobe -e uprobe:events:tick --weight arg1 -- events ticks 100
""")
def test_probes_and_tracepoints_count_every_hit(guest):
    kprobe = guest.folded("kprobe")
    assert (kprobe.count("terse"), kprobe.count("wordy")) == (1000, 30000), kprobe
    assert {frames[-1] for frames in kprobe.stacks} == {"vfs_write_[k]"}
    assert guest.folded("tracepoint").count("ask_parent") == 200, guest.folded("tracepoint")
    assert guest.folded("uprobe").count("ticker;tick") == 300, guest.folded("uprobe")
    if guest.kernel == "5.10":
        assert "need Linux 5.15" in guest.attempt("glob", 1)[1]
    else:
        names = ("syscalls:sys_enter_getppid", "syscalls:sys_enter_getuid")
        assert [guest.folded("glob").count(name) for name in names] == [200, 100]


@in_guest("6.12", script="record missed -e kprobe:htab_map_update_elem -- bpfflame -f -- true")
def test_hits_that_the_kernel_skips_are_reported(guest):
    """No probe's program runs during a map update, which the inner profiler makes."""
    assert re.search(r"the kernel skipped \d+ hits", guest.attempt("missed")[1])
