"""Runs the binary under test, and reads its folded output."""

import fcntl
import json
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BPFFLAME_BUILD", ROOT / "build"))
BINARY = BUILD / "bpfflame"


def bpfflame(*args, code=0, prefix=(), timeout=120, text=True, **options):
    """Runs it to its end, and checks the exit code unless `code` is None."""
    command = [str(word) for word in (*prefix, BINARY, *args)]
    result = subprocess.run(command, capture_output=True, text=text, timeout=timeout, **options)
    assert code is None or result.returncode == code, f"{command}: {result.stderr}"
    return result


def make(*args, folder=BUILD, source=ROOT):
    """Runs make with `folder` as its build folder, one test at a time."""
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    command = ["make", "-s", "-j2", "-C", source, f"BUILD={os.path.relpath(folder, source)}", *args]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def make_for_arm64(*targets):
    """Returns the build's folder. It has no debug data, which makes it quicker."""
    make("ARCH=arm64", "CFLAGS=-O2", *targets, folder=BUILD / "arm64")
    return BUILD / "arm64"


def has_run(frames, run):
    """Whether `run`, as "a;b", is in `frames` with nothing between."""
    return f";{run};" in ";" + ";".join(frames) + ";"


def matches(frames, match):
    return match(frames) if callable(match) else has_run(frames, match)


class Folded:
    """Folded text, as a dict from a tuple of frames to a count."""

    def __init__(self, text, stderr="", stats=None):
        self.text, self.stderr, self.stats = text, stderr, stats
        self.stacks = {}
        for line in text.splitlines():
            stack, count = line.rsplit(" ", 1)
            frames = tuple(stack.split(";"))
            assert frames not in self.stacks, f"repeated: {line}"
            self.stacks[frames] = int(count)
        self.total = sum(self.stacks.values())

    def count(self, match):
        """`match` is a run of frames, as "main;a;b", or a predicate on a stack's frames."""
        return sum(count for frames, count in self.stacks.items() if matches(frames, match))

    def share(self, match, of=None):
        """The percentage of all samples, or of those that match `of`."""
        whole = self.total if of is None else self.count(of)
        assert whole, f"no samples match {of}:\n{self}"
        part = self.count(match) if of is None else self.count(
            lambda frames: matches(frames, match) and matches(frames, of))
        return 100 * part / whole

    def __repr__(self):
        heaviest = sorted(self.stacks.items(), key=lambda item: -item[1])[:25]
        return "\n".join(f"{';'.join(frames)} {count}" for frames, count in heaviest)


def record(*args, **options):
    """`bpfflame -f ARGS`, with its --stats."""
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        result = bpfflame("-f", "--stats", stats, *args, **options)
        return Folded(result.stdout, result.stderr, json.loads(stats.read_text()))
