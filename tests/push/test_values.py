"""What a real server gives back is what /metrics had: every series, with every label and digit."""

import http.client

import pytest

from .support.compute_node import AWKWARD, AWKWARD_LABEL, for_influx
from .support.node import with_labels
from .support.receiver import status
from .support.servers import HOST

SITE = {"cluster": "north pole", "rack": "r12"}
LARGE = 123456789012345
V2_PATH = "/api/v2/write?org=hpc&bucket=b"


@pytest.fixture
def node(stage, request):
    """With a finding, a job, a counter beyond 32 bits and an interface whose name needs every escape."""
    node = stage.node(request.node.name.replace("_", "-")[:60])
    node.machine.use_slow_clock()
    node.machine.start_process(100, job=4711)
    node.machine.counters.update(rx_bytes=LARGE)
    node.machine.interfaces.append(AWKWARD)
    return node


def push(node, push_format, url, **keys):
    node.add_target("central", push_format, url, labels="cluster=north pole, rack=r12", **keys)
    node.start()


def assert_same(served, stored, **identity):
    assert served["nodelag_network_receive_bytes_total", frozenset({("device", AWKWARD_LABEL)})] == LARGE
    if "host" in identity:
        served = {(name, frozenset((key, for_influx(text)) for key, text in labels)): value
                  for (name, labels), value in served.items()}
    assert stored == with_labels(served, **SITE, **identity)
    assert {name for name, _ in stored} >= {"nodelag_finding", "nodelag_job_info", "nodelag_cpu_info"}


def test_prometheus(node, prometheus):
    push(node, "remote-write", prometheus.url)
    assert_same(*node.served_and_stored(prometheus.stored), instance=node.host, job="nodelag")


def test_victoria_metrics(node, victoria):
    push(node, "remote-write", victoria.url)
    assert_same(*node.served_and_stored(victoria.stored), instance=node.host, job="nodelag")


def test_pushgateway(node, pushgateway):
    push(node, "pushgateway", pushgateway.url)
    assert_same(*node.served_and_latest(pushgateway.latest), instance=node.host, job="nodelag")


def test_influxdb(node, influxdb):
    push(node, "influx", influxdb.url)
    assert_same(*node.served_and_stored(influxdb.stored), host=node.host)


def test_influxdb_behind_the_v2_url_and_token(node, influxdb, stage):
    """Debian's InfluxDB 1.6 has neither, so a gate checks both and passes the request on."""
    def gate(handler):
        request = handler.received
        if (request.path, request.headers["Authorization"]) != (V2_PATH, "Token t0k"):
            return status(401)(handler)
        connection = http.client.HTTPConnection(HOST, influxdb.port)
        headers = {name: value for name, value in request.headers.items() if name.startswith("Content-")}
        connection.request("POST", "/write?db=nodes", request.body, headers)
        status(connection.getresponse().status)(handler)
        connection.close()

    push(node, "influx", f"http://{stage.receiver(gate).address}{V2_PATH}",
         bearer_token_file=node.secret("token", "t0k\n"))
    assert_same(*node.served_and_stored(influxdb.stored), host=node.host)


def test_the_v2_url_of_victoria_metrics(node, victoria):
    push(node, "influx", f"http://{victoria.address}{V2_PATH}")
    assert_same(*node.served_and_stored(lambda *which: victoria.stored(*which, label="host")), host=node.host)


def test_a_series_that_ends_leaves_prometheus_and_the_pushgateway_at_once(node, prometheus, pushgateway):
    def holders():
        in_prometheus = prometheus.query(f'nodelag_job_info{{instance="{node.host}"}}')
        in_gateway = {name for name, _ in pushgateway.latest(node.host)}
        return [bool(in_prometheus), "nodelag_job_info" in in_gateway]

    node.add_target("gateway", "pushgateway", pushgateway.url)
    push(node, "remote-write", prometheus.url)
    node.wait_for(lambda: all(holders()), "the job to appear")
    node.machine.processes.clear()
    node.advance()
    node.wait_for(lambda: not any(holders()), "the job to go, long before Prometheus's five minutes are up")
    assert node.count("lost_total", "central") == 0
