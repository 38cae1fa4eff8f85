"""`bpfflame diff`."""

import random

import pytest

from support.product import bpfflame
from support.samples import PERF, public_samples

BEFORE = "main;parse 500\nmain;eval 400\nmain;old 90\nmain;log 10\n"
AFTER = "main;parse 1000\nmain;eval 978\nmain;log 22\n"


@pytest.fixture
def diff(tmp_path):
    def compare(before, after, *flags, **options):
        (tmp_path / "before").write_text(before)
        (tmp_path / "after").write_text(after)
        return bpfflame("diff", "before", "after", *flags, cwd=tmp_path, **options)
    return compare


def changes(table):
    """The change of each function's self share, with its mark."""
    rows = [line.split() for line in table.splitlines()]
    return {row[6]: row[2] for row in rows if len(row) >= 7 and row[2][0] in "+-"}


@pytest.mark.parametrize("flags, name", [([], "default"), (["-n"], "normalize"),
                                         (["-s"], "strip_hex")])
def test_the_public_difffolded_results_are_reproduced(flags, name):
    folder = public_samples("diff")
    result = bpfflame("diff", "-f", *flags, folder / "before.folded", folder / "after.folded")
    expected = (folder / f"expected-{name}.txt").read_text()
    assert sorted(result.stdout.splitlines()) == sorted(expected.splitlines())


def test_folded_columns_are_raw_unless_normalized(diff):
    assert diff("a;b 1\na;c 2\n", "a;b 7\na;d 3\n", "-f").stdout == "a;b 1 7\na;c 2 0\na;d 0 3\n"
    assert diff("a;b 1\na;c 2\n", "a;b 7\na;d 3\n", "-fn").stdout == "a;b 3 7\na;c 6 0\na;d 0 3\n"
    assert diff("a;0x1f 1\na;0xAB 1\n", "a;0x2e 3\n", "-fs").stdout == "a;0x... 2 3\n"


def test_a_graph_is_normalized_and_shows_what_vanished(diff, tmp_path):
    diff(BEFORE, AFTER, "-o", "a.svg", "-o", "a.folded")
    graph = (tmp_path / "a.svg").read_text()
    assert "all (2,000 samples, 100%; was 2,000 samples" in graph and "<title>old " in graph
    assert "main;old 90 0\n" in (tmp_path / "a.folded").read_text()
    assert "before: 1,000 samples" in diff(BEFORE, AFTER, "--no-normalize").stdout


def test_the_table_ranks_changes_and_marks_noise(diff):
    table = diff(BEFORE, AFTER, "--format", "text").stdout
    assert list(changes(table).items()) == [("old", "-9.00"), ("eval", "+8.90"), ("log", "+0.10~")]
    assert "No function's share changed" in diff(BEFORE, BEFORE * 3, "--format", "text").stdout


def test_the_table_goes_to_the_stream_that_the_graph_leaves_free(diff):
    piped = diff(BEFORE, AFTER)
    assert piped.stdout.startswith("<?xml") and changes(piped.stderr)
    assert changes(diff(BEFORE, AFTER, "-o", "a.svg").stdout)
    assert diff(BEFORE, AFTER, "-q").stderr == diff(BEFORE, AFTER, "-f").stderr == ""


def test_fail_above_exits_with_4_once_the_output_is_written(diff):
    result = diff(BEFORE, AFTER, "-f", "--fail-above", "5", code=4)
    assert "eval grew by 8.90 points" in result.stderr and "main;eval 400 978" in result.stdout
    diff(BEFORE, AFTER, "-f", "--fail-above", "8.9")
    diff(BEFORE, AFTER, "-f", "--fail-above", "1", "--exclude", "eval|old")


def test_fail_above_sees_growth_spread_over_callees(diff):
    def profile(count):
        return "main;rest 10000\n" + "".join(f"main;db;f{i} {count}\n" for i in range(20))
    assert "total share of db" in diff(profile(100), profile(200), "-f", "--fail-above", "5",
                                       code=4).stderr


def test_two_samplings_of_one_program_do_not_fail(diff):
    choose = random.Random(5)

    def sampled():
        return "".join(f"main;{name} 1\n" for name in choose.choices("abcd", (5, 3, 1, 1), k=200))
    for _ in range(10):
        diff(sampled(), sampled(), "-f", "--fail-above", "0")


def test_noise_is_judged_by_samples_and_not_by_periods(diff):
    sample = "app 1 1.000001:   10101010 cpu-clock:\n\t1000 {} (/opt/app)\n\n"
    before, after = ("".join(map(sample.format, names)) for names in ("aaabb", "aabbb"))
    assert changes(diff(before, after, "--format", "text").stdout)["b"] == "+20.00~"
    before, after = "x;a 30303030\nx;b 20202020\n", "x;a 20202020\nx;b 30303030\n"
    table = diff(before, after, "--format", "text", "--fail-above", "1").stdout
    assert "(5 and 5 samples)" in table


def test_a_function_matches_across_builds_in_other_places(diff):
    moved = PERF.replace("/opt/app", "/opt/app-2").replace("400030", "500030")
    assert "No function's share changed" in diff(PERF, moved, "--format", "text").stdout


def test_profiles_that_cannot_be_compared_are_refused(diff):
    assert "--samples" in diff(PERF, PERF.replace("cycles", "faults"), code=1).stderr
    assert "no samples to compare in before" in diff("", AFTER, "--fail-above", "1", code=3).stderr
    assert "already a comparison" in diff("a;b 1 2\n", AFTER, code=1).stderr
    assert "two profiles" in bpfflame("diff", "only", code=2).stderr
