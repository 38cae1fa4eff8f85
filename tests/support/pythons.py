"""The Python interpreters on this machine, and their frames in a profile."""

import functools
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from .workloads import SOURCES

STEADY = SOURCES / "steady.py"
SCENES = SOURCES / "scenes.py"
EVAL = "_PyEval_EvalFrameDefault"

ASK = """
import json, sys, sysconfig
print(json.dumps([sys.version_info[1], bool(sysconfig.get_config_var("Py_GIL_DISABLED"))]))
"""


@dataclass(frozen=True)
class Python:
    label: str
    path: Path

    @functools.cached_property
    def _answers(self):
        return json.loads(subprocess.check_output([self.path, "-I", "-S", "-c", ASK]))

    @property
    def minor(self):
        return self._answers[0]

    @property
    def free_threaded(self):
        return self._answers[1]

    def name(self, qualified):
        """What this version calls a method or a nested function."""
        return qualified if self.minor >= 11 else qualified.rpartition(".")[2]


SYSTEM = Python("system", Path("/usr/bin/python3"))


def installed():
    """The system's, pyenv's, and those under $BPFFLAME_PYTHONS, in folders named by version."""
    found = [SYSTEM]
    homes = {
        "pyenv": Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions"),
        "conda": os.environ.get("BPFFLAME_PYTHONS"),
    }
    for source, home in homes.items():
        for path in sorted(Path(home).glob("3.*/bin/python3")) if home else ():
            version = path.parents[1].name
            if 8 <= int(re.match(r"3\.(\d+)", version)[1]) <= 15:
                found.append(Python(f"{source}-{version}", path))
    if not homes["conda"]:
        # The versions in between are left to `make test-pythons`.
        found[1:] = sorted(found[1:], key=lambda python: python.minor)
        del found[2:-1]
    return found


def each_python():
    """Parameters that keep one interpreter's tests in one worker, to share its recordings."""
    return [
        pytest.param(python, id=python.label, marks=pytest.mark.xdist_group(python.label))
        for python in installed()
    ]


def python_frames(frames):
    return [frame for frame in frames if re.search(r" \((.*\.py|<.*>)(:\d+)?\)$", frame)]


def functions(frames):
    """The names of a stack's Python functions, as "a;b".

    A scene spends a few percent of its time in `rounds`, its clock. That counts as the caller's.
    """
    names = ";".join(frame.rpartition(" (")[0] for frame in python_frames(frames))
    return names.removesuffix(";rounds")


def calling(run):
    """A predicate for Folded: the Python functions hold `run`, as "a;b", with none between."""
    return lambda frames: f";{run};" in f";{functions(frames)};"


def exactly(stack):
    """A predicate for Folded: the stack is whole, and its Python functions are these."""
    return lambda frames: functions(frames) == stack and "[truncated]" not in frames


def start_script(processes, *command, **options):
    """Starts a workload, and waits for its word that the interpreter is done starting."""
    process = processes.start(*command, stdout=subprocess.PIPE, **options)
    assert process.stdout.readline() == b"ready\n"
    return process
