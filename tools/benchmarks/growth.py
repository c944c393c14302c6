"""The daemon's CPU time for a sample as the node grows. CPUs and NUMA nodes are made up; the rest is real."""

import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from . import monitors
from .common import cpu_seconds, enter_own_network
from .cost import fetch, memory_kib

PORT, WARM_UP_SECONDS, SECONDS = 10477, 5, 8
MOST_EXCESS = 1.25  # over linear, for the noise of the measurement
MEMINFO = ("MemTotal", "MemFree", "Active(file)", "Inactive(file)", "Dirty", "FilePages", "AnonPages",
           "Shmem")


def tree(folder: Path, cpus: int, nodes: int) -> Path:
    """A tree is read whole on every sample, and none of it stays open, so it costs more than a live node."""
    files = {"proc/uptime": "1000.00 0.00\n", "sys/devices/system/cpu/online": f"0-{cpus - 1}\n",
             "proc/stat": "".join(f"cpu{cpu} 9 0 9 9 0 0 0 0 0 0\n" for cpu in range(cpus)),
             "proc/schedstat": "version 15\n"
                               + "".join(f"cpu{cpu} 0 0 0 0 0 0 9 9 9\n" for cpu in range(cpus)),
             "proc/net/softnet_stat": ("00000009 " * 3 + "\n") * cpus}
    for cpu in range(cpus):
        files |= {f"sys/devices/system/cpu/cpu{cpu}/{name}": f"{value}\n" for name, value in {
            "topology/core_id": cpu, "topology/physical_package_id": 0, "cpufreq/scaling_cur_freq": 2500000,
            "cpufreq/scaling_governor": "performance", "thermal_throttle/core_throttle_count": 0}.items()}
    for node in range(nodes):
        files |= {f"sys/devices/system/node/node{node}/{name}": text for name, text in {
            "cpulist": ",".join(map(str, range(node, cpus, nodes))) + "\n",
            "numastat": "numa_hit 9\nnuma_miss 0\nnuma_foreign 0\n",
            "meminfo": "".join(f"Node {node} {key}: 9000 kB\n" for key in MEMINFO)}.items()}
    for name, text in files.items():
        (folder / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "root" / name).write_text(text)
    return folder / "root"


@contextlib.contextmanager
def node_with(what: str, count: int, folder: Path) -> Iterator[list[str | Path]]:
    """The daemon's options."""
    if what in ("CPUs", "NUMA nodes"):
        yield ["--root", tree(folder, count, 1) if what == "CPUs" else tree(folder, 64, count)]
    elif what == "interfaces":
        enter_own_network()
        subprocess.run(["ip", "-batch", "-"], check=True, text=True, input="".join(
            f"link add a{number} type veth peer name b{number}\n" for number in range(count // 2)))
        yield []
        enter_own_network()
    else:
        with contextlib.ExitStack() as stack:
            for _ in range(count):
                stack.enter_context(monitors.running(["sleep", "1h"]))
            stack.enter_context(monitors.running(["sh", "-c", "while sleep 0.05; do :; done"]))
            yield []


def samples_taken() -> int:
    [reads] = re.findall(rb'nodelag_collector_reads_total{collector="stat"} (\d+)', fetch(PORT))
    return int(reads)


def microseconds_a_sample(what: str, count: int) -> float:
    with tempfile.TemporaryDirectory() as name, node_with(what, count, Path(name)) as options, \
            monitors.running(monitors.nodelagd(Path(name), PORT, "--interval", "100ms", *options)) as pid:
        time.sleep(WARM_UP_SECONDS)
        anonymous = memory_kib(pid)["Anonymous"]
        samples, used = samples_taken(), cpu_seconds(pid)
        time.sleep(SECONDS)
        microseconds = (cpu_seconds(pid) - used) / (samples_taken() - samples) * 1e6
    print(f"  {count:6,} {what:10} {microseconds:7.0f} µs a sample, {anonymous:5} KiB anonymous")
    return microseconds


def growth() -> None:
    enter_own_network()
    sizes = {"CPUs": (25, 256), "NUMA nodes": (6, 64), "interfaces": (100, 1000), "processes": (1000, 10_000)}
    steep = []
    for what, (few, many) in sizes.items():
        small, large = microseconds_a_sample(what, few), microseconds_a_sample(what, many)
        print(f"    {large / small:.1f} times the time for {many / few:.1f} times as many")
        steep += [what] if large / small > MOST_EXCESS * many / few else []
    if steep:
        sys.exit(f"it grows faster than the {', '.join(steep)}")
