"""render, collapse, report and diff on an agent's folder."""

import gzip
import os
import re
import shutil
from pathlib import Path

import pytest

from support.go import go
from support.needs import need_program
from support.product import Folded, bpfflame
from support.stored import Pprof, counts_by_stack, file_name, profiles_in, total, write_profile

AT_0310 = 1896059400  # 2030-01-31 03:10:00 UTC
VERSION_1 = Path(__file__).parent / "store-v1"
ADDRESSES = Path(__file__).parent / "store-addresses"


@pytest.fixture
def store(tmp_path):
    """A minute from 03:10, in which each file has a function of its own."""
    for index in range(6):
        write_profile(tmp_path / "store", AT_0310 + 10 * index, [
            (f"main;step{index}", 1, {"comm": "java", "pid": "7", "container": "api"}),
            ("main;query", 10, {"comm": "postgres", "pid": "8", "container": "db"}),
            ("main;wait", 100, {"comm": "sshd", "pid": "9"})])
    return tmp_path / "store"


def run(*args, zone="UTC", **options):
    return bpfflame(*args, env=os.environ | {"TZ": zone}, **options)


def collapse(store, *args, **options):
    result = run("collapse", store, "--sample-type", "samples", *args, **options)
    return Folded(result.stdout, result.stderr)


def steps(folded):
    return "".join(sorted(frames[-1][4:] for frames in folded.stacks if "step" in frames[-1]))


def test_a_folder_is_the_sum_of_its_files_in_cpu_time(store):
    result = run("collapse", store)
    assert Folded(result.stdout).stacks[("postgres", "main", "query")] == 60000
    assert result.stderr == ""


@pytest.mark.parametrize("since, until, expected", [
    ("2030-01-31 03:10:10", "03:10:30", "12"),
    ("2030-01-31T03:10:14Z", "2030-01-31T04:10:36+01:00", "123"),
    (f"@{AT_0310 + 16}", f"@{AT_0310 + 34}", "2"),
    (f"@{AT_0310 + 41}", f"@{AT_0310 + 42}", "4"),
])
def test_a_window_takes_the_files_that_lie_mostly_in_it(store, since, until, expected):
    assert steps(collapse(store, "--since", since, "--until", until)) == expected


def test_a_time_without_a_zone_is_local(store):
    assert steps(collapse(store, "--since", "2030-01-31 12:10:40", zone="JST-9")) == "45"


@pytest.mark.parametrize("labels, expected", [
    (["container=api"], 6), (["container=api", "container=db"], 66), (["container="], 600),
    (["container=api", "container=db", "pid=8"], 60),
])
def test_values_of_one_key_are_alternatives_and_keys_must_all_match(store, labels, expected):
    assert collapse(store, *(f"--label={label}" for label in labels)).total == expected


def test_stacks_can_be_regrouped_by_any_label(store):
    folded = collapse(store, "--group-by", "container,pid")
    assert folded.count("db;8;main;query") == 60
    assert folded.count("[no container];9;main;wait") == 600


def test_every_command_takes_a_folder(store, tmp_path):
    chosen = [store, "--since", f"@{AT_0310 + 30}", "--label", "container=api"]
    outputs = [tmp_path / name for name in ("a.html", "a.svg", "a.pb.gz")]
    run("render", *chosen, *(f"--output={path}" for path in outputs))
    assert "step3" in outputs[1].read_text() and "postgres" not in outputs[1].read_text()
    assert "container=api" in outputs[1].read_text()
    assert outputs[0].read_text().startswith("<!doctype html>")
    merged = Pprof(outputs[2].read_bytes())
    assert (merged.start, merged.duration) == ((AT_0310 + 30) * 10**9, 30 * 10**9)
    assert [sample.labels for sample in merged.samples] == [
        {"comm": "java", "container": "api"}] * 3
    report = run("report", *chosen).stdout
    assert "step3" in report and "step2" not in report


def test_diff_compares_two_times_of_one_folder(store):
    result = run("diff", store, store, "--label", "container=api", "--format", "folded",
                 "--base-until", f"@{AT_0310 + 10}", "--since", f"@{AT_0310 + 50}")
    assert result.stdout == "java;main;step0 1000 0\njava;main;step5 0 1000\n"


@pytest.mark.parametrize("damage", [
    lambda data: b"", lambda data: data[:len(data) // 2], lambda data: data[:-1],
    lambda data: data[:-8] + bytes(8), lambda data: b"main;text 5\n",
    lambda data: gzip.compress(gzip.decompress(data)[:-3]),
])
def test_a_damaged_file_is_skipped_with_a_warning(store, damage):
    path = store / file_name(AT_0310 + 20)
    path.write_bytes(damage(path.read_bytes()))
    folded = collapse(store)
    assert (steps(folded), folded.total) == ("01345", 555)
    assert f"skipped {path}: it is damaged" in folded.stderr


def test_what_is_not_the_agents_is_left_out(store):
    shutil.copy(store / file_name(AT_0310), store / "saved.pb.gz")
    shutil.copy(store / file_name(AT_0310), store / ".bpfflame-profile.partial")
    os.mkfifo(store / file_name(AT_0310 + 60))
    folded = collapse(store)
    assert folded.total == 666
    assert "saved.pb.gz" in folded.stderr and "partial" not in folded.stderr


def test_an_empty_answer_says_why(store):
    assert "runs from 2030-01-31 03:10:00 UTC to 2030-01-31 03:11:00 UTC" in collapse(
        store, "--until", "2030-01-30", code=3).stderr
    assert "none that --label matches" in collapse(store, "--label", "pod=x", code=3).stderr


def test_bad_requests_name_their_cause(store, tmp_path):
    assert "'soon' is not a time" in collapse(store, "--since", "soon", code=2).stderr
    assert "KEY=VALUE" in collapse(store, "--label", "api", code=2).stderr
    assert "not an agent's store" in collapse(tmp_path, code=1).stderr
    assert "no such folder" in collapse(store / file_name(AT_0310), "--since=1h", code=2).stderr
    write_profile(store, AT_0310 + 60, [("main", 1, {})], value="off_cpu")
    assert "choose one side" in run("collapse", store, code=1).stderr
    (store / "bpfflame-store").write_text("bpfflame store 2\n")
    assert "upgrade bpfflame" in collapse(store, code=1).stderr


def test_a_store_that_the_first_release_wrote_still_opens():
    """Never regenerate these files: they stand for the stores that users have."""
    profiles = profiles_in(VERSION_1)
    folded = collapse(VERSION_1, "--no-annotate")
    assert folded.stderr == "" and folded.total == 2226
    assert folded.stacks == {
        ("contained", *frames): count for frames, count in counts_by_stack(profiles).items()}
    assert Folded(run("collapse", VERSION_1).stdout).total == total(profiles, 1)
    later = collapse(VERSION_1, "--since", "2026-12-25T07:19:16Z", "--label", "pod=db-0",
                     "--label", "host=node-1", "--group-by", "container")
    assert later.count("db;_start") == later.total == total(profiles[1:], frame="db_work")
    assert later.count("clock_gettime;__vdso_clock_gettime;entry_SYSCALL_64_after_hwframe_[k]")


def test_stored_addresses_are_read_whether_they_are_packed_or_not(tmp_path):
    """Both folders hold the same samples of a stripped xz. Never regenerate them either."""
    def by_address(form):
        run("render", ADDRESSES / form, "-o", tmp_path / "out.pb.gz")
        raw = go("tool", "pprof", "-raw", "-symbolize=none", tmp_path / "out.pb.gz").stdout.decode()
        addresses = dict(re.findall(r"^ +(\d+): (0x\w+) ", raw, re.M))
        return sorted((values, [int(addresses[place], 16) % 2**40 for place in stack.split()])
                      for values, stack in re.findall(r"^ +(\d+ +\d+): (.*)", raw, re.M))

    packed, ordinary = (collapse(ADDRESSES / form, "--offsets") for form in ("packed", "ordinary"))
    assert packed.stacks == ordinary.stacks and packed.count("[liblzma.so.5.4.1+0x15ae0]") == 10
    assert by_address("packed") == by_address("ordinary")
    assert len(by_address("packed")) > len(packed.stacks)
    assert total(profiles_in(ADDRESSES / "packed")) == packed.total


def test_a_small_file_cannot_claim_millions_of_packed_addresses(tmp_path):
    (stored,) = (ADDRESSES / "packed").iterdir()
    # Fields 1000 and 1001 again: one function with 2**21 + 1 addresses, and 2**21 steps of one.
    functions = b"\xc2\x3e\x07\0\0\0\x80\x80\x80\x01"
    addresses = b"\xca\x3e\x80\x80\x80\x01" + b"\1" * 2**21
    (tmp_path / "in.pb").write_bytes(gzip.decompress(stored.read_bytes()) + functions + addresses)

    refusal = run("collapse", "--offsets", tmp_path / "in.pb", code=1).stderr
    assert "too many packed addresses" in refusal


def test_memory_does_not_grow_with_files_or_processes(tmp_path):
    def peak_kb(files):
        folder = tmp_path / str(files)
        for index in range(files):
            write_profile(folder, AT_0310 + 10 * index, [
                ("main;work", 1, {"comm": "cc", "pid": f"{index}{pid:03}"}) for pid in range(100)])
        result = run("render", folder, "-q", "-o", tmp_path / "out.html",
                     prefix=[need_program("time"), "-f", "%M"])
        return int(result.stderr)

    assert peak_kb(1500) < peak_kb(15) + 2048


@pytest.mark.parametrize("args, message", [
    ([], "needs --dir"),
    (["--interval", "1ms"], "--interval"),
    (["--max-overhead", "0"], "--max-overhead"),
    (["--label", "a-b=c"], "letters, digits"),
    (["--label", "pid=1"], "sets this label itself"),
    (["--label", "a=1", "--label", "a=2"], "twice"),
    (["--push-tenant", "a"], "need --push URL"),
    (["--push-format", "otlp"], "need --push URL"),
    (["--push", "http://127.0.0.1:1", "--push-format", "grpc"], "otlp"),
    (["--push", "http://127.0.0.1:1/v1development/profiles"], "needs --push-format otlp"),
    (["--push", "http://127.0.0.1:1/v1development/profiles/"], "needs --push-format otlp"),
    (["--push", "http://127.0.0.1:1", "--push-parallel", "65"], "from 1 to 64"),
    (["--push", "file:///dev/null"], "base URL"),
    (["--push", "http://me:secret@127.0.0.1:1"], "--push-password-file"),
    (["--push", "http://127.0.0.1:1", "--push-user", "me"], "needs --push-password-file"),
    (["--push", "http://127.0.0.1:1", "--push-tenant", "a\r\nB: c"], "one line"),
])
def test_the_agent_refuses_bad_usage_before_it_makes_anything(tmp_path, args, message):
    result = run("agent", *args, *(["--dir", tmp_path / "new"] if args else []), code=2)
    assert message in result.stderr and "secret" not in result.stderr
    assert not (tmp_path / "new").exists()
