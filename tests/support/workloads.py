"""Builds and starts the programs in tests/workloads."""

import hashlib
import os
import signal
import subprocess

from .needs import need_program
from .product import BUILD, ROOT

SOURCES = ROOT / "tests" / "workloads"


def build(source, *flags, compiler="gcc", name=None):
    """Compiles a workload at -O2 with `flags`, once, and returns the program's path."""
    path = SOURCES / source
    flags = [str(flag) for flag in flags]
    inputs = [path, *sorted(SOURCES.glob("*.h"))]
    digest = hashlib.sha1(repr((compiler, flags, [i.read_bytes() for i in inputs])).encode())
    program = BUILD / "workloads" / digest.hexdigest()[:12] / (name or path.stem)
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_name(f"partial.{os.getpid()}")
        command = [need_program(compiler), "-O2", "-pthread", path, "-o", partial, *flags]
        subprocess.run(command, check=True)
        partial.rename(program)
    return program


class Processes:
    """Each process gets a session of its own, so that its descendants end with it."""

    def __init__(self):
        self.started = []

    def start(self, *command, **options):
        words = [str(word) for word in command]
        self.started.append(subprocess.Popen(words, start_new_session=True, **options))
        return self.started[-1]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.started:
            # Once it has been waited for, its ID may be a stranger's.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
