"""The scoreboard's arithmetic, on made-up runs: it must be able to find nodelag wrong."""

import json

import pytest

from fault_lab import scoreboard
from fault_lab.dice import Dice
from fault_lab.runner import Measurement, Run
from fault_lab.scenarios import LOSS, QUOTA, SCENARIOS, STRAY
from fault_lab.scoring import Grade, Outcome, Share, judge, totals

BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}
HEALTHY = Measurement(seconds=3, steps=1000)
SLOW = Measurement(seconds=6, steps=1000)


def finding(name, severity="harm", **private):
    return {"id": name, "severity": severity, "summary": f"about {name}", "private": private}


def outcome(name, measurement, *findings, culprit="", baselines=(HEALTHY,), repeats=0):
    severities = {entry["severity"] for entry in findings}
    verdict = "slowed" if "harm" in severities else "at_risk" if severities else "clean"
    report = {"verdict": verdict, "findings": list(findings), "unchecked": []}
    return judge(BY_NAME[name], 1, Run(measurement, report, culprit, {}, {}, "", repeats), baselines)


@pytest.mark.parametrize("name, measurement, findings, grade", [
    ("quota", SLOW, [finding(QUOTA)], Grade.RIGHT),
    ("quota", SLOW, [finding(QUOTA), finding(STRAY)], Grade.RIGHT),
    ("quota", SLOW, [finding(STRAY), finding(QUOTA)], Grade.MISSED),
    ("quota", SLOW, [finding(QUOTA, "risk")], Grade.MISSED),
    ("quota", SLOW, [], Grade.MISSED),
    ("quota", Measurement(4.6, 1000), [], Grade.MISSED),
    ("quota", Measurement(4.4, 1000), [], Grade.NO_HARM),
    ("quota", Measurement(4.4, 1000), [finding(QUOTA)], Grade.NO_HARM),
    ("quota", Measurement(3, 100), [], Grade.MISSED),
    ("quota-and-loss", SLOW, [finding(LOSS), finding(QUOTA)], Grade.RIGHT),
    ("quota-and-loss", SLOW, [finding(LOSS), finding(QUOTA, "risk")], Grade.MISSED),
    ("lottery-nodes", Measurement(3, 1000, 0.9), [finding("tmpfs_leftover")], Grade.RIGHT),
    ("lottery-nodes", Measurement(3, 1000, 0.1), [finding("tmpfs_leftover")], Grade.NO_HARM),
    ("nice-hog", HEALTHY, [finding("dentry_bloat", "risk")], Grade.QUIET),
    ("nice-hog", SLOW, [finding(STRAY)], Grade.ACCUSED),
])
def test_grade(name, measurement, findings, grade):
    assert outcome(name, measurement, *findings).grade is grade


def test_a_hog_must_be_named():
    assert outcome("hog", SLOW, finding(STRAY, process="indexer"), culprit="indexer").grade is Grade.RIGHT
    assert outcome("hog", SLOW, finding(STRAY, process="python3"), culprit="indexer").grade is Grade.MISSED


def test_one_disturbed_baseline_does_not_hide_a_fault():
    assert outcome("quota", SLOW, baselines=[SLOW, HEALTHY]).slowdown == 2


def test_scoreboard_counts_only_what_counts_and_explains_what_was_wrong():
    outcomes = [
        outcome("quota", SLOW, finding(QUOTA)),
        outcome("quota", SLOW, finding(STRAY)),
        outcome("quota", SLOW),
        outcome("quota", SLOW),
        outcome("quota", HEALTHY, finding(QUOTA)),
        outcome("nice-hog", HEALTHY, repeats=2),
        outcome("nice-hog", HEALTHY, finding(LOSS)),
        Outcome(BY_NAME["hog"], 1, Grade.BROKEN, "the job hung"),
    ]
    assert totals(outcomes) == {
        "right_cause_first": Share(1, 4), "others_called_slowed": Share(1, 2), "precision": Share(2, 3),
        "recall": Share(2, 4), "with_unstaged_harm": Share(1, 4), "did_no_harm": Share(1, 8),
        "made_again": Share(1, 8), "broken": Share(1, 8),
    }
    for explanation in (f"about {STRAY}", f"about {LOSS}", "the job hung"):
        assert explanation in scoreboard.text(outcomes)
    assert f"| quota | host | {QUOTA} | 1.0x to 2.0x | 3 slowed, 2 clean |" in scoreboard.markdown(outcomes)
    assert len(json.loads(scoreboard.as_json(outcomes))["runs"]) == len(outcomes)


def test_seeds_repeat_and_differ():
    def draws():
        return [Dice("quota", seed).between("quota_percent", 125, 50) for seed in range(20)]

    assert draws() == draws()
    assert len(set(draws())) > 10
    assert 50 <= min(draws()) and max(draws()) <= 125


def test_names_are_unique():
    assert len(BY_NAME) == len(SCENARIOS)
    workloads = [scenario.workload for scenario in SCENARIOS]
    assert all(one == other for one in workloads for other in workloads if one.name == other.name)
