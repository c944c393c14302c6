"""An interactive bash on a terminal of its own."""

import contextlib
import os
import re
import select
import shlex
import signal
import subprocess
import termios

from .command import environment
from .jobs import children
from .waiting import wait_for

PROMPT = "prompt> "


def descendants(pid):
    return [found for child in children(pid) for found in [child, *descendants(child)]]


class Terminal:
    def __init__(self, argv):
        self.master, slave = os.openpty()
        self.unread = ""
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "env", "--default-signal", *map(str, argv)], stdin=slave, stdout=slave,
            stderr=slave, env=environment({"PS1": PROMPT, "TERM": "dumb", "HISTFILE": "", "LC_ALL": "C"}))
        os.close(slave)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def enter(self, argv, ending=""):
        self.type(shlex.join(map(str, argv)) + ending + "\n")

    def expect(self, pattern):
        """The next match. Its `string` begins where the previous match ended."""
        def match():
            if select.select([self.master], [], [], 0)[0]:
                with contextlib.suppress(OSError):
                    self.unread += os.read(self.master, 65536).decode()
            return re.search(pattern, self.unread)
        found = wait_for(match, f"'{pattern}' on the terminal")
        self.unread = self.unread[found.end():]
        return found

    def status(self):
        """Waits for the prompt. Returns what came before it, and $?."""
        output = self.expect(f"(?s)(.*?){PROMPT}")[1]
        self.type("echo status $?\n")
        return output, int(self.expect(rf"status (\d+)\s+{PROMPT}")[1])

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def close(self):
        if self.process.poll() is None:
            for pid in [*descendants(self.process.pid), self.process.pid]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self.process.wait()
        if self.master is not None:
            self.hang_up()


@contextlib.contextmanager
def interactive_shell():
    with contextlib.closing(Terminal(["bash", "--norc", "--noprofile", "--noediting", "-i"])) as terminal:
        terminal.expect(PROMPT)
        terminal.type("PS2=; echo set\n")
        terminal.expect(rf"set\s+{PROMPT}")
        yield terminal
