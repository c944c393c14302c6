/* The task epilog: a job's verdict, once, in its own output. */
#include "hook.h"

#include "guard.h"
#include <nodelag/text.h>
#include <nodelag/views.h>

void hook_announce(const struct hook *hook, const char *job, enum ending ending)
{
    static const char *const occasions[] = {
        [ENDING_OF_REMOTE_STEP] = "harm", [ENDING_OF_FIRST_TASK] = "step", [ENDING_OF_JOB] = "end"};
    json_object *question = ask_question("announce", job);
    json_add_text(question, "occasion", occasions[ending]);
    struct ask_failure failure;
    CLEANUP(json_release) json_object *reply = hook_ask(hook, question, &failure);
    CLEANUP(job_report_free) struct job_report report = {0};
    if (!reply && ending == ENDING_OF_JOB)
        fail("no verdict: %s", failure.text);
    if (!json_get_bool(reply, "news") || json_read_job_report(reply, hook->config->detectors, &report) < 0)
        return;

    guard_end_complaints();
    if (hook->arguments->json) {
        fprintf(stderr, "%s\n", json_text(reply));
        return;
    }
    CLEANUP(terminal_free) struct terminal out = {0};
    /* To the daemon it runs until its epilog, and to its user it is over. */
    report.job.running &= ending != ENDING_OF_JOB;
    if (ending == ENDING_OF_REMOTE_STEP)
        view_job_aside(&out, &report);
    else
        view_job_ending(&out, &report, false);
    fputs(buffer_text(&out.text), stderr);
}

int hook_task_epilog(const struct hook *hook)
{
    struct marker marker;
    if (!adapter_read(&hook->call, "", &marker))
        marker = marker_of(scheduler_job().id);
    if (!marker.job[0])
        return fail("the task-epilog was given no job by the scheduler '%s'", hook->call.adapter->name);
    enum ending ending = text_equal(hook->call.adapter->name, "slurm") ? slurm_ending() : ENDING_OF_JOB;
    if (ending != ENDING_NONE)
        hook_announce(hook, marker.job, ending);
    return 0;
}
