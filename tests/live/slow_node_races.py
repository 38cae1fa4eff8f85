"""JavaScript names while the collector overtakes the reads. Wrong ones are rare: this is long."""

import os

import pytest

from support.nodes import count_made_functions, each_node
from support.workloads import build

pytestmark = [pytest.mark.usefixtures("live"), each_node]


@pytest.fixture
def slow_reads():
    """An environment in which bpfflame pauses between its reads of the target."""
    return {**os.environ, "LD_PRELOAD": build("interrupted_reads.c", "-shared", "-fPIC")}


def test_a_read_that_is_held_up_during_a_collection_gives_no_wrong_name(node, slow_reads):
    profiles = [node.record("churn", seconds=2, env=slow_reads,
                            flags=["--compact-on-every-full-gc"] if node.major >= 20 else [])
                for _ in range(20)]

    assert sum(map(count_made_functions, profiles)) > 100


def test_a_function_that_is_read_after_its_death_has_no_part_of_anothers_name(node, slow_reads):
    """A dead function's objects stay whole for a while, but its strings are soon replaced."""
    flags = ["--no-compilation-cache", "--no-turbo-inlining", "--single-threaded"]
    profiles = [node.record("tinyTwins", seconds=2, env=slow_reads, flags=flags) for _ in range(8)]

    assert sum(map(count_made_functions, profiles)) > 0
