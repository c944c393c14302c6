/* Whether a node should be out of service, from one health check to the next. */
#pragma once

#include <nodelag/detector.h>

#define FITNESS_CHECKS 3
#define FITNESS_FORMAT 1

/* A zeroed struct is a node that has never been checked. */
struct fitness {
    struct streak {
        char id[48];
        double checks; /* in a row: above 0 with the finding, and below 0 without it */
    } streaks[64];
    size_t streak_count;
    char drained_for[48], reason[200]; /* set while it is we who have drained the node */
};

/* Counts one check. Returns the worst of the `listed` findings that has held for long enough, or NULL. */
const struct finding *fitness_update(struct fitness *fitness, const struct report *report,
                                     const char *listed);

/* Whether what the node was drained for has been absent for as long, and nothing else that is listed holds.
 */
bool fitness_has_recovered(const struct fitness *fitness, const char *listed);

bool fitness_is_recorded(const char *state_directory);

/* Waits for other checks. Returns the descriptor that holds the lock. */
int fitness_lock(int folder);

/* `folder` is STATE_DIR/clean. A missing or damaged record reads as a new one, and a newer gives -EPROTO. */
int fitness_load(int folder, struct fitness *fitness);
int fitness_save(int folder, const struct fitness *fitness);
