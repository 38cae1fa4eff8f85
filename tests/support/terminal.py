"""Runs the binary in a tmux of its own, presses keys, and reads the screen."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from .counting import wait_for
from .needs import need_program
from .product import BINARY

# The shell outlives the program, so that the terminal can be examined afterwards.
SCRIPT = """
trap : INT QUIT; ulimit -c 0
echo the-screen-before; stty -g > {state}/before
{feed} sh -c 'echo $$ > {state}/pid; exec "$@"' sh {command}
code=$?; stty -g > {state}/after; echo $code > {state}/code
exec sleep 600
"""


class Terminal:
    def __init__(self, state, folder):
        self.state, self.folder = Path(state), folder

    def tmux(self, *args, check=True):
        command = [need_program("tmux"), "-u", "-f", os.devnull, "-S", self.state / "socket", *args]
        return subprocess.run([str(word) for word in command], check=check, capture_output=True,
                              encoding="utf-8").stdout

    def start(self, *args, feed="", env=(), size=(100, 24)):
        """`feed` is a shell command whose output is piped in."""
        command = ["env", "LC_ALL=C.UTF-8", "TERM=screen-256color", *env, BINARY, *args]
        script = SCRIPT.format(state=self.state, feed=feed and feed + " |",
                               command=shlex.join(map(str, command)))
        self.tmux("new-session", "-d", "-c", self.folder, "-x", size[0], "-y", size[1],
                  "sh", "-c", script)
        return self

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def expect(self, pattern, absent=None):
        """Waits for a screen that matches `pattern` and not `absent`, and returns the match."""
        def look():
            text = self.screen()
            return not (absent and re.search(absent, text, re.M)) and re.search(pattern, text, re.M)
        return wait_for(look, lambda: f"no {pattern!r} without {absent!r} in\n{self.screen()}", 30)

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)
        return self

    def read_state(self, name):
        path = self.state / name
        return wait_for(lambda: path.exists() and path.read_text().strip(), self.screen)

    @property
    def pid(self):
        return int(self.read_state("pid"))

    def restored_exit_code(self):
        """Waits for the program's end, and checks that the terminal is as it was."""
        code = int(self.read_state("code"))
        assert self.read_state("after") == self.read_state("before")
        self.expect("the-screen-before")
        flags = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        wait_for(lambda: self.tmux("display", "-p", flags).split() == ["0", "1", "0"], flags)
        return code


@pytest.fixture
def terminal(tmp_path):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as state:
        opened = Terminal(state, tmp_path)
        yield opened
        opened.tmux("kill-server", check=False)
