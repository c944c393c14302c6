/* nodelag report: the daemon's verdict on one job. */
#include "ask.h"
#include "command.h"

#include <nodelag/membership.h>
#include <nodelag/views.h>
#include <unistd.h>

static int run(const struct arguments *arguments, const struct config *config)
{
    CLEANUP(json_release)
    json_object *reply =
        ask_daemon(config, "report", arguments->operands[0] ? arguments->operands[0] : scheduler_job_id());
    CLEANUP(job_report_free) struct job_report report = {0};
    if (!reply)
        return EXIT_TROUBLE;
    if (json_read_job_report(reply, config->detectors, &report) < 0)
        return fail("nodelagd's answer is not a job's report");

    if (arguments->json) {
        print_json(json_object_get(reply));
    } else {
        struct terminal out = terminal_for(STDOUT_FILENO);
        view_job_report(&out, &report, arguments->verbose);
        print_text(&out);
    }
    return 0;
}

const struct command command_report = {
    .name = "report",
    .synopsis = "[JOB]",
    .summary = "Show the daemon's verdict on a job",
    .details = "Without JOB it is the job that you are in, or else your latest. Only a job's owner and root "
               "may read its report. The exit status is 0 whatever the verdict, so it is safe as a job "
               "script's last line.",
    .options =
        (const struct option_spec[]){
            {"verbose", NULL, "Show evidence, and why a cause was not checked", ARGUMENT(verbose), 'v'},
            {0},
        },
    .most_operands = 1,
    .run = run,
};
