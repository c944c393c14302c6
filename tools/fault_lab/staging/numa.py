"""Guest only: fills the NUMA node of one rank."""

from ..stage import Stage

# About where the kernel turns to the other node.
WATERMARK_MIB = 32


def _room_mib(stage: Stage) -> int:
    """Node sizes swap between boots, so loads are sized from what is free."""
    meminfo = f"/sys/devices/system/node/node{stage.victim}/meminfo"
    stage.observe("meminfo", f"grep -E 'MemFree|[aA]ctive.file|Shmem:' {meminfo}")
    stage.observe("numastat", f"cat /sys/devices/system/node/node{stage.victim}/numastat")
    return int(stage.machine.run(f"grep MemFree {meminfo}").split()[-2]) // 1024 - WATERMARK_MIB


def _on_victim(stage: Stage) -> str:
    return f"taskset -c {stage.machine.cpus[stage.victim]}"


def _cache(stage: Stage, mib: int) -> str:
    """The holes of a sparse file are cached like any data, and cost no emulated I/O."""
    return (f"file=$(mktemp -p {stage.directory}); truncate -s {mib}M $file; "
            f"{_on_victim(stage)} dd if=$file of=/dev/null bs=256K status=none")


def creeping_cache(stage: Stage) -> None:
    """The job's own script reads new files between its calls of mpirun, until the node is full."""
    filled_mib = _room_mib(stage) * stage.dice.between("filled_percent", 85, 100) // 100
    stage.job.between_launches = _cache(stage, filled_mib // 2)


def harmless_cache(stage: Stage) -> None:
    """As much as leaves the job room."""
    spare_mib = _room_mib(stage) - stage.job.arguments["memory_mib"] - 48
    stage.machine.run(_cache(stage, spare_mib * stage.dice.between("filled_percent", 60, 100) // 100))


def stale_ramdisk(stage: Stage) -> None:
    filled_mib = _room_mib(stage) * stage.dice.between("filled_percent", 85, 100) // 100
    stage.culprit = stage.dice.pick("mount", ("/mnt/ramdisk", "/dev/shm"))
    if stage.culprit != "/dev/shm":
        stage.change(f"mkdir -p {stage.culprit}; mount -t tmpfs -o size=90% tmpfs {stage.culprit}",
                     undo=f"umount {stage.culprit}")
    stage.change(f"{_on_victim(stage)} fallocate -l {filled_mib}M {stage.culprit}/stale",
                 undo=f"rm {stage.culprit}/stale")
