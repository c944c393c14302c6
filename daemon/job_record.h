/* All that is known of one job, as JSON and back, so that it outlives the daemon. */
#pragma once

#include "job_book.h"

#define JOB_RECORD_FORMAT 1

/* A finding's evidence has static names. Those that are read back live here. A zeroed struct is empty. */
struct name_pool {
    char **names;
    size_t count, capacity;
};
void name_pool_free(struct name_pool *pool);

json_object *job_record_of(const struct book_entry *entry, const struct config *config,
                           struct job_scratch *scratch);

/* NULL if it is no such record. A job from an earlier boot has ended. */
struct book_entry *job_record_read(json_object *record, const struct config *config, struct name_pool *pool);

void marks_record_add(json_object *record, const struct marks *marks);
void marks_record_read(json_object *record, struct marks *marks);
