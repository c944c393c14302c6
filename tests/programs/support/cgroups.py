"""Cgroups of the test's own, and processes in them."""

import contextlib
import os
from pathlib import Path

from prerequisites import require

from .jobs import proc, require_root
from .waiting import background, wait_for


def mount_point(controller):
    """That of a v1 controller, or with None that of v2."""
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, point, kind, options = line.split()[:4]
        if (kind == "cgroup" and controller in options.split(",")) if controller else kind == "cgroup2":
            return Path(point)
    return None


class Cgroups:
    """All are below one new cgroup, so that none can be a real scheduler's. Two ExitStacks tidy up."""

    def __init__(self, directories, processes):
        require_root("making cgroups")
        self.directories = directories
        self.processes = processes
        self.top = f"nodelag-test-{os.getpid()}"

    def make(self, path, controller=None):
        """In the v1 hierarchy of that controller where there is one, and otherwise in v2."""
        directory = mount_point(controller) or mount_point(None)
        require(directory and os.access(directory, os.W_OK), "no cgroup hierarchy can be written")
        for part in Path(self.top, path).parts:
            directory /= part
            if not directory.exists():
                directory.mkdir()
                self.directories.callback(wait_for, lambda made=directory: removed(made), f"{part} to empty")
        return directory

    def with_quota(self, cpus):
        cgroup, quota_us = self.make("", "cpu"), int(cpus * 100000)
        if (cgroup / "cpu.cfs_quota_us").exists():
            (cgroup / "cpu.cfs_quota_us").write_text(str(quota_us))
        else:
            require((cgroup / "cpu.max").exists(), "the cpu controller is not enabled")
            (cgroup / "cpu.max").write_text(f"{quota_us} 100000")
        return cgroup

    def start(self, cgroup, argv, uid=0):
        """One process, which is killed when the test ends."""
        def enter():
            (cgroup / "cgroup.procs").write_text("0")
            os.setuid(uid)
        process = self.processes.enter_context(background(argv, preexec_fn=enter, cwd="/"))
        assert self.top in proc(process.pid, "cgroup")
        return process


def removed(directory):
    with contextlib.suppress(OSError):
        directory.rmdir()
    return not directory.exists()
