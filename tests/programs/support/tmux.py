"""A command in a real terminal: the only pane of a tmux server of its own."""

import contextlib
import os
import shlex
import tempfile
from pathlib import Path

import pytest

from .command import assert_no_sanitizer_report, execute, output_of
from .waiting import wait_for

# The shell outlives the command, and a hang-up, to tell how the command ended and how it left the terminal.
SCRIPT = """
trap : HUP INT
ulimit -c 0
stty -g >modes-before
sh -c 'echo $$ >pid; exec "$@" 2>stderr' sh {command}
status=$?
stty -g >modes-after
echo $status >status.new; mv status.new status
exec cat
"""


class Pane:
    """`env` is for the command alone."""

    def __init__(self, directory, argv, size=(80, 24), env=None):
        self.directory = directory
        variables = {"TERM": "screen", "LC_ALL": "C.UTF-8", "TZ": "UTC"} | (env or {})
        words = ["env", *(f"{name}={value}" for name, value in variables.items()), *map(str, argv)]
        (directory / "script").write_text(SCRIPT.format(command=shlex.join(words)))
        self.client = ("tmux", "-u", "-f", os.devnull, "-S", directory / "socket")
        self.tmux("set", "-g", "status", "off", ";", "new-session", "-d", "-c", directory,
                  "-x", size[0], "-y", size[1], "sh", "script")
        self.resize(*size)

    def tmux(self, *words):
        return output_of(*self.client, *words)

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_until(self, condition, what):
        """The first screen to meet the condition twice in a row, so as not to be caught half drawn."""
        shown = ""

        def is_met():
            nonlocal shown
            assert not (self.directory / "status").exists(), self.stderr()
            earlier, shown = shown, self.text()
            return earlier and condition(earlier) and condition(shown)
        try:
            wait_for(is_met, what)
        except pytest.fail.Exception:
            pytest.fail(f"gave up waiting for {what} in:\n{shown}")
        return shown

    def wait_for(self, *texts):
        return self.wait_until(lambda shown: all(text in shown for text in texts), texts)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def flag(self, name):
        return self.tmux("display", "-p", f"#{{{name}}}").strip() == "1"

    def pid(self):
        return int((self.directory / "pid").read_text())

    def stderr(self):
        return (self.directory / "stderr").read_text()

    def wait_for_status(self):
        """As a shell gives it."""
        wait_for((self.directory / "status").exists, "the command to end")
        assert_no_sanitizer_report(self.stderr())
        return int((self.directory / "status").read_text())

    def assert_restored(self):
        assert (self.directory / "modes-after").read_text() == (self.directory / "modes-before").read_text()
        wait_for(lambda: not self.flag("alternate_on") and self.flag("cursor_flag"), "the usual screen")

    def hang_up(self):
        execute(*self.client, "kill-server")


@contextlib.contextmanager
def pane(argv, **options):
    # Not below pytest's folder: a socket's path holds about 100 bytes.
    with tempfile.TemporaryDirectory(prefix="nodelag-tmux-") as directory:
        started = Pane(Path(directory), argv, **options)
        try:
            yield started
        finally:
            started.hang_up()
            started.wait_for_status()
