/* Which job a cgroup's path names. */
#include "harness.h"

#include <nodelag/membership.h>

#define SCOPE "0::/system.slice/slurmstepd.scope/"
#define USERS_OWN "0::/user.slice/user-1000.slice/user@1000.service/"

/* An empty id is no job. */
static void expect_job(const char *pattern, const char *cgroups, const char *expected)
{
    struct membership membership;
    char id[JOB_ID_SIZE];
    membership_of_node(&membership, pattern);
    bool found = membership_cgroup_job(&membership, cgroups, id);
    membership_free(&membership);
    if (found != (expected[0] != '\0') || (found && !text_equal(id, expected)))
        FAIL("\"%s\" gave job \"%s\", not \"%s\"", cgroups, found ? id : "", expected);
}

TEST(slurms_v1_layout_is_found_under_any_controller)
{
    expect_job("",
               "12:pids:/system.slice/slurmd.service\n"
               "7:cpu,cpuacct:/system.slice/slurmd.service\n"
               "4:freezer:/slurm/uid_1000/job_4711/step_0\n"
               "0::/system.slice/slurmd.service\n",
               "4711");
    expect_job("", "3:memory:/slurm_n017/uid_1000/job_4711/step_batch/task_0\n", "4711");
    expect_job("", "3:cpuset:/slurm/uid_0/job_12", "12");
}

TEST(slurms_v2_layout_is_found_by_number_or_by_sluid)
{
    expect_job("", SCOPE "job_4711/step_0/user/task_3\n", "4711");
    expect_job("", "0::/system.slice/n017_slurmstepd.scope/job_4711/step_extern/slurm\n", "4711");
    expect_job("", SCOPE "sEKNKTV3WPV500/step_0/user/task_0\n", "sEKNKTV3WPV500");
}

TEST(slurms_own_cgroups_are_no_job)
{
    static const char *const texts[] = {
        (SCOPE "system\n"),
        (SCOPE "job_\n"),
        "0::/system.slice/slurmstepd.scope\n",
        "0::/system.slice/slurmd.service\n",
        "3:memory:/slurm/system\n",
        "3:memory:/slurm/uid_1000\n",
        "3:memory:/slurm/uid_1000/sEKNKTV3WPV500\n",
        "3:memory:/slurm\n4:cpuset:/uid_1000/job_4711\n",
        "0::/batch/job_4711\n",
        "0::/\n",
        "no colon, no slash\n\n",
        "",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        expect_job("", texts[i], "");
}

TEST(a_user_cannot_make_a_slurm_job_below_their_own_service_manager)
{
    expect_job("", USERS_OWN "app.slice/slurmstepd.scope/job_4711/step_0\n", "");
    expect_job("", USERS_OWN "slurm/uid_0/job_4711\n", "");
}

TEST(a_job_cannot_rename_itself_by_a_cgroup_below_its_own)
{
    expect_job("", SCOPE "job_4711/step_0/slurmstepd.scope/job_1\n", "4711");
    expect_job("", SCOPE "job_4711/step_0/user@1000.service\n", "4711");
    expect_job("", "3:memory:/slurm/uid_1000/job_4711/slurmstepd.scope/job_1\n", "4711");
}

TEST(a_pattern_names_other_schedulers_jobs_and_leaves_slurms_known)
{
    static const char pattern[] = "^/pbs_jobs.service/jobid/([^/]+)";
    expect_job(pattern, "5:cpuset:/\n4:memory:/pbs_jobs.service/jobid/88.head/task\n", "88.head");
    expect_job(pattern, "4:memory:/pbs_jobs.service/jobid/88.head\n3:cpu:/\n", "88.head");
    expect_job(pattern, USERS_OWN "pbs_jobs.service/jobid/88.head\n", "");
    expect_job(pattern, SCOPE "job_4711/step_0\n", "4711");
}

TEST(a_pattern_whose_brackets_match_nothing_names_no_job)
{
    expect_job("^/batch/([0-9]*)", "0::/batch/none\n", "");
    expect_job("^/batch/([0-9]+)?", "0::/batch/none\n", "");
}

TEST(an_id_is_made_safe_to_show)
{
    expect_job("^/batch/(.+)", "0::/batch/a\x1b[2J\xff\n", "a\\x1b[2J\\xff");
}
