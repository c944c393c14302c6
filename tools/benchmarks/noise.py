"""The time that each monitor takes from a spinning rank, at nodelag's default of a sample every 5 s."""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

from soaking.sink import Sink

from . import monitors
from .common import NODELAG, cpu_seconds, enter_own_network
from .cost import fetch, memory_kib, scrape

INTERVAL, WARM_UP_SECONDS, SECONDS = 5, 3, 45
PORT = 10477
MOST_SHARE = 0.0002


def spin_beside(folder: Path, name: str, commands: list[monitors.Command], ports: list[int]) -> float:
    """Prints what the ranks lost, and returns the monitor's CPU time as a share of all CPUs' time."""
    cpus = len(os.sched_getaffinity(0))
    with contextlib.ExitStack() as stack:
        pids = [stack.enter_context(monitors.running(command)) for command in commands]
        time.sleep(WARM_UP_SECONDS)
        with monitors.start_job(folder, SECONDS) as job:
            before, began = [cpu_seconds(pid) for pid in pids], time.monotonic()
            scrape(ports, SECONDS - INTERVAL, INTERVAL)
            lines = job.communicate()[0].splitlines()
            seconds = time.monotonic() - began
            shares = [(cpu_seconds(pid) - earlier) / seconds / cpus for pid, earlier in zip(pids, before)]
        if name == "nodelag" and b'"id":"1"' not in fetch(PORT, "/v1/jobs"):
            sys.exit("the daemon did not see the job")
        lost, longest = zip(*(map(float, line.split()) for line in lines))
        parts = " + ".join(f"{share:.4%} ({memory_kib(pid)['Rss']} KiB)" for pid, share in zip(pids, shares))
    print(f"  {name:14} ranks lost {sum(lost) / cpus:.3%}, longest {max(longest) * 1000:5.2f} ms; "
          f"own CPU time {parts or 'none'}")
    return sum(shares)


def noise() -> None:
    enter_own_network()
    print(f"A rank on every CPU for {SECONDS} s beside each; load {os.getloadavg()[0]:.2f} before")
    sink = Sink(fails_one_in=None)
    # In RAM, as the default state directory is.
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory(dir="/dev/shm") as state:
        folder = Path(name)
        config = monitors.written(folder / "nodelag.conf", [
            "[push.bench]", "format = remote-write",
            f"url = http://127.0.0.1:{sink.server_port}/remote-write"])
        spin_beside(folder, "none", [], [])
        own = spin_beside(folder, "nodelag", [
            monitors.nodelagd(Path(state), PORT, "--config", config),
            [NODELAG, "push", "--config", config, "--state-dir", Path(state) / str(PORT)]], [])
        if sink.requests["remote-write"] < SECONDS // 15:
            sys.exit("the pusher did not deliver")
        for peer in (monitors.gmond, monitors.sadc, monitors.collectd):
            spin_beside(folder, peer.__name__, [peer(folder, INTERVAL)], [])
        spin_beside(folder, "node_exporter", [monitors.node_exporter()], [monitors.EXPORTER_PORT])
    if own > MOST_SHARE:
        sys.exit(f"missed: {MOST_SHARE:.2%}")
