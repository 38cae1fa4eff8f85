"""Builds the programs that the unwinder's tests share."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from functools import cache

from .go import go, go_program
from .product import BUILD, make, make_for_arm64
from .workloads import SOURCES

WITHOUT_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


@cache
def tool(name, arm64=False):
    """One of tests/tools."""
    if arm64:
        return make_for_arm64("test-tools") / "tests" / "tools" / name
    make("test-tools")
    return BUILD / "tests" / "tools" / name


class Report:
    """A tool's output: lines of detail, and then counts as JSON."""

    def __init__(self, text):
        self.text = text
        self.__dict__.update(json.loads(text.splitlines()[-1]))

    def __repr__(self):
        return self.text[-3000:]


def run_tool(name, *args):
    result = subprocess.run([tool(name), *args], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return Report(result.stdout)


def build_go(source, *flags, **variables):
    """Builds a Go workload once."""
    path = SOURCES / source
    digest = hashlib.sha1(repr((go_program(), flags, variables, path.read_bytes())).encode())
    program = BUILD / "workloads" / digest.hexdigest()[:12] / path.stem
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_name(f"partial.{os.getpid()}")
        go("build", "-o", partial, *flags, path, **variables)
        partial.rename(program)
    return program


def section_span(path, name):
    """A section's offset and size in its file."""
    listing = subprocess.run(["readelf", "-SW", path], capture_output=True, text=True, check=True)
    for line in listing.stdout.splitlines():
        words = line.partition("]")[2].split()
        if words[:1] == [name]:
            return int(words[3], 16), int(words[4], 16)
    raise AssertionError(f"{path} has no {name}")


def copy_with_sections_filled(path, copy, names, byte):
    shutil.copy(path, copy)
    with open(copy, "r+b") as file:
        for name in names:
            offset, size = section_span(path, name)
            file.seek(offset)
            file.write(bytes([byte]) * size)
    return copy


def is_whole(frames):
    return "[truncated]" not in frames


# For each scene of odd_stacks.c: the function that does the work, and its whole stack from the
# function given on, for matches().
SCENES = {
    "leaf": ("leaf", "main work leaf"),
    "signal": ("leaf", "main in_signal interrupted_leaf ? alarm_handler work leaf"),
    "signal-stack": ("leaf", "main on_signal_stack * handler work leaf"),
    "vdso": ("in_vdso", "main in_vdso *"),
    "kernel": ("in_kernel", "main in_kernel *"),
    "plt": ("in_plt", "main in_plt *"),
    "thread": ("leaf", "thread_main work leaf"),
    "jit": ("leaf", "main through_jit ? work leaf"),
    "coroutine": ("leaf", "coroutine work leaf"),
}


def matches(pattern):
    """A test for whole stacks that have these frames in a row. `?` is any one, `*` any number."""
    parts = {"?": "[^;]+;", "*": "(?:[^;]+;)*"}
    run = "".join(parts.get(word, re.escape(word) + ";") for word in pattern.split())
    return lambda frames: is_whole(frames) and bool(re.search(f";{run}", ";".join(frames) + ";"))


def assert_scene(profile, scene, busy=50):
    """`busy` is the least percentage of the samples that the scene's work must have."""
    worker, pattern = SCENES[scene]
    assert profile.share(worker) > busy, profile
    assert profile.share(matches(pattern), of=worker) >= 99, profile
    assert_none_wrong(profile, worker, pattern)


def assert_none_wrong(profile, worker, pattern):
    def is_wrong(frames):
        return worker in frames and is_whole(frames) and not matches(pattern)(frames)

    assert profile.count(is_wrong) == 0, profile
