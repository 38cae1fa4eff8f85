"""`render` beside the flamegraph.pl that Debian ships in libdevel-nytprof-perl."""

import random
import subprocess
from pathlib import Path

import pytest
from support.needs import need
from support.svg import Graph, draw

SCRIPT = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
# No name is the start of another: flamegraph.pl may split such a frame in two.
NAMES = ["main", "parse", "Order::add", "java/util/Map.get", "libc`malloc", "a b", "x", "Zip:go"]


def draw_with_perl(folded, *flags, **options):
    need(SCRIPT.exists(), "flamegraph.pl: run tools/bootstrap test")
    return Graph(subprocess.run(["perl", SCRIPT, *flags], input=folded.encode(), check=True,
                                capture_output=True, **options).stdout)


def random_profile(seed, columns=1, scale=1):
    choose = random.Random(seed)
    stacks = (";".join(choose.choices(NAMES, k=choose.randint(1, 7))) for _ in range(400))
    return "".join(
        stack + "".join(f" {int(choose.paretovariate(0.9)) * scale}" for _ in range(columns)) + "\n"
        for stack in stacks)


def geometry(graph, with_facts):
    """Rows count from the root, since the margins above and below differ."""
    frames = graph.frames()
    root = next(frame for frame in frames if frame.name == "all")
    return sorted((frame.y - root.y, frame.name, with_facts and frame.facts,
                   frame.x, frame.width, frame.height) for frame in frames)


def assert_same_frames(folded, flags, same_facts=True):
    ours, theirs = (geometry(tool(folded, *flags), same_facts) for tool in (draw, draw_with_perl))
    assert len(ours) > 10
    assert [frame[:3] for frame in ours] == [frame[:3] for frame in theirs]
    for our, their in zip(ours, theirs):
        assert our[3:] == pytest.approx(their[3:], abs=0.11), our  # it rounds both edges


@pytest.mark.parametrize("flags", [
    "", "--reverse", "--inverted", "--reverse --inverted", "--width 700 --height 24",
    "--minwidth 0", "--minwidth 3.3", "--total 1000000 --minwidth 0.0011", "--total 5",
    "--factor 1000 --countname bytes",
])
def test_the_same_frames_are_drawn_at_the_same_places(flags):
    assert_same_frames(random_profile(flags), flags.split())


def test_fractional_counts_give_the_same_widths():
    assert_same_frames(random_profile(1, scale=0.375), [], same_facts=False)


@pytest.mark.parametrize("flags", [[], ["--negate"], ["--reverse"]])
def test_two_columns_give_the_same_widths(flags):
    assert_same_frames(random_profile(2, columns=2) + "gone;for good 50 0\n", flags,
                       same_facts=False)


@pytest.mark.parametrize("palette", "hot mem io java js red green blue aqua yellow purple orange"
                         .split())
def test_hashed_colours_are_the_same(palette):
    folded = "".join(f"{name} 1\n" for name in NAMES)
    flags = ["--hash", "--colors", palette]
    ours, theirs = draw(folded, *flags), draw_with_perl(folded, *flags)
    assert [ours[name].color for name in NAMES] == [theirs[name].color for name in NAMES]


def test_both_read_the_palette_file_that_the_other_wrote(tmp_path):
    theirs = draw_with_perl("main;old 1\n", "--cp", cwd=tmp_path)
    ours = draw("main;old 1\nmain;new 1\n", "--cp", cwd=tmp_path)
    assert ours["old"].color == theirs["old"].color
    assert draw_with_perl("new 1\n", "--cp", cwd=tmp_path)["new"].color == ours["new"].color
