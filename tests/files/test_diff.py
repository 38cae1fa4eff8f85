"""`bpfflame diff`."""

import random

import pytest

from support.product import bpfflame
from support.samples import PERF, public_samples
from support.svg import Graph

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


def test_a_graph_gives_the_recorded_totals_and_shows_what_vanished(diff, tmp_path):
    diff(BEFORE, AFTER, "-o", "a.svg", "-o", "a.folded")
    graph = (tmp_path / "a.svg").read_text()
    assert "all (2,000 samples, 100%; was 1,000 samples" in graph
    assert "before: 1,000 samples in before · after: 2,000 samples in after" in graph
    assert "<title>old (90 samples, 9.00% of before" in graph
    assert "main;old 90 0\n" in (tmp_path / "a.folded").read_text()
    assert "before: 1,000 samples" in diff(BEFORE, AFTER, "--no-normalize").stdout


def test_colours_compare_shares_or_amounts_and_tooltips_give_what_was_recorded(diff):
    before, after = "main;parse 300\nmain;eval 300\n", "main;parse 300\nmain;eval 900\n"
    shares, amounts = (Graph(diff(before, after, *flags).stdout)
                       for flags in ([], ["--no-normalize"]))
    assert shares["parse"].facts == (
        "300 samples, 25.00%; was 300 samples, +0.00%; its share was 50.00%")
    assert amounts["parse"].facts == "300 samples, 25.00%; was 300 samples, +0.00%"
    red, _, blue = shares["parse"].color
    assert blue > red + 100 and amounts["parse"].color == shares["main"].color


def test_what_vanished_is_drawn_at_its_old_share(diff):
    assert Graph(diff(BEFORE, AFTER).stdout).frames("vanished")[-1].width == 106.2


def test_an_added_comment_changes_nothing(diff):
    before = "main (a.py:9);mask (a.py:3) 690\nmain (a.py:9);mask (a.py:4) 310\n"
    after = "main (a.py:10);mask (a.py:4) 690\nmain (a.py:10);mask (a.py:5) 310\n"
    result = diff(before, after, "--fail-above", "0")
    assert "No function's share changed" in result.stderr
    graph = Graph(result.stdout)
    assert graph["mask (a.py)"].facts.endswith("+0.00%") and not graph.frames("vanished")
    assert "mask (a.py:3) 690 0" in diff(before, after, "-f").stdout


def test_a_changed_function_has_its_lines_beneath(diff):
    table = diff("f (a.py:3) 500\ng (a.py:7) 500\n", "f (a.py:4) 800\ng (a.py:7) 200\n",
                 "--format", "text").stdout
    assert [line[50:] for line in table.splitlines()[-5:]] == [
        "f (a.py)", "  f (a.py:4)", "  f (a.py:3)", "g (a.py)", "  g (a.py:7)"]


def test_fail_above_says_when_only_the_others_shrank(diff):
    result = diff("a 3000\nb 3000\n", "a 3000\nb 1000\n", "-f", "--fail-above", "5", code=4)
    assert "its amount did not grow (3,000 samples, then 3,000 samples)" in result.stderr
    result = diff("a 3000\nb 6000\nc 100\n", "a 3000\nb 500\nc 500\n", "-f", "--fail-above", "5",
                  code=4)
    assert "share of c " in result.stderr and "did not grow" not in result.stderr


def test_fail_slower_sees_a_program_that_is_slower_everywhere(diff):
    diff(BEFORE, BEFORE * 2, "-f", "--fail-above", "1")
    result = diff(BEFORE, BEFORE * 2, "-f", "--fail-slower", "20", code=4)
    assert "total grew by 100.0%, from 1,000 samples to 2,000 samples" in result.stderr
    assert "main;parse 500 1000" in result.stdout
    diff(BEFORE, BEFORE * 2, "-f", "--fail-slower", "100")
    diff(BEFORE * 2, BEFORE, "-f", "--fail-slower", "0")
    both = diff(BEFORE, AFTER, "-f", "--fail-slower", "5", "--fail-above", "5", code=4).stderr
    assert "the total grew" in both and "eval grew" in both


def test_fail_slower_allows_for_noise_and_follows_the_filters(diff):
    diff("a 20\n", "a 30\n", "-f", "--fail-slower", "10")
    diff("a 2000\nb 1000\n", "a 2000\nb 3000\n", "-f", "--fail-slower", "10", "--exclude", "b")


def test_fail_slower_compares_time_and_not_the_number_of_samples(tmp_path):
    def recording(name, count, period):
        sample = f"app 1 1.000001: {period} cpu-clock:\n\t1000 main (/opt/app)\n\n"
        bpfflame("render", "--samples", "-o", tmp_path / f"{name}.pb.gz", input=sample * count)
        return tmp_path / f"{name}.pb.gz"
    base, denser, slower = (recording("base", 400, 10**7), recording("denser", 4000, 10**6),
                            recording("slower", 400, 2 * 10**7))
    bpfflame("diff", base, denser, "-f", "--fail-slower", "10")
    assert "from 4 s to 8 s" in bpfflame("diff", base, slower, "-f", "--fail-slower", "10",
                                         code=4).stderr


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


@pytest.mark.parametrize("extension", ["folded", "pb.gz"])
def test_anonymous_functions_of_one_file_are_compared_apart(tmp_path, extension):
    stacks = "main;<anonymous> (a.js:2)_[j] {}\nmain;<anonymous> (a.js:3)_[j] {}\n"
    paths = [tmp_path / f"{side}.{extension}" for side in ("before", "after")]
    for path, counts in zip(paths, [(250, 750), (750, 250)]):
        bpfflame("render", "-o", path, input=stacks.format(*counts))

    result = bpfflame("diff", "--format", "text", "--fail-above", 10, *paths, code=4)
    assert "<anonymous> (a.js:2)" in result.stderr and "a.js:3" not in result.stderr
    assert result.stdout.count("(a.js:2)") == result.stdout.count("(a.js:3)") == 1
