"""What holds for every input format: detection, encodings, bad lines and limits."""

import gzip
import lzma
import random
import zlib

import pytest

from support.product import bpfflame
from support.samples import FOLDED, PERF, SAMPLES, collapse, parse, public_samples, run

VARIANTS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian with no bom": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t \n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzip members": lambda text: b"".join(gzip.compress(part.encode())
                                              for part in (text[:50], text[50:])),
    "gzipped utf-16": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_format_reads_the_same_however_it_was_saved(name):
    text, stacks = SAMPLES[name]
    for variant, encode in VARIANTS.items():
        assert collapse(encode(text)) == stacks, variant
    assert collapse(text, "--from", name) == stacks


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_banner_changes_no_stack(name, gap):
    text, stacks = SAMPLES[name]
    banner = "Welcome to the build host!\nLast login: Monday from 10.0.0.7\n$ cat profile\n"
    assert parse(run("collapse", banner + gap + text).stdout.decode()) == stacks


@pytest.mark.parametrize("folder", ["perf", "dtrace", "pmcstat"])
def test_every_public_expected_file_is_reproduced(folder):
    expected_files = sorted(public_samples(folder).glob("*.folded"))
    assert expected_files
    for expected in expected_files:
        name, *option = expected.stem.split(".")
        result = bpfflame("collapse", *(f"--{word}" for word in option),
                          expected.with_name(f"{name}.txt"))
        assert result.stdout == expected.read_text(), expected.name


def test_public_bpftrace_and_folded_files_keep_their_totals():
    for path in public_samples("bpftrace").glob("*.txt"):
        lines = path.read_text().splitlines()
        total = sum(int(line.rsplit(" ", 1)[1]) for line in lines if "]: " in line)
        assert sum(collapse(path.read_bytes()).values()) == total
    for name in ("async-profiler", "austin", "fractional", "with-space"):
        text = (public_samples("folded") / f"{name}.folded").read_text()
        total = sum(float(line.split()[-1]) for line in text.splitlines()
                    if line and line[0] != "#")
        assert sum(collapse(text).values()) == pytest.approx(total)


def test_utf16_keeps_characters_outside_the_basic_plane():
    assert collapse("main;é火𝄞 2\n".encode("utf-16")) == {"main;é火𝄞": 2}


def test_bad_lines_are_counted_and_the_first_is_named():
    result = run("collapse", "a;b 1\n\nnot a stack\na;c 2\na;d 12V.4\na;e -3\na;f nan\n")
    assert result.stdout == b"a;b 1\na;c 2\n"
    assert "skipped 4 bad lines, the first at line 3" in result.stderr


@pytest.mark.parametrize("data", [
    b"Dear reader,\nthis is chapter 1\nof a long story.\nThe end.\n",
    b'{"name": "x", "value": 3}\n',
    b"<html>\n<body>404</body>\n</html>\n",
    b"name,count\nmain,3\n",
    b"\x7fELF" + random.Random(1).randbytes(5000),
    bytes(100_000),
], ids=["prose", "json", "html", "csv", "binary", "zeros"])
def test_input_that_is_no_profile_is_an_error_that_names_the_formats(data):
    result = run("collapse", data, code=1)
    assert result.stdout == b""
    assert "not a profile; expected folded stacks" in result.stderr


@pytest.mark.parametrize("name", ["perf", "dtrace", "stap", "pmcstat", "bpftrace", "pprof"])
def test_the_wrong_from_is_an_error(name):
    result = run("collapse", FOLDED, "--from", name, code=1)
    assert "expected" in result.stderr and name in result.stderr


def test_damaged_or_foreign_packing_is_an_error():
    packed = gzip.compress((FOLDED * 1000).encode())
    assert "cut short" in run("collapse", packed[:-12], code=1).stderr
    assert "damaged" in run("collapse", packed[:-8] + bytes(8), code=1).stderr
    assert "xzcat" in run("collapse", lzma.compress(FOLDED.encode()), code=1).stderr


def test_a_missing_file_is_named(tmp_path):
    result = bpfflame("render", tmp_path / "absent", code=1)
    assert result.stdout == ""
    assert "absent: No such file" in result.stderr


def test_lines_and_stacks_far_beyond_real_use_are_read():
    deep = ";".join(f"f{i}" for i in range(100_000))
    assert collapse(f"{deep} 1\nmain;{'x' * 5_000_000} 2\n") == {deep: 1,
                                                                 "main;" + "x" * 5_000_000: 2}


@pytest.mark.parametrize("data, limit", [
    ("a;b 1\n" + "x" * (17 << 20), "line 2 is longer than the limit of 16"),
    ("f;" * 100_000 + "f 1\n", "line 1: a stack is deeper than the limit of 100,000"),
    (PERF[:-1] + "\t400030 main (/opt/app)\n" * 100_000, "deeper than the limit"),
], ids=["line", "folded depth", "perf depth"])
def test_input_past_a_limit_is_refused(data, limit):
    result = run("collapse", data, code=1)
    assert result.stdout == b"" and limit in result.stderr


def repeated_gzip(head, block, times):
    return gzip.compress(head) + gzip.compress(block, 9) * times


def test_gzip_bombs_are_refused_within_bounded_memory():
    limited = ["prlimit", f"--as={900 << 20}"]
    zeros = repeated_gzip(b"", bytes(1 << 24), 600)
    assert "not a profile" in run("collapse", zeros, prefix=limited, code=1).stderr
    message = zlib.decompress(run("render", FOLDED, "--format", "pprof").stdout, 31)
    padded = repeated_gzip(message, b"\x32\x7e".ljust(128, b"x") * (1 << 17), 600)
    assert "limit for pprof" in run("collapse", padded, prefix=limited, code=1).stderr
    comments = repeated_gzip(FOLDED.encode(), b"#".ljust(1 << 20) + b"\n", 10_000)
    assert "limit of 256" in run("collapse", comments, prefix=limited, code=1).stderr


def test_memory_follows_the_distinct_stacks_and_not_the_input():
    """Every sample has a new thread, time and address, and all have one stack."""
    sample = "app {0} {0}.000001: 1 cycles:\n\t{0:x} work+0x{0:x} (/opt/{1}/app)\n\n"
    text = "".join(sample.format(number, "x" * 200) for number in range(1, 400_001))
    result = run("collapse", text, prefix=["prlimit", f"--data={48 << 20}"])
    assert len(text) > 100 << 20
    assert result.stdout == b"app;work 400000\n"


def test_several_inputs_are_merged(tmp_path):
    (tmp_path / "one").write_text("a;b 1\na;c 2\n")
    (tmp_path / "two").write_bytes(gzip.compress(b"a;b 10\n"))
    (tmp_path / "empty").write_text("")
    files = [tmp_path / name for name in ("empty", "one", "two", "empty")]
    assert collapse("a;d 4\n", *files, "-") == {"a;b": 11, "a;c": 2, "a;d": 4}


def test_inputs_in_different_units_are_not_added_up(tmp_path):
    cycles, clock, folded = (tmp_path / name for name in ("cycles", "clock", "folded"))
    cycles.write_text(PERF)
    clock.write_text(PERF.replace("cycles", "cpu-clock"))
    folded.write_text("x;y 5\n")
    refused = bpfflame("collapse", cycles, clock, code=1).stderr
    assert "cycles/count" in refused and "cpu/nanoseconds" in refused and "--samples" in refused
    assert sum(collapse("", "--samples", cycles, clock).values()) == 4
    mixed = bpfflame("collapse", cycles, folded)
    assert sum(parse(mixed.stdout).values()) == 7 and "counting samples" in mixed.stderr


def test_a_flag_for_another_format_is_not_passed_over_in_silence():
    assert "--pid has no effect on folded input" in run("collapse", FOLDED, "--pid").stderr


def test_store_flags_need_a_store():
    assert "store" in run("report", FOLDED, "--since", "1h", code=2).stderr
