"""Small profiles in other tools' formats, with the stacks that they hold.

All were written for these tests, not recorded.
"""

import os
from pathlib import Path

import pytest

from support.product import ROOT, bpfflame

PERF = """\
app  4100/4101  [001]  12.000100:       1000 cycles:
\tffffffff81000010 vfs_read+0x10 ([kernel.kallsyms])
\t    7f0000000020 read+0x4 (/usr/lib/libc.so.6)
\t          400030 main+0x30 (/opt/app)

app  4100/4102  [000]  12.500100:       3000 cycles:
\t    7f1000000040 Lcom/shop/Cart;::add->Lcom/shop/Item;::price+0x8 (/tmp/perf-4100.map)
\t    7f0000000999 [unknown] (/usr/lib/libjvm.so)
\t          400030 main+0x30 (/opt/app)

"""

DTRACE = """\
dtrace: description 'profile-97 ' matched 2 probes
CPU     ID                    FUNCTION:NAME
  3  70111                        :tick-10s

              unix`mutex_enter+0x10
              genunix`read+0x2a
               12

              libc.so.1`_write+0x15
              app`Log::put(char const*)+0x44
              0x8051234
              app`main+0x9
                5
"""

STAP = """\
WARNING: Missing unwind data for a module, rerun with 'stap -d /usr/lib/libfoo.so'
 0xffffffff8103ce3b : native_safe_halt+0xb/0x10 [kernel]
 0xffffffffc0123456 : ext4_read+0x53/0x1d0 [ext4] (inexact)
\t2404
 0x7f3a2c2e5f70 : 0x7f3a2c2e5f70 [/usr/lib/libfoo.so+0xe5f70/0x1b5000]
WARNING: too many pending (warning) messages
 0x4005b1 : main+0x11/0x40 [/opt/app]
 0x1234 : 0x1234
\t7
"""

PMCSTAT = """\
@ CLOCK.HARD [14 samples]

71.43%  [10]       copyout @ /boot/kernel/kernel
 60.00%  [6]         uiomove
  100.0%  [6]          sys_read

28.57%  [4]        memset @ /lib/libc.so.7
 100.0%  [4]         main @ /usr/bin/app
"""

BPFTRACE = """\
Attaching 1 probe...


@[
    tcp_recvmsg+808
    entry_SYSCALL_64_after_hwframe+61
]: 3
@[
    work+1
    main+20
]: 4
@[]: 2
"""

FOLDED = "app;main;read;vfs_read_[k] 3\napp;main;work 5\napp;main;work;step_[i] 1.5\n"

# By --from's name: the text, and what `collapse` makes of it.
SAMPLES = {
    "perf": (PERF, {"app;main;read;vfs_read": 1000,
                    "app;main;[libjvm.so];com/shop/Cart:::add;com/shop/Item:::price_[i]": 3000}),
    "dtrace": (DTRACE, {"genunix`read;unix`mutex_enter": 12,
                        "app`main;0x8051234;app`Log::put;libc.so.1`_write": 5}),
    "stap": (STAP, {"ext4_read;native_safe_halt": 2404, "[unknown];main;[libfoo.so]": 7}),
    "pmcstat": (PMCSTAT, {"sys_read;uiomove;copyout": 6, "copyout": 4, "main;memset": 4}),
    "bpftrace": (BPFTRACE, {"entry_SYSCALL_64_after_hwframe;tcp_recvmsg": 3, "main;work": 4,
                            "[unknown]": 2}),
    "folded": (FOLDED, {"app;main;read;vfs_read_[k]": 3, "app;main;work": 5,
                        "app;main;work;step_[i]": 1.5}),
}

PUBLIC = Path(os.environ.get("BPFFLAME_SAMPLES", ROOT.parent / "shared" / "data"))


def public_samples(folder):
    """Real profiles from FlameGraph and inferno. Their licence keeps them out of this project."""
    if not (PUBLIC / folder).is_dir():
        pytest.skip(f"needs the public sample files in {PUBLIC}, or in BPFFLAME_SAMPLES")
    return PUBLIC / folder


def parse(folded):
    pairs = [line.rsplit(" ", 1) for line in folded.splitlines()]
    assert len(pairs) == len(dict(pairs)), f"a stack is repeated:\n{folded}"
    return {stack: float(count) for stack, count in pairs}


def run(command, data, *args, **options):
    """Pipes text or bytes in. The result's stdout is bytes, and its stderr text."""
    data = data.encode() if isinstance(data, str) else data
    result = bpfflame(command, *args, input=data, text=False, **options)
    result.stderr = result.stderr.decode()
    return result


def collapse(data, *args, command="collapse"):
    """The stacks, from a run that must have nothing to warn of."""
    result = run(command, data, "-f", *args)
    assert result.stderr == ""
    return parse(result.stdout.decode())
