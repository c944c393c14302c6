"""How long `nodelag correlate` takes."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from .common import NODELAG, elapsed_and_cpu_seconds

CORRELATE_ROWS, CORRELATE_HOSTS, CORRELATE_RUNS = 100_000, 2000, 9
CORRELATE_TARGET_SECONDS = 2


def write_timings(path: Path, widths: list[int], slow_hosts: set[int]) -> None:
    """Each run has that many neighbouring hosts, and is in one of 50 groups."""
    dice, lines = random.Random(1), ["job,seconds,host,group"]
    for job in range(CORRELATE_ROWS):
        width, group = dice.choice(widths), dice.randrange(50)
        first = dice.randrange(CORRELATE_HOSTS - width + 1)
        is_slow = not slow_hosts.isdisjoint(range(first, first + width))
        seconds = (100 + group) * dice.uniform(0.9, 1.1) * (2 if is_slow else 1)
        hosts = f"n{first:04}" if width == 1 else f"n[{first:04}-{first + width - 1:04}]"
        lines.append(f"{job},{seconds:.2f},{hosts},app{group}")
    path.write_text("\n".join(lines) + "\n")


def correlate() -> None:
    slow_hosts, longest = set(range(100, CORRELATE_HOSTS, 200)), 0.0
    print(f"{CORRELATE_ROWS:,} runs, {CORRELATE_RUNS} times each; load {os.getloadavg()[0]:.2f}")
    for shape, widths in {"one host": [1], "2 to 32 hosts": [2, 4, 8, 16, 32]}.items():
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "timings.csv")
            write_timings(table, widths, slow_hosts)
            argv = [str(NODELAG), "correlate", "--config", os.devnull, "--state-dir", folder, str(table)]
            named = json.loads(subprocess.check_output([*argv, "--json"]))["slow_hosts"]
            if {int(entry["host"][1:]) for entry in named} != slow_hosts:
                sys.exit(f"it named the wrong hosts: {named}")
            elapsed, cpu = zip(*(elapsed_and_cpu_seconds(argv) for _ in range(CORRELATE_RUNS)))
        print(f"  {shape:13}  median {statistics.median(elapsed):.2f} s, longest {max(elapsed):.2f} s, "
              f"median CPU time {statistics.median(cpu):.2f} s")
        longest = max(longest, *elapsed)
    if longest > CORRELATE_TARGET_SECONDS:
        sys.exit(f"the target is {CORRELATE_TARGET_SECONDS} s")
