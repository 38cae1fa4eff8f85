"""Single-steps arm64 programs, which is slow under emulation: `make test-unwind-steps`."""

from support.guests import in_guest
from support.unwinding import WITHOUT_TABLES, Report, tool
from support.workloads import build


def stepped_programs(compiler):
    return {
        "unwind_steps": tool("unwind_steps", arm64=True),
        "by_gcc": build("frame_shapes.c", compiler=compiler),
        "by_clang": build("frame_shapes.c", "--target=aarch64-linux-gnu", compiler="clang"),
        "bare": build("frame_shapes.c", "-s", *WITHOUT_TABLES, compiler=compiler),
    }


@in_guest("6.1-arm64", files=stepped_programs, script="""
    unwind_steps marked by_gcc >by_gcc
    for name in by_clang bare; do LD_BIND_NOW=1 unwind_steps marked $name >$name; done
""")
def test_an_arm64_stack_is_right_at_every_instruction(guest):
    for name in ("by_gcc", "by_clang", "bare"):
        report = Report(guest.text(name))
        assert (report.wrong, report.truncated) == (0, 0) and report.whole > 1000, report
