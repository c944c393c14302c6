/* [jobs] archive: a shared directory where each node leaves its report of a job, as JOB/HOST.json. */
#pragma once

#include <limits.h>
#include <nodelag/comparison.h>
#include <nodelag/config.h>
#include <nodelag/document.h>

/*
 * Does nothing unless there is an archive. A detached helper writes as `owner`, so this never touches the
 * file system. It waits up to `patience_ms` to print what went wrong, which also goes to syslog.
 */
void archive_save(const struct config *config, json_object *report, uid_t owner, int patience_ms);

void archive_job_folder(const struct config *config, const char *job, char path[PATH_MAX]);

/* All nodes' reports of one job. A zeroed struct is empty. */
struct archived_job {
    struct comparison nodes;
    json_object *merged; /* the worst node's report, with every node's findings and the comparison */
};

/* Gives -ENOENT, silently, if the archive has no such job. It prints any other failure. */
int archived_job_read(struct archived_job *archived, const struct config *config, const char *job);
void archived_job_free(struct archived_job *archived);
