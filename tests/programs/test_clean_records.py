"""Each clean-up reaches the metrics, the journal, and the reports of the jobs that it touched."""

import json

import pytest

from .support.command import output_of, too_wide
from .support.jobs import session
from .support.machine import FULL_OF_CACHE, GIB, MIB
from .support.site import OWNER, as_user, slurm_job
from .support.waiting import wait_for

FREED = FULL_OF_CACHE - GIB


def clean_after(site, job_id, before=()):
    """An epilog whose cleaner frees all of node 0's cache but 1 GiB."""
    site.make_dropping_slow()
    with session([*before, *site.hook_argv("epilog")], env=slurm_job(job_id)) as epilog:
        site.wait_until_dropping()
        site.finish_dropping(cache_left=GIB)
        assert epilog.finish().returncode == 0


def test_what_was_really_freed_is_in_the_metrics_and_in_both_jobs_reports(site, start_site_daemon):
    site.configure(mode="between-jobs")
    daemon = start_site_daemon()
    site.prolog(1)
    site.need_cleaning()
    clean_after(site, 1)
    site.prolog(2)

    for job_id in ("1", "2"):
        cleanup = daemon.wait_for_cleanup(job_id, "cleaned")
        assert cleanup.items() >= {
            "sequence": 1, "trigger": "epilog", "job": "1", "tools": "drop_caches 1", "overlap_seconds": 0,
            "expected_bytes": FULL_OF_CACHE, "freed_bytes": FREED,
            "evidence": "NUMA node 0 is 84% page cache (14 GiB), with 512 MiB free"}.items()
        assert cleanup["numa_nodes"] == [
            {"node": 0, "free_bytes": 512 * MIB, "droppable_bytes": FULL_OF_CACHE, "freed_bytes": FREED},
            {"node": 1, "free_bytes": 10 * GIB, "droppable_bytes": 4 * GIB, "freed_bytes": 0}]
    text = output_of(site.programs.nodelag, "report", *site.state_options, "2")
    assert "After job 1, drop_caches 1 freed 12 GiB" in text and too_wide(text) == []

    daemon.wait_for_samples()
    metrics = daemon.metrics()
    assert [(labels, count) for labels, count in metrics.series("nodelag_clean_runs_total") if count] == [
        ({"trigger": "epilog", "outcome": "cleaned"}, 1)]
    assert [metrics.value("nodelag_clean_freed_bytes_total", node=node) for node in (0, 1)] == [FREED, 0]
    seconds = metrics.value("nodelag_clean_seconds_total", trigger="epilog")
    assert seconds == pytest.approx(cleanup["seconds"], abs=0.002)
    assert metrics.value("nodelag_cleaner_running") == 0
    assert metrics.promtool_complaints() == ""

    site.epilog(2)
    site.prolog(3)
    assert site.report("3")["cleanups"] == []


def test_a_job_that_a_cleaner_overlapped_is_told_so(site, start_site_daemon):
    site.need_cleaning(stuck_after="100ms")
    daemon = start_site_daemon()
    with site.slow_cleaner() as cleaner:
        site.prolog(1)
        daemon.wait_for_samples()
        site.finish_dropping()
        cleaner.finish()
    cleanup = daemon.wait_for_cleanup("1", "cleaned")
    assert 0 < cleanup["overlap_seconds"] < cleanup["seconds"]
    assert "It overlapped this job" in " ".join(
        site.hook("task-epilog", env=slurm_job(1), **as_user(OWNER)).split())


def test_the_log_keeps_the_last_32_and_the_totals_of_all(site, start_site_daemon, nodelag_release):
    for _ in range(34):
        output_of(nodelag_release, "clean", *site.options, "--force")
    assert [cleanup["sequence"] for cleanup in site.cleanups()] == list(range(3, 35))
    metrics = start_site_daemon().metrics()
    assert metrics.value("nodelag_clean_runs_total", trigger="manual", outcome="cleaned") == 34


def test_the_journal_gets_the_record_and_the_leftovers(site, journal):
    site.machine.files["proc/sysvipc/shm"] = f"key\n0 1 600 1 1 1 0 {OWNER} 0 0 0 0 0 0 {GIB} 0\n"
    site.need_cleaning(mode="between-jobs")
    clean_after(site, 1, before=journal.enter)

    [leftover] = wait_for(lambda: journal.entries("NODELAG_LEFTOVER=sysv_shm"), "the leftover")
    assert leftover["NODELAG_USER"] == f"uid {OWNER}"
    [entry] = journal.entries("SYSLOG_IDENTIFIER=nodelag-clean", "NODELAG_OUTCOME=cleaned")
    assert entry["MESSAGE"].startswith("After job 1, drop_caches 1 freed 12 GiB (node0 12 GiB, node1 0")
    assert json.loads(entry["NODELAG_RECORD"]).items() >= site.cleanups()[0].items()


def test_a_newer_log_is_left_alone_and_only_root_still_cleans(site):
    site.prolog(1)
    (site.clean_dir / "log").write_text(newer := '{"format": 2, "unheard_of": true}')
    site.need_cleaning(mode="between-jobs")
    assert "newer nodelag" in site.epilog(1)
    assert site.written() == {}
    assert site.clean()["outcome"] == "cleaned"
    assert (site.clean_dir / "log").read_text() == newer


def test_a_damaged_log_is_begun_again(site):
    site.clean("--force")
    log = site.clean_dir / "log"
    log.write_text(log.read_text()[:-40])
    assert site.clean("--force")["sequence"] == 1
    assert site.outcomes() == ["cleaned"]
