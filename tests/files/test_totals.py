"""Properties of random profiles: no format, merge or filter gains or loses a sample."""

import json
import random
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.samples import collapse, run

NAMES = ["main", "a", "a b", "a.b", "ab", "火", "<T>", "sys_[k]", "jit_[j]", "in_[i]", "f (x.py)",
         "f (x.py:3)", "[lost]"]
PLAIN_NAMES = ["main", "alpha", "beta", "add", "dead", "x1"]
seeds = pytest.mark.parametrize("seed", range(12))


def random_samples(seed, names=NAMES):
    choose = random.Random(seed)
    return [(tuple(choose.choices(names, k=choose.randint(2, choose.choice([3, 8, 60])))),
             choose.randint(1, choose.choice([3, 10**9]))) for _ in range(choose.randint(1, 200))]


def folded(samples):
    return "".join(f"{';'.join(frames)} {count}\n" for frames, count in samples)


def summed(samples):
    counts = Counter()
    for frames, count in samples:
        counts[";".join(frames)] += count
    return counts


def leaf_first(frames, layout):
    return "".join(layout.format(name) for name in reversed(frames))


def pmcstat(frames, count):
    return "".join(f"{' ' * depth}100.0%  [{count}]  {name}\n"
                   for depth, name in enumerate(reversed(frames)))


WRITERS = {
    "perf": lambda frames, count: f"{frames[0]} 7 1.000001: {count:10} cycles:\n"
    + leaf_first(frames[1:], "\t4000 {}+0x1 (/opt/app)\n") + "\n",
    "dtrace": lambda frames, count: leaf_first(frames, "       {}+0x1\n") + f"    {count}\n\n",
    "stap": lambda frames, count: leaf_first(frames, " 0x40 : {}+0x1/0x2 [/a]\n") + f"\t{count}\n",
    "bpftrace": lambda frames, count: "@[\n" + leaf_first(frames, "    {}+1\n") + f"]: {count}\n",
    "pmcstat": pmcstat,
}


@seeds
def test_every_text_format_gives_the_stacks_that_were_written(seed):
    samples = random_samples(seed, PLAIN_NAMES)
    for name, write in WRITERS.items():
        assert collapse("".join(write(*sample) for sample in samples)) == summed(samples), name


@seeds
def test_folded_and_pprof_round_trips_are_exact(seed):
    samples = random_samples(seed)
    expected = "".join(f"{stack} {count}\n" for stack, count in sorted(summed(samples).items()))
    packed = run("render", folded(samples), "--format", "pprof").stdout
    for data in (folded(samples), expected, packed):
        assert run("collapse", data).stdout.decode() == expected


@seeds
def test_speedscope_holds_the_same_stacks(seed):
    text = folded(random_samples(seed))
    document = json.loads(run("render", text, "--format", "speedscope").stdout)
    names = [frame["name"] for frame in document["shared"]["frames"]]
    [profile] = document["profiles"]
    stacks = ([names[index] for index in stack] for stack in profile["samples"])
    assert summed(zip(stacks, profile["weights"])) == collapse(text, "--no-annotate")
    assert profile["endValue"] == sum(profile["weights"])


@seeds
def test_merging_adds_up_and_filters_split(seed, tmp_path):
    first, second = random_samples(seed), random_samples(seed + 100)
    run("render", folded(first), "-o", tmp_path / "first.pb.gz")
    assert collapse(folded(second), tmp_path / "first.pb.gz", "-") == summed(first + second)
    text = folded(first) + "main;火 1\nmain;a 1\n"
    kept, dropped = collapse(text, "--include", "火"), collapse(text, "--exclude", "火")
    assert not kept.keys() & dropped.keys() and {**kept, **dropped} == collapse(text)


def random_perf(seed):
    """Text with random tasks and periods; and its samples, as (pid, frames, period)."""
    choose = random.Random(seed)
    samples = [(str(choose.randint(1, 4)), frames, period)
               for frames, period in random_samples(seed, PLAIN_NAMES)]
    return "".join(WRITERS["perf"](frames, period).replace(" 7 ", f" {pid}/{pid} ", 1)
                   for pid, frames, period in samples), samples


@seeds
def test_labels_and_both_values_survive_pprof_and_a_merge(seed, tmp_path):
    (first, samples), (second, more) = random_perf(seed), random_perf(seed + 100)
    (tmp_path / "second").write_text(second)
    packed = run("render", first, "--format", "pprof").stdout
    merged = run("render", packed, "-", tmp_path / "second", "--format", "pprof").stdout
    samples += more
    assert collapse(merged) == summed((frames, period) for _, frames, period in samples)
    assert collapse(merged, "--samples", "--group-by", "pid,comm") == summed(
        ((pid, *frames), 1) for pid, frames, _ in samples)


@seeds
def test_a_comparison_keeps_both_sides(seed, tmp_path):
    sides = random_samples(seed), random_samples(seed + 100)
    (tmp_path / "before").write_text(folded(sides[0]))
    before, after = map(summed, sides)
    expected = "".join(f"{stack} {before[stack]} {after[stack]}\n"
                       for stack in sorted(before + after))
    text = run("diff", folded(sides[1]), tmp_path / "before", "-", "-f", "-o", "-",
               "-o", tmp_path / "diff.pb.gz").stdout
    assert text.decode() == expected
    assert run("collapse", text).stdout == text
    assert run("collapse", (tmp_path / "diff.pb.gz").read_bytes()).stdout == text


@seeds
def test_a_report_gives_each_function_the_stacks_that_end_in_it(seed):
    samples = random_samples(seed, PLAIN_NAMES)
    rows = [line.split() for line in run("report", folded(samples)).stdout.splitlines()[3:]]
    own = Counter({name.decode(): int(count.replace(b",", b"")) for _, _, count, name in rows})
    assert +own == summed((frames[-1:], count) for frames, count in samples)


@seeds
@pytest.mark.parametrize("flags", [[], ["--reverse"], ["--flamechart"]])
def test_each_row_of_an_svg_is_as_wide_as_the_stacks_that_reach_it(seed, flags):
    samples = [(frames, count % 50 + 1) for frames, count in random_samples(seed)]
    svg = ElementTree.fromstring(run("render", folded(samples), "--minwidth", "0", *flags).stdout)
    rows = {}
    for frame in svg.findall(".//{*}g[@data-at]"):
        depth = int(frame.get("data-at").split()[0])
        rows.setdefault(depth, []).append(float(frame.find("{*}rect").get("width")))
    scale = sum(rows[0]) / sum(count for _, count in samples)
    assert len(rows) == 1 + max(len(frames) for frames, _ in samples)
    for depth, widths in rows.items():
        reaching = sum(count for frames, count in samples if len(frames) >= depth)
        assert sum(widths) == pytest.approx(reaching * scale, abs=0.06 * len(widths))


def test_a_flame_chart_keeps_the_order_and_merges_only_neighbours():
    text = "m;z 1\nm;z 2\nm;a 4\nm;z 8\n"
    assert run("render", text, "--flamechart", "-f").stdout == b"m;z 3\nm;a 4\nm;z 8\n"
