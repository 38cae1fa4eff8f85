"""Every runtime's functions have their start lines in pprof, as Go's own tool reads it."""

import re
import shutil

import pytest

from support import jvms
from support.go import go
from support.needs import need_program
from support.perls import PERLS
from support.phps import PHPS, php_command
from support.product import bpfflame
from support.pythons import SYSTEM
from support.rubies import RUBIES, ruby_command
from support.workloads import SOURCES

pytestmark = pytest.mark.usefixtures("live")

SCRIPTS = SOURCES / "start_lines"
each_mode = pytest.mark.parametrize("flags", [[], ["--lines"]], ids=["plain", "lines"])


def record(stored, flags, *command):
    bpfflame("-F", 999, "-U", *flags, "-o", stored, "--", *command)
    return stored


def functions_in(stored):
    """A set of (name, file, start line)."""
    raw = go("tool", "pprof", "-raw", "-symbolize=none", stored).stdout.decode()
    rows = re.findall(r"^(?: +\d+: 0x\w+ (?:M=\d+ )?| +)(.+) (\S*?)(?::\d+)+ s=(\d+)", raw, re.M)
    return {(name, file, int(start)) for name, file, start in rows}


def check_marked_lines(stored, source):
    marked = {(match[1], number) for number, line in enumerate(source.read_text().splitlines(), 1)
              if (match := re.search(r"starts: (.*)", line))}
    names = {name for name, _ in marked}
    assert len(marked) >= 2
    assert marked == {(name, start) for name, file, start in functions_in(stored)
                      if name in names and file in ("", source.name, str(source))}


@each_mode
def test_python(tmp_path, flags):
    stored = record(tmp_path / "p.pb.gz", flags, SYSTEM.path, SCRIPTS / "app.py")
    check_marked_lines(stored, SCRIPTS / "app.py")


@pytest.mark.parametrize("ruby", RUBIES)
def test_ruby(tmp_path, ruby):
    stored = record(tmp_path / "p.pb.gz", [], *ruby_command(ruby), SCRIPTS / "app.rb")
    check_marked_lines(stored, SCRIPTS / "app.rb")
    assert ("String#count", "", 0) in functions_in(stored)


@pytest.mark.parametrize("php", PHPS)
def test_php(tmp_path, php):
    stored = record(tmp_path / "p.pb.gz", [], *php_command(php), SCRIPTS / "app.php")
    check_marked_lines(stored, SCRIPTS / "app.php")
    assert ("md5", "<internal>", 0) in functions_in(stored)


@pytest.mark.parametrize("perl", PERLS)
def test_perl(tmp_path, perl):
    stored = record(tmp_path / "p.pb.gz", ["--lines"], perl, SCRIPTS / "app.pl")
    check_marked_lines(stored, SCRIPTS / "app.pl")
    assert {start for _, file, start in functions_in(stored) if file == "page.tt"} == {0}
    listing = bpfflame("annotate", "main::outer", stored).stdout
    assert "sub outer" in listing and "no warnings" not in listing


def test_node(tmp_path):
    stored = record(tmp_path / "p.pb.gz", [], need_program("node"), SCRIPTS / "app.js")
    check_marked_lines(stored, SCRIPTS / "app.js")


@jvms.each_java
def test_java(tmp_path, java):
    stored = record(tmp_path / "p.pb.gz", [], *jvms.command(java, "StartLines"))
    check_marked_lines(stored, jvms.WORKLOADS / "StartLines.java")


def test_a_function_that_has_moved_is_still_one_function(tmp_path):
    script = tmp_path / "app.py"
    shutil.copy(SCRIPTS / "app.py", script)
    before = record(tmp_path / "before.pb.gz", [], SYSTEM.path, script)
    script.write_text("\n\n\n" + script.read_text())
    after = record(tmp_path / "after.pb.gz", [], SYSTEM.path, script)
    bpfflame("render", "-o", tmp_path / "both.pb.gz", "-o", tmp_path / "both.svg", before, after)

    assert (tmp_path / "both.svg").read_text().count("<title>outer (app.py)") == 1
    rows = bpfflame("diff", "-f", "--frames", "app", before, after).stdout.splitlines()
    (row,) = [row for row in rows if "<lambda> (app.py) " in row]
    assert min(float(amount) for amount in row.split()[-2:]) > 0
