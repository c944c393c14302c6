"""How to start each monitor so that it reads about what nodelag reads, and a job for them to watch."""

import contextlib
import glob
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from .common import NODELAGD, REPOSITORY, compiled

Command = Sequence[str | Path]

UNPACKED = REPOSITORY / "build/packages"
FLOOR_FILES = """
/proc/stat /proc/loadavg /proc/schedstat /proc/meminfo /proc/vmstat /proc/pressure/* /proc/sys/fs/dentry-state
/proc/net/dev /proc/net/snmp /proc/net/netstat /proc/net/softnet_stat
/sys/devices/system/node/node*/meminfo /sys/devices/system/node/node*/numastat
/sys/devices/system/node/node*/vmstat /sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq
"""
GANGLIA_MODULES = {
    "cpu": ["cpu_" + name for name in ("user", "nice", "system", "idle", "wio", "steal", "speed")],
    "mem": ["mem_total", "mem_free", "mem_shared", "mem_buffers", "mem_cached", "swap_total", "swap_free"],
    "load": ["load_one", "load_five", "load_fifteen"],
    "proc": ["proc_run", "proc_total"],
    "net": ["bytes_in", "bytes_out", "pkts_in", "pkts_out"],
}
COLLECTD_PLUGINS = ("contextswitch", "cpu", "cpufreq", "interface", "load", "memory", "network", "numa",
                    "protocols", "vmem")
EXPORTER_COLLECTORS = ("cpu", "cpufreq", "infiniband", "loadavg", "meminfo", "meminfo_numa", "netdev",
                       "netstat", "pressure", "schedstat", "softnet", "stat", "vmstat")
EXPORTER_PORT = 9100


def packaged(pattern: str) -> Path:
    """Unpacked by tools/packages, or else installed."""
    found = [*UNPACKED.glob(f"*/{pattern}"), *Path("/").glob(pattern)]
    if not found:
        sys.exit(f"there is no {pattern}; run 'tools/packages bench'")
    return found[0]


def written(path: Path, lines: list[str]) -> Path:
    path.write_text("\n".join(lines) + "\n")
    return path


def floor(folder: Path) -> Command:
    return [compiled("floor", folder),
            *(path for pattern in FLOOR_FILES.split() for path in glob.glob(pattern))]


def gmond(folder: Path, interval: int) -> Command:
    modules = packaged("usr/lib/*/ganglia/modcpu.so").parent
    return [packaged("usr/sbin/gmond"), "--foreground", "--conf", written(folder / "gmond.conf", [
        "globals { setuid = no daemonize = no deaf = yes }",
        "udp_send_channel { host = 127.0.0.1 port = 8649 }",
        "modules {", *(f'module {{ name = "{name}_module" path = "{modules}/mod{name}.so" }}'
                       for name in GANGLIA_MODULES), "}",
        f"collection_group {{ collect_every = {interval} time_threshold = {interval}",
        *(f'metric {{ name = "{name}" }}' for names in GANGLIA_MODULES.values() for name in names), "}"])]


def sadc(folder: Path, interval: int) -> Command:
    return [packaged("usr/lib*/sysstat/sadc"), "-S", "SNMP,POWER", str(interval), "99999", folder / "sa"]


def collectd(folder: Path, interval: int) -> Command:
    return [packaged("usr/sbin/collectd"), "-f", "-C", written(folder / "collectd.conf", [
        f'BaseDir "{folder}"', f'PluginDir "{packaged("usr/lib/collectd/cpu.so").parent}"',
        f'TypesDB "{packaged("usr/share/collectd/types.db")}"', "FQDNLookup false", f"Interval {interval}",
        *(f"LoadPlugin {name}" for name in COLLECTD_PLUGINS),
        "<Plugin vmem>", "Verbose true", "</Plugin>", "<Plugin network>", 'Server "127.0.0.1"', "</Plugin>"])]


def node_exporter() -> Command:
    return [packaged("usr/bin/prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{EXPORTER_PORT}",
            "--web.disable-exporter-metrics", "--collector.disable-defaults",
            *(f"--collector.{name}" for name in EXPORTER_COLLECTORS),
            *(f"--collector.{name}.fields=.*" for name in ("netstat", "vmstat"))]


def nodelagd(folder: Path, port: int, *options: str | Path) -> Command:
    return [NODELAGD, "--config", os.devnull, "--listen", f"127.0.0.1:{port}",
            "--state-dir", folder / str(port), *options]


@contextlib.contextmanager
def running(command: Command) -> Iterator[int]:
    """Its process id. It must last as long as the block."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
            if process.poll() is not None:
                sys.exit(f"{command[0]} ended early, with {process.returncode}")
        finally:
            process.kill()


def start_job(folder: Path, seconds: float) -> "subprocess.Popen[str]":
    """A spinner on every CPU, each of which prints a line. Their parent has the name of a step of Slurm's."""
    step, spinner = folder / "slurmstepd", compiled("spinner", folder)
    if not step.exists():
        step.symlink_to("/bin/sh")
    script = "".join(f"taskset -c {cpu} {spinner} {seconds} & " for cpu in os.sched_getaffinity(0)) + "wait"
    return subprocess.Popen(["slurmstepd: [1.0]", "-c", script], executable=step,
                            stdout=subprocess.PIPE, text=True)
