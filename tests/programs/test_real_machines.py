"""Trees captured from real machines replay with the results that their files justify."""

import re

import pytest

from .support.command import EXIT_OF_VERDICT, findings, too_wide, unchecked

LOPSIDED_CACHE = "hwloc-96em64t-4no4pa3ca2co"
OLD_TOTALS = "hwloc-40intel64-2g2n4c_pcilocality"
IDLE_CLOCKS = "hwloc-32amd64-4s2n4c-cgroup2"
OFFLINE = "hwloc-offline-cpu0-node0"

# name: online CPUs, NUMA nodes, and those of them that have half the memory of their peers
TREES = {
    LOPSIDED_CACHE: (96, range(4), []),
    OLD_TOTALS: (40, range(4), []),
    IDLE_CLOCKS: (32, range(8), []),
    OFFLINE: (17, [1], []),
    "hwloc-64amd64-4s2n4ca2co": (64, range(8), [5]),
    "hwloc-48amd64-4pa2n6c-sparse": (48, [0, 1, 2, 33, 34, 45, 72, 73], [0, 2, 34, 72]),
    "hwloc-nvidiagpunumanodes": (32, [0, 8, *range(250, 256)], []),
    "hwloc-32em64t-2n8c_dax_nvme_mic_dimms": (16, range(2), []),
    "hwloc-128arm-2pa2n8cluster4co": (128, range(4), []),
    "hwloc-256ia64-64n2s2c": (256, range(64), []),
    "node_exporter-fixtures": (4, range(3), []),
    "procfs-fixtures": (2, [], []),
    "hotsos-kubernetes": (2, [], []),
}


def node_bytes(root, node, key="MemTotal"):
    meminfo = (root / f"sys/devices/system/node/node{node}/meminfo").read_text()
    return int(re.search(rf" {key}: +(\d+) kB", meminfo)[1]) * 1024


def test_every_tree_is_covered(captures):
    assert {tree.name for tree in captures.iterdir()} == set(TREES)


@pytest.mark.parametrize("name", TREES)
def test_the_only_findings_are_risks_that_the_files_show(cli, captures, name):
    root, (_, nodes, small) = captures / name, TREES[name]
    report = cli.check("--root", root)
    assert findings(report) == [("numa_memory_imbalance", "risk", f"node{node}") for node in small]
    assert report["verdict"] == ("at_risk" if small else "clean")
    for node in small:
        assert node_bytes(root, node) <= max(node_bytes(root, peer) for peer in nodes) / 2


@pytest.mark.parametrize("name", TREES)
def test_the_text_fits_and_has_a_bar_for_each_node(cli, captures, name):
    _, nodes, small = TREES[name]
    for options in ([], ["--verbose"]):
        result = cli.run("check", "--root", captures / name, *options)
        assert result.returncode == EXIT_OF_VERDICT["at_risk" if small else "clean"]
        assert too_wide(result.stdout) == []
        bars = re.findall(r"^(\w+) +\[[ct#k.]{30}\]", result.stdout, re.MULTILINE)
        assert bars == ([f"node{node}" for node in nodes] or ["all"])


@pytest.mark.parametrize("name", TREES)
def test_metrics_describe_the_hardware_and_satisfy_promtool(cli, captures, name):
    root, (cpus, nodes, _) = captures / name, TREES[name]
    metrics = cli.metrics("--root", root)
    assert metrics.promtool_complaints() == ""
    assert len(metrics.series("nodelag_cpu_info")) == cpus
    assert metrics.series("nodelag_numa_memory_total_bytes") == [
        ({"node": str(node)}, node_bytes(root, node)) for node in nodes]


def test_cache_is_drawn_without_the_active_file_key(cli, captures):
    text = cli.text("check", "--root", captures / LOPSIDED_CACHE)
    assert re.findall(r"\] +(\d+)%", text) == ["64", "0", "0", "0"]
    assert cli.metrics("--root", captures / LOPSIDED_CACHE).series(
        "nodelag_numa_memory_active_file_bytes") == []


def test_old_totals_are_exported_and_not_judged(cli, captures):
    metrics = cli.metrics("--root", captures / OLD_TOTALS)
    assert metrics.value("nodelag_numa_miss_total", node=3) == 3449526378
    assert metrics.value("nodelag_cpu_core_throttles_total", cpu=13) == 237

    reasons = unchecked(cli.check("--root", captures / OLD_TOTALS))
    assert "two samples" in reasons["cache_bloat"]
    assert "two samples" in reasons["cpu_thermal_throttle"]
    assert "qib0:1 is stuck at its maximum" in reasons["ib_congestion"]


def test_idle_clocks_are_exported(cli, captures):
    clocks = cli.metrics("--root", captures / IDLE_CLOCKS).series("nodelag_cpu_frequency_hertz")
    assert min(hertz for _, hertz in clocks) == 800e6


def test_offline_cpus_are_left_out(cli, captures):
    cpus = cli.metrics("--root", captures / OFFLINE).label_values("nodelag_cpu_info", "cpu")
    assert cpus == {str(cpu) for cpu in range(4, 21)}
