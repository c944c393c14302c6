/* What the daemon puts in the history. A failure is logged, and costs nothing but the record. */
#pragma once

#include "job_book.h"
#include <nodelag/files.h>
#include <nodelag/recorder.h>
#include <nodelag/tracker.h>

/* A zeroed struct needs only its recorder. */
struct chronicle {
    struct recorder *recorder;
    int64_t logged_ns; /* CLOCK_MONOTONIC when a failure was last logged, or 0 */
    struct folder_watch push_folder;
    struct sample push_counts;
};

/* Fills the sample's tables about the history and the push targets. */
void chronicle_publish(struct chronicle *chronicle, const struct config *config, struct sample *sample);

void chronicle_sample(struct chronicle *chronicle, int64_t unix_ms, const struct sample *sample,
                      const struct report *report);
void chronicle_finding(struct chronicle *chronicle, const struct finding *finding,
                       enum finding_change change);
void chronicle_cleanup(struct chronicle *chronicle, const struct cleanup *cleanup);
void chronicle_ended_jobs(struct chronicle *chronicle, struct job_book *book, const struct config *config);
void chronicle_free(struct chronicle *chronicle);
