/* Merges the reports that a job's nodes left in the archive. */
#include "archive.h"

#include "fail.h"
#include "gather.h"
#include <errno.h>
#include <nodelag/comparison_output.h>
#include <nodelag/text.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_FINDINGS 1000 /* of each severity; the comparison still counts them all */

struct merge {
    struct archived_job *archived;
    json_object *harms, *risks;
    double worst_gravity;
};

static void take(const char *source, json_object *written, void *context)
{
    CLEANUP(json_release) json_object *report = json_sanitized(written);
    struct merge *merge = context;
    struct comparison *nodes = &merge->archived->nodes;
    size_t known = nodes->peer_count;
    comparison_add(nodes, source, report);
    if (nodes->peer_count == known)
        return;
    const struct peer *peer = &nodes->peers[known];
    json_object *finding;
    FOR_EACH_JSON(finding, json_get(report, "findings", json_type_array)) {
        bool is_harm = text_equal(json_get_text(finding, "severity"), severity_name(SEVERITY_HARM));
        json_object *list = is_harm ? merge->harms : merge->risks;
        if (!json_object_is_type(finding, json_type_object) ||
            json_object_array_length(list) == MOST_FINDINGS)
            continue;
        json_add_text(finding, "host", peer->host);
        json_attach(list, NULL, json_object_get(finding));
    }
    if (peer_gravity(peer) > merge->worst_gravity) {
        merge->worst_gravity = peer_gravity(peer);
        json_object_put(merge->archived->merged);
        merge->archived->merged = json_object_get(report);
    }
}

static void skip(const char *complaint, void *context)
{
    struct report_sink sink = gather_into(&((struct merge *)context)->archived->nodes);
    sink.skip(complaint, sink.context);
}

static void miss(const char *host, void *context)
{
    comparison_expect(&((struct merge *)context)->archived->nodes, host);
}

static int by_delay(const void *left, const void *right)
{
    double one = value_or(json_get_number(*(json_object *const *)left, "delay_seconds"), 0),
           other = value_or(json_get_number(*(json_object *const *)right, "delay_seconds"), 0);
    return (one < other) - (one > other);
}

static void complete(struct merge *merge)
{
    struct comparison *nodes = &merge->archived->nodes;
    json_object *merged = merge->archived->merged, *job = json_get(merged, "job", json_type_object), *risk;
    comparison_compute(nodes);
    json_add_comparison(merged, nodes);
    if (nodes->peer_count == 1)
        return;
    json_object_array_sort(merge->harms, by_delay);
    FOR_EACH_JSON(risk, merge->risks)
        json_attach(merge->harms, NULL, json_object_get(risk));
    json_attach(merged, "findings", json_object_get(merge->harms));

    char covered[80];
    text_format(covered, sizeof covered, "%s of %s nodes", COUNT((double)nodes->hosts.count),
                COUNT((double)nodes->hosts.count + nodes->missing_count));
    if (job)
        json_add_text(job, "covered", covered);
}

int archived_job_read(struct archived_job *archived, const struct config *config, const char *job)
{
    char id[JOB_ID_SIZE], path[PATH_MAX];
    text_sanitize(id, sizeof id, job, strlen(job));
    archive_job_folder(config, id, path);
    struct stat folder;
    if (!config->values[CONFIG_ARCHIVE].text[0] || !id[0] || (lstat(path, &folder) < 0 && errno == ENOENT))
        return -ENOENT;
    if (access(path, R_OK | X_OK) < 0) {
        if (errno == EACCES)
            fail("job %s is not yours; only its owner and root may read %s", id, text_escaped(path).text);
        else
            fail("cannot read %s: %s", text_escaped(path).text, strerror(errno));
        return -EACCES;
    }
    /* Anyone can make a folder in the archive, and fill it. */
    if (geteuid() != 0 && folder.st_uid != geteuid())
        fail("%s is another user's, so it holds what that user put there", text_escaped(path).text);

    CLEANUP(json_release) json_object *harms = alloc_check(json_object_new_array());
    CLEANUP(json_release) json_object *risks = alloc_check(json_object_new_array());
    struct merge merge = {archived, harms, risks, -1};
    report_stream_read_path(path, &(struct report_sink){take, skip, miss, &merge});
    if (!archived->merged) {
        fail("%s has no report that can be read", text_escaped(path).text);
        return -EBADMSG;
    }
    complete(&merge);
    return 0;
}

void archived_job_free(struct archived_job *archived)
{
    comparison_free(&archived->nodes);
    json_object_put(archived->merged);
}
