"""A running `nodelagd`."""

import http.client
import json
import os
import re
import signal
import socket
import urllib.parse
from collections import namedtuple

from .exposition import Metrics
from .service import Service
from .waiting import PATIENCE_SECONDS, wait_for

Reply = namedtuple("Reply", "status headers text")

DEFAULT_CONFIG = "[daemon]\nlisten = 127.0.0.1:0\ninterval = 100ms\n"


def fetch(address, path, method="GET"):
    connection = http.client.HTTPConnection(*address, timeout=PATIENCE_SECONDS)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def connect(daemon, uid=None):
    client = socket.socket(socket.AF_UNIX)
    own = os.geteuid()
    os.seteuid(own if uid is None else uid)
    try:
        client.connect(str(daemon.state_dir / "daemon/control"))
    finally:
        os.seteuid(own)
    client.settimeout(PATIENCE_SECONDS)
    return client


def ask(daemon, request, **fields):
    with connect(daemon) as client:
        client.sendall(json.dumps({"request": request, **fields}).encode() + b"\n")
        if not (line := client.makefile("rb").readline()):
            raise ConnectionResetError("the daemon hung up")
        return json.loads(line)


class Daemon(Service):
    """It keeps its configuration and state in `directory`, and is run by the command `before`, if any.

    Other keyword options go to subprocess.Popen().
    """

    def __init__(self, program, directory, log_path, *arguments, config="", env=None, before=(), **options):
        self.config_path = directory / "nodelag.conf"
        self.state_dir = directory / "state"
        self.configure(config)
        argv = [*before, program, "--config", self.config_path, "--state-dir", self.state_dir, *arguments]
        super().__init__(argv, log_path, env, **options)

    def configure(self, config):
        """`config` starts inside [daemon], on line 4."""
        self.config_path.write_text(DEFAULT_CONFIG + config)

    def wait_for(self, condition, what):
        def condition_while_running():
            assert self.process.poll() is None, self.log_path.read_text()
            return condition()
        return wait_for(condition_while_running, what)

    def wait_for_log(self, pattern):
        return self.wait_for(lambda: self.log(pattern), f"'{pattern}' in the log")

    @property
    def address(self):
        host, port = re.search(r"//\[?(.*?)\]?:(\d+)/", self.wait_for_log("listening on")[-1]).groups()
        return host, int(port)

    def get(self, path, method="GET"):
        return fetch(self.address, path, method)

    def metrics(self):
        reply = self.get("/metrics")
        assert reply.status == 200
        return Metrics(reply.text)

    def status(self):
        reply = self.get("/v1/status")
        assert reply.status == 200
        return json.loads(reply.text)

    def jobs(self):
        """The summaries, by id."""
        return {job["id"]: job for job in json.loads(self.get("/v1/jobs").text)["jobs"]}

    def job(self, job_id):
        """Its report, or None."""
        reply = self.get("/v1/jobs/" + urllib.parse.quote(job_id, safe=""))
        assert reply.status in (200, 404)
        return json.loads(reply.text) if reply.status == 200 else None

    def wait_for_job(self, job_id, condition=lambda report: True):
        return self.wait_for(lambda: (report := self.job(job_id)) and condition(report) and report,
                             f"job {job_id}")

    def wait_for_cleanup(self, job_id, outcome):
        """The only one in the job's report."""
        def has_it(report):
            return [cleanup["outcome"] for cleanup in report["cleanups"]] == [outcome]
        return self.wait_for_job(job_id, has_it)["cleanups"][0]

    def runs(self, job_id):
        """Whether each run of that job is still going on, the earliest first."""
        listed = [job for job in json.loads(self.get("/v1/jobs").text)["jobs"] if job["id"] == job_id]
        return [job["running"] for job in listed]

    def samples(self):
        """How many samples it has begun."""
        return int(self.metrics().value("nodelag_collector_reads_total", collector="stat"))

    def wait_for_samples(self, count=1):
        """Wait until `count` samples have both begun and ended after this call."""
        target = self.samples() + count + 1
        self.wait_for(lambda: self.samples() >= target, f"{count} more samples")

    def reload(self, config):
        """Rewrite the configuration and send SIGHUP. Returns whether the daemon took it."""
        outcomes = "reloaded the configuration|keeping the old settings"
        earlier = len(self.log(outcomes))
        self.configure(config)
        self.process.send_signal(signal.SIGHUP)
        [outcome] = self.wait_for(lambda: self.log(outcomes)[earlier:], "the reload")
        return "reloaded" in outcome
