"""JavaScript stacks in each build of Node.js, for each kind of code that it runs."""

import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

from support.agents import CAPABILITIES, Agent, as_user
from support.nodes import (SCENES, count_made_functions, each_node, exactly, functions, line_of,
                           under)
from support.product import Folded, bpfflame, record
from support.pythons import start_script
from support.scenes import start_profiler, wait_until
from support.workloads import SOURCES

pytestmark = [pytest.mark.usefixtures("live"), each_node]

STEADY = "steady;outer;middle;leaf"


def is_rooted(frames):
    return frames[1] in ("_start", "clone3", "clone") or frames[1].startswith("[lib")


def chains(profile, scene):
    """Those with a frame that could not be named are left out, and must be few."""
    assert profile.share(lambda frames: "[unknown]" in functions(frames), of=under(scene)) < 5
    return {functions(frames) for frames in profile.stacks
            if under(scene)(frames) and "[unknown]" not in functions(frames)}


def assert_within(profile, *whole_chains):
    for chain in chains(profile, whole_chains[0].split(";")[0]):
        assert any(f"{whole};".startswith(f"{chain};") for whole in whole_chains), profile


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def test_a_steady_program_has_its_known_chain(node, processes):
    process = start_script(processes, *node.command, SCENES, 0.5, "steady", "ready", "forever")
    profiler = start_profiler(processes, "-f", "-F", 2999, "-p", process.pid)
    # By CPU time, so that a busy machine gives as many samples.
    goal = cpu_seconds(process.pid) + 1.5
    wait_until(lambda: cpu_seconds(process.pid) >= goal, seconds=120)
    profiler.send_signal(signal.SIGINT)
    profile = Folded(*profiler.communicate(timeout=60))

    assert profile.share(exactly(STEADY)) >= 99 and profile.share(is_rooted) >= 99, profile
    assert profile.count("outer (scenes.js)_[i];middle (scenes.js)_[i];leaf (scenes.js)_[i]")
    assert "--perf" not in profile.stderr


def test_the_agent_unwinds_another_users_node_in_the_kernel(node, processes):
    """It has only its few capabilities. Its metrics let the first samples be left out."""
    process = start_script(processes, *node.command, SCENES, 0.3, "steady", "ready", "forever")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, 65534)
        agent = Agent(processes, Path(folder), "-F", 999, "-p", process.pid,
                      prefix=as_user(65534, *CAPABILITIES))
        agent.wait_for_samples(100)
        warm = agent.metrics()
        agent.wait_for_samples(500)
        later = agent.metrics()
        agent.stop()
        profile = Folded(bpfflame("collapse", agent.store).stdout)
    taken, deferred = (later[name] - warm[name]
                       for name in ("samples_taken_total", "samples_deferred_total"))

    assert deferred < 0.05 * taken
    assert profile.share(lambda frames: any("leaf (scenes.js)" in frame for frame in frames)) > 80


@pytest.mark.parametrize("tier", ["interpreted", "baseline", "maglev", "optimized"])
def test_each_tier_has_the_same_functions_and_lines(node, tier):
    profile = node.record("steady", options=["--lines"], flags=node.tier_flags(tier), seconds=0.4)
    lines = [("steady", "calls outer"), ("outer", "calls middle"), ("middle", "calls leaf")]
    run = ";".join(rf"{name} \(scenes.js:{line_of(comment)}\)_\[[ij]\]" for name, comment in lines)
    # Maglev's code in Node 24 can tell a line only at a call.
    first = line_of("in leaf") - (tier == "maglev" and node.major == 24)
    run += rf";leaf \(scenes.js:({first}|{line_of('in leaf')})\)"

    assert profile.share(lambda frames: re.search(run, ";".join(frames)), under("steady")) > 70
    assert_within(profile, STEADY + ";imul")


def test_maglev_has_a_call_in_a_loop_on_its_own_line(node):
    if node.major < 24:
        pytest.skip("Maglev is on from Node 24")
    profile = node.record("maglevLoop", options=["--lines"], seconds=0.3,
                          flags=["--allow-natives-syntax", *node.tier_flags("maglev")])
    run = (f"loops (scenes.js:{line_of('calls inLoop')})_[j];"
           f"inLoop (scenes.js:{line_of('calls middle for the loop')})_[i]")

    assert profile.share(run, of=exactly("maglevLoop;until;loops;inLoop;middle;leaf")) > 90, profile


@pytest.mark.parametrize("flags", [[], ["--no-turbo-inlining"]], ids=["inlined", "apart"])
def test_prologues_and_epilogues_leave_no_caller_out(node, flags):
    profile = node.record("calls", "nap", options=["-F", 4999], flags=flags, seconds=1.2)

    assert profile.count(under("calls")) > 1000
    assert_within(profile, "calls" + ";odd;viaOdd;even;viaEven" * 20)


def test_built_ins_cpp_regular_expressions_and_webassembly_are_stepped_through(node):
    profile = node.record("builtins", "throughCpp", "regexp", "wasm", seconds=0.25)

    assert profile.share(is_rooted, of=functions) >= 99, profile
    for chain in "builtins;sort;compare;leaf", "throughCpp;revive;leaf", "regexp;test;[regexp]":
        assert profile.count(exactly(chain)) >= 20, profile
    for chain in r"wasm(;\[wasm\])+", r"wasm(;\[wasm\])+;fromWasm;leaf":
        assert profile.count(lambda frames: re.fullmatch(chain, functions(frames))) >= 20, profile
    for frames in filter(exactly("throughCpp;revive;leaf"), profile.stacks):
        assert re.search(r"throughCpp .*;v8::internal::Execution::Call;.*revive ", ";".join(frames))


def test_a_copied_stack_marks_a_compiled_wrapper_of_webassembly(node):
    profile = node.record("wasm", options=["--unwind", "copy"], flags=["--no-wasm-generic-wrapper"],
                          seconds=0.2)

    assert profile.count("wasm (scenes.js)_[j];[wasm]_[j];[wasm]_[j]") >= 20, profile


def test_constructors_methods_and_nameless_functions_are_told_apart(node):
    profile = node.record("names", seconds=0.6)
    nameless = rf"<anonymous> \(scenes.js:{line_of('nameless')}\)"

    for name in "Grid", "größe𝒳", "holder.inferred", "<anonymous>":
        assert profile.count(exactly(f"names;{name};leaf")) >= 10, profile
    assert re.search(nameless, profile.text)


@pytest.mark.parametrize("compiler", ["OptimizeFunctionOnNextCall", "OptimizeMaglevOnNextCall"])
def test_code_that_was_discarded_during_a_call_keeps_its_inlined_functions(node, compiler,
                                                                           monkeypatch):
    monkeypatch.setenv("OPTIMIZE", compiler if node.major >= 24 else "OptimizeFunctionOnNextCall")
    profile = node.record("deoptimized", flags=["--allow-natives-syntax"], seconds=0.2)
    run = "discarded (scenes.js)_[j];beforeDiscard (scenes.js)_[i];discard (scenes.js)_[j]"

    assert profile.share(run, of="steady (scenes.js)_[j]") >= 95, profile


@pytest.mark.parametrize("unwind", ["auto", "copy"])
def test_a_moving_collection_gives_no_wrong_name(node, unwind):
    profile = node.record("churn", options=["--unwind", unwind], seconds=1,
                          flags=["--compact-on-every-full-gc"] if node.major >= 20 else [])
    assert count_made_functions(profile) > 100, profile


def test_a_stack_that_is_read_many_collections_later_gives_no_wrong_name(node):
    """The script stops the profiler. With one thread, V8 soon reuses the addresses of code."""
    profile = node.record("SIGSTOP", "churn", "SIGCONT", "nap", flags=["--single-threaded"],
                          options=["--unwind", "copy", "--ring-size", "32M"], seconds=0.8)

    assert profile.count(lambda frames: frames[0][0] == "s" and "[unknown]" in frames) > 100
    count_made_functions(profile)


def test_an_interpreted_function_that_takes_anothers_addresses_does_not_take_its_samples(node):
    profile = node.record("SIGSTOP", "twins", "SIGCONT", "nap",
                          flags=["--no-compilation-cache", *node.tier_flags("interpreted")],
                          options=["--unwind", "copy", "--ring-size", "32M"], seconds=0.8)

    assert profile.count(lambda frames: frames[0][0] == "s" and "[unknown]" in frames) > 100
    count_made_functions(profile)


def test_a_late_copy_keeps_its_names_if_the_last_collection_came_before_it(node):
    """Names are read from the process, so it naps until the profiler has surely caught up."""
    naps = ["nap"] * 8
    profile = node.record("SIGSTOP", "churn", "steady", "SIGCONT", *naps,
                          "SIGSTOP", "steady", "SIGCONT", *naps, flags=["--single-threaded"],
                          options=["--unwind", "copy", "--ring-size", "32M"], seconds=0.4)

    assert profile.count(exactly(STEADY)) > 200, profile


def test_a_copied_stack_names_the_built_in_that_resumes_an_async_function(node):
    profile = node.record("awaits", options=["--unwind", "copy"],
                          flags=node.tier_flags("interpreted"))

    assert profile.count("<anonymous>_[j];awaits (scenes.js)_[j]") > 100, profile


def test_workers_have_their_own_functions(node):
    profile = node.record("workers", seconds=1)

    assert count_made_functions(profile) > 100, profile
    for mark in 1000, 2000:
        assert re.search(rf";a{mark}\d+ ", profile.text), profile
    assert profile.share(is_rooted, of=exactly(STEADY)) == 100, profile


@pytest.mark.parametrize("unwind", ["auto", "copy"])
def test_a_worker_that_takes_anothers_pages_does_not_take_its_names(node, unwind):
    """Interpreted frames have no code of their own that could tell them apart."""
    profile = record("-F", 999, "--unwind", unwind, "--group-by", "thread", "--", *node.command,
                     *node.tier_flags("interpreted"), SOURCES / "worker_relay.js", 50)
    named = set()
    for frames in profile.stacks:
        found = re.findall(r";[ab](\d+) \(s(\d+)\.js\)", ";".join(frames))
        numbers = {number for pair in found for number in pair}
        assert numbers <= set(re.findall(r"\d+$", frames[0])), frames
        named |= numbers

    assert len(named) > 5, profile


def test_a_built_in_that_moves_its_return_address_keeps_its_inlined_caller(node):
    profile = node.record("bound", seconds=1)

    def in_built_in(frames):
        """A stripped Node has no name for it."""
        is_javascript = [frame.endswith(("_[j]", "_[i]")) for frame in frames[-2:]]
        return under("bound")(frames) and is_javascript == [True, False]

    assert profile.share(exactly("bound;viaBound"), of=in_built_in) >= 95, profile
