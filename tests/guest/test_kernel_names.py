"""Names that depend on the kernel: its vDSO, and its way of telling of symbols."""

import re

from support.guests import ALL_KERNELS, in_guest


@in_guest(*ALL_KERNELS, workloads=["names_calls.c"],
          script="record calls -F 199 -- names_calls 1500")
def test_the_vdso_is_named(guest):
    folded = guest.folded("calls")
    named = folded.count(lambda frames: any(re.match("__(vdso|kernel)_", f) for f in frames))
    assert named > 10 and named > 10 * folded.count("[vdso]"), folded


@in_guest(*ALL_KERNELS, workloads=["names_bpf.c"],
          script="ulimit -l unlimited; record programs -F 199 -K -- names_bpf 1200 early late")
def test_kernel_functions_and_bpf_programs_that_come_and_go_are_named(guest):
    folded = guest.folded("programs")
    for name in "early", "late":
        pattern = re.compile(rf"bpf_prog_[0-9a-f]{{16}}_{name}_\[k\]")
        assert folded.share(lambda frames: pattern.fullmatch(frames[-1])) > 10, folded
    assert folded.count("bpf_prog_test_run_skb_[k]") > 0, folded
