"""Shell completion and the man page, which come from the same tables as --help."""

import os
import re
import select
import shlex
import subprocess

import pytest

from support.needs import need_program
from support.product import BUILD, bpfflame, make


def commands():
    listing = bpfflame("--help").stdout.split("own --help):\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def long_options(command):
    return set(re.findall(r"^  (?:-., |    )(--[\w-]+)", bpfflame(command, "--help").stdout, re.M))


def bash_offers(*words, folder=None):
    script = f"""{bpfflame("completion", "bash").stdout}
        COMP_WORDS=(bpfflame {shlex.join(words)}) COMP_CWORD={len(words)}
        _bpfflame; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    result = subprocess.run(["bash", "-c", script], capture_output=True, text=True, cwd=folder)
    assert not result.stderr
    return set(filter(None, result.stdout.splitlines()))


def test_bash_offers_each_command_and_exactly_its_options():
    assert bash_offers("") == set(commands())
    for command in commands():
        assert bash_offers(command, "--") == long_options(command)
    assert bash_offers("--") == long_options("record")


@pytest.mark.parametrize("words, offers", [
    (["render", "--format", "s"], {"svg", "speedscope"}),
    (["render", "--format", "=", "f"], {"folded"}),
    (["--unwind", ""], {"auto", "fp", "copy"}),
    (["render", "-o", "a"], {"a b.folded"}),
    (["diff", "a b.folded", "a"], {"a b.folded"}),
    (["-F", ""], set()),
    (["-u", "roo"], {"root"}),
    (["--", "sha256s"], {"sha256sum"}),
    (["--", "cat", "a"], {"a b.folded"}),
])
def test_bash_offers_values_by_their_kind(words, offers, tmp_path):
    (tmp_path / "a b.folded").touch()
    assert bash_offers(*words, folder=tmp_path) == offers


@pytest.mark.parametrize("typed, completed", [
    ("rend", "render"),
    ("render --format spe", "render --format speedscope"),
    ("render --format=fol", "render --format=folded"),
    ("render unus", "render unusual.folded"),
    ("--follow-ch", "--follow-children"),
    ("-F 99 -- sha256s", "-F 99 -- sha256sum"),
])
def test_zsh_completes_on_a_terminal(typed, completed, tmp_path, processes):
    (tmp_path / "unusual.folded").touch()
    (tmp_path / "_bpfflame").write_text(bpfflame("completion", "zsh").stdout)
    (tmp_path / ".zshrc").write_text("""
        fpath=($PWD $fpath); autoload compinit; compinit -u -D
        bpfflame() { print -r "got <$*>" }
        PS1=ready
    """)
    terminal, shell_side = os.openpty()
    processes.start(need_program("zsh"), "-d", "-i", cwd=tmp_path, stdin=shell_side,
                    stdout=shell_side, stderr=shell_side,
                    env={"ZDOTDIR": tmp_path, "TERM": "dumb", "PATH": "/usr/bin:/bin"})

    def read_until(pattern):
        screen = ""
        while not (match := re.search(pattern, screen)):
            assert select.select([terminal], [], [], 60)[0], screen
            screen += os.read(terminal, 4096).decode(errors="replace")
        return match

    read_until("ready")
    os.write(terminal, f"bpfflame {typed}\t\n".encode())
    assert read_until("got <(.*)>")[1] == completed
    os.close(terminal)
    os.close(shell_side)


@pytest.mark.parametrize("words", [[], ["fish"], ["bash", "zsh"]])
def test_completion_needs_one_known_shell(words):
    assert "bash|zsh" in bpfflame("completion", *words, code=2).stderr


def test_the_man_page_has_every_command_and_option_and_no_faults():
    make("generated")
    page = subprocess.run([need_program("man"), "--warnings", "-l", BUILD / "bpfflame.1.in"],
                          capture_output=True, text=True, check=True,
                          env={**os.environ, "MANWIDTH": "100", "LC_ALL": "C"})
    assert not page.stderr
    described = set(re.findall(r"^ +(?:-., )?(--[\w-]+)", page.stdout, re.M))
    for command in commands():
        assert re.search(rf"bpfflame \[?{command}\]? \[OPTIONS\]", page.stdout)
        assert long_options(command) <= described
