/* Where the verdict of `nodelag run` goes. */
#include "watcher.h"

#include "archive.h"
#include "page_files.h"
#include <errno.h>
#include <fcntl.h>
#include <nodelag/files.h>
#include <nodelag/scan.h>
#include <nodelag/text.h>
#include <nodelag/views.h>
#include <string.h>
#include <unistd.h>

#define HOST_PLACE "%h"
#define ARCHIVE_PATIENCE_MS 1000 /* the step's end would kill the helper */

int descriptor_named(const char *path)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (text_equal(path, standard[fd]))
            return fd;
    if (!text_starts_with(path, "/dev/fd/") && !text_starts_with(path, "/proc/self/fd/"))
        return -1;
    const char *number = strrchr(path, '/') + 1;
    return word_pid((struct word){number, strlen(number)});
}

/* With a place for the host its folder is made too, which no one node of many can see to beforehand. */
static void fill_in_host(const char *pattern, const char *host, struct buffer *path)
{
    char name[3 * NAME_SIZE];
    files_encode_name(name, sizeof name, host);
    const char *rest = pattern;
    for (const char *place; (place = strstr(rest, HOST_PLACE)); rest = place + strlen(HOST_PLACE))
        buffer_printf(path, "%.*s%s", (int)(place - rest), rest, name);
    buffer_add_text(path, rest);
    if (rest != pattern)
        files_make_parents(AT_FDCWD, path->data);
}

static void write_report_file(const struct watcher *watcher, json_object *document)
{
    CLEANUP(buffer_free) struct buffer path = {0}, line = {0};
    fill_in_host(watcher->arguments->report, watcher->watch.host, &path);
    buffer_printf(&line, "%s\n", json_text(document));
    /* A descriptor is not opened again by name: that fails for a socket, and would not move a file's offset.
     */
    int fd = descriptor_named(path.data) >= 0
                 ? dup(watcher->report_fd)
                 : open(path.data, O_WRONLY | O_CREAT | O_CLOEXEC | O_TRUNC, 0666);
    int status = fd < 0 ? -errno : files_write_all(fd, line.data, line.length);
    if (fd >= 0 && close(fd) < 0)
        status = -errno;
    if (status < 0)
        fail("cannot write the report to %s: %s", text_escaped(path.data).text, strerror(-status));
}

/* The watcher has closed the caller's descriptors, so such a name would be one of its own. */
static void write_page(const struct watcher *watcher, const struct job_report *report)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    fill_in_host(watcher->arguments->html, watcher->watch.host, &path);
    if (descriptor_named(path.data) >= 0)
        fail("cannot write the page to %s: under run, --html takes a file", text_escaped(path.data).text);
    else
        save_run_page(path.data, report, watcher->course, watcher->config);
}

static json_object *document_of(const struct watcher *watcher, const struct job_report *report)
{
    json_object *document = json_of_job_report(report, AUDIENCE_LOCAL),
                *job = json_get(document, "job", json_type_object);
    json_add_facts(document, sampler_latest(watcher->sampler));
    json_add_node_list(document,
                       watcher->is_elected ? watcher->election.launch.node_list : scheduler_node_list());
    if (watcher->was_outlived)
        json_add_bool(job, "ranks_outlived", true);
    return document;
}

/* Of a launch's nodes the first speaks as `nodelag run` always does, and the others only of harm. */
static void write_ending(struct terminal *out, const struct watcher *watcher, const struct job_report *report)
{
    bool verbose = watcher->arguments->verbose;
    if (verbose || !watcher->is_elected || election_has_rank(&watcher->election, 0))
        view_job_ending(out, report, verbose);
    else if (report_verdict(&report->report) == VERDICT_SLOWED)
        view_job_aside(out, report);
    if (out->text.length > 0 && watcher->was_outlived && report->job.exit_status == 0)
        terminal_paragraph(out, "nodelag: ", "  ", "Other ranks on %s ran on unwatched; see --linger.",
                           report->report.host);
}

void watcher_tell(const struct watcher *watcher, const struct job_report *report)
{
    CLEANUP(json_release) json_object *document = document_of(watcher, report);
    CLEANUP(terminal_free) struct terminal out = terminal_for(STDERR_FILENO);
    if (watcher->arguments->json)
        buffer_printf(&out.text, "%s\n", json_text(document));
    else
        write_ending(&out, watcher, report);
    files_write_all(STDERR_FILENO, out.text.data, out.text.length);
    if (watcher->arguments->report)
        write_report_file(watcher, document);
    if (watcher->arguments->html)
        write_page(watcher, report);
    if (scheduler_job().id[0])
        archive_save(watcher->config, document, geteuid(), ARCHIVE_PATIENCE_MS);
}
