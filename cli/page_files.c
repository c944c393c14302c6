/* Gathers what a page needs beyond its report, and writes it to the file that --html names. */
#include "page_files.h"

#include "command.h"
#include <errno.h>
#include <fcntl.h>
#include <nodelag/clean_log.h>
#include <nodelag/files.h>
#include <nodelag/text.h>
#include <string.h>
#include <unistd.h>

#define SLACK_SECONDS 1 /* a job's start is known in whole seconds */

static int save(const char *path, const struct buffer *page)
{
    fflush(stdout); /* the file may be that too */
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);
    int status = fd < 0 ? -errno : files_write_all(fd, page->data, page->length);
    if (fd >= 0 && close(fd) < 0 && status == 0)
        status = -errno;
    return status < 0 ? fail("cannot write the page to %s: %s", text_escaped(path).text, strerror(-status))
                      : 0;
}

static int save_job_page(const char *path, const struct job_report *report, const struct course *course)
{
    CLEANUP(buffer_free) struct buffer page = {0};
    page_of_job(&page, report, course);
    return save(path, &page);
}

int save_report_page(const char *path, const struct job_report *report, const struct config *config)
{
    if (!path)
        return 0;
    double from = report->job.started_unix_seconds, to = from + report->job.seconds + SLACK_SECONDS;
    if (!isfinite(to))
        return save_job_page(path, report, NULL);
    CLEANUP(course_release) struct course *course = course_new();
    CLEANUP(timeline_free) struct timeline timeline;
    timeline_replay_visiting(&timeline, config, from, to, course_add_point, course);
    /* A report from the archive may be another node's, and a login node has a history of its own. */
    bool is_its_history = timeline.point_count > 0 && text_equal(timeline.host, report->report.host);
    return save_job_page(path, report, is_its_history ? course : NULL);
}

/* The watcher hears of no clean-up, so they come from the cleaner's log. */
int save_run_page(const char *path, const struct job_report *report, const struct course *course,
                  const struct config *config)
{
    if (!path)
        return 0;
    CLEANUP(fd_release)
    int folder = files_open_folder(config->values[CONFIG_STATE_DIR].text, CLEAN_FOLDER, 0);
    CLEANUP(clean_log_free) struct clean_log log = {0};
    clean_log_read(folder, &log);
    CLEANUP(cleanups_free) struct cleanups during = {0};
    double from = report->job.started_unix_seconds, to = from + report->job.seconds + SLACK_SECONDS;
    FOR_EACH_CLEANUP(cleanup, &log.cleanups)
        if (cleanup->started_unix_seconds >= from && cleanup->started_unix_seconds <= to)
            cleanups_put(&during, cleanup, CLEAN_LOG_LENGTH);
    struct job_report borrowed = *report;
    borrowed.cleanups = during;
    return save_job_page(path, &borrowed, course);
}

int save_history_page(const char *path, const struct timeline *timeline, const struct course *course,
                      const struct config *config)
{
    if (!path)
        return 0;
    CLEANUP(buffer_free) struct buffer page = {0};
    page_of_history(&page, timeline, course, config);
    return save(path, &page);
}

int save_correlation_page(const char *path, const struct correlation *correlation,
                          const struct config *config)
{
    if (!path)
        return 0;
    CLEANUP(buffer_free) struct buffer page = {0};
    page_of_correlation(&page, correlation, config);
    return save(path, &page);
}

int save_comparison_page(const char *path, const struct comparison *comparison)
{
    if (!path)
        return 0;
    CLEANUP(buffer_free) struct buffer page = {0};
    page_of_comparison(&page, comparison);
    return save(path, &page);
}
