/* Takes in marks. One that comes before the daemon has seen its job waits here for the next samples. */
#pragma once

#include "job_book.h"

struct job_mark {
    char job[JOB_ID_SIZE], cgroup_job[JOB_ID_SIZE]; /* the daemon may know the job by either */
    char label[LABEL_SIZE];
    uid_t uid;
    double uptime_seconds;
    unsigned ticks_waited;
};

/* A zeroed struct is empty. */
struct mark_desk {
    struct job_mark *waiting;
    size_t count, capacity;
};

/* Returns 0, -EPERM if the job is another user's, or -ENOBUFS if too many marks are waiting. */
int mark_desk_take(struct mark_desk *desk, struct job_book *book, const struct job_mark *mark);
void mark_desk_tick(struct mark_desk *desk, struct job_book *book);
void mark_desk_free(struct mark_desk *desk);
