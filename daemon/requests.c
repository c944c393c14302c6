/* What the control socket answers, and to whom. */
#include "daemon.h"

#include <json-c/json_tokener.h>
#include <nodelag/control.h>
#include <nodelag/text.h>
#include <string.h>

struct request {
    struct daemon *daemon;
    json_object *message;
    uid_t uid;
    char job[JOB_ID_SIZE];
};

static json_object *PRINTF_LIKE(1, 2) refuse(const char *format, ...)
{
    char reason[400];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(reason, sizeof reason, format, arguments);
    va_end(arguments);
    json_object *document = json_new_document();
    json_add_text(document, "error", reason);
    return document;
}

static bool may_read(const struct request *request, const struct book_entry *entry)
{
    return request->uid == 0 || entry->watch.job.uid == request->uid;
}

static json_object *report_of(const struct request *request, struct book_entry *entry)
{
    struct daemon *daemon = request->daemon;
    return json_of_job_report(job_watch_report(&entry->watch, &daemon->config, &daemon->jobs.scratch),
                              AUDIENCE_LOCAL);
}

static json_object *answer_jobs(const struct request *request)
{
    return job_book_list(&request->daemon->jobs, &request->daemon->config);
}

static json_object *answer_report(const struct request *request)
{
    const struct job_book *book = &request->daemon->jobs;
    if (!request->job[0]) {
        for (size_t i = book->count; i-- > 0;)
            if (may_read(request, book->entries[i]))
                return report_of(request, book->entries[i]);
        return refuse("the daemon has seen no job of yours");
    }
    struct book_entry *entry = job_book_find(book, request->job);
    if (!entry)
        return refuse("the daemon has not seen a job %s; 'nodelag jobs' lists those that it has",
                      request->job);
    return may_read(request, entry)
               ? report_of(request, entry)
               : refuse("job %s is not yours; only its owner and root may read its report", request->job);
}

static json_object *answer_start(const struct request *request)
{
    struct daemon *daemon = request->daemon;
    double uid = json_get_number(request->message, "uid");
    if (!request->job[0] || !(uid >= 0 && uid < UINT32_MAX) || uid != value_whole(uid))
        return refuse("'start' needs a job and the uid of its owner");

    const struct sample *latest = &sampler_window(daemon->sampler)->after;
    struct book_entry *entry = job_book_find(&daemon->jobs, request->job);
    if (!entry || !entry->watch.job.running)
        entry =
            job_book_start(&daemon->jobs, request->job, latest->uptime_ns, latest, &daemon->tracker.report);
    if (!entry)
        return refuse("%d jobs are running already", BOOK_MAX_RUNNING);
    entry->is_held = true;
    entry->watch.owner_is_fixed = true;
    entry->watch.job.uid = uid;
    entry->watch.job.nodes = json_get_number(request->message, "nodes");
    return json_new_document();
}

static json_object *answer_end(const struct request *request)
{
    struct daemon *daemon = request->daemon;
    struct book_entry *entry = job_book_find(&daemon->jobs, request->job);
    if (!entry)
        return refuse("the daemon has not seen a job %s", request->job);
    if (entry->watch.job.running)
        job_book_end(&daemon->jobs, entry, sampler_window(daemon->sampler)->after.uptime_ns);
    entry->is_closed = true;
    return report_of(request, entry);
}

static json_object *answer(struct request *request)
{
    static const struct {
        const char *name;
        bool needs_root;
        json_object *(*answer)(const struct request *request);
    } requests[] = {
        {"jobs", false, answer_jobs},
        {"report", false, answer_report},
        {"start", true, answer_start},
        {"end", true, answer_end},
    };
    /* A number would otherwise be taken for no id at all, and get another job's report. */
    if (json_object_object_get_ex(request->message, "job", NULL) &&
        !json_get(request->message, "job", json_type_string))
        return refuse("a job's id is a string");
    if (strlen(json_get_text(request->message, "job")) >= sizeof request->job)
        return refuse("a job's id has at most %zu bytes", sizeof request->job - 1);
    json_copy_text(request->message, "job", request->job, sizeof request->job);

    for (size_t i = 0; i < ARRAY_LENGTH(requests); i++) {
        if (!text_equal(json_get_text(request->message, "request"), requests[i].name))
            continue;
        return requests[i].needs_root && request->uid != 0
                   ? refuse("only root may ask for '%s'", requests[i].name)
                   : requests[i].answer(request);
    }
    return refuse(
        "expected one line of JSON, of at most %d bytes, whose \"request\" is jobs, report, start or end",
        CONTROL_MAX_REQUEST_BYTES);
}

void requests_serve(const char *line, uid_t uid, struct buffer *reply, void *context)
{
    CLEANUP(json_release) json_object *message = json_tokener_parse(line);
    CLEANUP(json_release)
    json_object *document = answer(&(struct request){.daemon = context, .message = message, .uid = uid});
    buffer_printf(reply, "%s\n", json_text(document));
}
