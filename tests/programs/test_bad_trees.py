"""A --root that is missing, damaged or unreadable, or that points outside itself."""

import os

import pytest

from .support.command import Command, unchecked
from .support.machine import GIB, Machine


@pytest.mark.parametrize("command", [["check"], ["metrics"], ["capture", "copy"]], ids=" ".join)
def test_a_root_that_is_no_directory_gets_one_line(cli, tmp_path, command):
    for root, cause in (("absent", "No such file or directory"), (os.devnull, "Not a directory")):
        message = cli.refusal(*command, "--root", root, cwd=tmp_path)
        assert message == f"cannot use {root} as the root: {cause}"


def test_an_empty_root_reads_nothing_from_the_live_machine(cli, tmp_path):
    report = cli.check("--root", tmp_path)
    assert (report["verdict"], report["checked"]) == ("unknown", [])
    assert cli.run("check", "--root", tmp_path).stdout.startswith("UNKNOWN: ")
    exported = {name for name in cli.metrics("--root", tmp_path).families if "_collector_" not in name}
    assert exported == {"nodelag_verdict", "nodelag_unchecked"}


@pytest.mark.parametrize("prefix", ["/", "../" * 30], ids=["absolute", "upwards"])
def test_links_do_not_reach_the_live_machine(cli, tmp_path, prefix):
    (tmp_path / "proc").mkdir()
    for name in ("proc/meminfo", "proc/sys", "sys"):
        (tmp_path / name).symlink_to(prefix + name)
    assert cli.check("--root", tmp_path)["checked"] == []
    assert cli.metrics("--root", tmp_path).value("nodelag_memory_total_bytes") is None


def test_an_absolute_link_is_followed_inside_the_tree(cli, machine):
    machine.files |= {"proc/meminfo": None, "elsewhere": "MemTotal: 4 kB\n"}
    root = machine.save()
    (root / "proc/meminfo").symlink_to("/elsewhere")
    assert cli.metrics("--root", root).value("nodelag_memory_total_bytes") == 4096


DAMAGE = {
    "missing": lambda path: None,
    "empty": lambda path: path.touch(),
    "cut short": lambda path: path.write_text("pswpout 0\npswpin"),
    "text": lambda path: path.write_text("pswpin many\n"),
    "binary": lambda path: path.write_bytes(bytes(range(255, -1, -1))),
    "directory": lambda path: path.mkdir(),
    "fifo": os.mkfifo,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_costs_only_its_own_values(cli, machine, damage):
    machine.files["proc/vmstat"] = None
    window = machine.window()
    for root in window[1::2]:
        DAMAGE[damage](root / "proc/vmstat")
    report, metrics = cli.check(*window), cli.metrics("--root", window[1])
    assert report["verdict"] == "clean"
    assert "swapping" in unchecked(report) and "nic_drops" in report["checked"]
    assert metrics.value("nodelag_swap_in_pages_total") is None
    assert metrics.value("nodelag_memory_total_bytes") == 32 * GIB


def test_an_unreadable_file_is_unchecked_with_the_reason(nodelag, unprivileged):
    cli = Command(unprivileged.install(nodelag), **unprivileged.options)
    window = Machine(unprivileged.directory).window(pswpin=100000)
    assert cli.check(*window)["verdict"] == "slowed"
    (window[-1] / "proc/vmstat").chmod(0)
    report = cli.check(*window)
    assert report["verdict"] == "clean"
    assert "Permission denied" in unchecked(report)["swapping"]


def test_a_root_that_cannot_be_entered_is_unknown_with_the_reason(nodelag, unprivileged):
    cli = Command(unprivileged.install(nodelag), **unprivileged.options)
    root = unprivileged.directory / "closed"
    root.mkdir(mode=0)
    report = cli.check("--root", root)
    assert report["verdict"] == "unknown"
    assert "Permission denied" in unchecked(report)["swapping"]


def test_a_live_check_needs_no_privileges(nodelag, unprivileged):
    cli = Command(unprivileged.install(nodelag), **unprivileged.options)
    report = cli.check("--duration", "100ms", "--capture", "capture")
    assert {"swapping", "cpu_steal", "nic_drops", "tcp_loss_stall"} <= set(report["checked"])
    assert cli.check("--root", "capture/before", "--root", "capture/after") == report
