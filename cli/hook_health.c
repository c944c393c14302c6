/* The health check. */
#include "hook.h"

#include "guard.h"
#include "scontrol.h"
#include <nodelag/clean_log.h>
#include <nodelag/diagnose.h>
#include <nodelag/fitness.h>
#include <nodelag/text.h>
#include <string.h>
#include <unistd.h>

#define WATCH_SECONDS 2

static void watch_node(const struct hook *hook, struct report *report)
{
    const char *root = hook->arguments->roots[0];
    CLEANUP(membership_free) struct membership membership;
    membership_of_everything(&membership, hook->config->values[CONFIG_CGROUP_PATTERN].text);
    CLEANUP(sampler_release) struct sampler *sampler = NULL;
    if (open_sampler(&root, 1, &membership.scope, &sampler) < 0)
        return;
    sampler_take(sampler, root, NULL);
    if (!root) {
        sleep(WATCH_SECONDS);
        sampler_take(sampler, NULL, NULL);
    }
    diagnose_busy_node(sampler_window(sampler), hook->config, report);
}

/* It is compared with what scontrol prints later, so it holds nothing that scontrol would take for syntax. */
static void word_reason(const struct finding *finding, char *reason, size_t size)
{
    text_format(reason, size, "nodelag: %s%s%s: %s", finding->detector->id, finding->subject[0] ? " on " : "",
                finding->subject, finding->summary);
    for (char *at = reason; (at = strpbrk(at, "\"[]="));)
        *at = ' ';
    for (size_t length = strlen(reason); length > 0 && reason[length - 1] == ' ';)
        reason[--length] = '\0';
}

/* The record is saved before the node is drained, so that a drained node is never one that we have forgotten.
 */
static void steer_slurm(const struct hook *hook, int folder, struct fitness *fitness,
                        const struct finding *unfit)
{
    const struct setting_value *settings = hook->config->values;
    const struct slurm_node node = {settings[CONFIG_SCONTROL].text, getenv("SLURMD_NODENAME"),
                                    hook->until_ns};
    bool resumes = !unfit && settings[CONFIG_RESUME].number != 0 &&
                   fitness_has_recovered(fitness, settings[CONFIG_DRAIN].text);
    char reason[2 * sizeof fitness->reason];
    if (!(unfit || resumes) || scontrol_reason(&node, reason, sizeof reason) < 0)
        return;

    bool is_ours = fitness->drained_for[0] && text_equal(reason, fitness->reason);
    if (unfit && !reason[0]) {
        text_copy(fitness->drained_for, sizeof fitness->drained_for, unfit->detector->id);
        word_reason(unfit, fitness->reason, sizeof fitness->reason);
        if (fitness_save(folder, fitness) == 0 && scontrol_drain(&node, fitness->reason) == 0)
            fail("drained %s: %s", text_escaped(node.name).text, fitness->reason);
    } else if (!is_ours || (resumes && scontrol_undrain(&node) == 0)) {
        if (is_ours)
            fail("resumed %s: %s has ended", text_escaped(node.name).text, fitness->drained_for);
        fitness->drained_for[0] = fitness->reason[0] = '\0';
        fitness_save(folder, fitness);
    }
}

static bool is_under_slurm(const struct hook *hook)
{
    return getenv("SLURMD_NODENAME") &&
           (!hook->arguments->scheduler || text_equal(hook->call.adapter->name, "slurm"));
}

/* Returns the finding that makes the node unfit, or NULL. */
static const struct finding *judge(const struct hook *hook, const struct report *report)
{
    const char *listed = hook->config->values[CONFIG_DRAIN].text;
    if (!listed[0] && !(geteuid() == 0 && fitness_is_recorded(hook->config->values[CONFIG_STATE_DIR].text)))
        return NULL;
    char why[1200] = "only root's checks count toward draining";
    CLEANUP(fd_release)
    int folder =
        geteuid() == 0 ? clean_folder_open(hook->config->values[CONFIG_STATE_DIR].text, why, sizeof why) : -1;
    if (folder < 0) {
        fail("%s", why);
        return NULL;
    }

    struct fitness fitness = {0};
    CLEANUP(fd_release) int lock = fitness_lock(folder);
    int status = lock < 0 ? lock : fitness_load(folder, &fitness);
    /* With some of the settings unread, this is a check that could not be made. */
    const struct finding *unfit =
        fitness_update(&fitness, hook->config_is_whole ? report : &(struct report){0}, listed);
    if (status < 0 || (status = fitness_save(folder, &fitness)) < 0) {
        fail("cannot keep the record of health checks: %s", strerror(-status));
        return NULL;
    }
    if (is_under_slurm(hook))
        steer_slurm(hook, folder, &fitness, unfit);
    return unfit;
}

static void print_line(const struct report *report, const struct finding *unfit)
{
    char line[1000] = "";
    if (unfit) {
        word_reason(unfit, line, sizeof line);
        puts(line);
        return;
    }
    FOR_EACH_ITEM(const struct finding, finding, report->findings, report->finding_count)
        text_append_item(line, sizeof line, "%s%s%s", finding->detector->id,
                         finding->subject[0] ? " on " : "", finding->subject);
    printf("nodelag: %s%s%s\n", verdict_name(report_verdict(report)), line[0] ? ": " : "", line);
}

int hook_health(const struct hook *hook)
{
    struct ask_failure failure;
    CLEANUP(json_release)
    json_object *status =
        hook->arguments->roots[0] ? NULL : hook_ask(hook, ask_question("present", NULL), &failure);
    CLEANUP(report_free) struct report report = {0};
    if (status)
        json_read_report(status, "findings", hook->config->detectors, &report);
    else
        watch_node(hook, &report);

    const struct finding *unfit = judge(hook, &report);
    if (hook->arguments->json) {
        json_object *document = json_of_report(&report, AUDIENCE_PUBLIC);
        json_add_bool(document, "unfit", unfit);
        print_json(document);
    } else {
        print_line(&report, unfit);
    }
    return unfit ? EXIT_UNFIT : 0;
}
