/* The folder where a job's processes leave word for their `nodelag run`. */
#include "meeting.h"

#include <errno.h>
#include <fcntl.h>
#include <nodelag/clock.h>
#include <nodelag/files.h>
#include <nodelag/text.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARENT "/dev/shm"
#define PREFIX "nodelag-run-"
#define MARKS "marks"
#define MOST_ANCESTORS 256

struct meeting meeting_make(void)
{
    struct meeting meeting = {.folder = -1, .marks = -1};
    text_format(meeting.path, sizeof meeting.path, PARENT "/" PREFIX "%d-XXXXXX", getpid());
    if (!mkdtemp(meeting.path)) {
        meeting.error = errno;
        meeting.path[0] = '\0';
    }
    return meeting;
}

static int supervisor_of(const char *name)
{
    long pid = text_starts_with(name, PREFIX) ? strtol(name + strlen(PREFIX), NULL, 10) : 0;
    return pid > 0 && pid <= INT32_MAX ? (int)pid : 0;
}

/* Anyone can make a folder of such a name, so only one's own counts. */
static int open_own(int parent, const char *name)
{
    struct stat status;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && (fstat(fd, &status) < 0 || status.st_uid != geteuid()))
        fd_release(&fd);
    return fd;
}

static bool is_watched(int folder)
{
    return flock(folder, LOCK_SH | LOCK_NB) < 0;
}

static void remove_file(const char *name, void *folder)
{
    unlinkat(*(int *)folder, name, 0);
}

static void remove_if_left(const char *name, void *parent)
{
    int supervisor = supervisor_of(name);
    if (!supervisor || kill(supervisor, 0) == 0)
        return;
    CLEANUP(fd_release) int folder = open_own(*(int *)parent, name);
    if (folder < 0 || is_watched(folder))
        return;
    files_list(folder, remove_file, &folder);
    unlinkat(*(int *)parent, name, AT_REMOVEDIR);
}

void meeting_open(struct meeting *meeting)
{
    meeting->folder = open_own(AT_FDCWD, meeting->path);
    if (meeting->folder < 0)
        return;
    flock(meeting->folder, LOCK_EX | LOCK_NB);
    meeting->marks = openat(meeting->folder, MARKS, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    CLEANUP(fd_release) int parent = open(PARENT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    files_list(parent, remove_if_left, &parent);
}

void meeting_remove(struct meeting *meeting)
{
    files_list(meeting->folder, remove_file, &meeting->folder);
    rmdir(meeting->path);
    fd_release(&meeting->folder);
    fd_release(&meeting->marks);
}

bool meeting_take_mark(struct meeting *meeting, int64_t until_ns, struct mark *mark)
{
    struct mark written;
    off_t offset = lseek(meeting->marks, 0, SEEK_CUR);
    if (pread(meeting->marks, &written, sizeof written, offset) != sizeof written)
        return false;
    /* One from the future would hold up all that follow it. */
    int64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    if (written.boottime_ns > until_ns && written.boottime_ns <= now_ns)
        return false;
    mark->boottime_ns =
        written.boottime_ns > 0 && written.boottime_ns <= until_ns ? written.boottime_ns : until_ns;
    text_sanitize(mark->label, sizeof mark->label, written.label,
                  strnlen(written.label, sizeof written.label));
    offset = lseek(meeting->marks, sizeof written, SEEK_CUR);
    /* The file is memory, so what has been read is given back. */
    fallocate(meeting->marks, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, offset);
    return true;
}

static int parent_of(int pid)
{
    char path[32], line[256];
    text_format(path, sizeof path, "/proc/%d/stat", pid);
    files_read_start(path, line, sizeof line);
    const char *name_end = strrchr(line, ')');
    return name_end && strlen(name_end) > strlen(") S ") ? (int)strtol(name_end + strlen(") S "), NULL, 10)
                                                         : 0;
}

struct errand {
    const struct mark *mark;
    int parent;
    int ancestors[MOST_ANCESTORS];
    size_t ancestor_count;
    bool is_done;
};

static void leave_if_ancestor(const char *name, void *context)
{
    struct errand *errand = context;
    int supervisor = supervisor_of(name);
    FOR_EACH_ITEM(const int, ancestor, errand->ancestors, errand->ancestor_count) {
        CLEANUP(fd_release) int folder = *ancestor == supervisor ? open_own(errand->parent, name) : -1;
        if (folder < 0 || !is_watched(folder))
            continue;
        CLEANUP(fd_release)
        int fd = openat(folder, MARKS, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        errand->is_done |= write(fd, errand->mark, sizeof *errand->mark) == sizeof *errand->mark;
    }
}

bool meeting_leave_mark(const struct mark *mark)
{
    CLEANUP(fd_release) int parent = open(PARENT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct errand errand = {.mark = mark, .parent = parent};
    for (int pid = getppid(); pid > 0 && errand.ancestor_count < MOST_ANCESTORS; pid = parent_of(pid))
        errand.ancestors[errand.ancestor_count++] = pid;
    files_list(parent, leave_if_ancestor, &errand);
    return errand.is_done;
}
