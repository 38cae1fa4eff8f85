"""--heap and --alloc on arm64, with Debian's builds of each allocator."""

import pytest

from support.guest_python import debian_python
from support.guests import RECENT_ARM64_CPU, in_guest
from support.heaps import KEPT, PAGE, bytes_by_function
from support.workloads import SOURCES, build
from tools.guest import debian

KERNEL = "6.1-arm64"
LIBRARIES = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
             "mimalloc": "libmimalloc.so.2"}
PACKAGES = ["libjemalloc2", "libtcmalloc-minimal4", "libmimalloc2.0", "musl", "musl-dev",
            "libstdc++-12-dev"]
FLAGS = "-w", "-fomit-frame-pointer"
EXACT = "-c 1 --no-runtime all --no-inline"


def programs(compiler):
    root = debian.cached("allocators-arm64",
                         lambda folder: debian.Apt("bookworm", "arm64").unpack(PACKAGES, folder))
    musl, headers = root / "usr/lib/aarch64-linux-musl", root / "usr/include"
    return {
        "heap": build("heap.c", *FLAGS, compiler=compiler),
        "heap_musl": build("heap.c", *FLAGS, "-static", "-nostdlib", "-nostdinc",
                           f"-I{headers}/aarch64-linux-musl", musl / "crt1.o", musl / "libc.a",
                           "-lgcc", compiler=compiler),
        "heap_cpp": build("heap.cpp", *FLAGS, "--target=aarch64-linux-gnu", "-std=c++17",
                          f"-I{headers}/c++/12", f"-I{headers}/aarch64-linux-gnu/c++/12",
                          "-nostdlib++", "-l:libstdc++.so.6", compiler="clang++"),
        **{f"/lib/{name}.so": root / "usr/lib/aarch64-linux-gnu" / file
           for name, file in LIBRARIES.items()},
    }


def on_arm64(script):
    return in_guest(KERNEL, files=programs, script=script)


def assert_exact(profile):
    assert bytes_by_function(profile, KEPT) == KEPT, profile
    # The rest is the loader's and libstdc++'s. An allocator's own mappings would be megabytes.
    assert profile.count(lambda frames: not any("ld-" in name or name in KEPT
                                                for name in frames)) < 100_000, profile
    assert profile.stats["whole"] == profile.stats["taken"], profile
    assert profile.stats["memory"]["missed_returns"] == 0


@on_arm64(f"record forms --heap {EXACT} -- heap forms")
def test_bytes_are_exact(guest):
    assert_exact(guest.folded("forms"))


@on_arm64(f"record forms --heap {EXACT} -- heap_musl forms")
def test_so_they_are_with_musl(guest):
    profile = guest.folded("forms")
    assert bytes_by_function(profile, KEPT) == KEPT, profile
    # These read [truncated] all the same: see the limits in docs/unwinding.md.
    assert profile.count("libc_start_main_stage2;main;every_form") >= sum(KEPT.values()), profile


@on_arm64("\n".join(f"LD_PRELOAD=/lib/{name}.so record {name} --heap {EXACT} -- heap forms"
                    for name in LIBRARIES))
@pytest.mark.parametrize("library", LIBRARIES)
def test_so_they_are_with_other_allocators(guest, library):
    assert_exact(guest.folded(library))


@on_arm64(f"record forms --alloc {EXACT} -- heap forms")
def test_alloc_counts_what_was_freed_too(guest):
    assert bytes_by_function(guest.folded("forms"), ["handed_over", "by_realloc", "by_mmap"]) == {
        "handed_over": 5000 * 100, "by_realloc": 1000000 + 5000003, "by_mmap": 1064 * PAGE}


@on_arm64("record leak --heap -c 2000 --no-runtime all -- heap leak 1000")
def test_a_leak_stands_out(guest):
    profile = guest.folded("leak")
    assert profile.share("main;leak") > 90 and profile.count("churn") == 0, profile


@on_arm64(f"record forms --heap {EXACT} -- heap_cpp forms")
def test_operators_are_counted_once(guest):
    profile = guest.folded("forms")
    assert (profile.count("by_new"), profile.count("deleted")) == (8 + 1001 + 384 + 77, 0), profile


# Debian's mimalloc aborts when `new` fails.
@on_arm64(f"""
    record glibc --heap {EXACT} -- heap_cpp escapes
    LD_PRELOAD=/lib/jemalloc.so record jemalloc --heap {EXACT} -- heap_cpp escapes
    LD_PRELOAD=/lib/tcmalloc.so record tcmalloc --heap {EXACT} -- heap_cpp escapes
""")
@pytest.mark.parametrize("library", ["glibc", "jemalloc", "tcmalloc"])
def test_exceptions_longjmp_and_coroutines_can_leave_an_allocator(guest, library):
    profile = guest.folded(library)
    for way in "exception", "longjmp", "switching_stacks":
        assert profile.count(f"escape_by_{way};deeper;after_escape") == 333, profile


def with_signed_returns(compiler):
    """Debian 13's glibc signs its return addresses, and marks the targets of its branches."""
    root = debian.cached("glibc-13-arm64",
                         lambda folder: debian.Apt("trixie", "arm64").unpack(["libc6"], folder))
    loader = "ld-linux-aarch64.so.1"
    return {
        **{f"/glibc/{name}": root / "usr/lib/aarch64-linux-gnu" / name
           for name in (loader, "libc.so.6")},
        "heap": build("heap.c", *FLAGS, "-mbranch-protection=standard", "-Wl,-rpath=/glibc",
                      f"-Wl,--dynamic-linker=/glibc/{loader}", compiler=compiler),
    }


@in_guest(KERNEL, files=with_signed_returns, arm64_cpu=RECENT_ARM64_CPU,
          script=f"record forms --heap {EXACT} -- heap forms")
def test_an_allocator_that_signs_its_return_addresses(guest):
    assert_exact(guest.folded("forms"))


def leaking_python(compiler):
    return {**debian_python(compiler), "/leak.py": SOURCES / "leaks/leak.py"}


@in_guest(KERNEL, files=leaking_python, script="""
    mkfifo /tmp/go
    /usr/bin/python3 -S /leak.py </tmp/go >progress &
    python=$!
    exec 3>/tmp/go
    until grep -q ready progress; do sleep 0.1; done
    bpfflame -v -f --heap --stats leak.json -p $python >leak.out 2>leak.err &
    until grep -q 'allocations are being counted' leak.err; do sleep 0.1; done
    echo >&3
    until grep -q done progress; do sleep 0.1; done
    kill -TERM $!
    wait $!; echo $? >leak.code
    echo >&3
    wait $python
""")
def test_a_leak_in_a_running_python(guest):
    profile = guest.folded("leak")
    assert profile.share("main (leak.py);leak (leak.py)") > 90, profile
