"""A program that runs until it is stopped, and logs to a file."""

import contextlib
import os
import re
import signal
import subprocess

from .command import assert_no_sanitizer_report, environment
from .waiting import PATIENCE_SECONDS


class Service:
    """Other keyword options go to subprocess.Popen()."""

    def __init__(self, argv, log_path, env=None, **options):
        self.log_path = log_path
        self.expected_status = 0
        with log_path.open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen([str(word) for word in argv], env=environment(env),
                                            **streams | options)

    def log(self, pattern=""):
        """The whole lines on stderr so far that match."""
        lines = self.log_path.read_text().split("\n")[:-1]
        return [line for line in lines if re.search(pattern, line)]

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.expected_status = -signal.SIGKILL
        self.stop(signal.SIGKILL)

    def stop(self, signal_number=signal.SIGTERM):
        """It must exit with 0, which under the sanitizers also means that nothing leaked."""
        self.process.send_signal(signal_number)
        try:
            status = self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
        assert_no_sanitizer_report(self.log_path.read_text())
        assert status == self.expected_status, self.log_path.read_text()
