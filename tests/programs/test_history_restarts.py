"""The history outlives the daemon, however that ends, and the hardware that it began on."""

import random
import time

from .support.command import findings
from .support.daemon import Daemon
from .support.history import History, let_pass, ring_files, stamps_in, stored_events
from .support.machine import NIC_COUNTERS

KILLS = 200


def test_a_restart_loses_nothing_and_shows_the_time_between(start_daemon, machine, nodelag, tmp_path):
    first = start_daemon("--root", machine.publish(), directory=tmp_path)
    first.stop()
    history = History(nodelag, first.state_dir)
    earlier = history.json()["samples"]

    machine.advance(10, pswpin=100000)
    start_daemon("--root", machine.publish(), directory=tmp_path).stop()
    document = history.json()
    assert document["samples"][:len(earlier)] == earlier
    assert document["samples"][len(earlier)]["window_seconds"] == 10
    assert (findings(document), document["recorded_findings"]) == ([("swapping", "harm", "")], [])


def test_cpus_and_nics_may_come_and_go(start_daemon, machine, nodelag):
    def carry(nic, count):
        machine.files |= {f"sys/class/net/{nic}/statistics/{name}": count and f"{count}\n"
                          for name in (*NIC_COUNTERS, "tx_bytes")}

    carry("eth0", 1000)
    daemon = start_daemon("--root", machine.publish())
    carry("eth0", 2000)
    let_pass(daemon, machine)
    machine.cpus = [0, 1, 5, 6, 7, 300]
    carry("eth0", None)
    carry("ens3", 10**12)
    let_pass(daemon, machine)
    machine.cpus = [0, 1]
    carry("ens3", 10**12 + 5000)
    let_pass(daemon, machine)
    daemon.stop()

    windows = [sample for sample in History(nodelag, daemon.state_dir).json()["samples"]
               if "window_seconds" in sample]
    assert [sample.get("network_bytes_per_second") for sample in windows] == [1000, None, 5000]
    assert [sample["cpu_busy_ratio"] for sample in windows] == [0, 0, 0]


def test_after_each_of_200_sigkills_it_opens_with_every_completed_record(nodelagd_release, nodelag_release,
                                                                         machine, tmp_path):
    """Most kills come early, when the daemon is making its files. The sleeps choose the moments."""
    machine.use_slow_clock()  # so that each start writes an event too
    root, dice = machine.publish(), random.Random(1)
    history, stamps, startup_seconds = History(nodelag_release, tmp_path / "state"), {}, None
    for kill in range(KILLS):
        began, earlier = time.monotonic(), [stamp for each in stamps.values() for stamp in each]
        is_late = kill % 4 == 0
        daemon = Daemon(nodelagd_release, tmp_path, tmp_path / "log", "--root", root)
        try:
            if is_late:
                daemon.get("/healthz")  # answered once the first sample is stored
                startup_seconds = min(time.monotonic() - began, 0.05)
            time.sleep(dice.uniform(0, 0.11 if is_late else startup_seconds))
        finally:
            daemon.kill()

        stamps |= {path: list(stamps_in(path)) for path in ring_files(daemon.state_dir, "full")
                   if path not in stamps}
        completed = [stamp for each in stamps.values() for stamp in each]
        assert len(completed) >= len(earlier) + is_late
        assert [sequence for sequence, _ in completed] == list(range(1, len(completed) + 1))
        assert history.times() == [unix_seconds for _, unix_seconds in completed]

    sequences = [event["sequence"] for event in stored_events(daemon.state_dir)]
    assert sequences == list(range(1, len(sequences) + 1)) and len(sequences) >= KILLS / 4
