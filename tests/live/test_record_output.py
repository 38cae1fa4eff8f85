"""Where a recording goes, what is said about it, and how it ends."""

import gzip
import json
import os
import pty
import re
import signal
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from support.product import Folded, bpfflame, record
from support.scenes import FOREVER_MS, for_a_while, roots, start_profiler
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")


def svg_text(svg, name):
    return ElementTree.fromstring(svg).find(f".//*[@id='{name}']").text


def read_terminal(terminal, until=None):
    screen = ""
    try:
        while not (until and re.search(until, screen)):
            screen += os.read(terminal, 4096).decode(errors="replace")
    except OSError:  # the other side has closed
        assert not until, screen
    return screen


def test_the_default_is_an_svg_on_standard_output_that_describes_the_run():
    svg = bpfflame("-e", "cpu-clock", "-F", 499, "--title", "a <b> & c", *for_a_while()).stdout
    assert svg_text(svg, "title") == "a <b> & c"
    for pattern in ("spin", "cpu-clock", "499 Hz", r"\d m?s", r"\d samples"):
        assert re.search(pattern, svg_text(svg, "subtitle"))
    assert "<title>b (" in svg


def test_one_run_writes_the_same_profile_to_each_file_in_its_format(tmp_path):
    names = ["x.folded", "x.svg", "x.html", "x.pb.gz", "x.speedscope.json", "x.txt"]
    result = bpfflame("-F", 499, *[word for name in names for word in ("-o", name)], *for_a_while(),
                      cwd=tmp_path)
    assert result.stdout == ""
    assert sorted(os.listdir(tmp_path)) == sorted(names)
    text = (tmp_path / "x.folded").read_text()
    assert text.splitlines() == sorted(text.splitlines())
    total = Folded(text).total
    assert f"all ({total:,} samples" in (tmp_path / "x.svg").read_text()
    assert (tmp_path / "x.html").read_text().lower().startswith("<!doctype html")
    assert b"main" in gzip.decompress((tmp_path / "x.pb.gz").read_bytes())
    assert json.loads((tmp_path / "x.speedscope.json").read_text())["profiles"]
    from_pprof = bpfflame("collapse", "--sample-type", "samples", tmp_path / "x.pb.gz").stdout
    assert Folded(from_pprof).total == total


def test_a_commands_output_stays_out_of_the_profile(tmp_path):
    command = ("--", "sh", "-c", f"echo said; {build('spin.c')} 100")
    profile = record("-F", 499, *command)
    assert "said" in profile.stderr and "said" not in profile.text
    assert bpfflame("-o", tmp_path / "x.svg", *command).stdout == "said\n"


def test_after_an_explicit_record_the_dashes_may_be_left_out():
    text = bpfflame("record", "-f", "-F", 499, build("spin.c"), 100).stdout
    assert roots(Folded(text)) == {"spin"}


def test_group_by_sets_the_root_frames_in_order():
    cpu = min(os.sched_getaffinity(0))
    profile = record("-F", 499, "--group-by", "cpu,comm,pid,thread", "--", "sh", "-c",
                     f"echo pid=$$; exec {build('twins.c')} 150", prefix=("taskset", "-c", cpu))
    pid = re.search(r"pid=(\d+)", profile.stderr)[1]
    for name in ("castor", "pollux"):
        (group,) = {frames[:4] for frames in profile.stacks if name in frames[4:]}
        assert re.findall(r"\d+", group[0]) == [str(cpu)]
        assert group[1] == "twins" and re.findall(r"\d+", group[2]) == [pid] and name in group[3]


def test_group_by_none_starts_at_the_stack():
    profile = record("-F", 499, "--group-by", "none", *for_a_while())
    assert profile.share(lambda frames: frames[0] == "_start") > 90


def test_include_and_exclude_keep_and_drop_whole_stacks():
    profile = record("-F", 999, "--include", "main;(sixty|ten)", "--exclude", "^shares;.*;ten",
                     "--", build("shares.c"), 300)
    assert profile.share("main;sixty") == 100
    assert profile.total < profile.stats["taken"]


def test_stats_account_for_every_sample_and_for_the_profilers_cost():
    profile = record("-F", 499, *for_a_while())
    stats = profile.stats
    assert stats["taken"] == profile.total == sum(stats["outcomes"].values())
    assert set(stats["lost_by_cause"].values()) == {0}
    assert stats["user_seconds"] + stats["system_seconds"] > 0
    assert stats["peak_rss_bytes"] > 1 << 20


def test_the_summary_gives_samples_whole_stacks_losses_and_overhead():
    profile = record("-F", 499, *for_a_while())
    for pattern in (f"{profile.total} samples", r"% whole", "lost", "overhead"):
        assert re.search(pattern, profile.stderr), profile.stderr
    assert "libbpf" not in profile.stderr and "\r" not in profile.stderr


def test_quiet_says_nothing_and_verbose_shows_what_was_loaded():
    assert record("-q", *for_a_while()).stderr == ""
    assert "verified" in record("-v", *for_a_while(50)).stderr


def test_on_a_terminal_progress_is_shown_and_the_graph_is_saved(processes, tmp_path):
    target = processes.start(build("spin.c"), FOREVER_MS)
    terminal, other_side = pty.openpty()
    profiler = start_profiler(processes, "-p", target.pid, stdout=other_side, stderr=other_side,
                              cwd=tmp_path)
    os.close(other_side)
    read_terminal(terminal, until=r"\r[^\n]*[1-9]\d* samples")
    profiler.send_signal(signal.SIGINT)
    screen = read_terminal(terminal)
    os.close(terminal)
    assert profiler.wait() == 0
    (saved,) = tmp_path.iterdir()
    assert re.fullmatch(r"bpfflame-[\d-]+\.svg", saved.name) and saved.name in screen
    assert "<svg" in saved.read_text() and "<svg" not in screen


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_sampling_and_the_profile_is_written(number, processes):
    script = f"{build('spin.c')} 200; echo burned $$; exec sleep 1000"
    profiler = start_profiler(processes, "-f", "-F", 499, "--", "sh", "-c", script)
    while "burned" not in (line := profiler.stderr.readline()):
        assert line
    profiler.send_signal(number)
    text, _ = profiler.communicate(timeout=60)
    assert Folded(text).count("main;a;b") > 50
    assert not os.path.exists(f"/proc/{line.split()[-1]}")


@pytest.mark.parametrize("ending, code", [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_a_commands_exit_code_becomes_ours_once_the_profile_is_written(ending, code):
    profile = record("-F", 499, "--", "sh", "-c", f"{build('spin.c')} 100; {ending}", code=code)
    assert profile.count("main;a;b") > 10


def test_a_command_too_short_for_a_sample_still_gives_its_own_code():
    assert record("-e", "cpu-clock", "-c", 3600 * 10**9, "--", "true").total == 0


def test_a_command_that_is_not_found_gives_127():
    assert "no-such-program" in bpfflame("--", "no-such-program", code=127).stderr


def test_no_samples_gives_3_a_valid_empty_output_and_the_likely_reason(processes, tmp_path):
    sleeper = processes.start("sh", "-c", "echo; read _", stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE)
    sleeper.stdout.readline()
    result = bpfflame("-d", "100ms", "-p", sleeper.pid, "-o", "x.svg", "-o", "x.folded", code=3,
                      cwd=tmp_path)
    assert "no samples" in result.stderr and "--off-cpu" in result.stderr
    assert ElementTree.parse(tmp_path / "x.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "x.folded").read_text() == ""


def test_under_sudo_new_files_belong_to_the_user(tmp_path):
    environment = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65533"}
    os.chown(tmp_path, 65534, 65533)
    bpfflame("-o", "x.svg", "--stats", "x.json", *for_a_while(50), cwd=tmp_path, env=environment)
    assert [(path.stat().st_uid, path.stat().st_gid) for path in tmp_path.iterdir()] == [
        (65534, 65533)] * 2
