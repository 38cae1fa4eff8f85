"""C++, Rust, Go, Node, Java and other JIT code, by name."""

import os
import re
import shutil
import signal
import subprocess
from types import SimpleNamespace

import pytest

from support.needs import need_program
from support.product import bpfflame
from support.symbols import build_go, profile, profile_running, run, shell
from support.workloads import SOURCES, build

pytestmark = pytest.mark.usefixtures("live")


def matches(pattern):
    return lambda frames: re.search(pattern, ";".join(frames))


def with_own_tmp(*command):
    """Runtimes leave their maps in /tmp, so they get the current folder in its place."""
    return "unshare", "-m", *shell('mount --bind . /tmp; cd /tmp; exec "$@"', *command)[1:]


def test_cpp_names_have_scopes_and_template_arguments_but_no_parameters():
    program = build("names_cpp.cpp", "-g", compiler="g++")
    folded = profile("--", program, 300)
    assert folded.share("main;shapes::render;shapes::Grid<long, 1000000>::operator();"
                        "shapes::(anonymous namespace)::Counter::bump_[i]") > 90, folded
    raw = profile("--no-demangle", "--", program, 100)
    assert raw.share("main;_ZN6shapes6renderElPKc") > 90, raw


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust_names_are_readable_and_have_inlined_frames(tmp_path, flags):
    run("rustc", "-O", "-g", *flags, SOURCES / "names_rust.rs", "-o", tmp_path / "program")
    folded = profile("--", tmp_path / "program")
    total = "total::<names_rust::Grid>" if flags else "total(::<names_rust::Grid>)?"
    assert folded.share(matches(
        f"names_rust::main;names_rust::{total};<names_rust::Grid as names_rust::Shape>::area;"
        r"names_rust::count_cells_\[i\]")) > 90, folded
    assert not re.search(r"::h[0-9a-f]{16}|;_ZN|;_R|\$LT\$", folded.text)


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]], ids=["whole", "stripped"])
def test_go_names_have_inlined_frames(tmp_path, flags):
    folded = profile("--", build_go(tmp_path / "program", *flags))
    stack = r"runtime.main;main.main;main.total\[(uint64|\.\.\.)\];main.\(\*grid\).area"
    assert folded.share(matches(stack)) > 85, folded
    assert folded.share("main.(*grid).area;main.step_[i];main.mix_[i]") > 40, folded


def test_a_perf_map_names_code_after_its_process_has_gone(tmp_path):
    shutil.copy(build("names_jit.c"), tmp_path / "jit")
    command = with_own_tmp("unshare", "-pf", "./jit", 200, "map", "compiled")
    folded = profile("--", *command, cwd=tmp_path)
    assert (tmp_path / "perf-1.map").exists()
    assert folded.share("main;run_first;compiled_[j]", of="jit") > 90, folded


def test_a_jitdump_names_code_that_reuses_an_address_by_time(tmp_path):
    folded = profile("--", build("names_jit.c"), 2500, "dump", "old", "new", cwd=tmp_path)
    assert not folded.count("run_first;new_[j]") + folded.count("run_later;old_[j]"), folded
    assert folded.share("run_first;old_[j]", of="run_first") > 50, folded
    assert folded.share("run_later;new_[j]", of="run_later") > 50, folded


def profile_node(tmp_path, *flags, options=("--no-runtime", "node"), milliseconds=1500):
    shutil.copy(SOURCES / "names_node.js", tmp_path)
    command = with_own_tmp(need_program("node"), *flags, "names_node.js", milliseconds)
    return profile(*options, "--", *command, cwd=tmp_path)


def is_hot_javascript(frames):
    """Whether the sample is in generated code, named or not."""
    return frames[-1].endswith("_[j]") or frames[-1] == "[unknown]"


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_a_hot_javascript_function_is_named_and_rooted(tmp_path, flag):
    folded = profile_node(tmp_path, flag, "--no-turbo-inlining")
    stack = matches(r"^[^;]*;_start;.*;node::Start;.*;crunch \(names_node.js\)_\[j\]$")
    assert folded.share(is_hot_javascript) > 50, folded
    assert folded.share(stack, of=is_hot_javascript) >= 95, folded
    assert "--perf-basic-prof" not in folded.stderr


@pytest.mark.parametrize("option", ["--no-runtime node", "--unwind fp"])
def test_node_without_names_gets_the_option_to_drop_and_then_the_flag_to_add(tmp_path, option):
    """It exits before the first drain, by when nothing more can be learnt of it."""
    stderr = profile_node(tmp_path, options=option.split(), milliseconds=300).stderr
    assert f"node: drop {option}, and " in stderr and "start node with --perf-basic-prof" in stderr
    assert "shown by name" not in stderr


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run("javac", "-d", folder, SOURCES / "Hot.java")
    return folder


def java(*flags, rounds=10**9):
    return (os.path.realpath(need_program("java")), "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=dontinline,Hot::crunch", *flags, "Hot", rounds)


@pytest.fixture
def start_jvm(classes, tmp_path, processes):
    def start(*flags, prefix=()):
        shutil.copy(classes / "Hot.class", tmp_path)
        tmp_path.chmod(0o1777)
        process = processes.start(*with_own_tmp(*prefix, *java(*flags)), cwd=tmp_path,
                                  stdout=subprocess.PIPE)
        assert process.stdout.readline() == b"warm\n"
        return process

    return start


def output_after_ending(process):
    """A JVM that takes SIGQUIT for anything but an attach prints a thread dump."""
    assert process.poll() is None
    os.killpg(process.pid, signal.SIGKILL)
    return process.communicate()[0]


ROOTED_JAVA = matches(r"^[^;]*;[^;]*(clone|thread_start)[^;]*;.*;Hot.crunch_\[j\]$")
BY_MAP = "--no-runtime", "java"


def test_a_hot_java_method_is_named_and_rooted_on_request(start_jvm, tmp_path):
    jvm = start_jvm("-XX:+PreserveFramePointer")
    untouched = profile_running(jvm, *BY_MAP)
    assert "--jvm-attach" in untouched.stderr and "PreserveFramePointer" not in untouched.stderr
    assert not list(tmp_path.glob(".java_pid*"))
    for _ in "first attach", "socket already open":
        folded = profile_running(jvm, *BY_MAP, "--jvm-attach")
        assert folded.share(ROOTED_JAVA) >= 95, folded
    assert not list(tmp_path.glob(".attach_pid*"))
    assert output_after_ending(jvm) == b""


def test_a_jvm_of_another_user_in_its_own_namespaces_is_attached_to(start_jvm, tmp_path):
    outer = start_jvm("-XX:+PreserveFramePointer",
                      prefix=["unshare", "-pf", "--mount-proc", "-S", 12345, "-G", 12345])
    jvm = SimpleNamespace(pid=int(run("pgrep", "-P", outer.pid)))
    folded = profile_running(jvm, *BY_MAP, "--jvm-attach")
    assert folded.share(ROOTED_JAVA) >= 95, folded
    assert (tmp_path / "perf-1.map").stat().st_uid == 12345
    assert output_after_ending(outer) == b""


def test_a_jvm_that_is_the_command_is_named_though_it_exits_first(classes, tmp_path):
    shutil.copy(classes / "Hot.class", tmp_path)
    folded = profile(*BY_MAP, "--jvm-attach", "--",
                     *with_own_tmp(*java("-XX:+PreserveFramePointer", rounds=2500)), cwd=tmp_path)
    assert folded.share(ROOTED_JAVA) > 80, folded
    assert "thread dump" not in folded.stderr


def test_a_jvm_that_writes_its_map_at_exit_needs_no_attaching(classes, tmp_path):
    shutil.copy(classes / "Hot.class", tmp_path)
    flags = "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"
    folded = profile(*BY_MAP, "--", *with_own_tmp(*java(*flags, rounds=700)), cwd=tmp_path)
    assert folded.share(ROOTED_JAVA) > 60, folded


def test_a_jvm_that_would_die_of_sigquit_is_not_signalled(start_jvm, tmp_path):
    jvm = start_jvm("-Xrs", "-XX:+PreserveFramePointer")
    assert profile_running(jvm, *BY_MAP, "--jvm-attach").share(ROOTED_JAVA) >= 95
    (tmp_path / f".java_pid{jvm.pid}").unlink()
    assert "does not catch SIGQUIT" in profile_running(jvm, *BY_MAP, "--jvm-attach").stderr
    assert output_after_ending(jvm) == b""


def test_a_jvm_that_refuses_attaching_is_not_signalled(start_jvm):
    jvm = start_jvm("-XX:+DisableAttachMechanism")
    stderr = profile_running(jvm, *BY_MAP, "--jvm-attach").stderr
    assert stderr.count("-XX:+DisableAttachMechanism") == 1
    assert "-XX:+PreserveFramePointer" in stderr
    assert output_after_ending(jvm) == b""


def test_a_jvm_without_names_is_told_of_frame_pointers_only_if_the_run_needs_them(start_jvm):
    jvm = start_jvm()
    by_tables = profile_running(jvm, *BY_MAP).stderr
    by_fp = profile_running(jvm, "--unwind", "fp").stderr
    assert "java: drop --no-runtime java, and " in by_tables and "FramePointer" not in by_tables
    assert "java: drop --unwind fp, and " in by_fp and "-XX:+PreserveFramePointer" in by_fp


def test_a_jvm_without_frame_pointers_has_names_and_gets_the_flag_to_add(start_jvm):
    folded = profile_running(start_jvm(), *BY_MAP, "--jvm-attach")
    assert folded.share("Hot.crunch_[j]") >= 95, folded
    assert folded.stderr.count("start it with -XX:+PreserveFramePointer") == 1


def test_a_program_that_is_only_called_java_is_not_signalled(tmp_path):
    program = shutil.copy(build("names_jit.c"), tmp_path / "java")
    assert profile("--jvm-attach", "--", program, 300).share("run_first") > 90


def test_jvm_attach_needs_an_explicit_target():
    assert "--jvm-attach" in bpfflame("--jvm-attach", "-d", 0.1, code=2).stderr
