"""The dial of tests/preloads/fast_clock.c, with which a daemon lives through an hour in a second."""

import mmap
from pathlib import Path

ALLOWED, DATE_STEP, SKIPPED, RESTING_AT = range(4)


def preloading(build: Path, *names: str) -> str:
    """A value for LD_PRELOAD. Under ASan it takes the option verify_asan_link_order=0."""
    return ":".join(str(build / f"tests/preloads/{name}.so") for name in names)


def shared_counts(path: Path, count: int) -> memoryview:
    """A new file of 64-bit zeros, mapped."""
    path.write_bytes(bytes(8 * count))
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


class FastClock:
    """It runs at the real pace, until it is allowed to skip."""

    def __init__(self, path: Path) -> None:
        self.dial = shared_counts(path, 4)
        self.env = {"FAST_CLOCK_DIAL": str(path)}

    def skip(self, seconds: float) -> None:
        self.dial[ALLOWED] += int(seconds * 1e9)

    def has_arrived(self) -> bool:
        return self.dial[RESTING_AT] == self.dial[ALLOWED]

    def step_date(self, seconds: float) -> None:
        self.dial[DATE_STEP] += int(seconds * 1e9)

    def skipped_seconds(self) -> float:
        return self.dial[SKIPPED] / 1e9
