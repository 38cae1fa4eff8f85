"""Each failure is one line with its cause and its fix."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.product import BINARY, bpfflame
from support.scenes import AS_NOBODY, for_a_while

pytestmark = pytest.mark.usefixtures("live")

NO_SUCH_PID = 4194304  # PID_MAX_LIMIT


def assert_one_line(result, *patterns):
    assert result.stdout == ""
    assert re.fullmatch(r"bpfflame: .+\n", result.stderr), result.stderr
    assert "libbpf" not in result.stderr
    for pattern in patterns:
        assert re.search(pattern, result.stderr), result.stderr


def after_mounting(script):
    return ("unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh")


@pytest.mark.parametrize("prefix, patterns", [
    (AS_NOBODY, ["needs root", "sudo"]),
    (["setpriv", "--bounding-set=-bpf,-sys_admin"], ["CAP_BPF,", "--cap-add"]),
    (["setpriv", "--bounding-set=-perfmon,-sys_admin"], ["CAP_PERFMON,", "--cap-add"]),
    (["unshare", "--map-root-user"], ["user namespace", "sudo"]),
])
def test_missing_privileges_are_named(prefix, patterns):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        result = subprocess.run([*prefix, shutil.copy(BINARY, folder), "-d", "1"], cwd=folder,
                                capture_output=True, text=True)
    assert result.returncode == 1
    assert_one_line(result, *patterns)


def test_the_proc_of_another_pid_namespace_is_refused_where_ours_cannot_be_mounted():
    prefix = ["unshare", "--pid", "--fork", "setpriv", "--bounding-set=-sys_admin"]
    result = bpfflame("-d", 1, prefix=prefix, code=1)
    assert_one_line(result, "pid namespace", "--mount-proc")


@pytest.mark.parametrize("hidden, patterns", [
    ("/sys/kernel/btf", ["no BTF", "CONFIG_DEBUG_INFO_BTF"]),
    ("/sys", ["BTF", "mount -t sysfs"]),
])
def test_missing_btf_is_named(hidden, patterns):
    result = bpfflame("-d", 1, prefix=after_mounting(f"mount -t tmpfs none {hidden}"), code=1)
    assert_one_line(result, *patterns)


@pytest.mark.parametrize("flag, value", [
    ("-p", NO_SUCH_PID), ("-t", NO_SUCH_PID), ("-u", "no-such-user"), ("-G", "no/such/cgroup"),
    ("--container", "feedfacefeedface"), ("-C", 8000), ("-e", "no-such-event"),
])
def test_an_unknown_target_or_event_is_named(flag, value):
    assert_one_line(bpfflame(flag, value, "-d", 1, code=1), str(value))


def test_a_frequency_over_the_kernels_limit_gives_the_limit():
    assert_one_line(bpfflame("-F", 10**7, "-d", 1, code=1), r"\d+", "perf_event_max_sample_rate")


@pytest.mark.parametrize("words, named", [
    (["-F", "0"], "-F"), (["-F", "99", "-c", "1000"], "-c"), (["-d", "soon"], "soon"),
    (["-D", "5"], "unit"), (["-U", "-K"], "only"), (["-p", "x"], "-p"), (["-C", "3-1"], "3-1"),
    (["--group-by", "colour"], "colour"), (["--include", "("], "--include"),
    (["--follow-children"], "-p"), (["--follow"], "--follow"), (["sleep", "1"], "--"),
])
def test_bad_usage_gives_2(words, named):
    assert_one_line(bpfflame(*words, code=2, timeout=30), re.escape(named))


@pytest.mark.parametrize("flag", ["-o", "--stats"])
def test_an_unwritable_output_is_refused_before_the_command_starts(flag, tmp_path):
    result = bpfflame(flag, "absent/x.svg", "--", "touch", "started", cwd=tmp_path, code=1)
    assert_one_line(result, "absent/x.svg", "No such file|does not exist")
    assert not (tmp_path / "started").exists()


def test_a_full_disk_leaves_the_old_file_as_it_was(tmp_path):
    script = f"""
        mount -t tmpfs -o size=8k none {tmp_path}; cd {tmp_path}; echo old >x.svg
        "$@" || echo "code $?"; ls -A; cat x.svg
    """
    result = bpfflame("-q", "-o", "x.svg", *for_a_while(50),
                      prefix=("unshare", "--mount", "sh", "-ec", script, "sh"))
    assert result.stdout == "code 1\nx.svg\nold\n"
    assert re.fullmatch(r"bpfflame: .*x\.svg.*(No space|full).*\n", result.stderr)


def test_a_full_standard_output_is_a_failure():
    result = bpfflame("-q", *for_a_while(50), prefix=("sh", "-c", '"$@" >/dev/full', "sh"), code=1)
    assert_one_line(result, "standard output", "No space|full")


def test_a_name_that_nothing_has_is_the_likely_reason_for_no_samples():
    result = bpfflame("-f", "--comm", "no-such-name", "-d", 0.2, code=3)
    assert_one_line(result, "no process with that name")


def test_stats_may_not_replace_the_profile(tmp_path):
    result = bpfflame("-o", "x.svg", "--stats", "./x.svg", "--", "true", cwd=tmp_path, code=2)
    assert_one_line(result, "--stats would replace")
