"""Python's ways to shape a stack, on every interpreter that is installed.

One recording of tests/workloads/scenes.py serves all the tests of an interpreter.
"""

import re

import pytest

from support.needs import need_bpf
from support.product import record
from support.pythons import EVAL, SCENES, calling, each_python, exactly, functions, python_frames

FREQUENCY = 1999
SECONDS = 0.12
# Half of what a scene should get.
ENOUGH = FREQUENCY * SECONDS / 2


@pytest.fixture(scope="module", params=each_python())
def python(request):
    need_bpf()
    return request.param


@pytest.fixture(scope="module")
def profile(python):
    scenes = """threads forks fork_from_thread generators coroutines unicode_names hostile_names
        reused_code finalizers constructors deep too_deep system_calls""".split()
    scenes += ["subinterpreter"] * (python.minor >= 13)
    return record("-F", FREQUENCY, "--", python.path, "-I", SCENES, SECONDS, *scenes)


@pytest.fixture(scope="module")
def with_lines(python):
    scenes = "threads", "long_function", "edited_function"
    return record("-F", FREQUENCY, "--lines", "--", python.path, "-I", SCENES, SECONDS, *scenes)


def assert_stack(profile, stack, of):
    """Nearly all samples under the functions `of` have exactly this stack, with no eval frame."""
    def is_right(frames):
        return exactly(stack)(frames) and EVAL not in frames

    assert profile.count(is_right) >= ENOUGH, profile
    assert profile.share(is_right, of=calling(of)) >= 95, profile


def thread_root(python):
    names = "_bootstrap", "_bootstrap_inner", "run"
    return ";".join(python.name(f"Thread.{name}") for name in names)


def test_each_thread_has_its_own_stack_with_or_without_the_gil(python, profile):
    for work in "with_gil;burn", "without_gil":
        assert_stack(profile, f"{thread_root(python)};{work}", of=work)

    def in_zlib(frames):
        return "deflate" in frames

    assert profile.count(in_zlib) >= ENOUGH
    assert profile.share(lambda frames: in_zlib(frames) and calling("without_gil")(frames),
                         of=in_zlib) >= 98


def test_a_stack_runs_from_python_through_c_into_the_kernel(profile):
    def passes_through(frames):
        below = ";".join(frames).partition("system_calls (scenes.py);")[2]
        return re.search(r"read[^;]*(?<!_\[k\]);.*vfs_read_\[k\]", below)

    assert profile.count(passes_through) >= ENOUGH, profile


def test_generators_lie_under_what_resumed_them(profile):
    assert_stack(profile, "<module>;generators;delegate;produce;burn", of="produce;burn")


def test_coroutines_lie_under_the_event_loop(python, profile):
    stack = f"<module>;coroutines;run;.*;{python.name('Handle._run')};serve;handle;burn"

    def is_right(frames):
        return re.fullmatch(stack, functions(frames))

    assert profile.count(is_right) >= ENOUGH, profile
    assert profile.share(is_right, of=calling("handle;burn")) >= 98, profile


def test_forked_workers_keep_the_stack_of_the_thread_that_forked(python, profile):
    for root in "<module>", thread_root(python):
        assert_stack(profile, f"{root};forks;worker;burn", of=f"{root};forks;worker;burn")


def test_names_outside_ascii_are_whole(profile):
    for frame in "café (é.py)", "計算" * 100 + " (模块.py)", "𠮷 (😀.py)":
        assert profile.count(frame) >= ENOUGH / 3, profile


def test_a_hostile_name_stays_text(profile):
    assert profile.count("</script>?[2J:?? (?<&.py)") >= ENOUGH, profile


def test_code_at_a_reused_address_has_its_own_name(python, profile):
    # A free-threaded build frees code only at a garbage collection, if ever.
    assert python.free_threaded or int(re.search(r"code addresses: (\d+)", profile.stderr)[1]) <= 20
    made = {tuple(python_frames(frames)[2:4]) for frames in profile.stacks
            if re.search(r"reused_code;call_\w+;made_", functions(frames))}
    expected = {(f"call_{'odd' if n % 2 else 'even'} (scenes.py)", f"made_{n:02} (made_{n:02}.py)")
                for n in range(40)}
    assert made <= expected
    assert len(made) >= 35


def test_a_finalizer_that_runs_as_a_frame_is_cleared_has_its_place(python, profile):
    """From 3.12 the eval loop that ran `drop` is still on the stack then, with no Python frame."""
    def is_right(frames):
        return exactly(f"<module>;finalizers;{python.name('Finalized.__del__')};burn")(frames)

    assert profile.count(is_right) >= ENOUGH, profile
    for frames in filter(is_right, profile.stacks):
        assert EVAL not in frames[:frames.index("finalizers (scenes.py)")]


def test_the_stub_under_a_constructor_is_not_shown(python, profile):
    init = python.name("Constructed.__init__")
    assert_stack(profile, f"<module>;constructors;{init};burn", of=f"{init};burn")
    assert not profile.count("__init__ (__init__)")


def test_entering_and_leaving_the_eval_loop_moves_no_frame(python):
    """Whatever the instant, the same native frames lie above the caller, and C lies below it."""
    profile = record("-F", 4999, "--", python.path, "-I", SCENES, 0.3, "callbacks")
    above = {frames[:frames.index("callbacks (scenes.py)")] for frames in profile.stacks
             if calling("callbacks")(frames) and "[truncated]" not in frames}
    assert len(above) == 1, above
    assert profile.count(exactly("<module>;callbacks;key")) >= 75, profile
    assert not profile.count("callbacks (scenes.py);key (scenes.py)"), profile
    assert not profile.count(calling("key;key")), profile
    assert profile.count(lambda frames: frames[1:] == ("[truncated]", EVAL)) <= 1, profile


def test_deep_stacks_are_whole_up_to_the_limit_and_marked_past_it(profile):
    assert profile.count(exactly(f"<module>;deep;{'recurse;' * 151}burn")) >= ENOUGH, profile

    def too_deep(frames):
        return frames.count("recurse (scenes.py)") > 1000 and "burn (scenes.py)" in frames

    assert profile.count(too_deep) >= ENOUGH, profile
    assert all(frames[1] == "[truncated]" for frames in profile.stacks if too_deep(frames))


def test_a_subinterpreter_lies_under_its_caller(python, profile):
    if python.minor < 13:
        pytest.skip("_interpreters is new in 3.13")
    assert_stack(profile, "<module>;subinterpreter;<module>;inside", of="inside")


def test_a_call_between_two_subinterpreters_is_not_shown_in_reverse(python):
    module = "_interpreters" if python.minor >= 13 else "_xxsubinterpreters"
    script = f"""if True:
        import {module} as interpreters
        older, newer = interpreters.create(), interpreters.create()
        interpreters.run_string(older, "def inner():\\n for _ in range(10_000_000): pass")
        interpreters.run_string(newer, f"import {module} as i; i.run_string({{older}}, 'inner()')")
    """
    profile = record("-F", FREQUENCY, "--", python.path, "-I", "-c", script)
    assert profile.count(EVAL) > 50 and not profile.count(calling("inner")), profile


def line_of(text):
    lines = SCENES.read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def test_lines_are_those_that_run(with_lines):
    hot = line_of("# the hot line")
    caller = f"with_gil (scenes.py:{line_of('def with_gil') + 1})"
    ends = [[caller, f"burn (scenes.py:{line})"] for line in (hot, hot + 1)]

    def is_right(frames):
        return python_frames(frames)[-2:] in ends

    assert with_lines.count(is_right) >= ENOUGH, with_lines
    assert with_lines.share(is_right, of=calling("with_gil;burn")) >= 80, with_lines
    assert with_lines.count(f"without_gil (scenes.py:{line_of('zlib.compress')})") >= ENOUGH


def test_lines_are_right_at_the_end_of_a_long_function(with_lines):
    assert with_lines.count("lengthy (lengthy.py:2002)") >= ENOUGH, with_lines


def test_each_version_of_a_function_has_its_own_lines(with_lines):
    for line in 2007, 2008:
        assert with_lines.count(f"edited (edited.py:{line})") >= ENOUGH, with_lines
