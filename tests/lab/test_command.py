"""tools/lab as its user meets it."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from fault_lab.machines import wait_until
from fault_lab.runner import unavailable_reason
from fault_lab.scenarios import SCENARIOS
from prerequisites import require

LAB = Path(__file__).resolve().parents[2] / "tools/lab"


@pytest.fixture
def can_stage(nodelag_release):
    reason = unavailable_reason(next(scenario for scenario in SCENARIOS if scenario.name == "hog-and-loss"))
    require(reason is None, reason)


def lab(*arguments):
    return subprocess.run([LAB, *arguments], capture_output=True, text=True, timeout=600)


def traces(lab_pid):
    """The folders, namespaces, cgroups and processes of one invocation. All of them bear its number."""
    prefix = f"batch-{lab_pid}-"
    found = [str(path) for top in ("/tmp", "/var/tmp", "/dev/shm", "/run/netns")
             for path in Path(top).glob(f"{prefix}*")]
    found += [directory for directory, _, _ in os.walk("/sys/fs/cgroup") if prefix in directory]
    listing = subprocess.run(["ps", "-eww", "e", "-o", "args"], capture_output=True, check=True).stdout
    return found + [line for line in listing.decode(errors="replace").splitlines() if prefix in line]


def test_list_can_be_narrowed():
    listed = lab("--list", "--guest-only", "quota*").stdout.splitlines()
    assert [line.split()[0] for line in listed] == ["quota-v2", "quota-v2-on-parent"]


@pytest.mark.parametrize("arguments", [["no-such"], ["--seeds", "5-1"], ["--guest-only", "hog"]], ids=str)
def test_bad_usage_runs_nothing(arguments):
    result = lab(*arguments)
    assert (result.returncode, result.stdout) == (2, "")


def test_a_seeded_run_leaves_its_report_and_scoreboards(can_stage, tmp_path):
    result = lab("checkpoint-thread", "--seeds", "7", "--baselines", "1", "--output", tmp_path)
    (run,) = json.loads((tmp_path / "scoreboard.json").read_text())["runs"]
    report = json.loads((tmp_path / "checkpoint-thread.7.json").read_text())
    assert run["verdict"] == report["verdict"], result
    assert run["first_finding"] == report["findings"][0]["id"] == "cpu_oversubscribed"
    assert "checkpoint-thread.7" in result.stdout
    assert "| checkpoint-thread |" in (tmp_path / "scoreboard.md").read_text()


@pytest.mark.parametrize("scenario, sign", [("hog-and-loss", "old-solver"), ("quota-and-loss", "/step")])
def test_ctrl_c_leaves_nothing_behind(can_stage, tmp_path, scenario, sign):
    def is_in_full_swing():
        found = traces(process.pid)
        return any(sign in trace for trace in found) and any(
            trace.split()[0].endswith("/app.openmpi") for trace in found)

    command = [LAB, scenario, "--strongest", "--baselines", "1", "--output", tmp_path]
    with subprocess.Popen(command, process_group=0) as process:
        was_in_full_swing = wait_until(is_in_full_swing, 120)
        os.killpg(process.pid, signal.SIGINT)
    assert was_in_full_swing
    assert process.returncode == 130
    assert traces(process.pid) == []
