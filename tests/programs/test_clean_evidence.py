"""When dropping caches would help, and when it only looks so."""

import pytest

from .support.command import execute, too_wide
from .support.machine import FULL_OF_CACHE, GIB, MIB, NumaNode
from .support.site import DROP_CACHES


def on_node0(**sizes):
    return lambda machine: vars(machine.nodes[0]).update(sizes)


def one_numa_node(machine):
    machine.fill_with_cache()
    del machine.nodes[1]


def second_node_without_memory(machine):
    machine.fill_with_cache()
    vars(machine.nodes[1]).update(total=0, cache=0, anon=0)


LOOK_ALIKES = {
    "a large cache with room to spare": on_node0(cache=9 * GIB),
    "a full node with little cache": on_node0(cache=GIB, anon=14 * GIB + 512 * MIB),
    "tmpfs": lambda machine: machine.fill_with_tmpfs("/dev/shm"),
    "dirty pages": on_node0(cache=FULL_OF_CACHE, dirty=13 * GIB),
    "mapped pages": on_node0(cache=FULL_OF_CACHE, mapped=13 * GIB),
    "slab that is not dentries": on_node0(slab=8 * GIB),
    "many dentries in little slab":
        lambda machine: machine.files.update({"proc/sys/fs/dentry-state": "3000000 2000000 45 0 0 0\n"}),
    "one NUMA node": one_numa_node,
    "a second node without memory": second_node_without_memory,
}


@pytest.mark.parametrize("look_alike", LOOK_ALIKES)
def test_a_look_alike_is_not_cleaned(site, look_alike):
    LOOK_ALIKES[look_alike](site.machine)
    site.publish()
    assert site.clean()["outcome"] == "not_needed"
    assert (site.written(), site.cleanups()) == ({}, [])


@pytest.mark.parametrize("sizes", [
    pytest.param({"cache": 4 * GIB, "anon": 11 * GIB}, id="short of memory"),
    pytest.param({"cache": 10 * GIB, "anon": 0}, id="over cache_share"),
])
def test_page_cache_is_dropped_on_either_evidence(site, sizes):
    on_node0(**sizes)(site.machine)
    site.publish()
    record = site.clean()
    assert (record["outcome"], record["expected_bytes"]) == ("cleaned", sizes["cache"])
    assert record["evidence"].startswith("NUMA node 0 is ")
    assert site.written() == {DROP_CACHES: "1"}


def test_cache_share_can_be_lowered(site):
    site.configure(cache_share="20%")
    assert site.clean()["outcome"] == "cleaned"


def test_no_cache_share_is_met_by_no_cache(site):
    site.configure(cache_share="0%")
    for node in site.machine.nodes.values():
        node.cache = 0
    site.publish()
    assert site.clean()["outcome"] == "not_needed"


def test_dentries_that_fill_one_numa_node_of_many_are_dropped(site):
    site.machine.nodes |= {2: NumaNode(), 3: NumaNode()}
    site.machine.files["proc/sys/fs/dentry-state"] = "9000000 8000000 45 0 2000 0\n"
    on_node0(cache=0, slab=6 * GIB)(site.machine)
    site.publish()
    assert site.clean()["outcome"] == "not_needed"
    on_node0(anon=9 * GIB + 512 * MIB)(site.machine)
    site.publish()
    assert site.clean()["tools"] == "drop_caches 2"


def test_with_sync_dirty_pages_count_and_mapped_ones_do_not(site):
    site.configure(sync="yes")
    LOOK_ALIKES["dirty pages"](site.machine)
    site.publish()
    assert site.clean()["tools"] == "sync, drop_caches 1"
    on_node0(dirty=0, mapped=13 * GIB)(site.machine)
    site.publish()
    assert site.clean()["outcome"] == "not_needed"


def test_a_finding_that_is_switched_off_is_not_cleaned(site):
    site.need_cleaning(enabled="no")
    assert site.clean()["outcome"] == "not_needed"


def test_memory_that_cannot_be_read_is_no_proof_that_all_is_well(site):
    site.machine.files["proc/meminfo"] = None
    site.publish()
    assert site.clean()["outcome"] == "failed"
    assert site.written() == {}


def test_force_needs_neither_evidence_nor_an_empty_node(site):
    site.prolog(1)
    record = site.clean("--force")
    assert (record["outcome"], record["evidence"]) == ("cleaned", "--force was given")
    assert site.written() == {DROP_CACHES: "1"}


def test_the_text_gives_the_tool_and_the_evidence(site):
    site.need_cleaning()
    text = execute(site.programs.nodelag, "clean", *site.options, "--dry-run").stdout
    assert text.startswith("drop_caches 1 would free about 14 GiB, but this was a dry run")
    assert "NUMA node 0 is 84% page cache" in " ".join(text.split()) and too_wide(text) == []
