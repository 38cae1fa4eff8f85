"""Java's methods by name, from a JVM that was started with no flag for it."""

import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.jvms import (CALLS_FLAGS, JAVAS, STEADY, calls_chain, check_flushed_code, command,
                          compile_java, each_java, each_way_of_calling, in_main_thread,
                          is_impossible, is_steady, is_whole, line_of, major, methods, not_inlined)
from support.product import Folded, bpfflame, record
from support.pythons import start_script
from support.scenes import start_profiler
from support.symbols import profile, profile_running
from support.workloads import SOURCES, build

pytestmark = pytest.mark.usefixtures("live")


def start_steady(processes, java, *flags):
    return start_script(processes, *command(java, *flags, "Steady", 600))


def assert_each_class_keeps_its_name(folded):
    def runs(via, name):
        return lambda stack: methods(stack, f"Churn.via{via}") and methods(stack, f"Churn${name}")

    assert folded.count(runs("Aaaa", "Aaaa")) > 10 < folded.count(runs("Bbbb", "Bbbb")), folded
    assert not folded.count(runs("Aaaa", "Bbbb")) + folded.count(runs("Bbbb", "Aaaa")), folded


@each_java
@pytest.mark.parametrize("flags", [[], ["-Xint"], ["-XX:TieredStopAtLevel=1"]],
                         ids=["default", "interpreted", "c1"])
def test_a_running_jvm_shows_exactly_its_chain(java, flags, processes):
    folded = profile_running(start_steady(processes, java, *flags))

    assert folded.share(is_steady, of=in_main_thread) >= 99, folded
    assert "--jvm-attach" not in folded.stderr and "-XX:" not in folded.stderr


@each_java
def test_a_jvm_that_exits_keeps_its_names_and_is_unwound_in_the_kernel(java):
    folded = profile("--", *command(java, "Steady", 2))

    assert folded.share(is_steady, of="Steady.main_[j]") > 90, folded
    assert folded.stats["in_kernel"] > 0.7 * folded.stats["counted"], folded.stats


@each_java
def test_inlined_methods_are_marked_and_every_frame_has_its_line(java, processes):
    jvm = start_steady(processes, java, "-Xcomp", "-XX:TieredStopAtLevel=1",
                       "-XX:CompileCommand=compileonly,Steady::*", not_inlined("Steady::leaf"))
    chain = [f"Steady.{name} (Steady.java:{line_of(name)})_[{mark}]"
             for name, mark in (("main", "j"), ("outer", "i"), ("middle", "i"))]

    folded = profile_running(jvm, "--lines")
    assert folded.share(";".join(chain)) > 90, folded
    assert folded.share(f"{chain[-1]};Steady.leaf (Steady.java:{line_of('leaf')})_[j]") > 30, folded
    folded = profile_running(jvm, "--no-inline")
    assert folded.share("Steady.main_[j];Steady.leaf_[j]") > 90, folded


@each_java
def test_an_interpreted_leaf_has_the_line_that_it_is_running(java, processes):
    folded = profile_running(start_steady(processes, java, "-Xint"), "--lines")

    assert folded.share(f"Steady.leaf (Steady.java:{line_of('leaf')})_[j]") > 90, folded


def has_all_its_methods(frames):
    """On a loaded machine, the tables for the native frames above them may come too late."""
    return "Calls.main_[j]" in frames and "[unknown]" not in frames


@each_way_of_calling
def test_no_stack_is_impossible_while_frames_are_built_and_left(java, name, processes):
    jvm = start_script(processes, *command(java, *CALLS_FLAGS[name], "Calls", 600))
    folded = profile_running(jvm, "-F", 4999, "--ring-size", "64M")

    assert folded.count(calls_chain) > 300, folded
    assert not [frames for frames in folded.stacks if is_impossible(frames)]
    assert folded.share(has_all_its_methods, of=in_main_thread) > 97, folded


@each_java
def test_stacks_are_whole_inside_the_compilers_own_string_code(java, processes):
    flags = "-Xbatch", not_inlined("Strings::search*"), not_inlined("Strings::compare")
    words = command(java, *flags, not_inlined("Strings::via*"), "Strings", 600)
    folded = profile_running(start_script(processes, *words), "-F", 4999)

    assert folded.share("[truncated]", of=lambda frames: methods(frames, "Strings")) < 5, folded
    for method in "compare", "search", "searchWide", "searchConstant":
        leaf, caller = f"Strings.{method}_[j]", f"Strings.via{method[0].upper()}{method[1:]}_[j]"
        rooted = [frames for frames in folded.stacks if leaf in frames and is_whole(frames)]
        assert rooted and all(frames[frames.index(leaf) - 1] == caller for frames in rooted), folded


@each_java
def test_the_jvms_own_code_for_a_method_has_its_true_callers(java, processes):
    leaves = "pack", "power", "remainder", "copy"
    kept_apart = [not_inlined(f"Intrinsics::{name}") for name in (*leaves, "via*", "count")]
    words = command(java, "-Xbatch", *kept_apart, "Intrinsics", 600)
    folded = profile_running(start_script(processes, *words), "-F", 4999, "--ring-size", "64M")
    chains = [["Intrinsics.main", f"Intrinsics.via{leaf.title()}", f"Intrinsics.{leaf}"]
              for leaf in leaves]
    copying = [frames for frames in folded.stacks
               if "Intrinsics.copy_[j]" in frames and re.search(r"jlong_\w*arraycopy", frames[-1])]

    assert copying and not [frames for frames in copying if "Intrinsics.bystander_[i]" in frames]
    assert folded.share("Intrinsics.main_[j]", of=in_main_thread) > 99, folded
    for frames in filter(is_whole, folded.stacks):
        own = methods(frames, "Intrinsics.")[:3]
        assert any(own == chain[:len(own)] for chain in chains), frames


@each_java
def test_the_stub_by_which_jni_reads_a_field_has_its_callers(java, processes):
    words = command(java, "Getter", build("jni_getter.c", "-shared", "-fPIC"))
    folded = profile_running(start_script(processes, *words))
    chain = "Getter.main_[j];Getter.readOften_[j];Java_Getter_readOften;jni_fast_GetIntField_[j]"

    assert folded.share(chain, of="jni_fast_GetIntField_[j]") > 99, folded


@each_java
def test_a_lambda_has_the_same_name_in_every_run(java, processes):
    folded = profile_running(start_script(processes, *command(java, "-Xint", "Calls", 600)))

    assert folded.count("Calls.c_[j];Calls$$Lambda.applyAsLong_[j];Calls.cd_[j]"), folded
    assert not re.search(r"0x[0-9a-f]{8}", folded.text)


@each_java
def test_a_deoptimized_frame_keeps_its_inlined_methods(java):
    folded = profile("--", *command(java, "-Xbatch", not_inlined("Deopt::call*"), "Deopt", 0.7))
    chain = "Deopt.main_[j];Deopt.caller_[j];Deopt.inlined_[i];Deopt.callee_[j];Deopt.spin_[j]"

    assert folded.share(chain, of="Deopt.spin_[j]") > 99, folded


@each_java
@pytest.mark.parametrize("flags", [[], ["-Xint"]], ids=["compiled", "interpreted"])
def test_an_unloaded_class_does_not_lend_its_name(java, flags):
    folded = profile("--", *command(java, *flags, "-XX:+UseSerialGC", "-Xmx16m", "Churn", 15))

    assert_each_class_keeps_its_name(folded)


@each_java
def test_a_method_that_was_gone_when_first_read_is_named_when_it_returns(java, processes):
    words = command(java, "-Xint", "-XX:+UseSerialGC", "-Xmx16m", "Churn", 1000, "wait")
    jvm = processes.start(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    jvm.stdout.readline()
    profiler = start_profiler(processes, "-f", "-F", 999, "-d", 3, "-p", jvm.pid)
    time.sleep(0.5)
    profiler.send_signal(signal.SIGSTOP)
    jvm.stdin.write(b"go")
    time.sleep(0.5)
    profiler.send_signal(signal.SIGCONT)
    folded = Folded(*profiler.communicate(timeout=120))

    for name in "Aaaa", "Bbbb":
        assert folded.count(f"Churn.via{name}_[j];Churn${name}.run_[j]") > 10, folded


@each_java
@pytest.mark.parametrize("flags", [[], ["-Xint"], ["-Xint", "-XX:-UsePerfData"]],
                         ids=["compiled", "interpreted", "no-counters"])
def test_a_stack_that_is_walked_after_its_class_has_gone_gets_no_other_name(java, flags, processes):
    words = command(java, *flags, "-XX:+UseSerialGC", "-Xmx16m", "Churn", 1000, "wait")
    jvm = processes.start(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    jvm.stdout.readline()
    # bpfflame starts beside a stopped JVM, and is stopped while the first samples are copied.
    jvm.stdin.write(b"go")
    jvm.send_signal(signal.SIGSTOP)
    profiler = start_profiler(processes, "-f", "-F", 499, "-d", 2.5, "--ring-size", "16M",
                              "-p", jvm.pid)
    time.sleep(0.5)
    profiler.send_signal(signal.SIGSTOP)
    jvm.send_signal(signal.SIGCONT)
    time.sleep(1)
    profiler.send_signal(signal.SIGCONT)
    folded = Folded(*profiler.communicate(timeout=120))

    assert_each_class_keeps_its_name(folded)


@each_java
def test_a_stack_that_is_walked_after_its_code_was_flushed_gets_no_other_name(java, processes,
                                                                              tmp_path):
    check_flushed_code(java, processes, tmp_path)


@each_java
def test_a_later_wait_with_the_same_stack_does_not_name_the_earlier_ones(java, processes, tmp_path):
    words = command(java, "-Xint", "-XX:+UseSerialGC", "-Xmx16m", "Sleepers")
    profiler = start_profiler(processes, "-f", "-o", tmp_path / "out", "--off-cpu", "--unwind",
                              "copy", "--ring-size", "64M", "--", *words, stdin=subprocess.PIPE)

    def let_it_sleep():
        profiler.stdout.readline()
        time.sleep(0.05)
        print(file=profiler.stdin, flush=True)

    for _ in range(3):
        let_it_sleep()
    profiler.send_signal(signal.SIGSTOP)
    for _ in range(8):
        let_it_sleep()
    last_began = time.monotonic()
    profiler.stdout.readline()
    profiler.send_signal(signal.SIGCONT)
    time.sleep(0.3)
    profiler.stdin.close()
    profiler.wait(timeout=120)
    waits = Folded((tmp_path / "out").read_text())

    assert waits.count("Sleepers$N111.run_[j]") < (time.monotonic() - last_began) * 1e6, waits
    assert waits.count("[unknown];[unknown]") > 200_000, waits


if LOOMS := [java for java in JAVAS if major(java) >= 21]:
    @pytest.mark.parametrize("java", LOOMS)
    @pytest.mark.parametrize("flags", [[], ["-Xint"]], ids=["compiled", "interpreted"])
    def test_a_virtual_thread_is_whole_or_marked(java, flags):
        folded = profile("--", *command(java, *flags, not_inlined("Virtual::*"), "Virtual", 8))
        chain = [f"Virtual.{name}" for name in "lambda$main$0 first second third spin".split()]

        assert folded.count("Virtual.spin_[j]") > 10, folded
        for frames in filter(lambda frames: "Virtual.spin_[j]" in frames, folded.stacks):
            own = methods(frames, "Virtual.")
            assert own == chain[-len(own):], frames
            assert "[truncated]" in frames or (own == chain and "start_thread" in frames), frames
        assert "neither unwind tables" not in folded.stderr
        assert folded.share("[truncated]") < 10 or "resumed a virtual thread" in folded.stderr

    @pytest.mark.parametrize("java", LOOMS)
    def test_a_foreign_function_that_calls_back_lies_between_its_java_frames(java, processes):
        words = (java, "--source", major(java), "--enable-preview",
                 "--enable-native-access=ALL-UNNAMED", SOURCES / "java_21/Foreign.java")
        folded = profile_running(start_script(processes, *words))
        chain = "Foreign.main_[j]", "qsort_r", "upcall_stub_[j]"

        def has_chain(frames):
            return is_whole(frames) and tuple(name for name in frames if name in chain) == chain

        assert folded.share(has_chain, of="upcall_stub_[j]") > 99, folded


@each_java
@pytest.mark.parametrize("mode", ["--off-cpu", "--wall"])
def test_a_thread_that_was_already_asleep_has_its_methods(java, mode, processes):
    jvm = start_script(processes, *command(java, "Steady", "sleep"))
    folded = record(mode, "-d", 0.5, "-p", jvm.pid)

    assert folded.count(lambda frames: is_whole(frames) and methods(frames)[:4] == STEADY), folded
    assert not folded.count("[unknown]"), folded


def test_an_event_has_the_methods_that_caused_it():
    folded = record("-e", "syscalls:sys_enter_write", "--", *command(JAVAS[0], "Calls", 1))

    assert folded.count("Calls.main_[j];Calls.work_[j];java.io.PrintStream.println_[j]"), folded


def test_a_jvm_of_another_user_in_its_own_namespaces_has_names():
    inside = "unshare", "-pfm", "--mount-proc", "-S", 12345, "-G", 12345
    folded = profile("--", *inside, *command(JAVAS[0], "-XX:-UsePerfData", "Steady", 1))

    assert folded.share(is_steady, of="Steady.main_[j]") > 90, folded


def test_no_runtime_leaves_java_nameless(processes):
    folded = profile_running(start_steady(processes, JAVAS[0]), "--no-runtime", "java")

    assert folded.total and not folded.count(methods), folded


@each_java
def test_doctor_finds_the_version_and_advises_no_flag(java, processes):
    report = bpfflame("doctor", "-p", start_steady(processes, java).pid, code=None).stdout

    assert re.search(rf"Java (1\.)?{major(java)}\.[\d._]+: its functions are shown by name", report)
    assert "--jvm-attach" not in report and "-XX:" not in report


def test_a_jvm_that_never_starts_gets_one_note():
    library = Path(JAVAS[0]).resolve().parents[1] / "lib/server/libjvm.so"
    script = (f"import ctypes, time; ctypes.CDLL('{library}'); end = time.time() + 4.5\n"
              "while time.time() < end: time.sleep(0.001)")
    folded = profile("--", "/usr/bin/python3", "-c", script)

    assert folded.stderr.count("has only loaded libjvm") == 1, folded.stderr


@each_java
def test_the_advice_without_the_walker_suits_the_version(java, processes):
    stderr = profile_running(start_steady(processes, java), "--no-runtime", "java").stderr

    assert ("--jvm-attach" in stderr) == (major(java) >= 17), stderr
    assert ("too old to write a perf map" in stderr) == (major(java) < 17), stderr


def test_jvm_attach_leaves_alone_a_jvm_that_is_read(processes):
    jvm = start_steady(processes, JAVAS[0])
    folded = profile_running(jvm, "--jvm-attach")

    assert folded.share(is_steady, of=in_main_thread) >= 99, folded
    assert not Path(f"/tmp/.java_pid{jvm.pid}").exists()


@each_java
def test_a_stub_for_virtual_calls_has_all_its_callers(java):
    flags = "-XX:+PreserveFramePointer", not_inlined("Dispatch::*")
    folded = profile("--", *command(java, *flags, "Dispatch", 1))

    def in_stub(stack):
        return methods(stack, "Dispatch.measured") and "vtable chunks_[j]" in stack

    assert folded.share("Dispatch$Many.apply_[j];vtable chunks_[j]", of=in_stub) > 95, folded


@each_java
def test_a_class_that_is_reloaded_after_an_edit_has_its_new_lines(java, tmp_path):
    source = ("public class Script implements Runnable {{{blank}public void run() {{ "
              "for (long end = System.nanoTime() + 40000000; System.nanoTime() < end;); }} }}")
    for line in 2, 3:
        path = tmp_path / f"line{line}" / "Script.java"
        path.parent.mkdir()
        path.write_text(source.format(blank="\n" * (line - 1)))
        compile_java(path.parent, path)
    words = command(java, "-Xint", "-XX:+UseSerialGC", "-Xmx16m", "Reload", 8,
                    tmp_path / "line2", tmp_path / "line3")
    folded = profile("--lines", "--group-by", "thread", "--", *words)

    found = re.findall(r"(?m)^line(\d).*Script.run \(Script.java:(\d)", folded.text)
    assert set(found) == {("2", "2"), ("3", "3")}, folded


@each_java
def test_a_method_handles_intrinsic_is_named_under_lines(java):
    folded = profile("--lines", "--", *command(java, "Handles"))

    assert folded.count(lambda stack: "MethodHandle.invokeBasic" in stack[-1]) > 0, folded
    assert folded.share(lambda stack: "[unknown]" in stack[-1]) < 2, folded
