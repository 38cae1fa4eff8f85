import pytest

pytest.register_assert_rewrite("support")

from support.guests import boots, guest  # noqa: E402, F401
from support.needs import need_bpf  # noqa: E402
from support.workloads import Processes  # noqa: E402


@pytest.fixture
def live():
    """For a test that loads the BPF programs."""
    need_bpf()


@pytest.fixture
def processes():
    """Starts background processes, and ends them after the test."""
    with Processes() as started:
        yield started
