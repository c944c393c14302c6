"""How long `nodelag history` takes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .common import BUILD, NODELAG, elapsed_and_cpu_seconds

MAKE_HISTORY = BUILD / "tests/generator/make-history"
HISTORY_FORMS: dict[str, list[str]] = {"text": [], "JSON": ["--json"], "CSV": ["--csv"]}
HISTORY_RUNS = 9
HISTORY_TARGET_SECONDS = 1


def describe_rings(command: list[str], folder: Path) -> None:
    document = json.loads(subprocess.check_output([*command, "--since", "@0", "--json"]))
    times = [sample["unix_seconds"] for sample in document["samples"]]
    first_full = next(earlier for earlier, later in zip(times, times[1:]) if later - earlier == 5)
    pages = sum(-(-path.stat().st_size // 4096) for path in folder.iterdir())
    print(f"History of 128 CPUs: {(times[-1] - first_full) / 3600:.1f} h in full, "
          f"{(times[-1] - times[0]) / 3600:.0f} h coarsely and "
          f"{sum('verdict' in job for job in document['jobs'])} jobs' reports in {pages * 4096 / 1e6:.1f} MB")


def history() -> None:
    end, longest = int(time.time()) // 600 * 600, 0.0
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([str(MAKE_HISTORY), folder, str(end), "120", "9"], check=True)
        command = [str(NODELAG), "history", "--config", os.devnull, "--state-dir", folder]
        describe_rings(command, Path(folder, "samples"))
        print(f"The last 6 h, {HISTORY_RUNS} times each; load {os.getloadavg()[0]:.2f}")
        for form, options in HISTORY_FORMS.items():
            argv = [*command, "--since", f"@{end - 6 * 3600}", *options]
            runs = [elapsed_and_cpu_seconds(argv) for _ in range(HISTORY_RUNS)]
            elapsed, cpu = [run[0] for run in runs], [run[1] for run in runs]
            print(f"  {form:4}  median {statistics.median(elapsed):.2f} s, longest {max(elapsed):.2f} s, "
                  f"median CPU time {statistics.median(cpu):.2f} s")
            longest = max(longest, *elapsed)
    if longest > HISTORY_TARGET_SECONDS:
        sys.exit(f"the target is {HISTORY_TARGET_SECONDS} s")
