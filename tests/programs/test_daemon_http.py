"""What the daemon serves, and to whom."""

import contextlib
import http.client
import os
import resource
import select
import signal
import socket

import pytest

from .support.command import findings
from .support.daemon import fetch
from .support.machine import GIB, NIC_COUNTERS

CONNECTION_LIMIT = 256


def test_the_three_routes(start_daemon, machine):
    machine.use_slow_clock()
    daemon = start_daemon("--root", machine.publish())

    health = daemon.get("/healthz")
    assert (health.status, health.text) == (200, "ok\n")

    assert daemon.get("/metrics").headers["Content-Type"].startswith("text/plain; version=0.0.4")
    metrics = daemon.metrics()
    assert metrics.value("nodelag_memory_total_bytes") == 32 * GIB
    assert metrics.value("nodelag_verdict", verdict="at_risk") == 1
    assert metrics.value("nodelag_finding", id="slow_clocksource", severity="risk") == 1

    assert daemon.get("/v1/status?pretty").headers["Content-Type"] == "application/json"
    report = daemon.status()
    assert (report["schema"], report["host"], report["verdict"]) == (1, "n017", "at_risk")
    assert findings(report) == [("slow_clocksource", "risk", "")]


def test_other_paths_and_methods(start_daemon):
    daemon = start_daemon()
    assert "/metrics" in daemon.get("/").text
    assert daemon.get("/metrics/more").status == 404
    assert daemon.get("/metrics", "HEAD")[::2] == (200, "")
    refused = daemon.get("/metrics", "POST")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")


def test_one_connection_serves_many_scrapes(start_daemon):
    with contextlib.closing(http.client.HTTPConnection(*start_daemon().address)) as connection:
        for _ in range(3):
            connection.request("GET", "/metrics")
            response = connection.getresponse()
            assert b"nodelag_memory_total_bytes" in response.read()
            assert not response.will_close


def test_a_scrape_reads_nothing(start_daemon, machine):
    daemon = start_daemon("--root", machine.publish(), "--interval", "1h")
    machine.nodes[0].total = GIB
    machine.publish()
    assert daemon.metrics().value("nodelag_memory_total_bytes") == 32 * GIB


def test_private_notes_never_go_over_http(start_daemon, cli, machine):
    machine.fill_with_tmpfs("/home/alice/secret")
    assert "alice" in cli.check(*machine.window())["findings"][0]["private"]["mounts"]

    daemon = start_daemon("--root", machine.publish(), config="hold_samples = 100000\n")
    machine.advance()
    machine.publish()
    [finding] = daemon.wait_for(lambda: daemon.status()["findings"], "the finding")
    assert finding["id"] == "tmpfs_leftover" and "private" not in finding
    assert "alice" not in daemon.get("/v1/status").text + daemon.get("/metrics").text


def test_a_client_that_does_not_speak_http_is_dropped(start_daemon):
    daemon = start_daemon()
    for nonsense in (bytes(range(256)) + b"\r\n\r\n", b"GET /" + b"x" * 20000):
        with socket.create_connection(daemon.address) as client, contextlib.suppress(ConnectionResetError):
            client.sendall(nonsense)
            assert not client.makefile("rb").read().startswith(b"HTTP/1.1 200")
    assert daemon.get("/healthz").status == 200


@pytest.mark.parametrize("sent", [b"", b"GET /metrics HTTP/1.1\r\nHost:"], ids=["idle", "half a request"])
def test_idle_clients_hold_up_neither_samples_nor_a_scrape(start_daemon, sent):
    daemon = start_daemon()
    with contextlib.ExitStack() as stack:
        address, clients = daemon.address, []
        for _ in range(CONNECTION_LIMIT + 100):
            clients.append(stack.enter_context(socket.create_connection(address)))
            clients[-1].sendall(sent)
        daemon.wait_for_samples(3)

        # Had the scrapes waited for a full server's clients to time out, this one would be gone too.
        hang_ups = select.poll()
        hang_ups.register(clients[CONNECTION_LIMIT - 1], select.POLLRDHUP)
        assert hang_ups.poll(0) == []


def test_it_serves_again_after_running_out_of_descriptors(start_daemon):
    daemon = start_daemon()
    address, pid, limit = daemon.address, daemon.process.pid, 64
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))
    with contextlib.ExitStack() as stack:
        for _ in range(limit):
            stack.enter_context(socket.create_connection(address))
        daemon.wait_for(lambda: os.path.lexists(f"/proc/{pid}/fd/{limit - 1}"), "the last descriptor")
        # So that all the clients go in one turn of its loop, as they do when they time out.
        daemon.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, pid, os.WSTOPPED)
    daemon.process.send_signal(signal.SIGCONT)
    assert daemon.get("/healthz").status == 200


def test_clients_that_do_not_read_hold_up_nothing(network, start_daemon, machine):
    with open("/proc/sys/net/ipv4/tcp_wmem", "w") as limits:  # this namespace's own
        limits.write("4096 4096 4096")
    machine.files = {f"sys/class/net/eth{number}/statistics/{counter}": "1\n"
                     for number in range(100) for counter in NIC_COUNTERS}
    daemon = start_daemon("--root", machine.publish())
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.connect(daemon.address)
        client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert client.recv(15) == b"HTTP/1.1 200 OK"
        daemon.wait_for_samples(3)

        # The rest is still whole, although later samples have replaced the one that it came from.
        head, body = client.makefile("rb").read().split(b"\r\n\r\n")
        assert len(body) > 30000
        assert f"Content-Length: {len(body)}".encode() in head


@pytest.mark.parametrize("listen, served, refused", [
    ("127.0.0.1:0", ["127.0.0.1"], ["127.0.0.2", "::1"]),
    ("[::1]:0", ["::1"], ["127.0.0.1"]),
    (":0", ["127.0.0.2", "::1"], []),
    ("*:0", ["127.0.0.2", "::1"], []),
])
def test_it_listens_where_it_is_told(network, start_daemon, listen, served, refused):
    port = start_daemon("--listen", listen).address[1]
    for host in served:
        assert fetch((host, port), "/healthz").status == 200
    for host in refused:
        with pytest.raises(ConnectionRefusedError):
            fetch((host, port), "/healthz")


def test_the_default_address_is_local(network, start_daemon):
    assert start_daemon("--config", os.devnull).address == ("127.0.0.1", 10477)
