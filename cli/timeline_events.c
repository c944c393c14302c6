/* Adds the stored events to a timeline. */
#include "timeline_events.h"

#include <nodelag/json.h>
#include <nodelag/playback.h>
#include <nodelag/text.h>

#define MOST_CLEANUPS 1000
#define SLACK_SECONDS 2 /* a job's start is stored in whole seconds */

/* An episode has the words of the last change before its end, which may be from before the timeline. */
static void add_words(struct timeline *timeline, json_object *event, const struct config *config)
{
    struct finding finding;
    double when = json_get_number(event, "unix_seconds");
    if (text_equal(json_get_text(event, "change"), "ended") ||
        !json_read_finding(json_get(event, "finding", json_type_object), config->detectors, &finding))
        return;
    FOR_EACH_ITEM(struct episode, episode, timeline->recorded.items, timeline->recorded.count)
        if (finding_same(&episode->finding, &finding) && episode->finding.severity == finding.severity &&
            (when <= episode->to || (!episode->finding.summary[0] && when <= episode->to + SLACK_SECONDS)))
            episode->finding = finding;
}

/* It replaces what the samples showed of the job, and an earlier report of one that paused between steps. */
static void add_job(struct timeline *timeline, json_object *event)
{
    struct timeline_job job = {.to = json_get_number(event, "unix_seconds"),
                               .report = json_get(event, "report", json_type_object)};
    json_object *details = json_get(job.report, "job", json_type_object);
    json_copy_text(details, "id", job.id, sizeof job.id);
    job.from = value_min_known(json_get_number(details, "started_unix_seconds"), job.to);
    if (!details || job.to < timeline->from || job.from > timeline->to)
        return;

    size_t kept = 0;
    FOR_EACH_TIMED_JOB(other, timeline) {
        bool is_same = other->report ? other->from == job.from : other->to <= job.to && other->to >= job.from;
        if (!is_same || !text_equal(other->id, job.id))
            timeline->jobs[kept++] = *other;
    }
    timeline->job_count = kept + 1;
    timeline->jobs = alloc_grow(timeline->jobs, &timeline->job_capacity, timeline->job_count, sizeof job);
    timeline->jobs[kept] = job;
}

static void add_cleanup(struct timeline *timeline, json_object *event)
{
    struct cleanup cleanup;
    cleanup_from_json(&cleanup, json_get(event, "cleanup", json_type_object));
    if (cleanup.started_unix_seconds >= timeline->from && cleanup.started_unix_seconds <= timeline->to)
        cleanups_put(&timeline->cleanups, &cleanup, MOST_CLEANUPS);
}

static int compare_starts(const void *left, const void *right)
{
    double difference =
        ((const struct timeline_job *)left)->from - ((const struct timeline_job *)right)->from;
    difference = difference != 0
                     ? difference
                     : ((const struct timeline_job *)left)->to - ((const struct timeline_job *)right)->to;
    return (difference > 0) - (difference < 0);
}

void timeline_add_events(struct timeline *timeline, const struct config *config)
{
    CLEANUP(playback_release)
    struct playback *playback = playback_new(config->values[CONFIG_STATE_DIR].text, RING_EVENTS,
                                             (struct ring_position){0}, config->detectors);
    timeline->events = alloc_check(json_object_new_array());
    for (json_object *event; (event = playback_next_event(playback));) {
        const char *kind = json_get_text(event, "kind");
        bool is_job = text_equal(kind, "job");
        if (is_job)
            add_job(timeline, event);
        else if (text_equal(kind, "finding"))
            add_words(timeline, event, config);
        else if (text_equal(kind, "cleanup"))
            add_cleanup(timeline, event);
        if (is_job && json_get_number(event, "unix_seconds") < timeline->from)
            json_object_put(event);
        else
            json_attach(timeline->events, NULL, event);
    }
    timeline_note_trouble(timeline, playback_ring(playback));
    if (timeline->job_count > 0)
        qsort(timeline->jobs, timeline->job_count, sizeof *timeline->jobs, compare_starts);
}
