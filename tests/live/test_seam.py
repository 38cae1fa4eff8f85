"""What the core owes to every language runtime."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.needs import need_program
from support.product import BINARY, Folded, bpfflame, record
from support.pythons import EVAL, STEADY, SYSTEM, calling, python_frames, start_script
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")


def in_kernel(profile):
    samples = profile.stats
    return 100 * samples["in_kernel"] / samples["counted"]


@pytest.mark.parametrize("fate", ["keep", "unmap"])
def test_new_anonymous_code_does_not_cost_a_process_its_tables(fate):
    profile = record("-F", 999, "--", build("new_code.c"), 2000, fate)

    assert in_kernel(profile) > 95, profile.stats
    assert profile.share("main;generate_and_run;[unknown];leaf") > 90, profile


def test_a_process_with_30000_mappings_is_unwound_in_the_kernel(processes):
    process = start_script(processes, build("many_mappings.c"), 30000)
    profile = record("-F", 199, "-d", 4, "-p", process.pid)

    assert in_kernel(profile) > 50, profile.stats
    assert profile.share("main;work") > 99, profile


@pytest.mark.parametrize("names", ["python", "all"])
def test_no_runtime_leaves_the_interpreter_native(names):
    profile = record("-F", 999, "--no-runtime", names, "--", SYSTEM.path, STEADY, 0.2)

    assert profile.count(EVAL) and not profile.count(python_frames), profile


def test_an_unknown_runtime_is_refused_with_the_known_ones():
    result = bpfflame("--no-runtime", "python,cobol", "--", "true", code=2)

    assert "'cobol'" in result.stderr and "python" in result.stderr


def at_start(figure, log):
    """The sum of one of the log's figures, over the programs that a run starts with."""
    return sum(map(int, re.findall(rf"loaded on_.* (\d+) {figure}", log)))


# The verifier's time is most of the start-up. It passes an instruction once for each path that it
# cannot tell to be like an earlier one. The bounds are for Linux 7.3, which passes most just once.
# Its release candidates, up to rc7 at least, are like the older kernels in this.
RELEASE = os.uname().release
KERNEL = [*map(int, re.findall(r"\d+", RELEASE)[:2]), "-rc" not in RELEASE]
PASSES = 1 if KERNEL >= [7, 3, True] else 2.1 if KERNEL >= [6, 12] else 3.5


@pytest.mark.parametrize("flags, most", [
    (["--", "true"], 2400),
    (["--", SYSTEM.path, "-c", ""], 3700),
    (["--", "env", "true"], 6100),
    (["--no-runtime", "all", "--", "env", "true"], 2400),
    (["--unwind", "fp", "--no-runtime", "all", "--", "true"], 2400),
    (["--off-cpu", "-d", "1ms", "--comm", "no-such-name"], 12200),
    (["--wall", "-d", "1ms", "--comm", "no-such-name"], 19200),
], ids=["native", "python", "launcher", "no-runtime", "fp", "off-cpu", "wall"])
def test_the_verifier_has_little_to_do(flags, most):
    log = bpfflame("-v", "-f", *flags, code=None).stderr

    assert 0 < at_start("verified", log) <= most * PASSES, log


def test_a_process_that_has_no_runtime_pays_for_no_walker(processes):
    process = processes.start(build("spin.c"), 60000)
    plain, alone = [bpfflame("-v", "-f", "-d", "50ms", "-p", process.pid, *flags, code=None).stderr
                    for flags in ([], ["--no-runtime", "all"])]

    # All that it pays for is the place where one could be added.
    assert 0 <= at_start("instructions", plain) - at_start("instructions", alone) < 20
    assert 0 <= at_start("verified", plain) - at_start("verified", alone) < 20 * PASSES


@pytest.mark.parametrize("mode", [["-F", 499], ["--wall", "-F", 499], ["--syscalls"]],
                         ids=["cpu", "wall", "syscalls"])
def test_a_runtime_that_was_not_expected_gets_its_walker_during_the_run(processes, mode):
    script = f"echo ready; read -r _; exec {SYSTEM.path} {STEADY} 1"
    shell = processes.start("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    shell.stdout.readline()
    profiler = processes.start(BINARY, "-v", "-f", *mode, "-p", shell.pid, text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    next(line for line in profiler.stderr if "loaded on_" in line)
    shell.stdin.close()
    profile = Folded(*profiler.communicate(timeout=120))

    assert "late_side_stack" in profile.stderr and "cannot load" not in profile.stderr, profile
    busy = "main" if "--syscalls" in mode else "main;heavy;spin"
    assert profile.count(calling(busy)) > 100, profile


def test_a_run_of_waits_is_ready_for_an_interpreter_that_another_starts(tmp_path):
    (tmp_path / "child").write_text("import time\ndef nap(): time.sleep(0.2)\nnap()")
    (tmp_path / "parent").write_text(f"system('{SYSTEM.path}', 'child')")
    profile = record("-v", "--off-cpu", "--", "perl", "parent", cwd=tmp_path)

    assert "late_side_stack" not in profile.stderr and "Python" in profile.stderr, profile


def test_a_sleeper_has_its_frames_though_its_runtime_was_not_expected(processes, tmp_path):
    program = shutil.copy(SYSTEM.path, tmp_path / "service")
    script = "import time\ndef nap(): print('ready', flush=True); time.sleep(600)\nnap()"
    process = start_script(processes, program, "-c", script)
    profile = record("--off-cpu", "-d", "50ms", "-p", process.pid)

    assert profile.share(calling("nap")) == 100, profile


def start_two_sleepers(processes, tmp_path):
    """A Python and a Perl. Returns the name that both have."""
    name = f"nap-{os.getpid()}"
    for language, file, script in [
        (SYSTEM.path, "nap.py",
         "import time\ndef nap(): print('ready', flush=True); time.sleep(600)\nnap()"),
        (need_program("perl"), "doze.pl",
         '$| = 1; sub doze { print "ready\\n"; sleep 600 } doze()'),
    ]:
        folder = tmp_path / Path(language).name
        folder.mkdir()
        (folder / file).write_text(script)
        (folder / name).symlink_to(language)
        start_script(processes, folder / name, folder / file)
    return name


@pytest.mark.parametrize("limit, inherited", [(1024, 0), (128, 0), (256, 176)])
def test_sleepers_chosen_by_name_have_their_frames(processes, tmp_path, limit, inherited):
    """With few descriptors to spare, nothing is left to be loaded later."""
    script = f'for _ in $(seq {inherited}); do exec {{fd}}</dev/null; done; exec "$@"'
    profile = record("--off-cpu", "-d", "50ms", "--comm", start_two_sleepers(processes, tmp_path),
                     prefix=["prlimit", f"--nofile={limit}", "bash", "-c", script, "bash"])

    assert profile.share(calling("nap")) > 40, profile
    assert profile.share(lambda stack: "main::doze" in ";".join(stack)) > 40, profile
    assert "cannot" not in profile.stderr


def test_getting_ready_after_a_delay_does_not_shorten_the_run(processes, tmp_path):
    name = start_two_sleepers(processes, tmp_path)
    profile = record("--off-cpu", "-D", "50ms", "-d", "20ms", "--comm", name)

    assert profile.stats["elapsed_seconds"] >= 0.02, profile.stats


def test_a_want_of_descriptors_is_named(processes, tmp_path):
    result = bpfflame("--off-cpu", "-d", "50ms", "--comm", start_two_sleepers(processes, tmp_path),
                      prefix=["prlimit", "--nofile=64"], code=None)

    assert "ulimit -n" in result.stderr and "kptr_restrict" not in result.stderr


def test_the_walk_by_tables_is_loaded_only_once_a_process_is_published(processes):
    idle = processes.start("sleep", 600)
    unused = bpfflame("-v", "-f", "-d", "50ms", "-p", idle.pid, code=None).stderr
    used = record("-v", "-F", 499, "--no-runtime", "all", "--", build("spin.c"), 300).stderr

    assert "late_table_walk" not in unused and used.count("late_table_walk") == 1, (unused, used)


def test_a_wall_profile_adds_the_walk_by_tables_to_its_timer_alone():
    profile = record("-v", "--wall", "-F", 499, "--", build("spin.c"), 1000)

    assert profile.stderr.count("late_table_walk") == 1, profile.stderr
    assert in_kernel(profile) > 50, profile.stats
