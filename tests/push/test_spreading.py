"""A cluster's nodes do not arrive together."""

from collections import Counter

INTERVAL_SECONDS = 3
NODES = 16


def test_nodes_that_start_together_push_across_the_interval(stage, release, receiver):
    """Load can scatter arrivals and cannot gather them, so this holds on a busy machine too."""
    nodes = [stage.node(f"n{number:03}", release, cpus=1) for number in range(NODES)]
    for node in nodes:
        node.add_target("central", "pushgateway", receiver.url, interval=INTERVAL_SECONDS)
        node.start_daemon()
        node.stop_daemon()
    for node in nodes:
        node.start_pusher()
    nodes[0].wait_for(lambda: len(receiver.requests) == NODES, "every node")
    seconds = Counter(int(request.unix_seconds % INTERVAL_SECONDS) for request in receiver.requests)
    assert len(seconds) == INTERVAL_SECONDS
