"""What dropping caches cannot cure is named with its owner, and left where it is."""

import shlex

from .support.jobs import python
from .support.machine import GIB, MIB
from .support.site import OWNER
from .support.staged_node import BUSY, as_uid, dry_run

OTHER = OWNER + 1

FILL_TMPFS = f"""
mkdir scratch && mount -t tmpfs tmpfs scratch
{as_uid(OWNER)} sh -ec 'mkdir scratch/deep; fallocate -l 6M scratch/deep/big; fallocate -l 1M scratch/small'
{as_uid(OTHER)} fallocate -l 2M "scratch/$(printf 'odd\\033[2J')"
{as_uid(OTHER + 1)} fallocate -l 4K scratch/crumb
{as_uid(OTHER + 1)} ln -s deep scratch/link
"""

LEAVE_SEGMENT = f"""
import ctypes
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
ctypes.memset(libc.shmat(libc.shmget(0, {8 * MIB}, 0o600), None, 0), 1, {8 * MIB})
"""


def of_kind(record, kind):
    return [leftover for leftover in record["leftovers"] if leftover["kind"] == kind]


def test_files_in_a_tmpfs_are_added_up_for_each_owner(site):
    scratch = site.directory / "scratch"
    record = dry_run(site, FILL_TMPFS)
    ours = [entry for entry in of_kind(record, "tmpfs") if str(scratch) in entry["summary"]]
    assert [(entry["uid"], entry["bytes"]) for entry in ours] == [(OWNER, 7 * MIB), (OTHER, 2 * MIB)]
    assert ours[0]["summary"].endswith(f"in 2 files in {scratch}; the largest is {scratch}/deep/big")
    assert ours[1]["summary"].endswith("/odd\\x1b[2J")


def test_a_segment_that_nothing_is_attached_to_is_named(site):
    [segment] = of_kind(dry_run(site, f"{as_uid(OTHER)} {shlex.join(python(LEAVE_SEGMENT))}"), "sysv_shm")
    assert (segment["user"], segment["bytes"]) == (f"uid {OTHER}", 8 * MIB)


def test_a_busy_stray_is_named(site):
    [stray] = of_kind(dry_run(site, f"ready {as_uid(OTHER)} {BUSY}"), "process")
    assert stray["uid"] == OTHER and "(sh) outside any job, which is busy" in stray["summary"]


def test_a_segment_in_use_is_no_leftover(site):
    site.machine.files["proc/sysvipc/shm"] = (
        f"key\n0 1 600 1 1 1 2 {OWNER} 0 0 0 0 0 0 {GIB} 0\n0 2 600 1 1 1 0 {OTHER} 0 0 0 0 0 0 {GIB} 0\n")
    site.publish()
    assert [leftover["uid"] for leftover in site.clean()["leftovers"]] == [OTHER]
