"""Every scenario once, at its strongest. Nothing here looks at a time, so it needs no baselines."""

import json
from pathlib import Path

import pytest

from fault_lab.machines import Place
from fault_lab.runner import Lab, unavailable_reason
from fault_lab.scenarios import SCENARIOS
from fault_lab.scoring import FAULTY_REMOTE_SHARE, objection
from prerequisites import require

# The lab keeps one machine at a time, so this order boots each guest once.
BY_PLACE = [scenario for place in Place for scenario in SCENARIOS if scenario.place is place]
SPILLING = {"creeping-slowdown", "lottery-nodes", "larger-than-numa-node"}


@pytest.fixture(scope="module")
def lab(nodelag_release):
    """The release build: the sanitizers' own CPU and memory would disturb the job."""
    with Lab(nodelag_release) as opened:
        yield opened


@pytest.mark.parametrize("scenario", BY_PLACE, ids=lambda scenario: scenario.name)
def test_report_is_right(lab, scenario):
    reason = unavailable_reason(scenario)
    require(reason is None, reason)
    counts_output_drops = "OutTransmits" in Path("/proc/net/snmp").read_text()
    require(counts_output_drops or scenario.name != "container-stalls-output",
            "before Linux 6.7, packets dropped on output are not counted")
    run = lab.run(scenario, seed=None)
    details = json.dumps({"staged": run.choices, "counters": run.counters, "report": run.report}, indent=1)

    assert (run.measurement.remote_share >= FAULTY_REMOTE_SHARE) == (scenario.name in SPILLING), run
    assert objection(scenario.causes, run.culprit, run.report) is None, details
    # Seeing nothing must not pass for innocence.
    assert run.report["verdict"] != "unknown", details
