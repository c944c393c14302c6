"""A disk that is full or read-only costs history, and never sampling."""

import contextlib
import os
from pathlib import Path

import pytest

from .support.command import output_of
from .support.history import History, ring_files, stamps_in
from .support.jobs import require_root, session
from .support.machine import lines


@pytest.fixture
def mount(tmp_path):
    """Mounts a tmpfs on samples/ in a namespace. Gives the way in, and the state directory from outside."""
    require_root("a mount namespace")
    (tmp_path / "state/samples").mkdir(parents=True)
    with contextlib.ExitStack() as stack:
        def mount_with(options):
            script = f"mount -t tmpfs -o {options} tmpfs state/samples; echo mounted; exec cat"
            argv = ["unshare", "--mount", "sh", "-ec", script]
            namespace = stack.enter_context(session(argv, cwd=tmp_path))
            assert namespace.read_line() == "mounted"
            return (["nsenter", f"--target={namespace.pid}", "--mount"],
                    Path(f"/proc/{namespace.pid}/root{tmp_path}/state"))
        yield mount_with


def failures(daemon):
    return daemon.metrics().value("nodelag_history_failures_total")


def expect_sampling_to_go_on(daemon, machine, cause):
    daemon.wait_for(lambda: failures(daemon) >= 3, "writes to fail")
    machine.use_slow_clock()
    machine.publish()
    daemon.wait_for_log("slow_clocksource started")
    assert daemon.get("/healthz").status == 200
    assert daemon.log("history") == [f"nodelagd: cannot write the history: {cause}; sampling goes on"]


def expect_recording_to_resume(daemon, history):
    daemon.wait_for_samples()
    failed = failures(daemon)
    daemon.wait_for_samples(2)
    assert failures(daemon) == failed
    assert [finding["id"] for finding in history.json()["findings"]] == ["slow_clocksource"]


def fill(path):
    with pytest.raises(OSError, match="No space left"), path.open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def grow(machine, cpus):
    """The next sample lists them all, and so no longer fits in the page that its file has begun."""
    machine.files["proc/stat"] = lines(f"cpu{cpu} {cpu * 7919} 0 50 1000 0 0 0 0 0 0" for cpu in range(cpus))
    machine.publish()


def test_a_disk_that_something_else_fills_keeps_what_it_had(mount, start_daemon, machine, nodelag, tmp_path):
    inside, state_dir = mount("size=256k")
    daemon = start_daemon("--root", machine.publish(), directory=tmp_path, before=inside)
    history = History(nodelag, state_dir)
    earlier = history.times()
    fill(state_dir / "samples/filler")
    grow(machine, 1500)
    expect_sampling_to_go_on(daemon, machine, "No space left on device")
    assert history.times()[:len(earlier)] == earlier

    (state_dir / "samples/filler").unlink()
    expect_recording_to_resume(daemon, history)


def test_on_a_disk_smaller_than_its_size_the_ring_still_turns(mount, start_daemon, machine, tmp_path):
    inside, state_dir = mount("size=128k")
    for _ in range(4):
        start_daemon("--root", machine.publish(), directory=tmp_path, before=inside).stop()
    oldest, *_, newest = ring_files(state_dir, "full")
    *_, (last, _) = stamps_in(newest)
    fill(state_dir / "samples/filler")

    daemon = start_daemon("--root", machine.publish(), directory=tmp_path, before=inside)
    daemon.wait_for_samples(3)
    daemon.stop()
    assert not oldest.exists() and newest.exists()
    *_, (latest, _) = stamps_in(ring_files(state_dir, "full")[-1])
    assert latest >= last + 4


def test_a_read_only_folder(mount, start_daemon, machine, nodelag, tmp_path):
    inside, state_dir = mount("ro")
    daemon = start_daemon("--root", machine.publish(), directory=tmp_path, before=inside)
    expect_sampling_to_go_on(daemon, machine, "Read-only file system")
    assert os.listdir(state_dir / "samples") == []

    output_of(*inside, "mount", "-o", "remount,rw", tmp_path / "state/samples")
    expect_recording_to_resume(daemon, History(nodelag, state_dir))
