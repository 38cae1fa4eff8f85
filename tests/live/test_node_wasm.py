"""WebAssembly in each build of Node.js, where most samples fall between two functions' frames."""

from pathlib import Path

import pytest

from support.nodes import WASM_CALLS, assert_true_wasm_chains, each_node
from support.product import record

pytestmark = [pytest.mark.usefixtures("live"), each_node]

TIERS = {"baseline": ["--no-wasm-tier-up", "--no-wasm-dynamic-tiering"],
         "optimized": ["--no-liftoff"]}


def record_calls(node, folder, tier, *flags):
    flags = [*flags, *TIERS[tier]]
    if node.major < 20:
        flags.append("--experimental-wasm-return-call")
    if tier == "optimized" and node.major >= 24:
        flags.append("--no-wasm-inlining")
    profile = record("-F", 2999, "--", "sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *node.command,
                     *flags, WASM_CALLS, 0.3, cwd=folder)
    Path(f"/tmp/perf-{int((folder / 'pid').read_text())}.map").unlink(missing_ok=True)
    return profile


@pytest.mark.parametrize("tier", TIERS)
def test_a_perf_map_gives_only_chains_that_the_program_makes(node, tier, tmp_path):
    assert_true_wasm_chains(record_calls(node, tmp_path, tier, "--perf-basic-prof"))


def test_a_frame_that_is_still_empty_reads_wasm(node, tmp_path):
    profile = record_calls(node, tmp_path, "optimized")
    in_wasm = "[wasm]_[j];[wasm]_[j]"

    assert profile.count(in_wasm) > 200, profile
    assert not profile.count(f"{in_wasm};[unknown]"), profile
