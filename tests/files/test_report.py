"""`bpfflame report`."""

import os
import unicodedata

import pytest

from support.samples import PERF, run

PROFILE = ("main;parse;alloc 30\nmain;eval;eval;eval;alloc 20\nmain;eval;eval 40\nmain 9.9\n"
           "main;tiny 0.1\n")


def report(text, *flags, columns=None):
    env = {**os.environ, "COLUMNS": str(columns or "")}
    return run("report", text, *flags, env=env).stdout.decode().splitlines()


def rows(lines):
    return [line.split() for line in lines if line.split()[:1] and line.split()[0].endswith("%")]


def test_functions_are_listed_by_self_and_recursion_counts_once():
    assert rows(report(PROFILE)) == [
        ["50.00%", "50.00%", "50", "alloc"], ["40.00%", "60.00%", "40", "eval"],
        ["9.90%", "100.00%", "9.9", "main"], ["0.10%", "0.10%", "0.1", "tiny"],
        ["0.00%", "30.00%", "0", "parse"]]


def test_modules_and_the_true_unit_are_shown_and_processes_are_not_functions():
    lines = report(PERF)
    assert lines[2].split() == ["Self", "Total", "cycles", "Function", "Module"]
    assert ["25.00%", "25.00%", "1,000", "vfs_read", "[kernel.kallsyms]"] in rows(lines)
    assert "app" not in [row[3] for row in rows(lines)]


def test_a_shortened_list_says_so():
    lines = report(PROFILE, "--limit", "2")
    assert len(rows(lines)) == 2 and "3 more" in lines[-1]
    assert [row[-1] for row in rows(report(PROFILE, "--min-percent", "55"))] == ["eval", "main"]


def test_callers_and_callees_give_each_calls_share():
    assert rows(report(PROFILE, "--callers", "alloc")) == [["30.00%", "30", "parse"],
                                                           ["20.00%", "20", "eval"]]
    lines = report(PROFILE, "--callees", "eval")
    assert "Callees of eval (self 40.00%, total 60.00%)" in lines
    assert rows(lines) == [["60.00%", "60", "eval"], ["20.00%", "20", "alloc"]]


def test_a_function_is_found_by_its_name_or_else_by_a_pattern():
    text = "a;f 1\nb;f2 1\nc;operator[] 2\n"
    assert [row[-1] for row in rows(report(text, "--callers", "f"))] == ["a"]
    assert [row[-1] for row in rows(report(text, "--callers", "^f.?$"))] == ["a", "b"]
    assert [row[-1] for row in rows(report(text, "--callers", "operator[]"))] == ["c"]
    result = run("report", text, "--callers", "absent", code=1)
    assert result.stdout == b"" and "no function in the profile is named 'absent'" in result.stderr


def test_the_tree_puts_the_heaviest_branch_first():
    assert report(PROFILE, "--tree")[2:] == [
        "  Total    Self  Function",
        "100.00%   9.90%  main",
        " 60.00%            eval",
        " 60.00%  40.00%      eval",
        " 20.00%                eval",
        " 20.00%  20.00%          alloc",
        " 30.00%            parse",
        " 30.00%  30.00%      alloc",
        "Calls under 0.5% are left out (see --min-percent)"]


def test_a_tree_of_callers_starts_at_the_function():
    assert report(PROFILE, "--tree", "--callers", "alloc")[4:7] == [
        " 50.00%  alloc", " 30.00%    parse", " 30.00%      main"]


@pytest.mark.parametrize("columns", [20, 41, 60, 80, 133])
@pytest.mark.parametrize("flags", [[], ["--tree"], ["--callers", "火"]])
def test_every_line_fits_the_terminal(columns, flags):
    frames = ["火" * 200, "ns::" * 60 + "tail", *(f"f{depth}" for depth in range(300))]
    text = "app 1 1.000001: 5 cpu-clock:\n" + "".join(f"\t1000 {name} (/lib/{'m' * 70}.so)\n"
                                                      for name in frames)
    lines = report(text, *flags, columns=columns)
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in lines]
    assert max(widths) <= columns
    assert columns < 80 or any("tail" in line for line in lines)


def test_tui_refuses_what_it_would_ignore():
    assert "--tui" in run("report", PROFILE, "--tui", "--tree", code=2).stderr


LINES = ("main (a.py:1);parse (a.py:10) 30\nmain (a.py:2);parse (a.py:11) 50\n"
         "main (a.py:2);draw (a.py:20) 20\n")


def test_of_two_names_the_missing_one_is_blamed():
    result = run("report", LINES, "--lines", "--callers", "parse (a.py)", "--callees", "typo",
                 code=1)
    assert "--callees: " in result.stderr and "'typo'" in result.stderr


def test_trees_and_callers_go_by_function_unless_a_line_is_named():
    assert rows(report(LINES, "--lines", "--tree")) == [
        ["100.00%", "main", "(a.py)"], ["80.00%", "80.00%", "parse", "(a.py)"],
        ["20.00%", "20.00%", "draw", "(a.py)"]]
    assert rows(report(LINES, "--lines", "--callers", "parse (a.py)")) == [
        ["80.00%", "80", "main", "(a.py)"]]
    assert rows(report(LINES, "--lines", "--callers", "parse (a.py:11)")) == [
        ["50.00%", "50", "main", "(a.py:2)"]]


def test_waits_fall_to_the_function_that_waited_with_its_states_beneath():
    wall = ("main;read;schedule_[k];[blocked] 60\nmain;read;copy_[k] 5\nmain;work 25\n"
            "main;work;schedule_[k];[runnable] 10\n")
    assert rows(report(wall)) == [
        ["65.00%", "65.00%", "65", "read"], ["60.00%", "60.00%", "60", "[blocked]"],
        ["35.00%", "35.00%", "35", "work"], ["10.00%", "10.00%", "10", "[runnable]"],
        ["0.00%", "100.00%", "0", "main"]]
    assert rows(report(wall, "--frames", "all"))[0] == ["70.00%", "70.00%", "70", "schedule"]
