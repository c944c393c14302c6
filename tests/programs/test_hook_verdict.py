"""Which of Slurm's many calls of the task epilog prints what."""

import pytest

from .support.command import execute, too_wide
from .support.site import OWNER, as_user, slurm_job

BATCH_JOB = {"ENVIRONMENT": "BATCH", "SLURM_JOB_NODELIST": "n[016-018],gpu1"}


@pytest.fixture
def daemon(site, start_site_daemon):
    """It follows job 1 on the tree, which is n017."""
    daemon = start_site_daemon("--root", site.root)
    site.prolog(1)
    site.run_job(daemon)
    return daemon


def task_ends(site, uid=OWNER, **variables):
    return site.hook("task-epilog", env=slurm_job(1) | variables, **as_user(uid))


def step_ends(site, node, task=0, local=0, **variables):
    return task_ends(site, SLURMD_NODENAME=node, SLURM_STEP_ID="0", SLURM_PROCID=str(task),
                     SLURM_LOCALID=str(local), **variables)


def test_the_batch_host_prints_once_when_the_script_ends(site, daemon):
    site.harm_job(daemon)
    assert step_ends(site, "n016", **BATCH_JOB) == ""
    verdict = task_ends(site, **BATCH_JOB)
    assert verdict.startswith("nodelag: SLOWED: ") and "cache_bloat" in verdict and too_wide(verdict) == []
    assert task_ends(site, **BATCH_JOB) == ""


def test_another_node_prints_only_harm_and_only_once(site, daemon):
    site.run_job(daemon)
    assert step_ends(site, "n017", task=4, **BATCH_JOB) == ""
    site.harm_job(daemon)
    assert step_ends(site, "n017", task=5, local=1, **BATCH_JOB) == ""
    said = step_ends(site, "n017", task=4, **BATCH_JOB)
    assert said.startswith("nodelag: SLOWED on n017: ") and "cache_bloat" in said
    assert step_ends(site, "n017", task=4, **BATCH_JOB) == ""


def test_a_batch_host_that_was_taken_for_another_node_still_gives_the_verdict(site, daemon):
    site.harm_job(daemon)
    assert step_ends(site, "n017", task=4, **BATCH_JOB).startswith("nodelag: SLOWED on n017: ")
    assert task_ends(site, **BATCH_JOB).startswith("nodelag: SLOWED: ")


def test_without_a_batch_script_task_0_prints_once_there_is_a_verdict(site, daemon):
    assert step_ends(site, "n017") == ""
    site.run_job(daemon)
    assert step_ends(site, "n017", task=1) == ""
    assert step_ends(site, "n017").startswith("nodelag: CLEAN: ")
    assert step_ends(site, "n017") == ""


def test_another_user_can_neither_read_a_verdict_nor_use_it_up(site, daemon):
    site.harm_job(daemon)
    said = task_ends(site, uid=OWNER + 1)
    assert "job 1 is not yours" in said and "cache_bloat" not in said
    assert "cache_bloat" in task_ends(site)


@pytest.mark.parametrize("step, prints", [("batch", True), ("0", False)])
def test_the_title_of_slurmstepd_outweighs_inherited_variables_of_a_step(site, daemon, step, prints):
    site.harm_job(daemon)
    stand_in = ["bash", "-c", 'exec -a "$0" sh -c \'"$@"; exit\' sh "$@"', f"slurmstepd: [1.{step}]"]
    inherited = slurm_job(1) | BATCH_JOB | {"SLURM_STEP_ID": "0", "SLURM_LOCALID": "1"}
    said = execute(*stand_in, *site.hook_argv("task-epilog"), env=inherited, **as_user(OWNER)).stderr
    assert said.startswith("nodelag: SLOWED: ") if prints else said == ""
