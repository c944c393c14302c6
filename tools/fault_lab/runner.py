"""Stages one run, starts its job, and measures it without nodelag's help."""

import json
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import qemu_guest

from . import interruption, launch
from .dice import Dice
from .machines import (SEARCH_PATH, Host, LabError, Machine, Place, Process, one_cpu_of_each_core,
                       open_machine, wait_until)
from .scenarios import Scenario
from .stage import Stage, Staging
from .workloads import LIMIT_SECONDS, Workload

SOURCE = Path(__file__).with_name("app.c")
# Only a hang should reach this.
TIMEOUT_SECONDS = 180
SPOILING_STEAL_SECONDS, TRIES = 0.4, 3

Report = dict[str, Any]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    steps: int
    remote_share: float = 0.0
    """Of the pages of the worst-placed rank."""

    @property
    def step_seconds(self) -> float:
        return self.seconds / self.steps


@dataclass(frozen=True)
class Run:
    measurement: Measurement
    report: Report
    culprit: str
    choices: dict[str, object]
    counters: dict[str, str]
    log: str
    repeats: int = 0
    """How often it had to be made again."""


def unavailable_reason(scenario: Scenario) -> str | None:
    """Why this machine cannot stage the scenario, or None if it can."""
    mpi = scenario.workload.mpi
    programs = [f"mpicc.{mpi}", f"mpirun.{mpi}", "ip", "nft"]
    programs += ["hpcc"] if scenario.workload.program == "hpcc" else []
    for program in programs:
        if not shutil.which(program, path=SEARCH_PATH):
            return f"the lab needs {program}; run 'tools/packages lab'"
    if len(one_cpu_of_each_core()) < 2:
        return "the lab needs two cores"
    if scenario.place is not Place.HOST:
        return qemu_guest.unavailable_reason()
    return None if os.geteuid() == 0 else "the lab needs root to make namespaces and cgroups on the host"


def stolen_seconds() -> float:
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def _follow(stage: Stage, job: Process) -> float:
    """Begins the faults when the job gets to their onset. Returns how long it ran."""
    began = time.monotonic()

    def has_ended() -> bool:
        interruption.check()
        if stage.has_pending_faults:
            stage.advance(max(map(int, re.findall(r"^progress (\d+)$", job.stdout, re.M)), default=0))
        if not stage.job.reports_progress and time.monotonic() - began > LIMIT_SECONDS:
            stage.cure()  # it cannot stop early, so it is let off instead
        return not job.running

    if not wait_until(has_ended, TIMEOUT_SECONDS):
        raise LabError(f"the job hung\n{job.stdout}\n{job.stderr}")
    return time.monotonic() - began


def _measure(stage: Stage, workload: Workload, job: Process, seconds: float) -> Measurement:
    if workload.program == "hpcc":
        if "\nSuccess=1\n" in stage.machine.run(f"cat {stage.job.directory}/hpccoutf.txt || :"):
            return Measurement(seconds, steps=1)
    else:
        results = [json.loads(line) for line in re.findall(r"^result (.*)$", job.stdout, re.M)]
        if len(results) == workload.launches:
            return Measurement(sum(result["seconds"] for result in results),
                               sum(result["steps"] for result in results),
                               max(result["remote_share"] for result in results))
    raise LabError(f"the job failed\n{job.stdout}\n{job.stderr}")


class Lab:
    """A context manager. It keeps one machine at a time, so that an idle guest cannot disturb the host."""

    def __init__(self, nodelag: Path) -> None:
        self._nodelag = nodelag.resolve()
        self._open: tuple[Place, Machine] | None = None
        self._machine_stack = ExitStack()

    def __enter__(self) -> "Lab":
        self._programs = Path(tempfile.mkdtemp()).resolve()
        # A copy, so that one build is scored throughout even if the tree is rebuilt meanwhile.
        shutil.copy(self._nodelag, self._programs / "nodelag")
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._close_machine()
        finally:
            shutil.rmtree(self._programs)

    def _close_machine(self) -> None:
        self._open = None
        self._machine_stack.close()

    def _app(self, mpi: str) -> Path:
        program = self._programs / f"app.{mpi}"
        if not program.exists():
            Host().run(shlex.join([f"mpicc.{mpi}", "-O2", "-pthread", "-o", str(program), str(SOURCE)]))
        return program

    def _machine(self, place: Place) -> Machine:
        if not self._open or self._open[0] is not place:
            self._close_machine()
            self._open = place, self._machine_stack.enter_context(open_machine(place, [self._programs]))
        return self._open[1]

    def _stage(self, scenario: Scenario, stagings: Sequence[Staging], seed: int | None, watched: bool) -> Run:
        workload = scenario.workload
        app = self._app(workload.mpi)
        with Stage(self._machine(scenario.place), Dice(scenario.name, seed)) as stage:
            for staging in (workload.prepare, *stagings):
                staging(stage)
            report_file = f"{stage.temporary}/report.json"
            watcher = [str(self._programs / "nodelag"), "run", "--report", report_file, "--"]
            script = launch.script(stage, workload, app, watcher if watched else [])
            stage.advance(0)
            with stage.machine.start(script) as job:
                measurement = _measure(stage, workload, job, _follow(stage, job))
                log = f"{script}\n\n{job.stdout}\n{job.stderr}"
            if stage.has_pending_faults:
                raise LabError(f"the job never got to the fault's onset\n{log}")
            stage.cure()
            try:
                report = json.loads(stage.machine.run(f"cat {report_file} || :")) if watched else {}
            except ValueError:
                raise LabError(f"nodelag left no valid report\n{log}") from None
            return Run(measurement, report, stage.culprit, stage.dice.choices, stage.observations(), log)

    def _attempt(self, scenario: Scenario, stagings: Sequence[Staging], seed: int | None,
                 watched: bool) -> Run:
        interruption.check()
        try:
            return self._stage(scenario, stagings, seed, watched)
        except (LabError, qemu_guest.GuestError) as error:
            self._close_machine()  # a guest in an unknown state would spoil the next run
            interruption.check()
            raise LabError(str(error)) from error

    def _undisturbed(self, scenario: Scenario, stagings: Sequence[Staging], seed: int | None,
                     watched: bool) -> Run:
        """A hypervisor that takes this machine's CPUs is a real fault, but not the one that was staged."""
        for repeats in range(TRIES):
            before = stolen_seconds()
            run = replace(self._attempt(scenario, stagings, seed, watched), repeats=repeats)
            if scenario.place is not Place.HOST or stolen_seconds() - before < SPOILING_STEAL_SECONDS:
                break
        return run

    def run(self, scenario: Scenario, seed: int | None) -> Run:
        """With no seed, the fault is at its strongest."""
        return self._undisturbed(scenario, scenario.stagings, seed, watched=True)

    def baseline(self, scenario: Scenario) -> Measurement:
        """The same workload in the same place, with neither the scenario's stagings nor nodelag."""
        return self._undisturbed(scenario, (), None, watched=False).measurement
