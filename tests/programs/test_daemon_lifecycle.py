"""Starting, reloading and stopping the daemon, and what it tells its service manager."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest

from .support.command import execute, findings, refusal, unchecked
from .support.waiting import PATIENCE_SECONDS

EXIT_FAILURE = 1


class ServiceManager:
    def __init__(self, receiver):
        self.receiver = receiver
        self.env = {"NOTIFY_SOCKET": "@" + receiver.getsockname()[1:].decode()}

    def next_message(self):
        return self.receiver.recv(4096).decode()


@pytest.fixture
def manager():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind("")  # a free abstract name
        receiver.settimeout(PATIENCE_SECONDS)
        yield ServiceManager(receiver)


def start_second(nodelagd, listen, state_dir, **options):
    return execute(nodelagd, "--config", os.devnull, "--listen", listen, "--state-dir", state_dir, **options)


def test_it_announces_readiness_reloads_and_stopping(start_daemon, manager):
    daemon = start_daemon(env=manager.env)
    assert manager.next_message() == "READY=1"
    for config in ("", "nonsense\n"):
        daemon.reload(config)
        assert re.fullmatch(r"RELOADING=1\nMONOTONIC_USEC=\d+", manager.next_message())
        assert manager.next_message() == "READY=1"
    daemon.stop()
    assert manager.next_message() == "STOPPING=1"


@pytest.mark.parametrize("interval", ["100ms", "1h"])
def test_it_feeds_the_watchdog_whatever_the_interval(start_daemon, manager, interval):
    start_daemon("--interval", interval, env=manager.env | {"WATCHDOG_USEC": "300000"})
    assert [manager.next_message() for _ in range(4)] == ["READY=1"] + ["WATCHDOG=1"] * 3
    manager.receiver.close()  # a full queue would block the daemon


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_it_stops_cleanly_with_a_client_connected_and_can_start_again(start_daemon, signal_number):
    daemon = start_daemon()
    address = daemon.address
    with socket.create_connection(address):
        daemon.wait_for_samples()
        daemon.stop(signal_number)
    assert daemon.log() == ["nodelagd: listening on http://%s:%d/metrics" % address]
    assert start_daemon("--listen", "%s:%d" % address, "--state-dir", daemon.state_dir).address == address


def test_a_reload_applies_new_settings(start_daemon, machine):
    machine.use_slow_clock()
    daemon = start_daemon("--root", machine.publish(), config="interval = 1h\nhold_samples = 100000\n")
    assert findings(daemon.status()) == [("slow_clocksource", "risk", "")]

    assert daemon.reload("hold_samples = 100000\n[finding.slow_clocksource]\nenabled = no\n")
    assert findings(daemon.status()) == []
    assert daemon.log("slow_clocksource ended")
    daemon.wait_for_samples(2)
    assert "switched off" in unchecked(daemon.status())["slow_clocksource"]


def test_a_bad_reload_keeps_every_old_setting(start_daemon, machine):
    machine.use_slow_clock()
    daemon = start_daemon("--root", machine.publish())
    assert not daemon.reload("interval = 1h\n[finding.slow_clocksource]\nenabled = no\nenable = no\n")
    assert daemon.log(re.escape(f"{daemon.config_path}:7: unknown key 'enable'") + ".*'enabled'")
    daemon.wait_for_samples(2)
    assert "slow_clocksource" in daemon.status()["checked"]


def test_the_command_line_outranks_a_reloaded_file(start_daemon):
    daemon = start_daemon("--listen", "127.0.0.1:0")
    address = daemon.address
    assert daemon.reload("listen = 127.0.0.2:0\n")
    assert daemon.address == address


def test_a_reload_moves_the_server(start_daemon):
    daemon = start_daemon()
    old_address = daemon.address
    assert daemon.reload("listen = 127.0.0.2:0\n")
    assert (daemon.address[0], daemon.get("/healthz").status) == ("127.0.0.2", 200)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(old_address)


def test_a_reload_to_a_busy_port_keeps_the_old_one(network, start_daemon):
    daemon = start_daemon(config="listen = 127.0.0.1:7001\n")
    with socket.create_server(("127.0.0.1", 7002)):
        assert not daemon.reload("listen = 127.0.0.1:7002\n")
    assert (daemon.address, daemon.get("/healthz").status) == (("127.0.0.1", 7001), 200)


def test_a_busy_port_gets_one_line_and_no_readiness(nodelagd, manager, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        listen = "%s:%d" % occupant.getsockname()
        result = start_second(nodelagd, listen, tmp_path, env=manager.env)
    assert refusal(result, EXIT_FAILURE).startswith(f"cannot listen on {listen}: Address already in use")
    manager.receiver.setblocking(False)
    with pytest.raises(BlockingIOError):
        manager.next_message()


def test_a_second_daemon_cannot_have_the_same_state_directory(nodelagd, start_daemon):
    first = start_daemon()
    result = start_second(nodelagd, "127.0.0.1:0", first.state_dir)
    assert "another nodelagd has it" in refusal(result, EXIT_FAILURE)
    assert first.get("/healthz").status == 200


def test_a_state_directory_that_cannot_be_written_gets_one_line(nodelagd, unprivileged):
    (unprivileged.directory / "closed").mkdir(mode=0o555)
    result = start_second(unprivileged.install(nodelagd), "127.0.0.1:0", "closed", **unprivileged.options)
    assert refusal(result, EXIT_FAILURE).startswith("cannot use closed as the state directory: Permission")


def test_it_runs_without_privileges(nodelagd, start_daemon, unprivileged):
    daemon = start_daemon(program=unprivileged.install(nodelagd), directory=unprivileged.directory,
                          **unprivileged.options)
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    assert f"\nUid:\t{unprivileged.uid}\t" in status and "\nCapEff:\t0000000000000000\n" in status
    daemon.wait_for_samples()
    assert {"swapping", "cpu_steal", "nic_drops", "tcp_loss_stall"} <= set(daemon.status()["checked"])
