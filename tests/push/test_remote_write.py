"""What remote write prescribes and Prometheus does not check, as seen on the wire."""

import pytest

from programs.support.machine import CLOCKSOURCE

from .support.node import sample_numbers
from .support.wire import STALE, time_series, written

FINDING = ("nodelag_finding", frozenset({"id": "slow_clocksource", "severity": "risk", "instance": "n017",
                                         "job": "nodelag"}.items()))


def values_of_finding(receiver):
    return [value for _, value in written(receiver.accepted)[FINDING]]


def test_the_headers(node, receiver):
    node.add_target("central", "remote-write", receiver.url)
    node.start()
    [request] = receiver.wait_for_requests()
    assert (request.method, request.path) == ("POST", "/in")
    assert dict(request.headers).items() >= {
        "Content-Encoding": "snappy", "Content-Type": "application/x-protobuf",
        "X-Prometheus-Remote-Write-Version": "0.1.0"}.items()
    assert request.headers["User-Agent"].startswith("nodelag/") and "Expect" not in request.headers


def test_labels_are_sorted_unique_and_never_empty(node, receiver):
    node.machine.use_slow_clock()  # whose subject is empty
    node.add_target("central", "remote-write", receiver.url, labels="wing=z, Aisle=1, cluster=c, job=hpc")
    node.start()
    all_labels = [labels for labels, _ in time_series(*receiver.wait_for_requests())]
    assert "nodelag_finding" in {dict(labels)["__name__"] for labels in all_labels}
    for labels in all_labels:
        assert [name for name, _ in labels] == sorted(dict(labels)) and all(value for _, value in labels)
        assert set(labels) >= {("wing", "z"), ("Aisle", "1"), ("job", "hpc"), ("instance", "n017")}


def test_each_sample_goes_once_and_in_order_from_the_start_of_the_history(node, receiver):
    node.add_target("central", "remote-write", receiver.url)
    node.start_daemon()
    node.daemon.wait_for_samples(2)
    node.start_pusher()
    receiver.wait_for_requests(2)
    taken = node.drain("central")
    assert sample_numbers(written(receiver.accepted)) == list(zip(taken, range(1, len(taken) + 1)))


@pytest.mark.parametrize("pusher_is_away", [False, True], ids=["running", "restarted"])
def test_a_series_that_ends_gets_one_stale_marker(node, receiver, pusher_is_away):
    node.settings += "hold_samples = 1\n"
    node.machine.use_slow_clock()
    node.add_target("central", "remote-write", receiver.url)
    node.start()
    node.wait_for_count("sent_total", "central")
    if pusher_is_away:
        node.stop_pusher()
    del node.machine.files[CLOCKSOURCE]
    node.advance()
    node.daemon.wait_for_log("slow_clocksource ended")
    node.daemon.wait_for_samples(2)
    if pusher_is_away:
        node.start_pusher()
    taken = node.drain("central")
    times, values = zip(*written(receiver.accepted)[FINDING])
    assert list(values) == [1] * (len(values) - 1) + [STALE]
    assert list(times) == taken[:len(times)]


def test_a_series_that_a_restarted_daemon_lacks_gets_its_stale_marker(node, receiver):
    node.machine.use_slow_clock()
    node.add_target("central", "remote-write", receiver.url)
    node.start()
    node.drain("central")
    node.stop_pusher()
    del node.machine.files[CLOCKSOURCE]
    node.start()
    node.drain("central")
    assert values_of_finding(receiver)[-2:] == [1, STALE]


def test_a_backlog_goes_in_requests_of_at_most_20000_values(stage, receiver, release):
    node = stage.node(programs=release, cpus=128)
    node.add_target("central", "remote-write", receiver.url)
    node.start_daemon()
    node.daemon.wait_for_samples(7)
    node.stop_daemon()
    node.start_pusher()
    taken = node.drain("central")
    sizes = [sum(len(samples) for _, samples in time_series(request)) for request in receiver.accepted]
    assert len(sizes) > 1 and 15000 < max(sizes) <= 20000
    assert node.cursor("central")["sent"] == len(taken)
