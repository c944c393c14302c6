"""Decides whether a run was harmed and whether nodelag was right about it. Pure: it reads nothing."""

import enum
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .runner import Measurement, Report, Run
from .scenarios import Scenario

FAULTY_SLOWDOWN = 1.5
# A healthy rank has none. Both of the guest's nodes are the same RAM, so its timings cannot show this harm.
FAULTY_REMOTE_SHARE = 0.25


class Grade(enum.Enum):
    RIGHT = "right"
    MISSED = "MISSED"
    QUIET = "quiet"
    ACCUSED = "ACCUSED"
    NO_HARM = "no harm"
    BROKEN = "BROKEN"


def harms(report: Report) -> list[str]:
    return [finding["id"] for finding in report["findings"] if finding["severity"] == "harm"]


def objection(causes: Sequence[str], culprit: str, report: Report) -> str | None:
    """What is wrong with a report on a run that had these causes, or None if it is right."""
    if not causes:
        return "an innocent job was called slowed" if report["verdict"] == "slowed" else None
    if report["verdict"] != "slowed":
        return f"the verdict is {report['verdict']}"
    if missing := [cause for cause in causes if cause not in harms(report)]:
        return f"{' and '.join(missing)} was not named as harm"
    if (first := report["findings"][0]["id"]) not in causes:
        return f"{first} came first"
    named = json.dumps([finding.get("private") for finding in report["findings"] if finding["id"] in causes])
    return None if culprit in named else f"{culprit} was not named"


@dataclass(frozen=True)
class Outcome:
    scenario: Scenario
    seed: int | None
    grade: Grade
    remark: str = ""
    run: Run | None = None
    slowdown: float | None = None
    baselines: Sequence[Measurement] = ()

    @property
    def name(self) -> str:
        return f"{self.scenario.name}.{'strongest' if self.seed is None else self.seed}"

    @property
    def verdict(self) -> str:
        return str(self.run.report["verdict"]) if self.run else "-"

    @property
    def first_finding(self) -> str:
        return str(self.run.report["findings"][0]["id"]) if self.run and self.run.report["findings"] else "-"

    @property
    def unstaged_harms(self) -> list[str]:
        named = harms(self.run.report) if self.run else []
        return [name for name in named if name not in self.scenario.causes]


def judge(scenario: Scenario, seed: int | None, run: Run, baselines: Sequence[Measurement]) -> Outcome:
    """The lower median is the baseline: noise only ever adds time."""
    healthy = sorted(baselines, key=lambda baseline: baseline.step_seconds)[(len(baselines) - 1) // 2]
    slowdown = run.measurement.step_seconds / healthy.step_seconds
    misplaced = run.measurement.remote_share - healthy.remote_share
    remark = objection(scenario.causes, run.culprit, run.report)
    if not scenario.causes:
        grade = Grade.ACCUSED if remark else Grade.QUIET
    elif slowdown >= FAULTY_SLOWDOWN or misplaced >= FAULTY_REMOTE_SHARE:
        grade = Grade.MISSED if remark else Grade.RIGHT
    else:
        grade = Grade.NO_HARM
    return Outcome(scenario, seed, grade, remark or "", run, slowdown, baselines)


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    def __str__(self) -> str:
        return f"{self.part} of {self.whole}" + (f" ({self.part / self.whole:.1%})" if self.whole else "")


def totals(outcomes: Sequence[Outcome]) -> dict[str, Share]:
    grades = Counter(outcome.grade for outcome in outcomes)
    faulty = [outcome for outcome in outcomes if outcome.grade in (Grade.RIGHT, Grade.MISSED)]
    caught = sum(outcome.verdict == "slowed" for outcome in faulty)
    accused = grades[Grade.ACCUSED]
    return {
        "right_cause_first": Share(grades[Grade.RIGHT], len(faulty)),
        "others_called_slowed": Share(accused, accused + grades[Grade.QUIET]),
        "precision": Share(caught, caught + accused),
        "recall": Share(caught, len(faulty)),
        "with_unstaged_harm": Share(sum(bool(outcome.unstaged_harms) for outcome in faulty), len(faulty)),
        "did_no_harm": Share(grades[Grade.NO_HARM], len(outcomes)),
        "made_again": Share(sum(bool(each.run and each.run.repeats) for each in outcomes), len(outcomes)),
        "broken": Share(grades[Grade.BROKEN], len(outcomes)),
    }
