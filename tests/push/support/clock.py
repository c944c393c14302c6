"""A wall clock that a test can step, for the programs that it starts and for no others."""

from programs.support.command import output_of

from .servers import program


class Clock:
    """`env` is for programs without the sanitizers, whose runtime must be the first library.

    Keep the offset at or below 0: libfaketime applies one above to the deadlines of a monotonic timerfd.
    """

    def __init__(self, path, offset_seconds=0):
        self.path = path
        self.set(offset_seconds)
        library = output_of(program("faketime"), "-m", "-f", "+0", "printenv", "LD_PRELOAD").strip()
        self.env = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(path), "FAKETIME_NO_CACHE": "1",
                    "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0",
                    "NO_FAKE_STAT": "1"}

    def set(self, offset_seconds):
        new = self.path.with_suffix(".new")
        new.write_text(f"{offset_seconds:+d}\n")
        new.replace(self.path)
