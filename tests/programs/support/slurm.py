"""A real Slurm cluster of one node, in namespaces of its own."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

from prerequisites import require

from .command import output_of
from .jobs import children, require_root, session
from .waiting import wait_for

NODE = "n001"
UNPACKED = Path(__file__).resolve().parents[3] / "build/packages"
PROGRAMS = ("munged", "slurmctld", "slurmd", "slurmstepd", "sbatch", "srun", "sinfo", "scancel")

CONFIGURATION = """
ClusterName=test
SlurmctldHost={node}
SlurmUser=root
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName={node} CPUs=8
PartitionName=all Nodes=ALL Default=YES
"""

# Both daemons fail in getaddrinfo() unless there is an address besides loopback's.
START = f"""
hostname {NODE}
ip link set lo up
ip link add name here type veth peer name there
ip address add 192.0.2.1/24 dev here
ip link set here up
ip link set there up
mount --bind hosts /etc/hosts
munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \\
    --seed-file="$PWD/munge.seed" --log-file="$PWD/munge.log"
slurmctld -D &
slurmd -D -d "$PWD/bin/slurmstepd" &
echo started
wait
"""


def find(name):
    """Where tools/packages unpacked it, since installing it would start a service, or else on the PATH."""
    found = [*UNPACKED.glob(f"*/usr/*bin/{name}"), *UNPACKED.glob(f"*/usr/*bin/{name}-wlm")]
    return found[0] if found else shutil.which(name)


class Slurm:
    def __init__(self, directory):
        self.directory = directory
        self.enter = None
        self.env = {"SLURM_CONF": str(directory / "slurm.conf"), "HWLOC_COMPONENTS": "-gl",
                    "PATH": f"{directory}/bin:{os.environ['PATH']}"}
        configuration = CONFIGURATION.format(node=NODE, directory=directory)
        for plugins in UNPACKED.glob("slurm-wlm-basic-plugins/usr/lib/*/slurm-wlm"):
            configuration += f"PluginDir={plugins}\n"
            self.env["LD_LIBRARY_PATH"] = str(plugins)

        for folder in ("bin", "state", "spool"):
            (directory / folder).mkdir()
        for name in PROGRAMS:
            require(find(name), f"this needs {name}; run 'tools/packages programs'")
            (directory / "bin" / name).symlink_to(find(name))
        (directory / "slurm.conf").write_text(configuration)
        (directory / "hosts").write_text(f"127.0.0.1 localhost\n192.0.2.1 {NODE}\n")
        (directory / "munge.key").write_bytes(os.urandom(128))
        (directory / "munge.key").chmod(0o600)

    def run(self, *argv, **options):
        return output_of(*self.enter, *argv, env=self.env, **options)

    @contextlib.contextmanager
    def background(self, argv):
        """A process on the node, outside any job. nsenter forks, so ending that would not end it."""
        with session([*self.enter, *argv]) as nsenter:
            [pid] = wait_for(lambda: children(nsenter.pid), "it to start")
            try:
                yield
            finally:
                os.kill(pid, signal.SIGKILL)
                nsenter.wait()

    def submit(self, script, output):
        """Returns the id of a job of two tasks."""
        return self.run("sbatch", "--parsable", "--ntasks=2", f"--output={output}",
                        input=f"#!/bin/sh\n{script}\n").strip()


@contextlib.contextmanager
def private_slurm(directory):
    require_root("a Slurm cluster in namespaces")
    slurm, namespaces = Slurm(directory), ["--net", "--uts", "--mount"]
    unshare = ["unshare", *namespaces, "--pid", "--fork", "--kill-child", "--mount-proc"]
    log = directory / "log"
    with log.open("w") as stderr, session([*unshare, "sh", "-ec", START], env=slurm.env, cwd=directory,
                                          stderr=stderr) as cluster:
        assert cluster.read_line() == "started", log.read_text()
        [init] = children(cluster.pid)
        slurm.enter = ["nsenter", "--target", init, *namespaces, "--pid", "--wd"]
        # A client that comes too early waits a second before it tries again.
        wait_for(lambda: "slurmd started" in log.read_text(), f"slurmd; see {log}")
        wait_for(lambda: slurm.run("sinfo", "--noheader", "--format=%t") == "idle\n", f"the node; see {log}")
        yield slurm
