"""Tests that run in QEMU. All the scripts for one kernel share a boot.

    @in_guest("5.10", "6.1", workloads=["spin.c"], script="record spin -- spin 300")
    def test_spin_is_named(guest):
        assert guest.folded("spin").share("main;a;b") > 90

A script runs under `sh -e` in an empty folder, whose files come back. It must undo what it does
to the machine, or ask for a boot of its own. Tests that share one decorator share its run.
"""

import json
import platform
from dataclasses import dataclass
from typing import Callable

import pytest

from tools.guest import debian, qemu

from .needs import need, need_program
from .product import BINARY, Folded, make_for_arm64
from .workloads import build

X86_KERNELS = ("5.10", "6.1", "6.12")
ALL_KERNELS = (*X86_KERNELS, "6.1-arm64")
RECENT_ARM64_CPU = "max,pauth-impdef=on,sve=off"
SCRIPT_SECONDS = 180

PRELUDE = """
# attempt NAME COMMAND...: keeps its output and exit code.
attempt() {
    name=$1; shift
    "$@" >"$name.out" 2>"$name.err" && echo 0 >"$name.code" || echo $? >"$name.code"
}
# record NAME OPTION...
record() {
    name=$1; shift
    attempt "$name" bpfflame -f --stats "$name.json" "$@"
}
"""


@dataclass(eq=False)
class Job:
    script: str
    # Sources in tests/workloads, each alone or as (source, *flags). They go in PATH.
    workloads: tuple = ()
    # Takes the name of the guest's C compiler, and returns more files by their names in the
    # guest. One with a relative name goes in PATH.
    files: Callable = lambda compiler: {}
    libraries: tuple = ()
    kernel_arguments: str = ""
    cpus: int = 2
    arm64_cpu: str = qemu.Guest.arm64_cpu
    own_boot: bool = False

    def boot_name(self, kernel):
        alone = self.script if self.own_boot else ""
        return repr((kernel, self.kernel_arguments, self.cpus, self.arm64_cpu, alone))

    def all_files(self, kernel):
        compiler = need_program("aarch64-linux-gnu-gcc" if is_arm64(kernel) else "gcc")
        recipes = [(item,) if isinstance(item, str) else item for item in self.workloads]
        programs = [build(*recipe, compiler=compiler) for recipe in recipes]
        return {program.name: program for program in programs} | self.files(compiler)


def is_arm64(kernel):
    return debian.KERNELS[kernel].arch == "arm64"


def in_guest(*kernels, **options):
    """`options` are a Job's fields."""
    job = Job(**options)
    cases = [
        pytest.param((kernel, job), id=kernel, marks=pytest.mark.xdist_group(f"linux-{kernel}"))
        for kernel in kernels
    ]
    return pytest.mark.parametrize("guest", cases, indirect=True)


class Outcome:
    """What one script left."""

    def __init__(self, kernel, files):
        self.kernel, self.files = kernel, files

    def text(self, name):
        return self.files[name].decode(errors="replace")

    def attempt(self, name, code=0):
        """The standard output and standard error of an `attempt` that must have given `code`."""
        stderr = self.text(f"{name}.err")
        assert int(self.text(f"{name}.code")) == code, stderr
        return self.text(f"{name}.out"), stderr

    def folded(self, name, code=0):
        return Folded(*self.attempt(name, code), json.loads(self.text(f"{name}.json")))


def binary_for(kernel):
    if not is_arm64(kernel):
        return BINARY
    need_program("aarch64-linux-gnu-gcc")
    return make_for_arm64() / "bpfflame"


def need_kernel(kernel):
    need(platform.machine() == "x86_64", "an x86-64 machine, to build for the guests")
    need_program("qemu-system-aarch64" if is_arm64(kernel) else "qemu-system-x86_64")
    try:
        debian.kernel_root(kernel)
    except debian.GuestError as error:
        need(False, f"Debian's {kernel} kernel: {error}")


def boot(kernel, jobs, folder):
    """Returns each job's Outcome."""
    need_kernel(kernel)
    guest = qemu.Guest(kernel, "", {"bpfflame": binary_for(kernel)}, cpus=jobs[0].cpus,
                       kernel_arguments=jobs[0].kernel_arguments, arm64_cpu=jobs[0].arm64_cpu,
                       timeout=120 + SCRIPT_SECONDS * len(jobs))
    for number, job in enumerate(jobs):
        home = f"/jobs/{number}"
        script = folder / f"{number}.sh"
        script.write_text(PRELUDE + job.script)
        for name, source in {"script.sh": script, **job.all_files(kernel)}.items():
            guest.files[name if name.startswith("/") else f"{home}/{name}"] = source
        guest.libraries += job.libraries
        guest.script += f"""
            mkdir /out/{number}; cd /out/{number}
            PATH={home}:$PATH setsid timeout -s KILL {SCRIPT_SECONDS} sh -e {home}/script.sh \\
                >script.out 2>&1 &
            wait $!; echo $? >script.code
            kill -9 -$! 2>/dev/null
        """
    files = qemu.run(guest).files
    return {
        job: Outcome(kernel, {name.partition("/")[2]: content for name, content in files.items()
                              if name.startswith(f"{number}/")})
        for number, job in enumerate(jobs)
    }


@pytest.fixture(scope="session")
def boots():
    """By name: each job's Outcome, or why the boot failed."""
    return {}


@pytest.fixture
def guest(request, boots, tmp_path):
    kernel, job = request.param
    name = job.boot_name(kernel)
    if name not in boots:
        cases = [item.callspec.params["guest"] for item in request.session.items
                 if "guest" in item.fixturenames]
        jobs = dict.fromkeys(other for on, other in cases if other.boot_name(on) == name)
        try:
            boots[name] = boot(kernel, list(jobs), tmp_path)
        except debian.GuestError as error:
            boots[name] = str(error)
    assert isinstance(boots[name], dict), boots[name]
    outcome = boots[name][job]
    assert outcome.text("script.code") == "0\n", outcome.text("script.out")
    return outcome
