/* Writing to the archive. */
#include "archive.h"

#include "ask.h"
#include "fail.h"
#include <errno.h>
#include <fcntl.h>
#include <nodelag/account.h>
#include <nodelag/clock.h>
#include <nodelag/files.h>
#include <nodelag/text.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#define NOBODY 65534
#define LARGEST_REPORT_BYTES ((size_t)64 << 20)

void archive_job_folder(const struct config *config, const char *job, char path[PATH_MAX])
{
    char name[NAME_MAX];
    files_encode_name(name, sizeof name, job);
    /* "." and ".." must not name the archive or its parent. */
    text_format(path, PATH_MAX, "%s/%s%s", config->values[CONFIG_ARCHIVE].text, name[0] == '.' ? "%2E" : "",
                name + (name[0] == '.'));
}

/* The file server may not trust root, and root must not follow a user's links. */
static int become_owner(uid_t owner)
{
    return owner == geteuid() ? 0 : account_become(owner, NOBODY);
}

static int rank_of_verdict(json_object *report)
{
    enum verdict verdict = verdict_named(json_get_text(report, "verdict"));
    return verdict == VERDICT_UNKNOWN ? 0 : verdict == VERDICT_SLOWED ? 2 : 1;
}

/* A job can leave several on one node: one for each `nodelag run`, and then the daemon's. */
static json_object *reconcile(json_object *earlier, json_object *latest)
{
    if (rank_of_verdict(earlier) > rank_of_verdict(latest))
        return earlier;
    json_object *mpi = json_get(earlier, "mpi", json_type_object);
    if (mpi && !json_get(latest, "mpi", json_type_object))
        json_attach(latest, "mpi", json_object_get(mpi));
    return latest;
}

/* Returns NULL, or what went wrong. */
static const char *write_report(const char *path, json_object *report)
{
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return strerror(errno);
    struct stat status;
    CLEANUP(fd_release) int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || fstat(folder, &status) < 0)
        return strerror(errno);
    /* Root's own jobs appear as nobody's on a server that squashes root. */
    if (status.st_uid != geteuid() && !(geteuid() == 0 && status.st_uid == NOBODY))
        return "that folder is another user's";

    char name[NAME_MAX];
    files_encode_name(name, sizeof name - strlen(".json"), json_get_text(report, "host"));
    text_append(name, sizeof name, ".json");
    CLEANUP(buffer_free) struct buffer old = {0}, line = {0};
    files_read(folder, name, LARGEST_REPORT_BYTES, &old);
    CLEANUP(json_release) json_object *earlier = json_parse(buffer_text(&old));
    buffer_printf(&line, "%s\n", json_text(reconcile(earlier, report)));
    int error = files_replace(folder, name, 0600, &line);
    return error < 0 ? strerror(-error) : NULL;
}

/* Schedulers kill a hook's process group, so this returns only once the child has a session of its own. */
static pid_t fork_detached(void)
{
    pid_t leader = fork();
    if (leader == 0) {
        setsid();
        pid_t helper = fork();
        if (helper != 0)
            _exit(helper < 0);
        return 0;
    }
    int status = 0;
    if (leader > 0 && waitpid(leader, &status, 0) > 0 && status != 0)
        errno = EAGAIN;
    return status != 0 ? -1 : leader;
}

/* Schedulers also wait for a hook's output to close. */
static void detach(int kept_fd, double limit_seconds)
{
    prctl(PR_SET_NAME, "lag-archiver");
    files_close_others(STDIN_FILENO, &kept_fd, 1);
    files_fill_standard();
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGALRM, SIG_DFL); /* only a fatal signal ends a wait for a file server */
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm((unsigned)value_max(limit_seconds, 1));
    umask(077);
}

static void __attribute__((noreturn))
help(const struct config *config, json_object *report, uid_t owner, int complaints)
{
    detach(complaints, config->values[CONFIG_ARCHIVE_TIME_LIMIT].number);
    char path[PATH_MAX];
    archive_job_folder(config, json_get_text(json_get(report, "job", json_type_object), "id"), path);
    int status = chdir("/") < 0 ? -errno : become_owner(owner);
    const char *problem = status < 0 ? strerror(-status) : write_report(path, report);
    if (problem) {
        dprintf(complaints, "cannot archive the report in %s: %s", text_escaped(path).text, problem);
        close(complaints);
        openlog("nodelag", 0, LOG_DAEMON);
        syslog(LOG_WARNING, "cannot archive the report in %s: %s", text_escaped(path).text, problem);
    }
    _exit(0);
}

void archive_save(const struct config *config, json_object *report, uid_t owner, int patience_ms)
{
    if (!config->values[CONFIG_ARCHIVE].text[0])
        return;
    int ends[2] = {-1, -1};
    pid_t helper = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork_detached();
    if (helper == 0)
        help(config, report, owner, ends[1]);
    if (helper < 0)
        fail("cannot start the helper that archives the report: %s", strerror(errno));
    fd_release(&ends[1]);

    CLEANUP(buffer_free) struct buffer complaint = {0};
    if (helper > 0 && patience_ms > 0)
        ask_read_line(ends[0], clock_ns(CLOCK_MONOTONIC) + patience_ms * NS_PER_MS, &complaint);
    if (complaint.length > 0)
        fail("%s", complaint.data);
    fd_release(&ends[0]);
}
