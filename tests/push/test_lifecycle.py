"""The pusher as a process: starting, reloading, and keeping libcurl out of the daemon."""

import shutil

from programs.support.jobs import proc

from .support.node import sample_numbers
from .support.wire import written

NETWORK_LIBRARIES = ("libcurl", "libsnappy", "libprotobuf")


def times(receiver):
    return [when for when, _ in sample_numbers(written(receiver.accepted))]


def test_only_the_pusher_maps_libcurl(stage, release, receiver):
    node = stage.node(programs=release)
    node.add_target("central", "remote-write", receiver.url)
    node.start()
    node.wait_for_count("sent_total", "central")
    daemon, pusher = (proc(running.process.pid, "maps") for running in (node.daemon, node.pusher))
    assert "libcurl" in pusher and "libmicrohttpd" in daemon
    assert [name for name in NETWORK_LIBRARIES if name in daemon] == []


def test_without_a_target_it_has_nothing_to_do(node):
    assert node.run("push").returncode == 0


def test_it_may_start_before_the_daemon(node, receiver):
    node.add_target("central", "remote-write", receiver.url)
    node.start_pusher()
    node.wait_for(lambda: node.pusher.log("delivering to 1 target"), "the pusher")
    node.start_daemon()
    assert node.drain("central") == times(receiver)


def test_a_second_pusher_stands_back(node, receiver):
    node.add_target("central", "remote-write", receiver.url)
    node.start()
    receiver.wait_for_requests()
    result = node.run("push")
    assert result.returncode == 1 and "another pusher" in result.stderr


def test_a_reload_adds_a_target_and_keeps_the_others_place(node, stage):
    first, second = stage.receiver(), stage.receiver()
    node.add_target("first", "remote-write", first.url)
    node.start()
    node.wait_for_count("sent_total", "first")
    node.add_target("second", "remote-write", second.url)
    node.reload_pusher()
    assert node.drain("second") == node.drain("first") == times(first) == times(second)


def test_a_bad_reload_keeps_the_old_settings(node, receiver):
    node.add_target("central", "remote-write", receiver.url)
    node.start()
    node.wait_for_count("sent_total", "central")
    node.targets["central"]["format"] = "carbon"
    node.reload_pusher()
    node.wait_for(lambda: node.pusher.log("nodelag.conf:.*keeping the old settings"), "the complaint")
    node.wait_for_count("sent_total", "central", node.daemon.samples())


def test_it_follows_a_history_that_was_deleted_and_begun_again(node, receiver):
    node.add_target("central", "remote-write", receiver.url, interval="200ms")
    for _ in range(2):
        node.start_daemon()
        node.stop_daemon()
    node.start_pusher()
    earlier = node.drain("central")
    shutil.rmtree(node.state_dir / "samples")
    node.start_daemon()
    node.daemon.wait_for_samples(2)
    node.stop_daemon()
    later = node.sample_times()
    node.wait_for(lambda: later[-1] in times(receiver), "the new history")
    assert times(receiver) == earlier + later


def test_a_cursor_of_a_newer_version_is_left_alone(node, stage):
    newer, other = stage.receiver(), stage.receiver()
    node.add_target("newer", "remote-write", newer.url)
    node.add_target("other", "remote-write", other.url)
    cursor = node.state_dir / "push/newer.json"
    cursor.parent.mkdir(parents=True)
    cursor.write_text('{"format": 99}')
    node.start()
    node.drain("other")
    assert node.pusher.log("newer: left out") and not newer.requests
    assert cursor.read_text() == '{"format": 99}'
