"""Waiting for a condition, and for the end of a process that a test started."""

import contextlib
import subprocess
import time

import pytest

# Only a failing test waits this long, so it can be generous to a loaded machine.
PATIENCE_SECONDS = 60


def wait_for(condition, what):
    """Return the first true result of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def background(argv, **popen_options):
    """Run a process for as long as the block lasts."""
    with subprocess.Popen([str(word) for word in argv], **popen_options) as process:
        try:
            yield process
        finally:
            process.kill()
