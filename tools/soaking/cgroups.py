"""The jobs' cgroups. They are below one of the soak's own, and named so that only its daemon sees jobs."""

import contextlib
import time
from pathlib import Path

EMPTYING_SECONDS = 10


def hierarchies() -> list[Path]:
    """That of v2, and those of v1 which the daemon reads."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    return [Path(point) for _, point, kind, options, *_ in mounts
            if kind == "cgroup2" or (kind == "cgroup" and {"cpu", "memory"} & set(options.split(",")))]


def pattern(top: str) -> str:
    return f"/{top}/([0-9]+)"


def enter(top: str, job: int, pid: int) -> None:
    for hierarchy in hierarchies():
        (hierarchy / top / str(job)).mkdir(parents=True, exist_ok=True)
        (hierarchy / top / str(job) / "cgroup.procs").write_text(str(pid))


def remove(top: str, job: int) -> None:
    for hierarchy in hierarchies():
        (hierarchy / top / str(job)).rmdir()


def remove_all(top: str) -> None:
    """After an interruption, their processes may still be dying."""
    deadline = time.monotonic() + EMPTYING_SECONDS
    for hierarchy in hierarchies():
        for cgroup in [*(hierarchy / top).glob("[0-9]*"), hierarchy / top]:
            while cgroup.exists() and time.monotonic() < deadline:
                with contextlib.suppress(OSError):
                    cgroup.rmdir()
                time.sleep(0.01)
