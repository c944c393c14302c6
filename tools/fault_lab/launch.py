"""Writes the shell script that starts a staged job, as a user would type it."""

import shlex
from pathlib import Path

from .stage import Job, Stage
from .workloads import Workload

HPCC_INPUT = Path(__file__).with_name("hpccinf.txt")

# Left to itself, hwloc looks for an X server.
ENVIRONMENT = {"HWLOC_COMPONENTS": "-gl"}
MPICH_OVER_TCP = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "lo"}


def _open_mpi(job: Job, tcp: bool) -> list[str]:
    settings = {
        "pml": "ob1",
        "btl": "self,tcp" if tcp else "self,vader",
        "btl_tcp_if_include": job.interface,
        "oob_tcp_if_include": job.interface,
        "btl_vader_backing_directory": job.shared_memory_directory,
        # Loading the components that are left out takes an emulated CPU seconds.
        "osc": "pt2pt",
        "coll": "basic,tuned,libnbc,self",
        "plm": "rsh",
        "plm_rsh_agent": job.remote_shell or "false",
    }
    options = [word for setting in settings.items() for word in ("--mca", *setting)]
    return ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", *options]


def _mpirun(job: Job, workload: Workload, program: list[str]) -> list[str]:
    """taskset binds the ranks: it means the same under every MPI, and on two "hosts" that share CPUs."""
    if workload.mpi == "mpich":
        command = ["mpirun.mpich", "-hosts", "127.0.0.1"]
    else:
        command = _open_mpi(job, workload.tcp)
    for rank, cpu in enumerate(job.rank_cpus):
        command += [":"] if rank else []
        command += ["--host", job.hosts[rank]] if job.hosts else []
        command += ["-n", "1", *([] if cpu is None else ["taskset", "-c", str(cpu)]), *program]
    return command


def script(stage: Stage, workload: Workload, app: Path, watcher: list[str]) -> str:
    """`watcher` is nodelag's part of the command line, or nothing for a baseline."""
    job = stage.job
    lines = [f"cd {job.directory}"]
    if workload.program == "hpcc":
        text = HPCC_INPUT.read_text().format(**workload.work)
        lines.append(f"printf %s {shlex.quote(text)} >hpccinf.txt")
        program = ["hpcc"]
    else:
        program = [str(app), *(f"{name}={value}" for name, value in job.arguments.items())]

    command = _mpirun(job, workload, program)
    if workload.launches > 1:
        command = ["sh", "-ec", f"\n{job.between_launches}\n".join([shlex.join(command)] * workload.launches)]
    enclosures = [word for enclosure in job.enclosures for word in enclosure]
    command = (watcher + enclosures, enclosures + watcher)[job.nodelag_is_enclosed] + command

    environment = {**ENVIRONMENT, "TMPDIR": stage.temporary}
    if workload.mpi == "mpich" and workload.tcp:
        environment |= MPICH_OVER_TCP
    lines += [f"export {name}={value}" for name, value in environment.items()]
    # On a larger machine too, the job has two cores and no more.
    allocation = ["taskset", "-c", ",".join(map(str, stage.machine.usable_cpus))]
    outer = [word for enclosure in job.outer_enclosures for word in enclosure]
    return "\n".join([*lines, "exec " + shlex.join(allocation + outer + command)])
