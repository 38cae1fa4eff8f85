"""Java names while the JVM reuses memory. Wrong ones are rare, so this is long."""

import re

import pytest

from support.jvms import command, each_java
from support.product import record
from support.workloads import build

pytestmark = [pytest.mark.usefixtures("live"), each_java]


def test_freed_code_that_is_being_overwritten_vouches_for_no_name(java):
    preload = f"LD_PRELOAD={build('slow_compilers.c', '-shared', '-fPIC')}"
    profile = record("-F", 1999, "--group-by", "thread", "--", "env", preload,
                     *command(java, "-XX:+UseSerialGC", "-Xmx32m", "Relay", 20))
    named = 0
    for frames, count in profile.stacks.items():
        classes = set(re.findall(r"Relay\$(N\d+)\.(?:run|outer|inner)", ";".join(frames)))
        assert classes <= {frames[0].split("/")[0]}, frames
        named += count * len(classes)

    assert named > 500, profile
