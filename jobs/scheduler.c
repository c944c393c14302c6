/* What a scheduler's environment says of the job that we are in. */
#include <nodelag/membership.h>

#include <nodelag/scan.h>
#include <nodelag/value.h>
#include <string.h>

static const char *first_set(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && value[0])
            return value;
    }
    return NULL;
}

const char *scheduler_job_id(void)
{
    return first_set((const char *const[]){"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", NULL});
}

double scheduler_job_nodes(void)
{
    const char *nodes = first_set(
        (const char *const[]){"SLURM_JOB_NUM_NODES", "PBS_NUM_NODES", "FLUX_JOB_NNODES", "NHOSTS", NULL});
    return nodes ? word_number((struct word){nodes, strlen(nodes)}, 10) : ABSENT;
}

const char *scheduler_node_list(void)
{
    return first_set((const char *const[]){"SLURM_JOB_NODELIST", "SLURM_NODELIST", NULL});
}
