"""What `capture` and `check --capture` save, and replaying it."""

import os
from pathlib import Path

from .support.command import findings, output_of

# Written by `check --capture` from stage_faults(). Users keep such captures, so never write it again.
FORMAT_1_SAMPLE = Path(__file__).parent / "samples/capture-format-1.tar.xz"

STAGED_FINDINGS = [("tcp_loss_stall", "harm", ""), ("tmpfs_leftover", "risk", "node0"),
                   ("slow_clocksource", "risk", "")]


def stage_faults(machine):
    machine.use_slow_clock()
    machine.fill_with_tmpfs("/dev/shm")
    return machine.window(2, TCPLossProbeRecovery=20, TCPLossProbes=20, RetransSegs=20)


def replay(cli, capture):
    return cli.check("--root", capture / "before", "--root", capture / "after")


def kernel_values(metrics):
    return {name: series for name, series in metrics.families.items() if "_collector_" not in name}


def test_a_capture_of_format_1_always_replays(cli, tmp_path):
    output_of("tar", "-xf", FORMAT_1_SAMPLE, "-C", tmp_path)
    assert (tmp_path / "before/nodelag/format").read_text() == "1\n"
    report = replay(cli, tmp_path)
    assert findings(report) == STAGED_FINDINGS
    assert (report["host"], report["window_seconds"]) == ("n017", 2)
    assert report["findings"][0]["evidence"]["stalls"] == 20
    assert report["findings"][1]["private"] == {"mounts": "/dev/shm (15 GiB)"}


def test_a_captured_window_replays_after_it_is_moved(cli, machine, tmp_path):
    report = cli.check(*stage_faults(machine), "--capture", tmp_path / "new/capture")
    assert findings(report) == STAGED_FINDINGS
    assert replay(cli, (tmp_path / "new/capture").rename(tmp_path / "moved")) == report


def test_a_snapshot_keeps_every_value(cli, machine, tmp_path):
    root, copy = machine.save(), tmp_path / "copy"
    assert cli.text("capture", "--root", root, copy) == f"Saved. To read it: nodelag check --root {copy}\n"
    assert kernel_values(cli.metrics("--root", copy)) == kernel_values(cli.metrics("--root", root))


def test_a_snapshot_of_a_real_machine_keeps_every_value(cli, captures, tmp_path):
    root = captures / "node_exporter-fixtures"
    cli.text("capture", "--root", root, tmp_path)
    assert kernel_values(cli.metrics("--root", tmp_path)) == kernel_values(cli.metrics("--root", root))


def test_a_live_snapshot_holds_what_came_over_netlink(cli, tmp_path):
    assert cli.json("capture", tmp_path) == {"schema": 1, "directory": str(tmp_path)}
    received = int((tmp_path / "sys/class/net/lo/statistics/rx_packets").read_text())
    metrics = cli.metrics("--root", tmp_path)
    assert metrics.value("nodelag_network_receive_packets_total", device="lo") == received
    assert cli.check("--root", tmp_path)["host"] == os.uname().nodename


def test_a_folder_in_use_is_left_alone(cli, tmp_path):
    (tmp_path / "thesis").write_text("mine")
    assert "is not empty" in cli.refusal("capture", tmp_path)
    # Refused before the window, or this would take a day.
    assert "is not empty" in cli.refusal("check", "--duration", "24h", "--capture", tmp_path)
    assert "Not a directory" in cli.refusal("capture", tmp_path / "thesis")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("thesis", "mine")]


def test_a_pair_given_as_one_root_is_explained(cli, machine, tmp_path):
    pair = tmp_path / "pair"
    cli.check(*machine.window(), "--capture", pair)
    assert cli.refusal("check", "--root", pair).endswith(f"use --root {pair}/before --root {pair}/after")


def test_a_later_format_is_refused(cli, machine):
    machine.files["nodelag/format"] = "9999\n"
    assert cli.refusal("check", "--root", machine.save()).endswith("was captured by a newer nodelag")


def test_a_refused_check_leaves_no_folder(cli, tmp_path):
    roots = ["--root", tmp_path / "a", "--root", tmp_path / "b"]
    assert "as the root" in cli.refusal("check", *roots, "--capture", tmp_path / "capture")
    assert list(tmp_path.iterdir()) == []
