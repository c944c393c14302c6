"""How long the hooks take."""

import contextlib
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .common import NODELAG, NODELAGD

CLONE_NEWNS = 0x20000
HOOK_JOBS = 200
HOOK_TARGET_MS = 50
HOOK_CONFIG = "[daemon]\nlisten = 127.0.0.1:0\n[clean]\nmode = between-jobs\n"


def forbid_cleaning() -> None:
    """From here on, this process and its children can read the kernel's settings and not write them."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        sys.exit("the hooks' benchmark needs root, and a mount namespace")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    for path in ("/proc/sys/vm", "/sys/devices/system"):
        subprocess.run(["mount", "--bind", "-o", "ro", path, path], check=True)
        if not os.statvfs(path).f_flag & os.ST_RDONLY:
            sys.exit(f"{path} can still be written")


@contextlib.contextmanager
def daemon_between_jobs() -> Iterator[list[str]]:
    """Yields the options that lead a hook to it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nodelag.conf").write_text(HOOK_CONFIG)
        options = ["--config", f"{folder}/nodelag.conf", "--state-dir", f"{folder}/state"]
        with subprocess.Popen([str(NODELAGD), *options], stderr=subprocess.DEVNULL) as daemon:
            try:
                while subprocess.run([str(NODELAG), "jobs", *options], capture_output=True).returncode != 0:
                    if daemon.poll() is not None:
                        sys.exit("the daemon did not start")
                yield options
            finally:
                daemon.terminate()


def timed_ms(command: list[str], job: int) -> tuple[float, str]:
    """How long it took as a hook of Slurm's, and its stderr."""
    env = {"SLURM_JOB_ID": str(job), "SLURM_JOB_UID": "65534"}
    began = time.perf_counter()
    result = subprocess.run(command, env=env, check=True, capture_output=True, text=True)
    return (time.perf_counter() - began) * 1000, result.stderr


def hooks() -> None:
    forbid_cleaning()
    times: dict[str, list[float]] = defaultdict(list)
    with daemon_between_jobs() as options:
        look = subprocess.run([str(NODELAG), "clean", "--dry-run", "--json", *options], capture_output=True)
        if json.loads(look.stdout)["outcome"] != "not_needed":
            sys.exit("this machine has something to clean")
        for job in range(1, HOOK_JOBS + 1):
            times["/bin/true"].append(timed_ms(["/bin/true"], job)[0])
            for hook in ("prolog", "task-epilog", "epilog"):
                ms, said = timed_ms([str(NODELAG), "hook", hook, *options, "--scheduler", "slurm"], job)
                if bool(said) != (hook == "task-epilog"):
                    sys.exit(f"{hook} did not do its work: {said}")
                times[hook].append(ms)

    processes = sum(name.isdigit() for name in os.listdir("/proc"))
    print(f"Hooks of {HOOK_JOBS} jobs with nothing to clean; {processes} processes, "
          f"load {os.getloadavg()[0]:.2f}")
    for name, all_ms in times.items():
        print(f"  {name:11}  median {statistics.median(all_ms):4.1f} ms, "
              f"99th percentile {statistics.quantiles(all_ms, n=100)[-1]:4.1f} ms, "
              f"longest {max(all_ms):4.1f} ms")
    if any(max(all_ms) > HOOK_TARGET_MS for all_ms in times.values()):
        sys.exit(f"the target is {HOOK_TARGET_MS} ms")
