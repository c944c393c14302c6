"""A real journald, in a mount namespace of its own."""

import contextlib
import json
from pathlib import Path

from prerequisites import require

from .command import environment, execute, output_of
from .waiting import background, wait_for

JOURNALD = Path("/lib/systemd/systemd-journald")

# Runs in a mount namespace, with a journal that lives and dies there and takes nothing from the kernel.
START_JOURNALD = f"""
    mount -t tmpfs tmpfs /run
    mkdir -p /run/systemd/journald.conf.d
    printf '[Journal]\\nStorage=volatile\\nReadKMsg=no\\nForwardToWall=no\\n' \\
        >/run/systemd/journald.conf.d/zz-test.conf
    echo 0123456789abcdef0123456789abcdef >/run/machine-id
    mount --bind /run/machine-id /etc/machine-id
    touch /run/private-run
    exec setpriv --bounding-set=-audit_control,-audit_read,-audit_write,-syslog {JOURNALD}
"""


class Journal:
    def __init__(self, pid):
        self.pid = pid
        self.enter = ["nsenter", f"--target={pid}", "--mount", "--net"]

    def entries(self, *matches):
        text = output_of(*self.enter, "journalctl", "--directory=/run/log/journal", "--output=json", *matches)
        return [json.loads(line) for line in text.splitlines()]


@contextlib.contextmanager
def private_journal():
    require(JOURNALD.exists(), "systemd-journald is not installed")
    require(execute("unshare", "--mount", "true").returncode == 0, "a mount namespace needs root")
    argv = ["unshare", "--mount", "--net", "--propagation", "private", "sh", "-ec", START_JOURNALD]
    with background(argv, env=environment({"SYSTEMD_LOG_TARGET": "console"})) as process:
        run = Path(f"/proc/{process.pid}/root/run")
        wait_for(lambda: (run / "private-run").exists() and list(run.glob("log/journal/*/system.journal")),
                 "journald")
        yield Journal(process.pid)
