"""Which mode acts on which occasion, and how a job opts out."""

import pytest

from .support.site import DROP_CACHES, OWNER, as_user, slurm_job


@pytest.mark.parametrize("mode, outcome, triggers", [
    (None, None, []),
    ("off", None, []),
    ("dry-run", "dry_run", ["prolog", "on-harm", "epilog"]),
    ("between-jobs", "cleaned", ["prolog", "epilog"]),
    ("on-harm", "cleaned", ["prolog", "on-harm", "epilog"]),
])
def test_a_mode_acts_on_its_occasions(site, mode, outcome, triggers):
    site.need_cleaning(**{"mode": mode} if mode else {})
    occasions = {"prolog": lambda: site.prolog(1), "on-harm": site.ask_cleaner,
                 "epilog": lambda: site.epilog(1)}
    for trigger, occasion in occasions.items():
        occasion()
        assert site.written() == ({DROP_CACHES: "1"} if outcome == "cleaned" and trigger in triggers else {})
    assert [(cleanup["trigger"], cleanup["outcome"], cleanup["job"]) for cleanup in site.cleanups()] == [
        (trigger, outcome, "1") for trigger in triggers]

    record = site.clean()
    assert (record["trigger"], record["outcome"], site.written()) == ("manual", "cleaned", {DROP_CACHES: "1"})


def test_on_a_node_that_needs_nothing_no_occasion_drops_anything(site):
    site.configure(mode="on-harm")
    site.prolog(1)
    site.ask_cleaner()
    site.epilog(1)
    assert (site.written(), site.cleanups()) == ({}, [])


@pytest.mark.parametrize("uid", [0, OWNER])
def test_a_dry_run_on_request_leaves_no_trace(site, uid):
    site.need_cleaning(mode="on-harm")
    record = site.clean("--dry-run", "--force", **as_user(uid))
    assert (record["outcome"], record["tools"]) == ("dry_run", "drop_caches 1")
    assert site.written() == {} and not site.state_dir.exists()


@pytest.mark.parametrize("arguments, variables", [
    ([], {"comment": "run 5,keep-cache"}), ([], {"constraints": "ib&keep-cache"}), (["--keep-cache"], {})])
def test_a_job_that_opts_out_is_not_cleaned_before_during_or_after(site, arguments, variables):
    site.need_cleaning(mode="on-harm", opt_out="keep-cache")
    site.hook("prolog", *arguments, env=slurm_job(1, **variables))
    site.ask_cleaner()
    site.epilog(1)
    assert site.written() == {}
    site.prolog(2)
    assert site.written() == {DROP_CACHES: "1"}


@pytest.mark.parametrize("word, comment", [("", "keep-cache"), ("", ""), ("keep-cache", "never-keep-cache")])
def test_only_the_sites_own_word_opts_out(site, word, comment):
    site.need_cleaning(mode="between-jobs", opt_out=word)
    site.prolog(1, comment=comment)
    assert site.written() == {DROP_CACHES: "1"}
