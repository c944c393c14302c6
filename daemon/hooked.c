/* The jobs that root's hooks tell of, by a request or, if the daemon missed that, by a marker. */
#include "daemon.h"

#include <nodelag/clock.h>

#define FRESH_SECONDS 2 /* a job that began longer ago has changed the node already */

/* With no pause for a window, so the state that a prolog's clean-up left is what the job inherits. */
static struct book_entry *start(struct daemon *daemon, const struct marker *marker)
{
    CLEANUP(sample_free) struct sample found = {0};
    CLEANUP(report_free) struct report risks = {0};
    sampler_glance(daemon->root, &found);
    diagnose_before_job(&found, &daemon->config, &risks);
    const struct report *held = &daemon->tracker.report;
    FOR_EACH_ITEM(const struct finding, finding, held->findings, held->finding_count)
        report_add_finding(&risks, finding);
    bool is_late = clock_seconds(CLOCK_BOOTTIME) - marker->began_uptime_seconds > FRESH_SECONDS;
    return job_book_start(&daemon->jobs, marker->job, found.uptime_ns, is_late ? NULL : &found, &risks);
}

struct book_entry *hooked_begin(struct daemon *daemon, const struct marker *marker, bool is_marked)
{
    struct job_book *book = &daemon->jobs;
    struct book_entry *entry = job_book_find(book, marker->job);
    if (entry && marker_same_run(&entry->marker, marker))
        return entry;
    if (entry && entry->is_held && value_known(marker->began_uptime_seconds))
        hooked_end(daemon, entry); /* it was requeued, and its epilog never came */

    if (!entry || !entry->watch.job.running)
        entry = start(daemon, marker);
    if (!entry)
        return NULL;
    job_book_hold(book, entry, marker, is_marked);
    entry->began_uptime_seconds = value_or(marker->began_uptime_seconds, entry->began_uptime_seconds);
    clean_watch_introduce(&daemon->cleaning, book, entry);
    if (value_known(marker->began_uptime_seconds))
        daemon_watch_closely(daemon);
    return entry;
}

void hooked_end(struct daemon *daemon, struct book_entry *entry)
{
    /* By now, not by the last sample: a process that began between the two must not revive the job. */
    int64_t now_ns = daemon->root ? sampler_latest(daemon->sampler)->uptime_ns : clock_ns(CLOCK_BOOTTIME);
    job_book_close(&daemon->jobs, entry, now_ns);
}

void hooked_follow_markers(struct daemon *daemon, const struct markers *markers)
{
    FOR_EACH_ENTRY(entry, &daemon->jobs)
        if ((*entry)->is_held && (*entry)->is_marked && !markers_find(markers, (*entry)->marker.job))
            hooked_end(daemon, *entry);
    FOR_EACH_MARKER(marker, markers)
        if (value_known(marker->began_uptime_seconds))
            hooked_begin(daemon, marker, true);
}
