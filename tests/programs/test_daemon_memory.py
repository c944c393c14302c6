"""Wherever memory runs out, the daemon goes on unharmed, or says so and exits to be started again."""

import contextlib
import gzip
import http.client
import json
import os
import random
import re
import signal

import pytest

from .support.command import assert_no_sanitizer_report
from .support.daemon import Daemon, ask, fetch
from .support.dials import Clock, Memory
from .support.history import stored_events
from .support.waiting import PATIENCE_SECONDS, wait_for

# How many allocations are tried as the first to fail. With thousands, it is each of them.
TRIES = int(os.environ.get("NODELAG_MEMORY_TRIES", 40))
REASONS = "[Mm]emory|cannot start: Resource temporarily unavailable"  # the second is for its thread
SETTINGS = "interval = 1h\n[jobs]\ncgroup_pattern = /batch/([0-9]+)\n"


class Life:
    """One daemon, from its start beside a running job's record to a reload."""

    def __init__(self, program, directory, root):
        directory.mkdir()
        self.program, self.directory, self.root = program, directory, root
        self.memory, self.clock = Memory(program, directory), Clock(program, directory)

    def start(self, records):
        (self.directory / "state/jobs").mkdir(parents=True)
        for record in records:
            os.link(record, self.directory / "state/jobs" / record.name)
        env = self.memory.env | self.clock.env
        env["LD_PRELOAD"] += ":" + self.memory.env["LD_PRELOAD"]
        # The C library and json-c do not free all that they had when they give up.
        env["ASAN_OPTIONS"] += ":detect_leaks=0"
        self.daemon = Daemon(self.program, self.directory, self.directory / "log", "--root", self.root,
                             config=SETTINGS, env=env)

    def lasts_until(self, condition):
        wait_for(lambda: condition() or self.daemon.process.poll() is not None, "the daemon")
        return self.daemon.process.poll() is None

    def work(self):
        """A client may be dropped, but what it is told must be true."""
        daemon = self.daemon
        self.clock.skip(1)
        if not self.lasts_until(self.clock.has_arrived):
            return
        address = daemon.address
        for request in ("start", "mark", "report", "end"):
            with contextlib.suppress(ConnectionError, FileNotFoundError):
                reply = ask(daemon, request, job="new", uid=5)
                assert "error" not in reply or "has not seen" in reply["error"]
        for path in ("/metrics", "/v1/status"):
            with contextlib.suppress(ConnectionError, http.client.HTTPException):
                reply = fetch(address, path)
                assert reply.status == 200 and (path == "/metrics" or json.loads(reply.text)["findings"])
        self.clock.skip(3600)
        daemon.process.send_signal(signal.SIGHUP)
        self.lasts_until(lambda: self.clock.has_arrived() and daemon.log("reloaded|keeping the old"))

    def end(self):
        """Returns its exit status."""
        self.memory.restore()
        process = self.daemon.process
        with contextlib.suppress(ConnectionError, FileNotFoundError):  # it may be on its way out
            if process.poll() is None:
                assert ask(self.daemon, "report", job="old")["job"]["running"]
                assert self.daemon.get("/healthz").status == 200
                process.terminate()
        return process.wait(PATIENCE_SECONDS)


@pytest.fixture
def records(start_daemon, machine):
    machine.use_slow_clock()
    daemon = start_daemon("--root", machine.publish())
    ask(daemon, "start", job="old", uid=5)
    daemon.stop()
    return list(daemon.state_dir.glob("jobs/*"))


def test_whichever_allocation_is_the_first_to_fail(nodelagd, machine, records, tmp_path):
    def live(allocations):
        life = Life(nodelagd, tmp_path / str(allocations), machine.directory / "root")
        life.memory.run_out_after(allocations)
        life.start(records)
        try:
            life.work()
            return life, life.end()
        finally:
            life.daemon.process.kill()

    whole, status = live(10**9)
    assert status == 0
    exits = 0
    for allocations in random.Random(1).sample(range(whole.memory.asked), min(TRIES, whole.memory.asked)):
        life, status = live(allocations)
        log, state_dir = life.daemon.log(), life.daemon.state_dir
        assert_no_sanitizer_report("\n".join(log))
        # The unit does not restart it after 3, which stands for a bad setting.
        assert status == 0 or (status == 1 and re.search(REASONS, log[-1])), (allocations, status, log)
        exits += status
        stored = [json.loads(gzip.decompress(path.read_bytes())) for path in state_dir.glob("jobs/[!.]*")]
        assert "old" in [record["report"]["job"]["id"] for record in stored], (allocations, log)
        assert all(event["kind"] != "job" or "report" in event for event in stored_events(state_dir))
    assert exits > 0
