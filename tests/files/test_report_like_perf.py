"""report with perf's options, and perf's name for a recording."""

import os
import re
import subprocess

import pytest

from support.needs import need, need_program
from support.product import bpfflame
from support.samples import run
from support.stored import Pprof, write_profile
from support.workloads import build


def sample(task, period, *frames):
    lines = "".join(f"\t400010 {frame.replace('@', '+0x1 (/lib/')})\n" for frame in frames)
    return f"{task} 1.000001: {period} cycles:\n{lines}\n"


TEXT = (sample("my app 7/7", 25, "work@app", "main@app") * 2
        + sample("my app 7/8", 30, "copy@libc.so", "work@app", "main@app")
        + sample("db 9/9", 20, "copy@libc.so", "serve@db"))


def rows(output):
    return [" ".join(line.split()) for line in output.splitlines()[2:] if line]


def table(*flags):
    return rows(run("report", TEXT, *flags).stdout.decode())


@pytest.mark.parametrize("flags, expected", [
    ("--sort comm", ["Self cycles Command", "80.00% 80 my_app", "20.00% 20 db"]),
    ("-s pid -n", ["Self samples cycles PID", "80.00% 3 80 7", "20.00% 1 20 9"]),
    ("--sort thread --comm db", ["Self cycles Thread", "20.00% 20 db/9"]),
    ("--sort dso", ["Self Total cycles Module", "50.00% 80.00% 50 app",
                    "50.00% 50.00% 50 libc.so", "0.00% 20.00% 0 db"]),
    ("--sort comm,dso --no-children", ["Self cycles Command Module", "50.00% 50 my_app app",
                                       "30.00% 30 my_app libc.so", "20.00% 20 db libc.so"]),
    ("--dsos app,db --children", ["Self Total cycles Function Module", "50.00% 80.00% 50 work app",
                                  "0.00% 80.00% 0 main app", "0.00% 20.00% 0 serve db"]),
    ("--sort comm -d libc.so", ["Self cycles Command", "30.00% 30 my_app", "20.00% 20 db"]),
    ("-S work -g", ["Self Total cycles Function Module", "50.00% 80.00% 50 work app",
                    "80.00% work", "30.00% copy"]),
    ("-S copy --no-children -g callee,25", ["Self cycles Function Module", "50.00% 50 copy libc.so",
                                            "50.00% copy", "30.00% work", "30.00% main"]),
    ("-S copy --no-children -g graph,25", ["Self cycles Function Module", "50.00% 50 copy libc.so",
                                           "30.00% main", "30.00% work", "30.00% copy"]),
])
def test_the_table_follows_perfs_options(flags, expected):
    assert table(*flags.split()) == expected


def test_a_symbol_is_a_whole_function_unless_lines_are_asked_for(tmp_path):
    stored = tmp_path / "lines.pb.gz"
    run("render", "f (a.py:10) 30\nf (a.py:11) 70\n", "--lines", "-o", stored)

    def symbols(*flags):
        return rows(bpfflame("report", stored, "--sort", "symbol", "--no-children", *flags).stdout)

    assert symbols()[1:] == symbols("--symbols", "f (a.py)")[1:] == ["100.00% 100 f (a.py)"]
    assert symbols("--lines")[1:] == ["70.00% 70 f (a.py:11)", "30.00% 30 f (a.py:10)"]
    assert symbols("--lines", "--symbols", "f (a.py:10)")[1:] == ["30.00% 30 f (a.py:10)"]


def test_a_process_is_chosen_by_its_real_name():
    assert table("--comms", "my app", "--sort", "comm")[1:] == ["80.00% 80 my_app"]


def test_the_file_may_follow_i_or_g(tmp_path):
    (tmp_path / "p").write_text(TEXT)
    assert rows(bpfflame("report", "--stdio", "-g", "none", "-i", tmp_path / "p").stdout) == table()
    assert rows(bpfflame("report", "-g", tmp_path / "p").stdout) == table("-g")


def test_a_store_is_sorted_by_labels_that_it_does_not_group_by(tmp_path):
    write_profile(tmp_path, 1900000000, [("f", 3, {"comm": "a", "pid": "1", "container": "web"}),
                                         ("f", 1, {"comm": "a", "pid": "2"})])
    assert rows(bpfflame("report", tmp_path, "--sort", "container,pid").stdout)[1:] == [
        "75.00% 3 µs web 1", "25.00% 1 µs [none] 2"]


@pytest.mark.parametrize("text, flags, code, cause", [
    ("a;b 1\n", "--sort comm", 1, "does not tell the comm"), ("a;b 1\n", "-d x", 1, "modules"),
    ("a;b 1 2\n", "-n", 1, "differential"), (TEXT, "--comm nobody", 1, "no sample matches"),
    (TEXT, "--sort srcline", 2, "--lines"), (TEXT, "-g folded", 2, "collapse"),
    (TEXT, "-n --tree", 2, "cannot go with"), (TEXT, "-f --stdio", 2, "folded stacks"),
    (TEXT, "--pid 7", 2, "--sort pid"), (TEXT, "--stdio --tui", 2, "--tui"),
], ids=lambda value: str(value)[:20])
def test_what_cannot_apply_is_refused(text, flags, code, cause):
    assert cause in run("report", text, *flags.split(), code=code).stderr


def test_the_shares_are_those_of_perf_report(tmp_path):
    script = f"{build('spin.c')} 50; dd if=/dev/zero of=/dev/null bs=1 count=100000"
    done = subprocess.run([need_program("perf"), "record", "-N", "-g", "-e", "cpu-clock", "-o",
                           tmp_path / "perf.data", "sh", "-c", script],
                          capture_output=True, text=True)
    need(done.returncode == 0, f"permission to run perf record: {done.stderr}")
    # perf filters rightly only by what is also among the keys.
    for flags in ("-s comm --no-children", "-s comm,dso --no-children --comm dd",
                  "-s dso,comm --no-children --dsos libc.so.6", "-s dso --children"):
        words = ["report", "-i", "perf.data", "--stdio", "-n", "-g", "none", *flags.split()]
        theirs = subprocess.run(["perf", *words], cwd=tmp_path, capture_output=True, text=True)
        ours = bpfflame(*words, cwd=tmp_path)
        found = [{match[3]: (sorted(match[1].split()), match[2]) for match in re.finditer(
            r"(?m)^((?: +[\d.]+%)+) +(\d+) .*?(\S+) *$", done.stdout)} for done in (ours, theirs)]
        assert found[0] == found[1] != {}, flags


def on_a_terminal(folder, **options):
    leader, follower = os.openpty()
    with open(leader), open(follower) as terminal:
        return bpfflame("report", cwd=folder, stdin=terminal, **options)


def test_with_no_file_the_latest_recording_is_read(tmp_path):
    assert "name a profile" in on_a_terminal(tmp_path, code=2).stderr
    for age, name in enumerate(["cpu.pb.gz", "bpfflame-20300101-120000.svg", "perf.data",
                                "bpfflame-20300101-130000.svg"]):
        run("render", f"main;in_{age} 1\n", "-o", tmp_path / name)
        os.utime(tmp_path / name, (age, age))
        result = on_a_terminal(tmp_path)
        assert f"in_{age}" in result.stdout and f"reading {name}" in result.stderr


def test_a_data_file_holds_pprof_unless_a_format_is_asked_for(tmp_path):
    path = tmp_path / "perf.data"
    assert "pprof" in run("render", "main;work 3\n", "-o", path).stderr
    assert Pprof(path.read_bytes()).samples[0].frames == ("main", "work")
    for words in (["render", "-f"], ["collapse"]):
        run(words[0], "main;work 3\n", *words[1:], "-o", path)
        assert path.read_text() == "main;work 3\n"
