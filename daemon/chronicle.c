/* What the daemon puts in the history. */
#include "chronicle.h"

#include "log.h"
#include <nodelag/clock.h>
#include <nodelag/cursor.h>
#include <nodelag/target.h>
#include <string.h>

#define LOG_EVERY_NS (3600 * NS_PER_SECOND)

static void note_outcome(struct chronicle *chronicle, int status)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (status == 0 || (chronicle->logged_ns != 0 && now_ns - chronicle->logged_ns < LOG_EVERY_NS))
        return;
    log_message(LOG_WARNING, "cannot write the history: %s; sampling goes on", strerror(-status));
    chronicle->logged_ns = now_ns;
}

static void read_push_counts(struct chronicle *chronicle, const struct config *config)
{
    CLEANUP(fd_release)
    int folder = files_open_folder(config->values[CONFIG_STATE_DIR].text, CURSOR_FOLDER, 0);
    if (alloc_is_shortage(folder)) {
        files_stop_watching(&chronicle->push_folder); /* to try again */
        return;
    }
    sample_clear_table(&chronicle->push_counts, TABLE_PUSH_TARGETS);
    for (size_t i = 0; i < config->target_count; i++) {
        struct cursor cursor;
        const char *name = target_name(config_target(config, i));
        cursor_load(folder, name, &cursor);
        *(struct push_target *)sample_add(&chronicle->push_counts, TABLE_PUSH_TARGETS, 0, name) =
            cursor.counts;
    }
}

void chronicle_publish(struct chronicle *chronicle, const struct config *config, struct sample *sample)
{
    *(struct history_use *)sample_add(sample, TABLE_HISTORY_USE, 0, NULL) = recorder_use(chronicle->recorder);
    if (config->target_count == 0)
        sample_clear_table(&chronicle->push_counts, TABLE_PUSH_TARGETS);
    else if (files_folder_changed(&chronicle->push_folder, config->values[CONFIG_STATE_DIR].text,
                                  CURSOR_FOLDER))
        read_push_counts(chronicle, config);
    sample_copy_table(sample, &chronicle->push_counts, TABLE_PUSH_TARGETS);
}

void chronicle_sample(struct chronicle *chronicle, int64_t unix_ms, const struct sample *sample,
                      const struct report *report)
{
    note_outcome(chronicle, recorder_add_sample(chronicle->recorder, unix_ms, sample, report));
}

static json_object *begin_event(struct chronicle *chronicle, const char *kind)
{
    return recorder_new_event(chronicle->recorder, kind, clock_ns(CLOCK_REALTIME) / NS_PER_MS);
}

static void finish_event(struct chronicle *chronicle, json_object *event)
{
    note_outcome(chronicle, recorder_add_event(chronicle->recorder, event));
    json_object_put(event);
}

void chronicle_finding(struct chronicle *chronicle, const struct finding *finding, enum finding_change change)
{
    json_object *event = begin_event(chronicle, "finding");
    json_add_text(event, "change", finding_change_name(change));
    json_add_finding(event, "finding", finding, AUDIENCE_PUBLIC);
    finish_event(chronicle, event);
}

void chronicle_cleanup(struct chronicle *chronicle, const struct cleanup *cleanup)
{
    json_object *event = begin_event(chronicle, "cleanup");
    cleanup_to_json(json_add_object(event, "cleanup"), cleanup);
    finish_event(chronicle, event);
}

void chronicle_ended_jobs(struct chronicle *chronicle, struct job_book *book, const struct config *config)
{
    FOR_EACH_ENTRY(entry, book) {
        if (!(*entry)->has_just_ended)
            continue;
        (*entry)->has_just_ended = false;
        json_object *event = begin_event(chronicle, "job");
        json_attach(event, "report",
                    json_of_job_for_history(job_watch_report(&(*entry)->watch, config, &book->scratch)));
        finish_event(chronicle, event);
    }
}

void chronicle_free(struct chronicle *chronicle)
{
    recorder_free(chronicle->recorder);
    files_stop_watching(&chronicle->push_folder);
    sample_free(&chronicle->push_counts);
}
