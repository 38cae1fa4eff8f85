"""Java's frames in `top`, the agent and containers. `make test-runtimes-java` runs this."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.agents import CAPABILITIES, Agent, as_user
from support.jvms import (check_flushed_code, command, each_java, in_main_thread, is_steady, major,
                          methods)
from support.product import Folded, bpfflame
from support.pythons import start_script
from support.symbols import profile, profile_running

pytestmark = [pytest.mark.usefixtures("live"), each_java]


def test_top_shows_the_method(java, processes):
    jvm = start_script(processes, *command(java, "Steady", 600))

    assert "Steady.leaf" in bpfflame("top", "-F", 999, "-d", 1, "-p", jvm.pid).stdout


def test_the_agent_reads_another_users_jvm_with_its_few_capabilities(java, processes):
    jvm = start_script(processes, *command(java, "Steady", 600))
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, 65534)
        agent = Agent(processes, Path(folder), "-p", jvm.pid, prefix=as_user(65534, *CAPABILITIES))
        agent.wait_for_samples(200)
        agent.stop()
        folded = Folded(bpfflame("collapse", agent.store).stdout)

    assert folded.share(is_steady) > 90, folded


def test_a_jvm_that_only_its_container_can_see_has_names(java, tmp_path):
    """Outside its mount namespace, its folder is empty."""
    home = Path(java).resolve().parents[1]
    script = f'mount --bind {home} {tmp_path} && exec "$@"'
    libraries = {"LD_LIBRARY_PATH": str(Path(java).parents[1] / "lib")}
    folded = profile("--", "unshare", "-pfm", "--mount-proc", "sh", "-c", script, "sh",
                     *command(tmp_path / "bin/java", "-XX:-UsePerfData", "Steady", 1),
                     env=os.environ | libraries)

    assert folded.share(is_steady, of="Steady.main_[j]") > 90, folded


NO_COUNTERS = ["-XX:-UsePerfData", "-DnoCollections=true", "-Xmx1g", "-Xmn900m"]


@pytest.mark.parametrize("flags", [
    [], NO_COUNTERS, [*NO_COUNTERS, "-XX:+SegmentedCodeCache", "-XX:ReservedCodeCacheSize=12m"],
], ids=["counters", "no-counters", "several-heaps"])
def test_flushed_code_lends_no_name_in_a_stripped_jvm(java, flags, processes, tmp_path):
    library = next(Path(java).resolve().parents[1].glob("**/server/libjvm.so"))
    subprocess.run(["strip", "-o", tmp_path / "libjvm.so", library], check=True)
    script = f'mount --bind {tmp_path}/libjvm.so {library} && exec "$@"'

    check_flushed_code(java, processes, tmp_path, ("unshare", "-m", "sh", "-c", script, "sh"),
                       flags)


def test_short_runs_keep_their_names_after_they_exit(java):
    folded = profile("--", "sh", "-c", 'for run in 1 2 3 4 5; do "$@"; done', "sh",
                     *command(java, "Steady", 0.1))

    assert folded.share(is_steady, of="Steady.main_[j]") > 80, folded
    assert folded.share("[unknown]", of=in_main_thread) < 5, folded


@pytest.mark.parametrize("collector", ["G1", "Parallel", "Z"])
def test_each_collector_has_exactly_the_chain_and_unwinds_in_the_kernel(java, collector, processes):
    if collector == "Z" and major(java) == 8:
        pytest.skip("ZGC came with Java 11")
    jvm = start_script(processes, *command(java, "-XX:+UnlockExperimentalVMOptions", "-Xmx128m",
                                           f"-XX:+Use{collector}GC", "Steady", 600))
    folded = profile_running(jvm)

    assert folded.share(is_steady, of=in_main_thread) >= 99, folded
    assert folded.stats["in_kernel"] > folded.stats["counted"] / 2, folded.stats


def test_a_perf_map_beside_the_walker_adds_no_frame(java, processes):
    jvm = start_script(processes, *command(java, "Steady", 600))
    perf_map = Path(f"/tmp/perf-{jvm.pid}.map")
    perf_map.write_text("700000000000 fffffffffff long Steady.twice(long)\n")
    try:
        folded = profile_running(jvm)
    finally:
        perf_map.unlink()

    assert folded.count(methods) and "twice" not in folded.text, folded
