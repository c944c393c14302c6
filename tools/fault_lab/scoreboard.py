"""Shows outcomes: as text while the lab runs, and as Markdown and JSON at the end."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from .scenarios import Scenario
from .scoring import Grade, Outcome, totals

TOTAL_TITLES = {
    "right_cause_first": "Faulty runs whose right cause came first",
    "others_called_slowed": "Healthy or innocent runs called slowed",
    "precision": "Precision: runs called slowed that were faulty",
    "recall": "Recall: faulty runs that were called slowed",
    "with_unstaged_harm": "Faulty runs that also named a harm that was not staged",
    "did_no_harm": "Runs whose staged fault did no harm, and count neither way",
    "made_again": "Runs that were made again because of steal",
    "broken": "Runs that could not be staged or measured",
}
ROW = "{:<37} {:<37} {:>17}  {:<8} {:<23} {}"
HEADING = ROW.format("scenario.seed", "staged cause", "slowdown", "verdict", "first finding", "grade")


def staged_cause(scenario: Scenario) -> str:
    return " + ".join(scenario.causes) or "none"


def _span(values: Sequence[float], form: str) -> str:
    return " to ".join(dict.fromkeys(form.format(value) for value in (min(values), max(values))))


def _harm(outcomes: Sequence[Outcome]) -> str:
    slowdowns = [outcome.slowdown for outcome in outcomes if outcome.slowdown is not None]
    remote = [outcome.run.measurement.remote_share for outcome in outcomes if outcome.run]
    if not slowdowns:
        return "-"
    return _span(slowdowns, "{:.1f}x") + (f", {_span(remote, '{:.0%}')} remote" if any(remote) else "")


def row(outcome: Outcome) -> str:
    return ROW.format(outcome.name, staged_cause(outcome.scenario), _harm([outcome]), outcome.verdict,
                      outcome.first_finding, outcome.grade.value)


def _explanation(outcome: Outcome) -> list[str]:
    remark = outcome.remark or f"also named {', '.join(outcome.unstaged_harms)}"
    lines = [f"{outcome.name} ({outcome.grade.value}, {_harm([outcome])}): {remark}"]
    if run := outcome.run:
        lines.append("    staged: " + " ".join(f"{name}={value}" for name, value in run.choices.items()))
        lines += [f"    {name}: {text}" for name, text in run.counters.items()]
        for finding in run.report["findings"]:
            lines.append(f"    {finding['severity']} {finding['id']}: {finding['summary']}")
        lines += [f"    unchecked {entry['id']}: {entry['reason']}"
                  for entry in run.report["unchecked"] if entry["id"] in outcome.scenario.causes]
    return lines


def _baselines(outcomes: Sequence[Outcome]) -> list[str]:
    """A wide span, or a time far from three seconds, shows that the machine was not quiet."""
    spans: dict[str, None] = {}
    for outcome in outcomes:
        if seconds := [baseline.seconds for baseline in outcome.baselines]:
            spans[f"{outcome.scenario.workload.name} {_span(seconds, '{:.1f}')} s"] = None
    return textwrap.wrap(f"Baselines: {', '.join(spans) or 'none'}", 110, break_on_hyphens=False)


def text(outcomes: Sequence[Outcome]) -> str:
    """What follows the rows: every report that was not just right, then the totals."""
    lines = []
    for outcome in outcomes:
        if outcome.remark or outcome.unstaged_harms:
            lines += ["", *_explanation(outcome)]
    lines += ["", *_baselines(outcomes)]
    lines += ["", *(f"{TOTAL_TITLES[name]:<60} {share}" for name, share in totals(outcomes).items())]
    return "\n".join(lines)


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())


def markdown(outcomes: Sequence[Outcome]) -> str:
    lines = ["| Measure | Runs |", "|---|---|"]
    lines += [f"| {TOTAL_TITLES[name]} | {share} |" for name, share in totals(outcomes).items()]
    lines += ["", "| Scenario | Where | Staged cause | Slowdown | Verdict | First finding | Grade |",
              "|---|---|---|---|---|---|---|"]
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(outcome.scenario.name, []).append(outcome)
    for name, group in groups.items():
        scenario = group[0].scenario
        cells = [name, scenario.place.value, staged_cause(scenario), _harm(group),
                 _tally(outcome.verdict for outcome in group),
                 _tally(outcome.first_finding for outcome in group if outcome.first_finding != "-") or "-",
                 _tally(outcome.grade.value.lower() for outcome in group)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _record(outcome: Outcome) -> dict[str, object]:
    record: dict[str, object] = {
        "scenario": outcome.scenario.name, "seed": outcome.seed, "place": outcome.scenario.place.value,
        "causes": outcome.scenario.causes, "grade": outcome.grade.name.lower(), "remark": outcome.remark,
    }
    if outcome.grade is not Grade.BROKEN and (run := outcome.run):
        record.update(slowdown=outcome.slowdown, verdict=outcome.verdict, first_finding=outcome.first_finding,
                      choices=run.choices, counters=run.counters, measurement=asdict(run.measurement),
                      baselines=[asdict(baseline) for baseline in outcome.baselines], repeats=run.repeats)
    return record


def as_json(outcomes: Sequence[Outcome]) -> str:
    document = {"totals": {name: asdict(share) for name, share in totals(outcomes).items()},
                "runs": [_record(outcome) for outcome in outcomes]}
    return json.dumps(document, indent=1) + "\n"
