"""How findings start, hold and end in the daemon, and where it logs them."""

import os
import socket
import subprocess

from .support.command import environment, findings
from .support.machine import CLOCKSOURCE
from .support.waiting import background, wait_for

HOLD_FOR_EVER = "hold_samples = 100000\n"


def test_a_finding_is_logged_when_it_starts_and_ends(start_daemon, machine):
    daemon = start_daemon("--root", machine.publish(), config=HOLD_FOR_EVER)
    machine.advance(2, pswpin=100000)
    machine.publish()
    assert daemon.wait_for_log("swapping") == [
        "nodelagd: swapping started (harm): Processes waited for 391 MiB to be read back from swap in 2.0 s"]
    assert daemon.status()["verdict"] == "slowed"

    assert daemon.reload("hold_samples = 1\n")
    assert daemon.wait_for_log("ended") == ["nodelagd: swapping ended"]
    assert daemon.status()["verdict"] == "clean"
    assert daemon.metrics().series("nodelag_finding") == []


def test_a_fault_that_comes_and_goes_is_one_finding(start_daemon, machine):
    daemon = start_daemon("--root", machine.publish(), config=HOLD_FOR_EVER)
    for pages in (100000, 0, 200000, 0):
        machine.advance(2, pswpin=pages)
        machine.publish()
        daemon.wait_for_samples()
        assert findings(daemon.status()) == [("swapping", "harm", "")]
    assert "781 MiB" in daemon.status()["findings"][0]["summary"]
    assert len(daemon.log("swapping")) == 1


def test_a_finding_outlasts_its_cause_by_hold_samples(start_daemon, machine):
    machine.use_slow_clock()
    daemon = start_daemon("--root", machine.publish(), config="hold_samples = 8\n")
    last_with_cause = daemon.samples()
    del machine.files[CLOCKSOURCE]
    machine.publish()
    daemon.wait_for_log("slow_clocksource ended")
    assert daemon.samples() >= last_with_cause + 8


def test_one_bad_window_of_a_spiky_cause_is_no_finding(start_daemon, machine):
    daemon = start_daemon("--root", machine.publish(), config=HOLD_FOR_EVER)
    machine.advance(2, port_xmit_wait=10**9, pswpin=100000)
    machine.publish()
    daemon.wait_for_samples(2)
    assert findings(daemon.status()) == [("swapping", "harm", "")]


def test_an_inherited_journal_variable_does_not_divert_the_log(start_daemon, machine):
    machine.use_slow_clock()
    daemon = start_daemon("--root", machine.publish(), env={"JOURNAL_STREAM": "1:1"})
    assert len(daemon.log("^nodelagd: slow_clocksource started")) == 1


def test_findings_are_structured_entries_in_the_journal(nodelagd, journal, machine, tmp_path):
    inside, entries = journal.enter, journal.entries
    config = tmp_path / "nodelag.conf"
    config.write_text("[daemon]\nlisten = :0\ninterval = 100ms\nhold_samples = 2\n")
    machine.fill_with_tmpfs("/dev/shm")
    argv = [*inside, nodelagd, "--config", config, "--state-dir", tmp_path, "--root", machine.publish()]

    # What systemd does for a service: identifier, unit, priority, level prefixes, and no forwarding.
    with socket.socket(socket.AF_UNIX) as stream:
        stream.connect(f"/proc/{journal.pid}/root/run/systemd/journal/stdout")
        stream.sendall(b"nodelagd\n\n6\n1\n0\n0\n0\n")
        identity = os.fstat(stream.fileno())
        env = environment({"JOURNAL_STREAM": f"{identity.st_dev}:{identity.st_ino}"})
        with background(argv, env=env, stdin=subprocess.DEVNULL, stderr=stream) as daemon:
            def advance_until_found():
                machine.advance()
                machine.publish()
                return entries("NODELAG_FINDING=tmpfs_leftover")

            wait_for(advance_until_found, "the finding to start")
            wait_for(lambda: entries("MESSAGE_ID=e6039a4d72b8415fb0c1f8d25a9e7c34"), "the finding to end")
            daemon.terminate()
            assert daemon.wait() == 0

    started, ended = entries("NODELAG_FINDING=tmpfs_leftover")[:2]
    assert started["MESSAGE"].startswith("tmpfs_leftover on node0 started (risk): NUMA node 0 is 94% tmpfs")
    assert started.items() >= {
        "MESSAGE_ID": "4f1c0d9e6b7a4c52a3e8d51b9f20c6a7", "PRIORITY": "5", "SYSLOG_IDENTIFIER": "nodelagd",
        "NODELAG_SEVERITY": "risk", "NODELAG_OWNER": "node", "NODELAG_SUBJECT": "node0"}.items()
    assert started["NODELAG_REMEDY"].startswith("Dropping caches cannot")
    assert (ended["MESSAGE"], ended["PRIORITY"]) == ("tmpfs_leftover on node0 ended", "6")
    [plain] = entries("_TRANSPORT=stdout")
    assert plain["MESSAGE"].startswith("listening on ")
