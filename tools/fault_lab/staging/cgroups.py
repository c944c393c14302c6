"""CPU quotas and memory limits, in whichever version of cgroups the machine has."""

from ..machines import LabError
from ..stage import Stage, Staging

PERIOD_US = 100_000


def _hierarchy(stage: Stage, controller: str) -> tuple[str, bool]:
    """Where new cgroups go, and whether that is version 2."""
    mounts = [line.split() for line in stage.machine.run("cat /proc/mounts").splitlines()]
    for _, path, kind, options, *_ in mounts:
        if kind == "cgroup" and controller in options.split(","):
            # Below the lab's own, so that the job stays within any limit that the lab is under.
            own = stage.machine.run(f"grep -E '[:,]{controller}[:,]' /proc/self/cgroup").strip()
            return path + own.split(":", 2)[2].rstrip("/"), False
    for _, path, kind, *_ in mounts:
        if kind == "cgroup2":
            return path, True
    raise LabError(f"no cgroup hierarchy has the {controller} controller")


def _enclose(stage: Stage, controller: str) -> tuple[str, str, bool]:
    """Gives the job a cgroup inside another. Returns the outer, the inner, and whether they are version 2."""
    top, is_v2 = _hierarchy(stage, controller)
    parent = f"{top}/{stage.name}"
    own = f"{parent}/step"
    stage.change(f"mkdir {parent}", undo=f"rmdir {parent}")
    if is_v2:
        stage.machine.run(f"echo +{controller} >{parent}/cgroup.subtree_control")
    stage.change(f"mkdir {own}", undo=f"""
        timeout 30 sh -c 'until rmdir {own}; do xargs -r kill -KILL <{own}/cgroup.procs; sleep 0.05; done'""")
    stage.job.enclosures.append(["sh", "-ec", f'echo $$ >{own}/cgroup.procs; exec "$@"', "sh"])
    return parent, own, is_v2


def quota(mildest_percent: int = 125, strongest_percent: int = 50, on_parent: bool = False) -> Staging:
    """In percent of one CPU."""
    def staging(stage: Stage) -> None:
        parent, own, is_v2 = _enclose(stage, "cpu")
        limited = parent if on_parent else own
        quota_us = PERIOD_US * stage.dice.between("quota_percent", mildest_percent, strongest_percent) // 100
        file, unlimited = ("cpu.max", "max") if is_v2 else ("cpu.cfs_quota_us", "-1")
        stage.inflict(f"echo {quota_us} >{limited}/{file}", cure=f"echo {unlimited} >{limited}/{file}")
        stage.observe("cpu.stat", f"grep -E 'periods|throttled' {limited}/cpu.stat")

    return staging


def memory_limit(stage: Stage) -> None:
    """Room for MPI itself, but not for the file that the job reads."""
    _, own, is_v2 = _enclose(stage, "memory")
    limit, hits = ("memory.max", "memory.events") if is_v2 else ("memory.limit_in_bytes", "memory.failcnt")
    stage.machine.run(f"echo {stage.dice.between('limit_mib', 128, 80)}M >{own}/{limit}")
    stage.observe(hits, f"cat {own}/{hits}; grep '^workingset_refault' {own}/memory.stat")


def around_nodelag(stage: Stage) -> None:
    """As in a batch script: nodelag is inside the job's cgroups and namespace, and suffers with it."""
    stage.job.nodelag_is_enclosed = True
