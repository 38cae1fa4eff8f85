"""What a profiled process writes can cost it its own names, and nothing else."""

import os
import re
import shutil
import struct

import pytest

from support.symbols import profile, shell, wait_until_mapped
from support.workloads import build

pytestmark = pytest.mark.usefixtures("live")

ENTRY = "200000000 1000"  # where names_jit puts its code


def with_own_tmp(setup, tmp_path):
    """Runs names_jit, which writes no map, after `setup` has put something at $map."""
    shutil.copy(build("names_jit.c", "-static"), tmp_path / "jit")
    (tmp_path / "tmp").mkdir()
    script = f"map=tmp/perf-$$.map; {setup}; exec chroot . /jit 200"
    folded = profile(*shell(script), cwd=tmp_path)
    assert folded.share("main;run_first", of="jit") > 90, folded
    return folded


def test_a_perf_map_is_read_from_the_processs_own_root(tmp_path):
    folded = with_own_tmp(f"echo {ENTRY} honest >$map", tmp_path)
    assert folded.share("run_first;honest_[j]", of="jit") > 90, folded


@pytest.mark.parametrize("setup, reason", [
    ("mkfifo $map", "not a regular file"),
    ("mkdir $map", "not a regular file"),
    (f"echo {ENTRY} forged >real; ln -s /real $map", "a symbolic link"),
    (f"echo {ENTRY} forged >real; ln real $map", "a hard link"),
    (f"echo {ENTRY} forged >$map; chown 12345 $map", "neither the process's user nor root"),
    (f"echo {ENTRY} forged >$map; touch -d '1 minute ago' $map", "older than the process"),
], ids=["fifo", "folder", "symlink", "hard link", "owner", "stale"])
def test_a_perf_map_that_cannot_be_trusted_is_refused_with_the_reason(tmp_path, setup, reason):
    folded = with_own_tmp(setup, tmp_path)
    assert "forged" not in folded.text
    assert folded.stderr.count(reason) == 1, folded.stderr


def test_a_link_in_place_of_tmp_does_not_lead_out_of_the_root(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "root").mkdir()
    setup = f"rmdir tmp; ln -s {tmp_path}/outside tmp; echo {ENTRY} forged >$map"
    assert "forged" not in with_own_tmp(setup, tmp_path / "root").text


def test_a_vast_map_with_control_characters_yields_only_text(tmp_path):
    setup = rf"truncate -s 100G $map; printf '\n{ENTRY} a;b\033[2J\377\n' >>$map"
    folded = with_own_tmp(setup, tmp_path)
    assert folded.share("run_first;a:b?[2J?_[j]", of="jit") > 90, folded


def test_a_library_that_is_truncated_while_mapped_costs_only_its_own_names(tmp_path):
    script = 'cp "$2" libfoo.so; "$1" 60000 1 ./libfoo.so & "$3" 200;' \
             ': >libfoo.so; wait; "$3" 200'
    folded = profile(*shell("ulimit -c 0;" + script, build("names_loader.c"),
                            build("names_library.c", "-shared", "-fPIC"), build("spin.c")),
                     cwd=tmp_path)
    assert folded.share("main;a;b", of="spin") > 90, folded
    assert folded.count("names_loader") > 0


def sections_with(image, offset, layout, value):
    """Sets one field in every section header."""
    (table,), (count,) = struct.unpack_from("<Q", image, 40), struct.unpack_from("<H", image, 60)
    for index in range(count - 1):  # the last one holds the sections' names
        struct.pack_into(layout, image, table + 64 * index + offset, value)


DAMAGE = {
    "section sizes": lambda image: sections_with(image, 32, "<Q", 2**63),
    "section offsets": lambda image: sections_with(image, 24, "<Q", 2**64 - 8),
    "section links": lambda image: sections_with(image, 40, "<I", 2**32 - 1),
    "compression": lambda image: sections_with(image, 8, "<Q", 0x806),
    "section count": lambda image: struct.pack_into("<H", image, 60, 0xfeff),
    "section table": lambda image: struct.pack_into("<Q", image, 40, 2**62),
}


def test_programs_with_nonsense_in_their_headers_are_counted_and_never_misnamed(tmp_path):
    for index, damage in enumerate(DAMAGE.values()):
        image = bytearray(build("spin.c", "-g").read_bytes())
        damage(image)
        (tmp_path / f"bad{index}").write_bytes(image)
        os.chmod(tmp_path / f"bad{index}", 0o755)
    folded = profile("--lines", *shell('for bad in ./bad*; do $bad 100; done'), cwd=tmp_path)
    for index in range(len(DAMAGE)):
        name = f"bad{index}"
        leaves = rf"b( \(spin.c:\d+\))?|\[{name}\]"
        assert folded.share(lambda frames: frames[0] == name and re.fullmatch(leaves, frames[-1]),
                            of=name) > 85, folded


def test_a_process_name_with_control_characters_stays_text(tmp_path, processes):
    path = shutil.copy(build("spin.c"), tmp_path / "a;b\x1b) R 1 (")
    process = processes.start(path, 60000)
    wait_until_mapped(process, tmp_path)
    folded = profile("-p", process.pid, "-d", 1)
    assert folded.share("main;a;b", of="a:b?) R 1 (") > 90, folded
    assert "\x1b" not in folded.stderr
