"""Competition for CPUs: from strangers, from the job's own threads, and from bad binding."""

from ..stage import Stage, Staging

HOG_NAMES = ("old-solver", "indexer", "a.out", "xhpl")


def hog(nice: int = 0, on_spare_core: bool = False) -> Staging:
    def staging(stage: Stage) -> None:
        cpu = _spare_cpu(stage) if on_spare_core else stage.job.rank_cpus[stage.victim]
        stage.culprit = stage.dice.pick("hog", HOG_NAMES)
        # A process takes its name from the link that it was started through.
        program = f"{stage.temporary}/{stage.culprit}"
        stage.machine.run(f"ln -s /bin/sh {program}")
        for _ in range(1 if nice else stage.dice.between("hogs", 1, 3)):
            stage.inflict_process(f"exec taskset -c {cpu} nice -n {nice} {program} -c 'while :; do :; done'")

    return staging


def _spare_cpu(stage: Stage) -> int:
    (cpu,) = set(stage.machine.cpus) - set(stage.job.rank_cpus)
    return cpu


def on_spare_core(stage: Stage) -> str:
    """The start of a command that keeps off the core of a job of one rank."""
    return f"taskset -c {_spare_cpu(stage)}"


def polling_helper(stage: Stage) -> None:
    stage.job.arguments.update(helper=1, helper_from_percent=stage.onset_percent)


def sleeping_helper(stage: Stage) -> None:
    stage.job.arguments.update(helper=1, helper_nap_us=stage.dice.between("nap_us", 200_000, 2_000))


def one_core(stage: Stage) -> None:
    cpu = stage.machine.cpus[stage.victim]
    if stage.dice.pick("pinned", ("ranks", "mpirun")) == "ranks":
        stage.job.rank_cpus = [cpu, cpu]
    else:
        stage.job.rank_cpus = [None, None]
        stage.job.enclosures.append(["taskset", "-c", str(cpu)])


def sibling_threads(stage: Stage) -> None:
    cpu = stage.machine.cpus[stage.victim]
    stage.job.rank_cpus = [cpu, cpu + 1]
    stage.observe("siblings", f"cat /sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
