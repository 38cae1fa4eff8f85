"""Perl's walker, compiled for the host, on the captured memory of a real interpreter."""

from support.perls import SCENES, each_perl
from support.replays import replay


@each_perl
def test_frames_and_lines_are_right_and_damaged_memory_does_no_harm(interpreter):
    (stack,) = replay(interpreter, SCENES, 1, "parked", lines=True, damage=1000)

    assert stack.split(";") == [
        "|<main> (scenes.pl:117)",
        "main::parked (scenes.pl:66)",
        "|<sort block> (scenes.pl:66)",
        "|<eval> (<eval>:1)",
        "main::long_nap (scenes.pl:63)",
        "main::nap (scenes.pl:61)",
    ]
