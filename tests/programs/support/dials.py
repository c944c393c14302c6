"""A daemon's clock and memory in the test's hands, through the libraries of tests/preloads."""

import os

from lib.fast_clock import FastClock, preloading, shared_counts

ASKED, FIRST_TO_FAIL, FAILING_BYTES = range(3)


def preload(program, name):
    return {"LD_PRELOAD": preloading(program.parents[1], name),
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}


class Clock(FastClock):
    def __init__(self, program, directory):
        super().__init__(directory / "clock")
        self.env |= preload(program, "fast_clock")

    def let_pass(self, daemon, seconds):
        """Time is skipped only while the daemon sleeps, so one that spins never gets there."""
        self.skip(seconds)
        daemon.wait_for(self.has_arrived, "the daemon to sleep")


class Memory:
    def __init__(self, program, directory):
        self.dial = shared_counts(directory / "memory", 3)
        self.env = preload(program, "scarce_memory") | {"SCARCE_MEMORY_DIAL": str(directory / "memory")}

    @property
    def asked(self):
        return self.dial[ASKED]

    def run_out_after(self, allocations):
        self.dial[FIRST_TO_FAIL] = self.asked + allocations + 1

    def restore(self):
        self.dial[FIRST_TO_FAIL] = self.dial[FAILING_BYTES] = 0
