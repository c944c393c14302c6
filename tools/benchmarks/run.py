"""What `nodelag run` costs."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .common import MPIRUN, NODELAG, REPOSITORY, cpu_seconds

WORK = "steps=1000000 allgathers=35 pingpongs=700 kiloflops=1200 limit_ms=100000"
# Every thread runs between any two samples, which is the costly case.
RESTLESS_THREADS = """
import sys, threading, time
def stir():
    while True:
        time.sleep(0.4)
for _ in range(int(sys.argv[1]) - 1):
    threading.Thread(target=stir, daemon=True).start()
stir()
"""


def own_cpu_seconds(supervisor: int) -> float:
    children = map(int, Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split())
    (watcher,) = (pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "lag-watcher\n")
    return cpu_seconds(supervisor) + cpu_seconds(watcher)


def watch(command: list[str], marks: list[float]) -> list[float]:
    """nodelag's CPU time so far, at each of these many seconds into the job."""
    began = time.monotonic()
    nowhere = subprocess.DEVNULL
    with subprocess.Popen([str(NODELAG), "run", "--", *command], stdin=nowhere, stdout=nowhere,
                          stderr=nowhere, env={**os.environ, "HWLOC_COMPONENTS": "-gl"}) as run:
        try:
            readings = []
            for mark in marks:
                time.sleep(max(0, began + mark - time.monotonic()))
                if run.poll() is not None:
                    sys.exit(f"the job ended early, with {run.returncode}: {' '.join(command)}")
                readings.append(own_cpu_seconds(run.pid))
            return readings
        finally:
            run.send_signal(signal.SIGTERM)


def two_ranks() -> None:
    marks = [3.0, 10.0, 30.0, 60.0]
    with tempfile.TemporaryDirectory() as folder:
        app = f"{folder}/app"
        subprocess.run(["mpicc.openmpi", "-O2", "-D_GNU_SOURCE", "-pthread", "-o", app,
                        str(REPOSITORY / "tools/fault_lab/app.c")], check=True)
        readings = watch([*MPIRUN.split(), app, *WORK.split()], marks)
    print("Two MPI ranks, start-up included")
    for mark, seconds in zip(marks, readings):
        print(f"  first {mark:2.0f} s: {seconds * 1000:5.1f} ms, {seconds / mark:.2%} of one core")


def many_threads() -> None:
    print("One process of many threads, from 5 s to 15 s")
    for count in (100, 250, 500, 1000):
        early, late = watch([sys.executable, "-c", RESTLESS_THREADS, str(count)], [5, 15])
        share = (late - early) / 10
        print(f"  {count:4} threads: {share:.2%} of one core, {share / count * 1e6:.1f} µs a second for each")
