"""One run's surroundings: what stagings change, and the list of what must be undone."""

import itertools
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property

from .dice import Dice
from .machines import Machine, Process

# Shares of the job's work, in steps of the 5% at which it reports progress.
ONSET_PERCENTS = (0, 0, 0, 0, 10, 20, 30, 40)

_numbers = itertools.count()


@dataclass
class Job:
    """How the job will be started. A workload fills this in, and stagings then amend it."""

    directory: str
    shared_memory_directory: str
    arguments: dict[str, int] = field(default_factory=dict)
    rank_cpus: list[int | None] = field(default_factory=list)
    """None leaves a rank unbound."""
    hosts: list[str] = field(default_factory=list)
    interface: str = "lo"
    remote_shell: str = ""
    enclosures: list[list[str]] = field(default_factory=list)
    """Commands that put the rest of their line in a namespace, a cgroup or on certain CPUs."""
    outer_enclosures: list[list[str]] = field(default_factory=list)
    """The same, for nodelag and the job together."""
    nodelag_is_enclosed: bool = False
    between_launches: str = ":"
    reports_progress: bool = True


class Stage:
    """A context manager. Whatever is made or changed through it is undone when the block ends."""

    def __init__(self, machine: Machine, dice: Dice) -> None:
        self.machine = machine
        self.dice = dice
        self.name = f"batch-{os.getpid()}-{next(_numbers)}"
        self.temporary = f"/tmp/{self.name}"
        self.directory = f"{machine.disk}/{self.name}"
        self.job = Job(self.directory, f"/dev/shm/{self.name}")
        self.namespaces: list[str] = []
        """The job's, one for each of its "hosts"."""
        self.culprit = ""
        """What a right report must name in its finding's private object."""
        self._undo = ExitStack()
        self._cures = ExitStack()
        self._pending: list[Callable[[], object]] = []
        self._probes: dict[str, str] = {}

    def __enter__(self) -> "Stage":
        with ExitStack() as guard:
            guard.push(self._undo)
            for directory in (self.temporary, self.directory, self.job.shared_memory_directory):
                self.change(f"mkdir {directory}", undo=f"rm -rf --one-file-system {directory}")
            guard.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._undo:
            self.cure()

    def change(self, script: str, undo: str) -> None:
        self.machine.run(script)
        self._undo.callback(self.machine.run, undo)

    def on_exit(self, action: Callable[[], object]) -> None:
        self._undo.callback(action)

    def start(self, script: str) -> Process:
        """Work that is not the job's, and runs from now to the end."""
        return self._undo.enter_context(self.machine.start(script))

    @cached_property
    def victim(self) -> int:
        """The rank that is hit."""
        return self.dice.pick("rank", range(len(self.job.rank_cpus)))

    @cached_property
    def onset_percent(self) -> int:
        """One for all of a run's faults, or the first could keep the job from ever reaching the second."""
        return self.dice.pick("onset_percent", ONSET_PERCENTS) if self.job.reports_progress else 0

    def inflict(self, script: str, cure: str) -> None:
        """Change something at the onset."""
        def begin() -> None:
            self.machine.run(script)
            self._cures.callback(self.machine.run, cure)

        self._pending.append(begin)

    def inflict_process(self, script: str) -> None:
        """Start something at the onset. It is the lab's child, and so never nodelag's."""
        self._pending.append(lambda: self._cures.enter_context(self.machine.start(script)))

    @property
    def has_pending_faults(self) -> bool:
        return bool(self._pending)

    def advance(self, progress_percent: int) -> None:
        while self._pending and progress_percent >= self.onset_percent:
            self._pending.pop(0)()

    def cure(self) -> None:
        self._cures.close()

    def observe(self, name: str, script: str) -> None:
        """Have the kernel's own counters read after the job, to be kept beside nodelag's report."""
        self._probes[name] = script

    def observations(self) -> dict[str, str]:
        return {name: " ".join(self.machine.run(script).split()) for name, script in self._probes.items()}


Staging = Callable[[Stage], None]
