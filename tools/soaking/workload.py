"""What the node goes through. In each turn a job begins, time passes, and the job before it ends."""

import json
import re
import subprocess
from collections import Counter

from . import cgroups
from .node import Node, SoakError, run
from .sink import FORMATS

INTERVAL_SECONDS = 5
# Everything recurs within this many turns, so that any stretch of that length is like any other.
CYCLE = 20
MARKS_OF_A_JOB = 3
SETTINGS = ("hold_samples = 2", "hold_samples = 3\n[finding.cpu_steal]\nenabled = no")


def value_of(metrics: str, series: str) -> int:
    match = re.search(rf"^{re.escape(series)} (\S+)$", metrics, re.MULTILINE)
    return int(float(match[1])) if match else 0


class Workload:
    def __init__(self, node: Node, top_cgroup: str) -> None:
        self.node, self.top_cgroup = node, top_cgroup
        self.processes: dict[int, subprocess.Popen[bytes]] = {}
        self.done = Counter(ticks=0, jobs=0)

    def begin_job(self, job: int) -> None:
        """The daemon learns of it from a prolog, from a request, or from its cgroup alone."""
        if job % CYCLE == 0:
            self.node.hook("prolog", job)
        elif job % 2:
            self.node.ask("start", job=str(job), uid=0)
        own_network = ["unshare", "--net"] * (job % CYCLE == 3)
        self.processes[job] = subprocess.Popen([*own_network, "sleep", "infinity"])
        cgroups.enter(self.top_cgroup, job, self.processes[job].pid)

    def end_job(self, job: int) -> None:
        for step in range(MARKS_OF_A_JOB):
            self.node.ask("mark", job=str(job), label=f"step {job}.{step}")
            self.done["marks"] += 1
        if not json.loads(self.node.get(f"/v1/jobs/{job}"))["job"]["running"]:
            raise SoakError(f"job {job} was taken to have ended")
        process = self.processes.pop(job)
        process.kill()
        process.wait()
        cgroups.remove(self.top_cgroup, job)
        if job % CYCLE == 0:
            self.node.hook("epilog", job)
        elif job % 2:
            self.node.ask("end", job=str(job))
        self.done["jobs"] += 1

    def change_interfaces(self, number: int) -> None:
        """No name comes twice."""
        commands = [f"link add soak{number} type veth peer name peer{number}", f"link set soak{number} up"]
        if self.done["interfaces"]:
            commands.append(f"link delete soak{number - CYCLE // 2}")
        run("ip", "-batch", "-", input="\n".join(commands))
        self.done["interfaces"] += 2

    def reload(self, number: int) -> None:
        if number % CYCLE == 7:
            self.node.reload("interval = never", "keeping the old settings")
        self.node.port ^= 1
        self.node.reload(SETTINGS[self.node.port % 2], "reloaded the configuration")
        self.done["reloads"] += 1

    def ask_around(self, number: int) -> None:
        for path in ("/healthz", "/v1/status", "/v1/jobs"):
            self.node.get(path)
        self.node.ask("present")
        self.node.ask("mark", job=f"none{number}")
        self.node.ask("report", job=str(max(number - 150, 1)))  # in time, from its stored record

    def scrape(self) -> str:
        metrics = self.node.get("/metrics")
        self.done["scrapes"] += 1
        self.done["ticks"] = value_of(metrics, 'nodelag_collector_reads_total{collector="stat"}')
        return metrics

    def turn(self, number: int, until_tick: int) -> None:
        self.begin_job(number)
        if number % (CYCLE // 2) == 1:
            self.change_interfaces(number)
        if number % (CYCLE // 2) == 7:
            self.reload(number)
        if number % (CYCLE // 2) == 5:
            with self.node.clocksource.open("r+") as file:
                file.write("hpet\n" if number % CYCLE == 5 else "tsc\n\n")
        self.node.pass_time(INTERVAL_SECONDS * max(until_tick - self.done["ticks"], 2))
        metrics = self.scrape()
        if number % CYCLE == 2:
            if f'"soak{number - 1}"' not in metrics:
                raise SoakError(f"the interface soak{number - 1} was not seen")
            self.ask_around(number)
        if number > 1:
            self.end_job(number - 1)

    def finish(self) -> list[str]:
        """Returns the work that was not done."""
        self.end_job(*self.processes)
        self.node.pass_time(2 * INTERVAL_SECONDS)
        metrics = self.scrape()
        self.done["findings"] = self.node.daemon.log.read_text().count(" started ")
        self.done["pushes"] = self.node.sink.requests.total()
        faults = [f"nothing was pushed as {name}" for name in FORMATS
                  if not value_of(metrics, f'nodelag_push_last_success_timestamp_seconds{{target="{name}"}}')]
        if self.done["findings"] < self.done["jobs"] // CYCLE:
            faults.append("findings were missed")
        if value_of(metrics, "nodelag_history_failures_total"):
            faults.append("the history could not be written")
        return faults
