"""Takes the daemon and the pusher, under the sanitizers, through weeks of work in minutes. It needs root.

There is a job for each 50 ticks, and at least 320. It fails unless memory and descriptors stay flat, the
sanitizers stay silent, and all the work is seen to have been done.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import cgroups
from .growth import DAEMON_SLACK, PUSHER_SLACK, Reading, judge
from .node import Node, SoakError
from .workload import Workload

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NODELAG_SANITIZE_BUILD", REPOSITORY / "build-sanitize")).resolve()
NAMESPACES = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
# The first process must reap what the hooks leave behind, as a shell does while it waits.
INIT = ["sh", "-c", '"$@"; exit', "init"]
TICKS_FOR_A_JOB = 50
# The daemon remembers 100 jobs, so it must grow for that long. The first half of a run is not judged.
LEAST_JOBS = 320
# The pusher keeps to real time, and takes this long to have met its largest batch.
JOBS_TO_JUDGE_PUSHER = 4000


def soak(ticks: int, directory: Path) -> list[str]:
    """Returns what went wrong."""
    jobs, began = max(ticks // TICKS_FOR_A_JOB, LEAST_JOBS), time.monotonic()
    node = Node(BUILD, directory, cgroups.pattern(directory.name))
    workload = Workload(node, directory.name)
    readings: dict[str, list[Reading]] = {program.name: [] for program in node.programs}
    for number in range(1, jobs + 1):
        workload.turn(number, until_tick=ticks * number // jobs)
        for program in node.programs:
            readings[program.name].append(program.measure())
        if number % 500 == 0:
            for name, series in readings.items():
                print(f"{workload.done['ticks']:,} ticks: {name} has {series[-1]}", flush=True)
    faults = workload.finish()
    node.stop()

    print(f"{node.clock.skipped_seconds() / 86400:.1f} days in {time.monotonic() - began:.0f} s:",
          ", ".join(f"{count:,} {name}" for name, count in workload.done.items()))
    slacks = {node.daemon.name: DAEMON_SLACK}
    if jobs >= JOBS_TO_JUDGE_PUSHER:
        slacks[node.pusher.name] = PUSHER_SLACK
    for name, slack in slacks.items():
        for growth in judge(readings[name][jobs // 2:], slack):
            print(f"{name:13}{growth}")
            faults += [f"{name} has ever more {growth.what}"] * (not growth.is_flat)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/soak", description=__doc__)
    parser.add_argument("ticks", nargs="?", type=int, default=500_000, help="500,000 by default")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if os.geteuid() != 0 or arguments.ticks < 2 * LEAST_JOBS:
        parser.error(f"it takes root, and at least {2 * LEAST_JOBS} ticks")
    if not arguments.inside:
        with tempfile.TemporaryDirectory(prefix="nodelag-soak-") as directory:
            try:
                return subprocess.call([*NAMESPACES, *INIT, sys.executable, "-m", "soaking",
                                        str(arguments.ticks), "--inside", directory])
            finally:
                cgroups.remove_all(Path(directory).name)
    if os.getpid() != 2:
        parser.error("--inside is for its own namespaces")

    try:
        faults = soak(arguments.ticks, arguments.inside)
    except (SoakError, OSError) as error:
        faults = [str(error), *(log.read_text()[-8000:] for log in arguments.inside.glob("*.log"))]
    print("\n".join(["FAILED", *faults]) if faults else "Flat, and the sanitizers were silent.")
    return bool(faults)


sys.exit(main())
