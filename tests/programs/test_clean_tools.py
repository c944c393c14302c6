"""The cleaner writes to the narrowest file that the kernel has."""

import pytest

from .support.machine import FULL_OF_CACHE
from .support.site import DROP_CACHES, node_file

RECLAIM = [node_file(node, "reclaim") for node in (0, 1)]
COMPACT = [node_file(node, "compact") for node in (0, 1)]
ALL_OF_IT = f"{FULL_OF_CACHE} swappiness=0"


@pytest.mark.parametrize("full_nodes, dentries, knobs, written, tools", [
    ([0], False, [], {DROP_CACHES: "1"}, "drop_caches 1"),
    ([], True, RECLAIM, {DROP_CACHES: "2"}, "drop_caches 2"),
    ([0], True, [], {DROP_CACHES: "3"}, "drop_caches 3"),
    ([1], False, RECLAIM, {RECLAIM[1]: ALL_OF_IT}, "reclaim on node1"),
    ([0], True, RECLAIM, {RECLAIM[0]: ALL_OF_IT, DROP_CACHES: "2"}, "reclaim on node0, drop_caches 2"),
    ([0, 1], False, RECLAIM, {DROP_CACHES: "1"}, "drop_caches 1"),
], ids=["cache", "dentries", "both", "cache by reclaim", "both with reclaim", "cache on every node"])
def test_the_tool_fits_the_need(site, full_nodes, dentries, knobs, written, tools):
    for node in full_nodes:
        site.machine.fill_with_cache(node)
        site.machine.nodes[node].anon = 0
    if dentries:
        site.machine.fill_with_dentries()
    site.add_knobs(*knobs, *COMPACT)
    site.publish()
    record = site.clean()
    assert (record["outcome"], record["tools"], site.written()) == ("cleaned", tools, written)


def test_only_the_cleaned_node_is_compacted(site):
    site.add_knobs(*COMPACT)
    site.need_cleaning(compact="yes")
    assert site.clean()["tools"] == "drop_caches 1, compact"
    assert site.written() == {DROP_CACHES: "1", COMPACT[0]: "1"}


def test_during_a_job_there_is_no_sync_and_no_compaction(site):
    site.add_knobs(*COMPACT)
    site.prolog(1)
    site.need_cleaning(mode="on-harm", sync="yes", compact="yes")
    site.ask_cleaner()
    assert [cleanup["tools"] for cleanup in site.cleanups()] == ["drop_caches 1"]
    assert site.written() == {DROP_CACHES: "1"}


def test_drop_caches_stands_in_for_a_reclaim_that_fails(site):
    site.need_cleaning()
    (site.root / RECLAIM[0]).mkdir()
    record = site.clean()
    assert (record["outcome"], record["tools"]) == ("cleaned", "drop_caches 1")
    assert site.written() == {DROP_CACHES: "1"}


def test_a_write_that_fails_is_recorded_and_makes_no_file(site):
    site.need_cleaning()
    (site.root / DROP_CACHES).unlink()
    assert site.clean()["reason"] == f"cannot write to /{DROP_CACHES}: No such file or directory"
    assert site.outcomes() == ["failed"] and not (site.root / DROP_CACHES).exists()
