"""The guests themselves."""

import pytest

from support.guests import ALL_KERNELS, in_guest, need_kernel
from tools.guest import debian, qemu


@in_guest(*ALL_KERNELS, workloads=["spin.c"], script="""
    uname -rm >kernel
    ls /sys/class/net >interfaces
    spin 1
    attempt help bpfflame completion --help
""")
def test_a_guest_runs_our_programs_on_its_kernel_with_no_network(guest):
    series, _, arm64 = guest.kernel.partition("-")
    release, machine = guest.text("kernel").split()
    assert release.startswith(series + ".")
    assert machine == ("aarch64" if arm64 else "x86_64")
    assert guest.text("interfaces").split() == ["lo"]
    assert "Usage: bpfflame" in guest.attempt("help")[0]


def test_a_kernel_crash_is_an_error_that_shows_the_console():
    need_kernel("6.1")
    with pytest.raises(debian.GuestError, match="(?s)crashed.*Kernel panic"):
        qemu.run(qemu.Guest("6.1", "echo c >/proc/sysrq-trigger; sleep 60"))
